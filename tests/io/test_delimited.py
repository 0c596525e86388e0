import numpy as np
import pytest

from relpipe import InputError, load_dataset
from relpipe.io.delimited import Dialect, read_delimited
from relpipe.io.headers import SKIPPED_LINES
from tests.io.small_files import PEOPLE, assert_clean, counted, load


def read(folder, content, name="table.csv", **dialect):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return read_delimited(folder / name, Dialect(**dialect))


@pytest.mark.parametrize("closing", ['bye"', '"bye', "bye"])
def test_stray_quotes_are_refused_with_their_line(tmp_path, closing):
    rows = [f"{row}\t{row + 1}\thello" for row in range(20)]
    rows[3] = '3\t4\t"hello'
    rows[15] = f"15\t16\t{closing}"
    with pytest.raises(InputError, match="quotation mark in line 6 "):
        read(tmp_path, "# ties\nsource\ttarget\ttext\n" + "\n".join(rows), "ties.tsv")


def test_every_line_is_read_or_counted(tmp_path):
    frame = read(tmp_path, '# made today\nSurvey\n\nid,x,note\n1,2,"two\nlines"\n# aside\n , ,\n\n2,3,5" nail\n3\n')
    assert frame.fillna("").to_numpy().tolist() == [["1", "2", "two\nlines"], ["2", "3", '5" nail'], ["3", "", ""]]
    assert frame.attrs[SKIPPED_LINES] == {
        "empty rows passed over": 3,
        "title and comment lines passed over": 3,
        "lines that continue a value in quotes": 1,
        "rows with too few values, read with the rest missing": 1,
    }


def test_the_rows_that_qualtrics_puts_below_its_header_are_no_data(tmp_path):
    keys = '"{""ImportId"":""_recordId""}","{""ImportId"":""QID1""}"'
    frame = read(tmp_path, f'ResponseId,Q1\nResponse ID,"How old\nare you?"\n{keys}\nR_1,34\nR_2,51\n')
    assert frame.to_dict("list") == {"ResponseId": ["R_1", "R_2"], "Q1": ["34", "51"]}
    assert list(frame.attrs[SKIPPED_LINES].values()) == [0, 2, 1, 0]


@pytest.mark.parametrize("row", ['"two\nlines",1', '1,"12 High Street\nLeeds, England"'])
def test_a_value_over_two_lines_is_no_stray_quote(tmp_path, row):
    assert len(read(tmp_path, f"a,b\n{row}\n")) == 1


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("preamble", ["# ties\n\n", '\ufeff\n# 5" ties\n'])
def test_lines_keep_their_numbers_below_a_preamble(tmp_path, preamble, ending):
    lines = f'{preamble}a,b\n"1","x\n\ny"\n\n"2","z"\n'
    frame = read(tmp_path, lines.replace("\n", ending))
    assert frame["a"].tolist() == ["1", "2"]
    assert list(frame.attrs[SKIPPED_LINES].values()) == [2, 1, 2, 0]
    with pytest.raises(InputError, match="quotation mark in line 9 "):
        read(tmp_path, f'{lines}"3,4\n5,6\n7,8"\n9,"0\n1,2\n3,4\n5,6"\n'.replace('"3,4', '3,"4').replace("\n", ending))


def test_quoted_ids_are_not_parsed_twice(tmp_path, monkeypatch):
    monkeypatch.delattr("relpipe.io.quotes.csv")
    assert len(read(tmp_path, '# ties\n"a","b"\n"1","2"\n\n"2","3"\n\n')) == 2


def test_a_long_row_far_down_is_refused_with_its_line(tmp_path):
    with pytest.raises(InputError, match=r"more values .* line 5,002"):
        read(tmp_path, "a,b\n" + "1,2\n" * 5000 + "1,2,3\n")


@pytest.mark.parametrize(
    ("name", "start", "mark", "dialect"),
    [("t.csv", "sep=;\n", ";", {}), ("t.tsv", "", "\t", {}), ("t[1]'s.txt", "", ":", {"separator": ":"})],
)
def test_a_declared_separator_beats_any_guess(tmp_path, name, start, mark, dialect):
    frame = read(tmp_path, f"{start}name, first, last{mark}x\na, b, c{mark}1\nd, e, f{mark}2\n", name, **dialect)
    assert frame.to_dict("list") == {"name, first, last": ["a, b, c", "d, e, f"], "x": ["1", "2"]}


def test_an_edge_list_with_words_keeps_its_first_edge(tmp_path):
    frame = read(tmp_path, "0 1 kin\n1  2 work\n2 3 work\n", "graph.edgelist")
    assert frame["column1"].tolist() == ["0", "1", "2"]


def test_a_first_row_that_could_be_values_needs_header(tmp_path):
    ties = "ann,bob\nbob,cy\ncy,ann\n"
    with pytest.raises(InputError, match="`header"):
        read(tmp_path, ties)
    assert len(read(tmp_path, ties, header=False)) == 3
    assert list(read(tmp_path, ties, header=2)) == ["bob", "cy"]


@pytest.mark.parametrize("encoding", ["gbk", "utf-16-le", "cp1251"])
def test_other_encodings_are_asked_for(tmp_path, encoding):
    label = "север" if encoding == "cp1251" else "男"
    content = f"id,label\n1,{label}\n".encode(encoding)
    with pytest.raises(InputError, match="`encoding`"):
        read(tmp_path, content)
    assert read(tmp_path, content, encoding=encoding)["label"].tolist() == [label]


def test_one_western_byte_does_not_garble_the_rest(tmp_path):
    with pytest.raises(InputError, match="`encoding`"):
        read(tmp_path, "id,town\n1,Zürich\n".encode() + "2,Genève\n".encode("cp1252"))
    assert read(tmp_path, "id,town\n1,Conceição\n".encode("cp1252"))["town"].tolist() == ["Conceição"]


def test_the_keys_in_a_study_and_the_columns_in_use(tmp_path):
    people = "a,b,c,d,e\n" + PEOPLE.replace(",", "|")
    keys = {"separator": "|", "encoding": "UTF-16-BE", "header": 2, "columns": ["âge", "member"]}
    assert_clean(load(tmp_path, people.encode("utf-16-be"), entity=keys | {"derive": {"score": "Score * 1"}}))
    (tmp_path / "t.csv").write_text("a,b\n1,2\n")
    assert list(read_delimited(tmp_path / "t.csv", Dialect(), is_used=lambda name: name == "b")) == ["b"]


def test_codes_in_a_study_match_the_text_of_the_file(tmp_path):
    (tmp_path / "people.csv").write_text("id,x,code,end\n001,0,00,9999-12-31\n002,1,0,1970-01-02\n003,2,b,1970-01-03\n")
    (tmp_path / "ties.csv").write_text("a,b\n001,002\n003,000\n")
    (tmp_path / "study.yaml").write_text(
        "title: 2024-02-30\n"
        "data:\n"
        "  entities:\n"
        "    person: {file: people.csv, missing: {x: 0, code: [00], end: [9999-12-31]}}\n"
        "  relationships:\n"
        "    friend: {file: ties.csv, between: {a: person, b: person}, directed: false, nobody: [000]}\n"
    )
    data = load_dataset(tmp_path / "study.yaml")
    np.testing.assert_array_equal(data.values("x"), [np.nan, 1, 2])
    np.testing.assert_array_equal(data.values("end"), [np.nan, 1, 2])
    assert data.column("person", "code").levels == ("0", "b")
    assert counted(data)["rows dropped that name nobody"] == 1

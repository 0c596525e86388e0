"""Reading paths, variables and dependencies from the standard notation and its short forms."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from relpipe.errors import InputError, UnknownNameError, examples, find_name, unknown
from relpipe.relational.paths import Dependency, Path, Variable
from relpipe.relational.schema import Schema

VariableLike = Variable | str | Mapping[str, Any]
DependencyLike = Dependency | str | Mapping[str, Any]

_LONG_FORM = re.compile(r"\[([^\]]*)\]\s*\.(.+)", re.DOTALL)


def parse_path(schema: Schema, text: Path | str | Sequence[str], base: str | None = None) -> Path:
    """Read ``[person, friend, person]``, a list of those names, or, given a base, the short form ``friend``."""
    if isinstance(text, Path):
        return text
    if isinstance(text, str) and not text.strip().startswith("["):
        paths = _short_paths(schema, text.split("."), base)
        if len(paths) != 1:
            raise InputError(f"{text!r} names no single path{f' from {base!r}' if base else ''}: write it in full")
        return paths[0]
    words = [word.strip() for word in (text.strip().strip("[]").split(",") if isinstance(text, str) else text)]
    if not words:
        raise InputError("a path needs at least one entity or relationship")
    names = [find_name("entity or relationship", word.removeprefix("~"), schema.items) for word in words]
    backward = [word.startswith("~") for word in words]
    shown = f"[{', '.join(words)}]"
    path = Path(names[0])
    for hop, name in enumerate(names[1:]):
        joining = [step for step in schema.steps_from[path.terminal] if step.end == name]
        if not joining:
            raise InputError(f"invalid path {shown}: {path.terminal!r} is not joined to {name!r}")
        step = next((step for step in joining if step.backward == backward[hop + step.to_tie]), None)
        if step is None or backward[hop + (not step.to_tie)]:
            raise InputError(f"invalid path {shown}: '~' goes only before a directed self-relationship")
        if step not in schema.next_steps(path):
            cause = f"takes part in at most one {name!r}" if step.to_tie else "is never left by the end it came in by"
            raise InputError(f"invalid path {shown}: {path.terminal!r} {cause}")
        path = path.then(step)
    return path


def parse_variable(schema: Schema, text: VariableLike, base: str | None = None) -> Variable:
    """Read a variable. Where a short form has several meanings, the one seen from ``base`` is taken."""
    if isinstance(text, Variable):
        text = str(text)
    if isinstance(text, Mapping):
        return _variable(schema, parse_path(schema, text["path"]), text["attr"])
    if long_form := _LONG_FORM.fullmatch(text.strip()):
        return _variable(schema, parse_path(schema, f"[{long_form[1]}]"), long_form[2].strip())
    meanings = _meanings(schema, text.strip())
    meanings = [variable for variable in meanings if variable.path.base == base] or meanings
    shortest = min(variable.path.hops for variable in meanings)
    # `friend.x` is the friends' x where they have one, before it is a column of the ties.
    meanings = [variable for variable in meanings if variable.path.terminal in schema.entities] or meanings
    meanings = [variable for variable in meanings if variable.path.hops == shortest] or meanings
    if len(meanings) > 1:
        raise InputError(f"{text!r} is ambiguous. Write one of: {examples(map(str, meanings))}")
    return meanings[0]


def parse_variables(schema: Schema, *groups: VariableLike | Iterable[VariableLike]) -> list[list[Variable]]:
    """Read groups of variables that must share one perspective."""
    texts: list[list[Any]] = [
        [group] if isinstance(group, Variable | str | Mapping) else list(group) for group in groups
    ]
    base = _perspective(schema, [text for group in texts for text in group])
    parsed = [list(dict.fromkeys(parse_variable(schema, text, base) for text in group)) for group in texts]
    by_base = {variable.path.base: variable for group in parsed for variable in group}
    if len(by_base) > 1:
        raise InputError(f"the variables must start from the same item, unlike {examples(map(str, by_base.values()))}")
    return parsed


def parse_dependency(schema: Schema, text: DependencyLike) -> Dependency:
    """Read ``cause -> effect``."""
    if isinstance(text, Mapping):
        path = parse_path(schema, text["path"])
        return Dependency(
            _variable(schema, path, text["cause"]), _variable(schema, path.prefix(0), text["effect"]).name
        )
    sides = str(text).split("->")
    if len(sides) != 2:
        raise InputError(f"a dependency is written 'cause -> effect', unlike {text!r}")
    (cause,), (effect,) = parse_variables(schema, *sides)
    if effect.path.hops:
        raise InputError(f"the effect in {text!r} must be an item's own attribute, such as [{effect.path.base}].y")
    return Dependency(cause, effect.name)


def _variable(schema: Schema, path: Path, name: str) -> Variable:
    return Variable(path, find_name(f"column of {path.terminal!r}:", name, schema.items[path.terminal]))


def _perspective(schema: Schema, texts: list[VariableLike]) -> str | None:
    """The one base item from which every variable can be read, with entities before relationships."""
    bases = set(schema.items)
    for text in texts:
        if not isinstance(text, str) or text.lstrip().startswith("["):
            return parse_variable(schema, text).path.base
        bases &= {variable.path.base for variable in _meanings(schema, text.strip())}
    bases = bases & set(schema.entities) or bases
    return bases.pop() if len(bases) == 1 else None


def _meanings(schema: Schema, text: str) -> list[Variable]:
    """Every variable that a short form can stand for. Column names may hold dots, so each split is tried."""
    words = text.split(".")
    readings = [
        (path, ".".join(words[split:]))
        for split in range(len(words))
        for path in _short_paths(schema, words[:split], None, ties_too=True)
    ]
    found = [Variable(path, name) for path, name in readings if name in schema.items[path.terminal]] or [
        Variable(path, own)
        for path, name in readings
        for own in schema.items[path.terminal]
        if own.casefold() == name.casefold()
    ]
    if found:
        return found
    name = readings[-1][1]
    if "." in name:
        raise UnknownNameError(f"in {text!r}: {unknown('relationship', name.split('.')[0], schema.items)}")
    raise unknown(
        "column",
        name,
        sorted({own for other, rest in readings if rest == name for own in schema.items[other.terminal]}),
    )


def _short_paths(schema: Schema, words: list[str], base: str | None, ties_too: bool = False) -> list[Path]:
    """The paths that cross the named relationships in turn, perhaps after naming their base."""
    paths = [Path(item) for item in schema.items if base in (None, item)]
    found = []
    for position, word in enumerate(words):
        name = word.strip().removeprefix("~").casefold()
        named = [path for path in paths if position == 0 and path.base.casefold() == name]
        ties = [
            path.then(step)
            for path in paths
            for step in schema.next_steps(path)
            if step.to_tie and step.end.casefold() == name and step.backward == word.startswith("~")
        ]
        paths = [path.then(step) for path in ties for step in schema.next_steps(path)]
        paths += [path for path in named if path.base in schema.entities]
        found = ties + [path for path in named if path.base in schema.relationships]
    return paths + found if ties_too else paths

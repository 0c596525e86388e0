import os
import subprocess
import sys

import pytest

from tests.helpers import QUESTION, ROOT, write_study

pytestmark = pytest.mark.skipif(
    not os.environ.get("RELPIPE_INSTALL_TESTS"), reason="set RELPIPE_INSTALL_TESTS; it downloads packages"
)


def test_a_wheel_and_a_git_url_work_outside_the_checkout(tmp_path):
    folder = tmp_path / "my work"
    folder.mkdir()
    write_study(folder, effects=[QUESTION])
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}

    def run(*line):
        return subprocess.run(
            list(map(str, line)), cwd=folder, env=environment, check=True, stdout=subprocess.PIPE, text=True
        ).stdout

    run(sys.executable, "-m", "venv", "new env")
    pip = folder / "new env" / "bin" / "python", "-m", "pip"
    run(*pip, "wheel", "-q", "--no-deps", ROOT)
    for number, source in enumerate([*folder.glob("*.whl"), f"git+{ROOT.absolute().as_uri()}"]):
        run(*pip, "install", "-q", "-c", ROOT / "requirements.lock", source)
        assert "Report:" in run(
            folder / "new env" / "bin" / "relpipe", "run", "study.yaml", "--results", f"out {number}"
        )
        run(*pip, "uninstall", "-qy", "relpipe")
    assert (folder / "out 0" / "study" / "effects.csv").read_text() == (
        folder / "out 1" / "study" / "effects.csv"
    ).read_text()

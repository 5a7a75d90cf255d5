"""The GitHub workflow, as far as it can be checked without GitHub."""

import re
import subprocess
import tomllib

from tests.support.needs import need
from tests.support.wheel import PROJECT

WORKFLOW = PROJECT / ".github/workflows/test.yml"


def test_actionlint_accepts_it():
    done = subprocess.run([need("actionlint"), WORKFLOW], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_it_runs_the_readmes_command_from_the_oldest_python():
    [command] = re.findall(r"(?m)^(.+?) +# test it$", (PROJECT / "README.md").read_text())
    oldest = tomllib.loads((PROJECT / "pyproject.toml").read_text())["project"]["requires-python"]
    assert f" {command}\n" in WORKFLOW.read_text()
    assert f'python: ["{oldest.removeprefix(">=")}", ' in WORKFLOW.read_text()

"""The examples of docs/testing.md, run as written in a project of their own, with fmstart from a wheel."""

import re
import sysconfig

from tests.support import wheel
from tests.support.needs import need

DOCS = wheel.PROJECT / "docs"


def blocks(page):
    return re.findall(r"(?ms)^```(\w+)\n(.*?)^```", (DOCS / page).read_text())


def test_the_examples(world):
    project, venv = world.dir / "project", world.dir / "venv"
    project.mkdir()
    site = wheel.install(wheel.copy_source(world.dir / "source"), venv)
    # Our pytest, syrupy and psutil, behind the wheel's own packages.
    world.write(site / "tools.pth", sysconfig.get_path("purelib"))
    for tool in ("pip", "pytest"):
        world.script(venv / "bin" / tool, f'exec {venv}/bin/python -P -m {tool} "$@"')
    # pip reads "0" as: do not isolate the build.
    world.env |= {
        "PATH": f"{venv}/bin:{world.env['PATH']}",
        "PIP_NO_INDEX": "1",
        "PIP_NO_BUILD_ISOLATION": "0",
    }

    def sh(script, check=True):
        done = world.shell().run(need("bash"), "-eo", "pipefail", "-c", script, cwd=project)
        assert not (check and done.status), done.out + done.err
        return done.out

    assert sh("python -c 'import fmstart; print(fmstart.__file__)'").startswith(str(site))
    plugin = dict(blocks("backends.md"))
    world.write(project / "fmstart_mymux.py", plugin["python"])
    world.write(project / "pyproject.toml", plugin["toml"])
    for language, text in blocks("testing.md"):
        if language == "python":
            world.write(project / text.partition("\n")[0].removeprefix("# "), text)
        else:
            sh(text)

    # Each example must also be able to fail.
    world.write(project / "home/data/captain.md", "- Ask before you merge.\n" * 500)
    careless = plugin["python"].replace('Verdict("error"', 'Verdict("dead"').replace('"-"', '"never"')
    world.write(project / "fmstart_mymux.py", careless)
    failed = set(re.findall(r"(?m)^FAILED \S+::(\w+)", sh("pytest", check=False)))
    assert failed == {
        "test_the_digest",
        "test_the_digest_fits_one_hook",
        "test_an_unrecognised_reply_is_error",
        "test_silence_is_error",
        "test_a_reply_from_a_cli_that_was_killed_is_error",
        "test_the_window_never_becomes_an_option",
    }

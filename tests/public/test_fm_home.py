"""The `fm_home` fixture, as someone else's tests use it."""

import subprocess
import sys

import psutil
import pytest

from fmstart.testing import Home
from fmstart_backends import Verdict
from tests.support.schema import validate
from tests.support.world import having, wait_for


def test_each_answer_comes_through_a_read_of_its_own(fm_home):
    for answer in ("alive", "shell only", "dead", "error", "unknown", "hang", "crash"):
        fm_home.task(answer.replace(" ", "-"), endpoint=answer)
    fm_home.task("other", backend="mymux", endpoint=Verdict("dead", "it was closed"))
    fm_home.write("state/unanswered.meta", "window=firstmate:fm-unanswered\n")
    found = {
        task["id"]: (task["endpoint"]["state"], task["concern"], task["endpoint"]["bound"])
        for task in validate(fm_home.json())["tasks"]
    }
    assert found == {
        "alive": ("alive", "", None),
        "shell-only": ("alive", "shell only", None),
        "dead": ("dead", "dead", None),
        "error": ("error", "error", None),
        "unknown": ("unknown", "unknown", None),
        "hang": ("error", "error", 2),
        "crash": ("error", "error", 2),
        "other": ("dead", "dead", None),
        "unanswered": ("unknown", "unknown", None),
    }


def test_two_homes_that_were_built_alike_give_the_same_digests(tmp_path, monkeypatch):
    def digests(folder):
        with Home(folder) as home:
            home.task("a", "needs-decision: which?", endpoint="crash")
            home.task("b", "working: on")
            home.wake("a.status")
            home.wake("firstmate:fm-b", "stale: quiet", kind="stale")
            home.context("captain.md", "a preference\n" * 300)
            return home.digest(), home.digest("--max-bytes", "2000"), home.json(), home.start(), home.start()

    first = digests(tmp_path / "one")
    monkeypatch.setenv("FM_SESSION_START_STATUS_TAIL", "0")
    monkeypatch.setenv("FM_STATE_OVERRIDE", str(tmp_path))
    assert digests(tmp_path / "another, far longer") == first
    assert "1787000000\t2\tstale\tfirstmate:fm-b\tstale: quiet" in first[0]
    assert "lock acquired: harness pid <pid>" in first[-1]


def test_nothing_outlives_the_home(tmp_path):
    def left():
        return having(
            psutil.process_iter(), lambda one: one.environ().get("HOME", "").startswith(f"{tmp_path}/")
        )

    with Home(tmp_path) as home:
        assert "primary harness: codex" in home.start(harness="codex")
        wait_for(lambda: having(left(), lambda one: one.name() == "sleep"), "the network check to begin")
    assert left() == []


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda home: home.task("a", endpoint="asleep"), "one of alive, shell only"),
        (lambda home: home.task("a/b"), "cannot be a task's id"),
        (lambda home: home.endpoint("typo", "dead"), "there is no task"),
        (lambda home: home.context("captain", ""), "the context files are"),
        (lambda home: home.write("../outside", ""), "not below the home"),
        (lambda home: home.copy("no/such/home"), "has no state/"),
        (lambda home: home.digest("--bogus"), "unknown argument: --bogus"),
        (lambda home: home.start(harness="cluade"), "must be one of"),
        (lambda home: (home.write("bin/fm-lock.sh", ""), home.start()), "no checkout's scripts"),
    ],
)
def test_a_mistake_is_named(fm_home, mistake, message):
    with pytest.raises((ValueError, RuntimeError, FileNotFoundError), match=message):
        mistake(fm_home)


def test_an_unrelated_run_imports_only_the_plugin(tmp_path):
    (tmp_path / "test_other.py").write_text(
        "import sys\n"
        "def test_it():\n"
        "    ours = {name for name in sys.modules if name.startswith('fmstart')}\n"
        "    assert ours == {'fmstart', 'fmstart.pytest_plugin'}\n"
    )
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q"], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0 and "warning" not in done.stdout, done.stdout

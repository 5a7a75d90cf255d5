"""Options, the choice of home, and the records that a start leaves."""

import hashlib
import re
import sys

import pytest

from fmstart.cli import session_start
from fmstart.home import layout
from tests.support.reading import entry, is_whole, part
from tests.support.world import wait_for


@pytest.mark.parametrize(
    "args", [["--nope"], ["extra"], ["--format", "xml"], ["--max-bytes", "-1"], ["--max-bytes"], ["--home"]]
)
def test_wrong_usage_exits_2(world, args):
    done = world.start(*args).finish()
    assert (done.status, done.out) == (2, "")
    assert "usage:" in done.err


@pytest.mark.parametrize(
    ("argv", "source", "reemit"),
    [
        ([], None, False),
        (["--source"], "", False),
        (["--source", ""], "", False),
        (["--source="], "", False),
        (["--source", "--reemit"], "", True),
        (["--reemit", "--source=clear", "--source", "compact"], "compact", True),
    ],
)
def test_source_may_be_empty_or_bare(argv, source, reemit):
    assert session_start.parse(argv)[:2] == (reemit, source)


@pytest.mark.parametrize("args", [[], ["--home", "missing"]])
def test_no_home_exits_2_and_creates_nothing(world, args):
    done = world.start(*args, cwd=world.tmp).finish()
    assert (done.status, done.out) == (2, "")
    assert "no firstmate home" in done.err
    assert list(world.tmp.iterdir()) == []


def test_the_home_and_root_follow_their_order_of_precedence(tmp_path, monkeypatch):
    for name in ("flag", "home", "root", "code/bin", "cwd/bin", "plain/state"):
        (tmp_path / name).mkdir(parents=True)
    (tmp_path / "cwd/bin/fm-lock.sh").touch()
    monkeypatch.chdir(tmp_path / "cwd")
    env = {"FM_HOME": "../home", "FM_ROOT_OVERRIDE": "../root", "FM_SCRIPT_DIR": "../code/bin"}

    def found(flag=None):
        chosen = layout.resolve(flag, env)
        return [path.removeprefix(f"{tmp_path.resolve()}/") for path in chosen[:3]]

    assert found("../flag") == ["flag", "root", "code/bin"]
    assert found() == ["home", "root", "code/bin"]
    env["FM_HOME"] = ""
    assert found() == ["root", "root", "code/bin"]
    del env["FM_ROOT_OVERRIDE"]
    assert found() == ["code", "code", "code/bin"]
    del env["FM_SCRIPT_DIR"]
    assert found() == ["cwd", "cwd", "cwd/bin"]
    assert found("../flag") == ["flag", "cwd", "cwd/bin"]
    monkeypatch.chdir(tmp_path / "plain")
    assert found("../flag") == ["flag", "flag", "flag/bin"]
    assert found() == ["plain", "plain", "plain/bin"]


def test_overrides_move_single_folders_and_a_missing_state_is_created(world):
    world.write(world.tmp / "data/captain.md", "moved\n")
    digest = world.digest(
        env={"FM_STATE_OVERRIDE": world.tmp / "new/state", "FM_DATA_OVERRIDE": world.tmp / "data"}
    )
    assert part(digest, "data/captain.md") == ["moved"]
    assert (world.tmp / "new/state/.lock").read_text() == f"{world.agent.pid}\n"


def test_a_home_keeps_the_users_spelling(world):
    (link := world.tmp / "link").symlink_to(world.home)
    assert f"SESSION START - {link}" in world.digest(cwd=link, env={"PWD": link}).lines


def test_a_home_that_lost_its_scripts_is_read_only(world):
    world.write("state/.startup-network.status", "state=done\n")
    assert "FM_ROOT_OVERRIDE" in " ".join(part(world.digest(), "LOCK"))
    assert not (world.state / ".lock").exists()


def test_only_a_full_start_records_completion_and_only_startup_a_baseline(world):
    world.write("AGENTS.md", "rules\n")
    complete, baseline = (world.state / f".session-start-{name}" for name in ("complete", "agents-baseline"))
    world.digest("--reemit", "--source", "startup")
    assert not complete.exists()
    world.digest("--source", "clear")
    assert complete.read_text() == f"{world.agent.pid}\n"
    assert not baseline.exists()
    world.digest("--source", "startup")
    assert baseline.read_text().split() == [
        str(world.agent.pid),
        "sha256:" + hashlib.sha256(b"rules\n").hexdigest(),
    ]


def test_a_completion_that_cannot_be_recorded_is_said(world):
    (world.state / ".session-start-complete").mkdir()
    assert world.digest().lines[-2].startswith("SESSION_START_COMPLETION: not recorded - ")


def test_text_streams_while_a_read_is_pending(world, herdr, herdr_task):
    herdr(f"until [ -e {world.tmp}/go ]; do sleep 0.05; done; alive")
    herdr_task("a")
    start = world.start(env={"FM_SESSION_START_ENDPOINT_TIMEOUT": "60"})
    wait_for(lambda: "READ-ONCE CONTRACT" in start.lines)
    assert "FLEET STATE" not in start.lines
    (world.tmp / "go").touch()
    assert is_whole(start.finish())


@pytest.mark.parametrize(("count", "tail"), [("0", []), ("02", ["working: 6", "working: 7"])])
def test_the_status_tail_setting(world, count, tail):
    world.task("a", *(f"working: {n}" for n in range(8)), window=None)
    header, *lines = entry(world.digest(env={"FM_SESSION_START_STATUS_TAIL": count}), "a")[2:]
    assert header.startswith("status tail")
    assert str(world.state / "a.status") in header
    assert lines == tail


@pytest.mark.parametrize(
    ("flag", "contract", "words"),
    [
        (None, False, ["absent"]),
        ("1787000000\n", False, ["present", "away-mode"]),
        ("quiet\r\n", False, ["present", "quiet-mode"]),
        ("quiet\n", True, ["quiet-mode", "2026-09-01T10:00:00Z"]),
        ("", True, ["away-mode", "2026-09-01T10:00:00Z"]),
        (None, True, ["no daemon", "2026-09-01T10:00:00Z"]),
    ],
)
def test_afk(world, flag, contract, words):
    if flag is not None:
        world.write("state/.afk", flag)
    if contract:
        world.write(
            "state/.afk-contract", "version: 2\nentered: 2026-09-01T10:00:00Z\nwords:\n  entered: no\n"
        )
    [line] = part(world.digest(), "AFK")
    assert all(word in line for word in words)


@pytest.mark.parametrize("command", ["fm-session-start", "fm-sessionstart-run", "fm-sessionstart-cursor"])
def test_the_hook_path_imports_neither_typer_nor_rich(world, tmux, command):
    tmux.task("a")
    done = world.agent.run(command, "--source", "startup", env={"PYTHONPROFILEIMPORTTIME": "1"})
    imported = set(re.findall(r"(?m)\| +(\w+)", done.err))
    assert "alive" in done.out
    assert "psutil" in imported
    assert not imported & {"typer", "click", "rich", "textual", "pytest"}


def test_no_process_of_a_plain_start_loads_the_short_forms_or_the_ssh_reader(world, tmux):
    tmux.task("a")
    log = world.tmp / "imports"
    # A forked process has no stderr to profile to.
    hook = f"lambda event, args: event == 'import' and print(args[0], file=open({str(log)!r}, 'a'))"
    site = world.write(world.tmp / "site/sitecustomize.py", f"import sys; sys.addaudithook({hook})")
    assert "alive" in world.start("--max-bytes", "0", env={"PYTHONPATH": str(site.parent)}).finish().out
    assert "finished at" in world.agent.run("fmstart", "report", "--wait").out
    imported = set(log.read_text().split())
    assert "fmstart.digest.sections.fleet_state.facts" in imported
    assert not imported & {"fmstart.digest.sections.fleet_state.brief", "fmstart.status"}


def test_native_windows_is_refused(world):
    code = "import os; from fmstart.cli import entry; os.name = 'nt'; entry.session_start()"
    done = world.agent.run(sys.executable, "-c", code)
    assert done.status == 2
    assert "WSL" in done.err


def test_the_homes_backlog_store_counts_from_any_directory(world):
    world.write(".tasks.toml", 'backend = "other"\n')
    world.write("data/backlog.md", "## Queued\n")
    world.script("tasks-axi", 'echo "rows of $TASKS_AXI_BACKEND"')
    assert "rows of other" in part(world.digest("--home", world.home, cwd=world.tmp), "data/backlog.md")

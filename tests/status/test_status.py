import json
import os
import signal

import pytest

from tests.support.reading import verdicts
from tests.support.schema import validate
from tests.support.scrub import stable
from tests.support.world import wait_for

VIEWS = {
    "table": "",
    "full": "--full",
    "dead": "tax",
    "decision": "api",
    "all": "--all --need attention",
    "waiting": "--all --need captain",
    "secondmate": "--all mate",
    "since": "--since 150m",
}


@pytest.mark.parametrize("size", [(80, 24), (160, 50)], ids=["80", "160"])
def test_views_in_a_real_terminal(busy_fleet, tmux, terminal, snapshot, size):
    pane = terminal(*size)

    def view(arguments):
        screen, status = pane.run(f"fmstart status {arguments}", scrollback=True)
        assert status == 0
        return stable(screen, busy_fleet)

    for name, arguments in VIEWS.items():
        assert view(arguments) == snapshot(name=name)
    tmux.stop()
    assert view("") == snapshot(name="server gone")


@pytest.mark.parametrize("columns", [1, 30, 59, 60, 139, 140])
def test_only_a_link_is_too_wide_and_nothing_is_lost(fleet, fmstart, columns):
    fleet.task("界" * 60, "failed: " + "界x" * 100, backend="b" * 40, pr="https://example.com/" + "p" * 90)
    done = fmstart("status", "--full", env={"COLUMNS": columns})
    lines = [line for line in done.lines if "https://" not in line]
    assert max(len(line) + line.count("界") for line in lines) <= max(columns, 20)
    assert all(link in done.out for link in ("https://example.com/acme/shop/pull/7", "/" + "p" * 90))
    assert all(any(line.startswith(f"{task} ") for line in done.lines) for task in ("tax", "db", "quiet"))
    assert done.out.count("界") == 160


def test_json_is_valid_and_agrees_with_the_digest(fleet, fmstart):
    document = json.loads(fmstart("status", "--json").out)
    validate(document)
    assert {task["id"]: task["endpoint"]["state"] for task in document["tasks"]} == verdicts(fleet.digest())
    one = json.loads(fmstart("status", "db", "--json").out)
    assert [task["id"] for task in one["tasks"]] == ["db"]


def test_check_fails_for_dead_and_error_only(fleet, fmstart):
    done = fmstart("status", "--check")
    assert (done.status, done.err) == (1, "fmstart: check failed: index (error), tax (dead)\n")
    assert [fmstart("status", task, "--check").status for task in ("tax", "db")] == [1, 0]
    for task in ("index", "tax"):
        (fleet.state / f"{task}.meta").unlink()
    assert fmstart("status", "--check").status == 0


def test_an_empty_home(fmstart):
    done = fmstart("status", "--check")
    assert (done.status, done.lines[0]) == (0, "No tasks")


def test_a_read_that_hits_the_bound_is_shown_and_fails(hung, fmstart):
    done = fmstart("status", "--check", env={"FM_SESSION_START_TIMEOUT": "1"})
    assert done.status == 1
    assert "INCOMPLETE: The read hit its 1s bound" in done.out
    assert "No tasks" not in done.out


def test_a_state_that_cannot_be_listed_is_not_an_empty_fleet(world, fmstart):
    world.write("data/captain.md", "")
    world.state.rmdir()
    world.write("state", "a file")
    done = fmstart("status", "--check")
    assert done.status == 1
    assert 'INCOMPLETE: The "fleet-state" stage failed' in done.out


def test_changes_nothing_and_runs_no_script(fleet, fmstart):
    for name in ("fm-lock.sh", "fm-harness.sh", "fm-guard.sh", "fm-wake-drain.sh", "fm-bootstrap.sh"):
        fleet.script(fleet.home / "bin" / name, f"touch {fleet.home}/ran")

    def listing():
        return {path: path.stat().st_mtime_ns for path in fleet.home.rglob("*")}

    before = listing()
    assert fleet.agent.run("fmstart", "status").status == 0
    assert listing() == before


@pytest.mark.parametrize("args", [(), ("[red]a",)])
def test_foreign_text_prints_as_typed(world, fmstart, args):
    world.task("[red]a", "[/bold] [red]x :smile: \x1b[2J", window=None, pr="[link=x]y")
    done = fmstart("status", *args, env={"COLUMNS": 120})
    assert "[/bold] [red]x :smile: \\x1b[2J" in done.out
    assert "[red]a" in done.out and "[link=x]y" in done.out
    assert "\x1b" not in done.out


def test_secrets_are_hidden(world, fmstart):
    world.task("a", "working: hunter2hunter2", window=None, pr="https://me:pw@example.com/a/pull/1")
    out = fmstart("status", "--full", env={"GH_TOKEN": "hunter2hunter2"}).out
    assert "working: [redacted]" in out and "me:pw" not in out


def test_an_encoding_that_is_not_utf8(fleet, fmstart):
    fleet.task("tax", "failed: café 界")
    done = fmstart("status", "--full", env={"PYTHONIOENCODING": "ascii", "LANG": "C"})
    assert done.status == 0 and done.raw.isascii()
    assert "caf\\xe9 \\u754c" in done.out and "\\u2026" not in done.out and "\\u2500" not in done.out


@pytest.mark.parametrize(
    ("task", "hint"),
    [("checkout", "Did you mean checkout-tax?"), ("zzz", "`fmstart status` lists"), ("old", "old.status")],
)
def test_an_unknown_task(world, fmstart, task, hint):
    world.task("checkout-tax")
    world.write("state/old.status", "done: long ago\n")
    done = fmstart("status", task)
    assert (done.status, done.out) == (2, "")
    assert hint in done.err


@pytest.mark.parametrize("command", ["status", "doctor"])
def test_a_signal_during_a_read_leaves_nothing(world, hung, person, command):
    running = person.start("fmstart", command)
    wait_for((hung / "asked").exists)
    os.kill(running.pid, signal.SIGTERM)
    running.finish()
    assert (running.status, running.out, running.err) == (143, "", "")
    wait_for(lambda: not world.processes(), "its processes to end")


def test_progress_then_ctrl_c(hung, terminal):
    pane = terminal()
    pane.start("fmstart status")
    pane.wait_for("reading endpoints: 0 of 1")
    pane.press("C-c")
    assert pane.finish() == ("", 130)


def test_colour_and_no_color(fleet, terminal):
    pane = terminal()
    pane.run("NO_COLOR=1 fmstart status")
    assert "\x1b" not in pane.text("-e")
    pane.run("fmstart status")
    assert "\x1b[1;31mdead" in pane.raw

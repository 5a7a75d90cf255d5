"""`--snapshot`: the same files give the same bytes, and nothing unchecked passes for good."""

import json
import os
import shutil

import pytest

from tests.process.kit import contents
from tests.support.reading import endpoint, is_whole, part, verdicts
from tests.support.schema import validate
from tests.support.stand_ins import SEPTEMBER, Checkout, queue_wake

BACKLOG = """\
## Queued
- [ ] past - Waited (hold: later) (hold-until: 2001-01-01)
- [ ] future - Waits (hold: later) (hold-until: 2999-01-01)
"""
FORMS = [(), ("--max-bytes", "2500"), ("--format", "json"), ("--source", "startup", "--harness", "claude")]
ELSEWHERE = {
    "LC_ALL": "C",
    "PYTHONUTF8": "0",
    "PYTHONCOERCECLOCALE": "0",
    "TZ": "Pacific/Kiritimati",
    "PATH": "/nowhere",
    "CLAUDECODE": "1",
    "DB_PASSWORD": "postgres",
    "TASKS_AXI_BACKEND": "beads",
    "FM_CLASSIFY_RESOLVE_VERB": "working",
    "FM_STATE_OVERRIDE": "/nowhere",
    "FM_SESSION_START_STATUS_TAIL": "1",
    "FM_SESSION_START_MAX_BYTES": "3000",
    "FM_SESSION_START_TIMEOUT": "junk",
}


@pytest.fixture
def fleet(world):
    for task in ("b", "a", "café", *(f"t{n}" for n in range(20))):
        world.task(task, "note: seen", "needs-decision: postgres or not?", "working: on", worktree=world.home)
    world.task("windowless", window=None)
    for orphan in "xy":
        world.write(f"state/{orphan}.status", "done: merged\n")
    log = (world.state / "a.status").stat()
    world.write("state/.status-presentation-cursor", f"a\t{log.st_dev}:{log.st_ino}\t{log.st_size}\n")
    world.write("data/backlog.md", BACKLOG)
    world.write("data/captain.md", "a preference\n" * 500)
    queue_wake(world)


@pytest.mark.parametrize("form", FORMS, ids=["text", "compact", "json", "hook"])
def test_a_copy_gives_the_same_bytes(world, fleet, tmux, form):
    tmux.window("fm-a")
    world.write("state/.lock", f"{world.shell('codex').pid}\n")
    copy = shutil.copytree(world.home, world.dir / "a much longer path/é/to the copy")
    for seconds, path in enumerate(sorted(copy.rglob("*"))):
        os.utime(path, (seconds, seconds))
    user = world.write(world.dir / "other/.tasks-axi/config.toml", 'backend = "beads"\n').parents[1]
    world.write(user / "bin/fm-lock.sh", "")

    here = world.digest("--snapshot", *form)
    env = ELSEWHERE | {"HOME": user}
    there = world.shell().run("fm-session-start", "--snapshot", "--home", copy, *form, env=env, cwd=user)
    assert (there.status, there.err, there.out) == (0, "", here.out)
    assert "fleet: 24 task(s): 0 alive, 0 dead, 0 error, 24 unknown" in here.lines or validate(
        json.loads(here.out)
    )
    assert ("FULL DIGEST: not saved" in here.out) == (form in FORMS[1::2])


@pytest.mark.parametrize("engine", ["auto", "script"])
@pytest.mark.parametrize("flags", [("--max-bytes", "2000"), ("--probe", "--source", "startup")])
def test_it_runs_no_script_and_writes_nothing(world, fleet, engine, flags):
    Checkout(world, SEPTEMBER)
    world.task("odd", backend="only-the-checkout-knows")
    scripts = [
        *world.home.glob("bin/*"),
        *(world.home / "bin" / f"fm-{n}.sh" for n in ("session-start", "backend")),
    ]
    for program in ("gh", "git", "ssh", "tasks-axi", *(() if "--probe" in flags else ("tmux",)), *scripts):
        world.script(program, f"echo $0 >>{world.tmp}/ran")
    world.write(".tasks.toml", 'backend = "beads"\n')
    # Not the temporary folder's own time: a read's mark is a socket that is named there for a moment.
    before = contents(world.home), set(world.tmp.rglob("*"))
    digest = world.digest("--snapshot", *flags, env={"FM_SESSION_START_ENGINE": engine})
    assert (contents(world.home), set(world.tmp.rglob("*"))) == before
    assert "SNAPSHOT" in digest.out.upper() and "STARTUP TRUNCATED" not in digest.out


def test_it_says_what_it_did_not_check(world, fleet):
    Checkout(world, SEPTEMBER)
    world.write(".tasks.toml", 'backend = "beads"\n')
    digest = world.digest("--snapshot")
    assert is_whole(digest) and "SESSION START - ." in digest.lines
    assert "●  this is a snapshot, so the lock was not looked at" in digest.lines
    assert part(digest, "BOOTSTRAP") == [
        "NOT CHECKED: the installed tools and the network",
        "NOT CHECKED: the endpoints (--probe reads them)",
        "NOT CHECKED: all that firstmate's scripts would add: bootstrap, guard, drain and supervision",
        "NOT CHECKED: which status lines the drain has shown, so all count as unread",
        "NOT CHECKED: whether 2 dated hold(s) have run out, so they stand (--today decides)",
    ]
    assert endpoint(digest, "a") == [
        "endpoint: unknown (backend=tmux window=firstmate:fm-a - not probed in a snapshot)"
    ]
    assert "a snapshot does not run tasks-axi" in digest.out


def test_flags_set_the_harness_and_the_date_and_switch_probes_on(world, tmux):
    tmux.task("live")
    world.task("gone")
    world.write("data/backlog.md", BACKLOG)
    flags = "--snapshot", "--harness", "codex", "--today", "2026-01-31", "--probe"
    assert verdicts(world.digest(*flags)) == {"gone": "dead", "live": "alive"}
    found = json.loads(world.digest(*flags, "--format", "json").out)
    assert found["supervision"]["harness"] == "codex"
    assert [row["id"] for row in found["fleet"]["backlog"]["groups"]["held"]] == ["future"]
    assert found["bootstrap"]["lines"] == ["NOT CHECKED: the installed tools and the network"]


def test_without_the_flag_the_environment_names_the_folders(world):
    world.write(world.dir / "kept/t1.meta", "window=a:b\n")
    digest = world.digest("--snapshot", env={"FM_STATE_OVERRIDE": world.dir / "kept"})
    assert "status tail (../kept/t1.status): ABSENT" in digest.lines


def test_the_homes_own_secrets_stay_hidden(world):
    world.write(".env", "API_TOKEN=hunter2hunter2\n")
    world.task("t1", "working: with hunter2hunter2")
    assert "working: with [redacted]" in world.digest("--snapshot").lines


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--probe"], "need --snapshot"),
        (["--harness", "claude"], "need --snapshot"),
        (["--snapshot", "--harness", "cluade"], "must be one of"),
        (["--snapshot", "--today"], "--today needs a date"),
        (["--snapshot", "--today", "2026-02-30"], "must be a date such as"),
        (["--snapshot", "--home", "missing"], "is not a directory"),
    ],
)
def test_wrong_usage(world, flags, message):
    done = world.start(*flags).finish()
    assert (done.status, done.out) == (2, "") and message in done.err

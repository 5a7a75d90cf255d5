import json
import os
import shlex
import signal
import time

import pytest

from fmstart.lock.mutex import Mutex
from fmstart.process.table import identify
from tests.lock.kit import BANNER, WHOLE, dead_pid, holder, lock_text, program, session, take_mutex
from tests.support.reading import is_whole
from tests.support.stand_ins import LOCK
from tests.support.world import wait_for


def test_the_lock_names_the_harness_and_stays_ours(world):
    for _ in range(2):
        assert lock_text(world.digest()) == f"lock acquired: harness pid {world.agent.pid}"
    assert (world.state / ".lock").read_text() == f"{world.agent.pid}\n"
    assert not list(world.state.glob(".lock.*"))


@pytest.mark.parametrize("stale_mutex", [False, True])
def test_twenty_racing_agents_give_one_owner(world, stale_mutex):
    if stale_mutex:
        owner = world.write("state/.lock.acquire.owner.x/pid", f"{dead_pid(world)}\n").parent
        (world.state / ".lock.acquire").symlink_to(owner)
    agents = [world.shell("claude") for _ in range(20)]
    starts = [agent.start("fm-session-start", env=WHOLE) for agent in agents]
    owners = [
        agent.pid for agent, start in zip(agents, starts, strict=True) if BANNER not in start.finish().lines
    ]
    assert owners == [holder(world)]
    assert all(map(is_whole, starts))


def test_a_refusal_explains_its_holder(world):
    other = world.shell("codex")
    other.run("fm-session-start")
    text = lock_text(world.digest())
    assert BANNER in text
    assert f"another live firstmate session holds the lock (pid {other.pid})" in text
    assert "/codex" in text
    assert ", in /:" in text
    assert "suspended" not in text
    os.kill(other.pid, signal.SIGSTOP)
    assert "suspended" in lock_text(world.digest())
    assert holder(world) == other.pid


def test_a_person_gets_the_whole_digest_and_no_lock(world):
    world.state.rmdir()
    world.write("data/backlog.md", "")
    digest = world.shell().run("fm-session-start", env={"CLAUDECODE": "1"})
    assert "Cannot identify this session" in lock_text(digest)
    assert is_whole(digest)
    assert list(world.state.iterdir()) == []


def test_read_only_takes_no_lock(world):
    assert BANNER in world.digest("--read-only").lines
    assert list(world.state.iterdir()) == []


@pytest.mark.parametrize("content", ["dead", "shell", "", "junk\n", "9" * 30])
def test_a_stale_lock_is_taken(world, content):
    pids = {"dead": lambda: dead_pid(world), "shell": lambda: world.shell().pid}
    world.write("state/.lock", f"{pids[content]()}\n" if content in pids else content)
    assert BANNER not in world.digest().lines
    assert holder(world) == world.agent.pid


@pytest.mark.parametrize("make", [os.mkfifo, os.mkdir, lambda path: os.symlink("elsewhere", path)])
def test_a_lock_that_is_no_regular_file_is_refused(world, make):
    make(world.state / ".lock")
    assert "session lock is not a regular file" in lock_text(world.digest())


def test_a_record_that_matches_beats_the_clock(world):
    other = world.shell("codex")
    other.run("fm-session-start")
    os.utime(world.state / ".lock", (1, 1))
    assert BANNER in world.digest().lines


@pytest.mark.parametrize("field", ["started", "boot"])
def test_a_reused_pid_is_reclaimed_by_its_record(world, field):
    world.shell("codex").run("fm-session-start")
    path = world.state / ".fmstart/holder.json"
    record = json.loads(path.read_text())
    path.write_text(json.dumps(record | {field: {"started": record["started"] - 1, "boot": "other"}[field]}))
    assert BANNER not in world.digest().lines


@pytest.mark.parametrize(("lock_age", "doubted"), [(3600, True), (5, False)])
def test_without_a_record_the_clock_cannot_prove_that_an_agent_is_not_the_holder(world, lock_age, doubted):
    path = world.write("state/.lock", f"{world.shell('codex').pid}\n")
    os.utime(path, (time.time() - lock_age,) * 2)
    text = lock_text(world.digest())
    assert BANNER in text and ("reused pid" in text) == doubted


@pytest.mark.parametrize("argv", ["codex run --api-key=hunter2", "node bin/gemini --api-key hunter2"])
def test_no_argument_of_another_process_is_shown_or_stored(world, fmstart, argv):
    other = session(world, *argv.split())
    take_mutex(world, ".wake-queue.lock", other.pid, age=3600)
    shown = [world.digest().out, world.digest("--format", "json").out, fmstart("lock", "release").err]
    shown += [fmstart(*words.split()).out for words in ("lock", "lock --json", "doctor", "status --json")]
    assert all(f"/{argv.split()[0]}" in text for text in shown[:2])
    stored = [
        path.read_text() for top in (world.state, world.tmp) for path in top.rglob("*") if path.is_file()
    ]
    assert not [text for text in shown + stored if "hunter2" in text]


@pytest.mark.parametrize("agent", ["cd trees/fix/src; claude run", "codex run -C trees/fix"])
def test_an_agent_at_work_in_a_tasks_worktree_is_read_only(world, any_home, agent):
    (world.dir / "trees/fix/src").mkdir(parents=True)
    (world.dir / "linked").symlink_to("trees")
    world.task("fix-login", "note: for the supervisor", worktree=world.dir / "linked/fix")
    move, _, words = agent.rpartition("; ")
    name, script, *flags = words.split()
    body = f"(cd {world.home}; exec {world.commands}/fm-session-start); exit"
    command = f"{move or ':'}; exec {program(world, name)} -c '{body}' {script} {' '.join(flags)}"
    text = lock_text(world.shell().run("/bin/sh", "-c", command, env=WHOLE, cwd=world.dir))
    assert BANNER in text and "worktree of task fix-login" in text
    assert not (world.state / ".lock").exists()


def claude_start(world, shell, session, job=None):
    """Whether that session has the lock. With a `job`, it runs in the background, below `shell`."""
    env = {**WHOLE, "CLAUDE_PID": shell.pid, "CLAUDE_CODE_SESSION_ID": session}
    if not job:
        return BANNER not in lock_text(shell.run("fm-session-start", env=env))
    claude = program(world, f"{session}-{job}/claude")
    out, env["CLAUDE_JOB_DIR"] = claude.with_name("out"), world.dir / "jobs" / job
    start = f"cd {world.home}; CLAUDE_PID=$$ {world.commands}/fm-session-start"
    worker = f"{start} >{out}.new; mv {out}.new {out}; sleep 1000; :"
    host = [claude, "-c", f"{claude} -c '{worker}'; :", "--bg-pty-host"]
    shell.source(
        shlex.join(["env", *(f"{name}={value}" for name, value in env.items()), *map(str, host)]) + "&"
    )
    wait_for(out.exists, "the background session's digest")
    assert "NEXT STEP" in out.read_text()
    return BANNER not in out.read_text()


@pytest.fixture(params=["standalone", "checkout"])
def first_claude(world, request):
    first = world.shell("claude")
    checkout = request.param == "checkout" and request.getfixturevalue("checkout")
    assert claude_start(world, first, "one")
    if checkout:
        # Later scripts let in any process that has the holder's session id or descends from it.
        checkout.script(LOCK, f"echo lock acquired: harness pid {first.pid}")
        world.write("state/.lock-session", "one\n")
    return first


def test_the_holders_session_id_gives_the_lock_only_to_a_background_process(world, first_claude):
    second = world.shell("claude")
    assert not claude_start(world, second, "one")
    assert claude_start(world, second, "one", job="j") and claude_start(world, first_claude, "one")


def test_of_the_background_sessions_below_the_holder_only_its_own_has_the_lock(world, first_claude):
    world.write(world.dir / f"sessions/{first_claude.pid}.json", '{"parkedJobId":"moved"}')
    assert not claude_start(world, first_claude, "two", job="new")
    assert claude_start(world, first_claude, "three", job="moved")
    first_claude.close()
    assert "Holder: pid" in lock_text(world.digest())


def test_a_session_id_ends_with_its_hold(world):
    first = world.shell("claude")
    claude_start(world, first, "one")
    assert f"(pid {first.pid}, session one)" in lock_text(world.digest())
    first.close()
    world.digest()
    assert not (world.state / ".lock-session").exists()


def test_a_busy_mutex_is_waited_for(world):
    mutex = Mutex(str(world.state / ".lock.acquire"))
    assert mutex.try_acquire()
    start = world.start()
    wait_for(lambda: "SESSION START" in start.out)
    assert not (world.state / ".lock").exists()
    mutex.release()
    assert BANNER not in start.finish().lines


def test_a_mutex_that_stays_busy_costs_only_the_lock(world):
    assert Mutex(str(world.state / ".lock.acquire")).try_acquire()
    digest = world.digest(env={"FM_SESSION_START_TIMEOUT": "6"})
    assert f"stayed busy (pid {os.getpid()})" in lock_text(digest)
    assert is_whole(digest)


@pytest.mark.parametrize("leftovers", [[""], [".steal"], ["", ".steal"], ["", ".steal", ".steal.steal"]])
def test_the_mutex_is_taken_from_dead_owners_and_dead_stealers(world, leftovers):
    path = world.state / ".lock.acquire"
    for suffix in leftovers:
        owner = world.write(f"{path}{suffix}.owner.x/pid", f"{dead_pid(world)}\n").parent
        os.symlink(owner, f"{path}{suffix}")
    mutex = Mutex(str(path))
    assert mutex.try_acquire()
    assert identify(mutex.holder()).pid == os.getpid()
    mutex.release()
    assert list(world.state.iterdir()) == []


def test_a_legacy_mutex_with_no_pid_is_busy_only_while_fresh(world):
    (path := world.state / ".lock.acquire").mkdir()
    os.utime(path, (time.time() + 60,) * 2)
    assert not Mutex(str(path)).try_acquire()
    os.utime(path, (1, 1))
    assert Mutex(str(path)).try_acquire()

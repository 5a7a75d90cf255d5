"""A holder that cannot be seen is unknown, never stale."""

import json
import os
import subprocess
import sys

import pytest

from tests.lock.kit import BANNER, WHOLE, dead_pid, edit_record, holder, lock_text, program, said, take_mutex
from tests.support.faults import faulty_script
from tests.support.reading import is_whole
from tests.support.world import wait_for

SEES_EVERYTHING = os.path.exists("/proc/self/ns") and os.readlink("/proc/self/ns/pid") == "pid:[4026531836]"


@pytest.fixture
def sandboxed(world, real, unshare):
    """Runs one of our commands as Codex runs a tool call: in the real `codex sandbox`."""
    real("codex")
    offline = [word for word in unshare if word not in ("-p", "-f", "--mount-proc", "--kill-child")]
    codex = [*offline, "codex", "sandbox", "-c", 'sandbox_mode="workspace-write"', "--"]
    shell = world.shell()
    return lambda name, *args, **options: shell.run(
        *codex, world.commands / name, *args, env=WHOLE, **options
    )


@pytest.fixture
def container(world, unshare):
    """Starts a session in a PID namespace of its own, and leaves it running."""
    claude = program(world, "container/claude")
    body = f"{world.commands}/fm-session-start; until [ -e {world.dir}/leave ]; do sleep 0.05; done; exit"

    def start():
        started = world.shell().start(*unshare, "sh", "-c", '"$0" -c "$1"; exit', claude, body, env=WHOLE)
        wait_for(lambda: is_whole(started), "the container's digest")
        return started

    return start


@pytest.mark.parametrize("recorded", [True, False])
def test_codexs_sandbox_neither_takes_nor_releases_a_lock_held_outside(world, any_home, sandboxed, recorded):
    if recorded:
        world.digest()
    else:
        world.write("state/.lock", f"{world.agent.pid}\n")
    digest = sandboxed("fm-session-start")
    assert BANNER in digest.lines and is_whole(digest)
    assert "PID namespace" in lock_text(digest)
    assert "stale" not in lock_text(digest)
    refused = sandboxed("fmstart", "lock", "release")
    assert refused.status == 1 and "PID namespace" in said(refused)
    assert json.loads(sandboxed("fmstart", "lock", "--json").out)["state"] == "unknown"
    assert holder(world) == world.agent.pid


def test_the_sandboxs_own_first_process_never_holds_the_lock(world, checkout, sandboxed):
    digest = sandboxed("fm-session-start")
    assert BANNER in digest.lines and "sandbox" in lock_text(digest)
    assert "SUPERVISION OPERATING INSTRUCTIONS - primary harness: codex" in digest.lines
    assert not (world.state / ".lock").exists()


def test_the_sandbox_does_not_take_a_lock_of_pid_1_for_its_own(world, sandboxed):
    world.write("state/.lock", "1\n")
    (world.home / "AGENTS.md").touch()
    assert BANNER in sandboxed("fm-session-start").lines


def test_the_sandbox_steals_no_mutex(world, sandboxed):
    world.write("state/.lock", "rubbish\n")
    mutex = take_mutex(world, ".lock.acquire", world.agent.pid)
    refused = sandboxed("fmstart", "lock", "release")
    assert refused.status == 1 and f"pid {world.agent.pid}" in said(refused)
    assert (mutex / "pid").read_text() == f"{world.agent.pid}\n"


def test_two_containers_whose_agents_have_the_same_pid_give_one_owner(world, container):
    assert "lock acquired: harness pid 2" in container().lines
    assert BANNER in container().lines


@pytest.mark.parametrize("home", ["standalone", "checkout"])
def test_a_holder_in_a_container_is_found_from_outside(world, container, fmstart, home, request):
    if home == "checkout":
        request.getfixturevalue("checkout")
    inside = container()
    text = lock_text(world.digest())
    assert BANNER in text and "container/claude" in text
    assert fmstart("lock", "release").status == 1
    record = world.state / ".fmstart/holder.json"
    aside = record.rename(world.dir / "aside")
    assert BANNER in world.digest().lines
    aside.rename(record)

    # That it has ended shows only to one who sees every namespace.
    (world.dir / "leave").touch()
    inside.finish()
    assert (BANNER not in world.digest().lines) == SEES_EVERYTHING


def test_a_python_with_no_name_for_the_boot_clock_takes_a_stale_lock_in_a_container(world, unshare):
    start = faulty_script(world, "del time.CLOCK_BOOTTIME")
    body = f"sleep 1.1; sh -c 'echo $$' >state/.lock; {sys.executable} {start}; exit"
    digest = world.shell().run(*unshare, program(world, "claude"), "-c", body, env=WHOLE)
    assert lock_text(digest) == "lock acquired: harness pid 1"


@pytest.mark.parametrize(("delay", "pid"), [(0, "$(sh -c 'echo $$')"), (1.1, "30000")])
def test_a_lock_written_as_a_container_began_or_with_a_pid_that_it_never_had_stays(
    world, unshare, delay, pid
):
    body = f"sleep {delay}; echo {pid} >state/.lock; {world.commands}/fmstart lock release; exit"
    refused = world.shell().run(*unshare, "sh", "-c", body)
    assert refused.status == 1 and "PID namespace" in said(refused)


def test_a_container_that_shares_the_home_and_has_used_the_holders_pid_is_read_only(world, unshare):
    share = f"mount --bind {world.home} {world.home}"
    body = f"{share}; sleep 1.1; sh -c 'echo $$' >state/.lock; {world.commands}/fm-session-start; exit"
    text = lock_text(world.shell().run(*unshare, program(world, "claude"), "-c", body, env=WHOLE))
    assert BANNER in text and "PID namespace" in text


def test_a_holder_on_another_machine_needs_force(world, fmstart):
    world.digest()
    world.agent.close()
    edit_record(world, boot="another", host="far-away")
    text = lock_text(world.shell("codex").run("fm-session-start", env=WHOLE))
    assert BANNER in text and "far-away" in text and "fmstart lock release --force" in text
    assert fmstart("lock", "release").status == 1
    assert "far-away" in said(fmstart("doctor"))
    assert fmstart("lock", "release", "--force", stdin="y\n").status == 0
    assert not (world.state / ".lock").exists()


def test_a_restart_of_this_machine_ends_every_holder(world):
    world.shell("codex").run("fm-session-start")
    edit_record(world, boot="another", namespace="pid:[1]")
    assert BANNER not in world.digest().lines


@pytest.mark.parametrize("alive", [True, False])
def test_the_releases_record_still_decides(world, alive):
    other = world.shell("codex")
    other.run("fm-session-start")
    edit_record(
        world,
        namespace=None,
        host=None,
        agents=None,
        conversation=None,
        **({} if alive else {"started": 0.5}),
    )
    assert json.loads((world.state / ".fmstart/holder.json").read_text()).keys() == {
        *("format", "pid", "boot", "started")
    }
    os.utime(world.state / ".lock", (1, 1))
    digest = world.digest()
    assert (BANNER in digest.lines) == alive
    assert "DAMAGED" not in digest.out


@pytest.mark.skipif(os.geteuid() != 0, reason="it takes root to be two users")
def test_another_users_session_is_not_left_to_a_script_that_cannot_signal_it(world, checkout, unprivileged):
    world.write("state/.lock", f"{world.agent.pid}\n")
    (world.dir / "calls").chmod(0o666)
    assert BANNER in unprivileged("codex").run("fm-session-start", env=WHOLE).lines
    assert holder(world) == world.agent.pid


@pytest.mark.skipif(os.geteuid() != 0, reason="it takes root to be two users")
def test_a_process_that_the_system_hides_is_not_gone(world, unprivileged, real):
    hide = [real("unshare"), "-m", "sh", "-c", 'mount -t proc -o hidepid=2 proc /proc && exec "$@"', "sh"]
    if subprocess.run([*hide, "true"], capture_output=True).returncode:
        pytest.skip("/proc cannot be mounted with hidepid")
    user = unprivileged().user
    hide += ["setpriv", f"--reuid={user.pw_uid}", f"--regid={user.pw_gid}", "--clear-groups"]
    hide += [program(world, "codex"), "-c", '"$0"; exit', world.commands / "fm-session-start"]
    for pid, refused in ((world.agent.pid, True), (dead_pid(world), False)):
        world.write("state/.lock", f"{pid}\n")
        assert ("not let this user look" in lock_text(world.shell().run(*hide, env=WHOLE))) == refused
        assert (holder(world) == pid) == refused

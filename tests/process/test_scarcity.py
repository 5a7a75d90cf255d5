"""A home that cannot be written, a full disk, and low limits on descriptors and processes."""

import os
import shutil

import pytest

from tests.process.kit import NO_BUDGET, contents, in_bash, quiet, said
from tests.process.users import own_user, processes_of
from tests.support.reading import endpoint, is_whole, verdicts
from tests.support.stand_ins import AUGUST, BOOTSTRAP, LOCK, Checkout

READ_ONLY = "●  READ-ONLY SESSION - FLEET LOCK OWNERSHIP WAS NOT VERIFIED"


def assert_whole_and_read_only(digest, cause):
    assert (digest.status, digest.err) == (0, "")
    assert is_whole(digest) and READ_ONLY in digest.lines
    assert digest.out.count(cause) == 1
    assert verdicts(digest) == {"t0": "dead"}


@pytest.mark.parametrize("folder", ["state", "state/.fmstart", "state/.fmstart/runs"])
def test_an_unwritable_folder_gives_one_message_and_the_read_only_digest(world, cli, unprivileged, folder):
    cli("exit 1")
    (world.home / folder).mkdir(parents=True, exist_ok=True)
    harness = unprivileged()
    (world.home / folder).chmod(0o500)
    before = contents(world.home / folder)
    assert_whole_and_read_only(harness.run("fm-session-start", env=NO_BUDGET), "Permission denied")
    assert contents(world.home / folder) == before


@pytest.fixture
def on_a_full_disk(world, cli, unprivileged):
    """Runs a digest with `state/` on a disk that has so many pages, or else inodes, to spare."""

    def run(spare, inodes=False):
        unshare = [shutil.which("unshare") or "false", "--user", "--map-root-user", "--mount"]
        cli("exit 1")
        shutil.copytree(world.state, world.tmp / "state")
        harness = unprivileged()
        mount = f"mount -t tmpfs -o size=256k,nr_inodes=99 tmpfs {world.state}"
        if not os.path.isabs(unshare[0]) or harness.run(*unshare, "sh", "-c", mount).status:
            pytest.skip("an unprivileged user cannot mount a tmpfs in a namespace here")
        fill = "touch $(seq -f .filler%g 99)" if inodes else "cat /dev/zero >filler"
        script = f"""
            {mount} && cp {world.tmp}/state/* {world.state} && cd {world.state} || exit
            for n in $(seq {spare}); do head -c {os.sysconf("SC_PAGESIZE")} /dev/zero >spare$n; done
            {fill} 2>/dev/null
            rm -f spare* && cd {world.home} && exec {world.commands}/fm-session-start
        """
        return harness.run(*unshare, "sh", "-c", script, env=NO_BUDGET)

    return run


@pytest.mark.parametrize("pages", [0, 1, 2])
def test_a_full_disk_gives_one_message_and_the_read_only_digest(on_a_full_disk, pages):
    """With a page or two free, it is a later write that fails."""
    assert_whole_and_read_only(on_a_full_disk(pages), "No space left on device")


@pytest.mark.parametrize(("spare", "inodes"), [(0, False), (1, False), (0, True), (2, True)])
def test_a_checkouts_lock_script_is_not_run_on_a_full_disk(world, on_a_full_disk, spare, inodes):
    """firstmate's would try for its mutex until its bound."""
    checkout = Checkout(world, AUGUST)
    (world.dir / "calls").chmod(0o666)
    assert_whole_and_read_only(on_a_full_disk(spare, inodes), f"the disk that holds {world.state} is full")
    assert checkout.calls(BOOTSTRAP) and not checkout.calls(LOCK)


def test_no_script_of_the_real_checkout_stalls_on_a_full_disk(peer, on_a_full_disk):
    digest = on_a_full_disk(0)
    assert_whole_and_read_only(digest, "is full")
    assert "COMPANION_FAILED" not in digest.out


@pytest.mark.parametrize("limit", [5, 6, 7, 8, 10, 15, 16, 20, 40])
def test_few_descriptors_never_give_a_false_verdict_or_a_silent_end(world, tmux, limit):
    for number in range(6):
        tmux.task(f"t{number}")
    digest = in_bash(world.agent, f'ulimit -n {limit}; exec "$0"').finish()
    assert (digest.status, digest.err) == (0, "")
    assert is_whole(digest) or (limit < 10 and said(digest, "●  STARTUP TRUNCATED"))
    assert set(verdicts(digest).values()) <= {"alive" if limit >= 16 else "error"}
    if 10 <= limit < 16:
        assert "not read: a limit on processes or open files" in endpoint(digest, "t0")[0]


@pytest.fixture
def with_processes(world, request):
    """`with_processes(n)` runs a digest that can have about n processes beside its wrapper."""

    def run(spare, env=None):
        if os.geteuid():
            pytest.skip("only root can be a user whose other processes hold still")
        world.commands = request.getfixturevalue("public_commands")
        harness = world.shell("claude", own_user(world))
        # The harness's shell for the command, and the wrapper.
        limit = processes_of(harness) + 2 + spare
        digest = in_bash(harness, f'ulimit -u {limit}; exec "$0" --read-only', env).finish()
        assert (digest.status, digest.err) == (0, "")
        assert quiet(world)
        return digest

    return run


def test_no_process_for_the_child_ends_in_the_banner(with_processes):
    assert "Cause: its process could not be started" in with_processes(0).out


@pytest.mark.parametrize("spare", [1, 2])
def test_no_process_for_a_read_says_so(cli, with_processes, spare):
    cli("exit 1", tasks=3)
    digest = with_processes(spare)
    assert is_whole(digest)
    assert digest.out.count(" - not read: a limit on processes or open files") == 3


@pytest.mark.parametrize("spare", [3, 4, 8, 30])
def test_room_for_one_read_is_enough_for_all(cli, with_processes, spare):
    cli("exit 1", tasks=40)
    assert "fleet: 40 task(s): 0 alive, 40 dead, 0 error, 0 unknown" in with_processes(spare).lines


def test_hung_reads_do_not_add_up_when_there_is_room_for_only_one(world, cli):
    cli("echo $$ >>asked\nexec sleep 1000", tasks=30)
    digest = in_bash(
        world.agent, 'ulimit -n 17; exec "$0"', {"FM_SESSION_START_ENDPOINT_TIMEOUT": "1"}
    ).finish()
    assert is_whole(digest)
    assert "0 alive, 0 dead, 30 error" in digest.out
    assert len((world.tmp / "asked").read_text().split()) <= 4

"""`dead` and `shell only` are printed only when no coding agent is at work in the task's worktree."""

import os
import pwd
import shlex
import shutil
import sys

import psutil
import pytest

from tests.backends import replies
from tests.backends.driver import IDLE_SHELL, facts, fake, install_plugin, pane
from tests.lock.kit import WHOLE, edit_record
from tests.support.reading import endpoint, verdicts
from tests.support.world import age, having, running, wait_for


@pytest.fixture
def tree(world):
    def make(name):
        (folder := world.dir / "trees" / name).mkdir(parents=True, exist_ok=True)
        return folder

    return make


@pytest.fixture
def program(world):
    """`program("codex")` is the command line of an idle process with that name."""

    def named(name):
        path = world.dir / "programs" / name
        if not path.exists():
            path.parent.mkdir(exist_ok=True)
            path.symlink_to(shutil.which("bash"))
        return [str(path), "-c", "sleep 100000; exit"]

    return named


@pytest.fixture
def at_work(world, program):
    """Starts such a process, on no terminal, and returns its pid."""

    def start(name, cwd, *arguments, parent=None):
        pid = (parent or world.shell()).start(*program(name), *arguments, cwd=cwd).pid
        wait_for(lambda: psutil.Process(pid).name() == name, f"{name} to start")
        return pid

    return start


def test_a_renamed_window_whose_agent_works_on_is_unknown(world, tmux, tree, program):
    tmux.window("main")
    tmux("new-window", "-d", "-n", "fm-a", "-c", tree("a"), *program("claude"))
    pid = pane(tmux, "fm-a", "pane_pid")
    tmux("rename-window", "-t", "=firstmate:=fm-a", "vim")
    world.task("a", worktree=tree("a"))
    world.task("b", worktree=tree("b"))
    digest = world.digest()
    assert endpoint(digest, "a") == [
        f"endpoint: unknown (backend=tmux window=firstmate:fm-a - claude (pid {pid}) is at work in its "
        "worktree, so do not relaunch it; the backend says that the endpoint is gone)"
    ]
    assert endpoint(digest, "b") == ["endpoint: dead (backend=tmux window=firstmate:fm-b)"]

    tmux("kill-window", "-t", "=firstmate:=vim")
    wait_for(lambda: not having(world.processes(), lambda process: process.cwd() == str(tree("a"))))
    assert verdicts(world.digest()) == {"a": "dead", "b": "dead"}


def test_what_counts_as_at_work_in_the_worktree(world, tmux, tree, at_work):
    tmux.window("main")
    (world.dir / "link").symlink_to(tree("linked"))
    witnesses = {
        "below": at_work("codex", tree("below/src/deep")),
        "linked": at_work("opencode", tree("linked")),
        "argument": at_work("codex", "/", f"--cd={tree('argument')}"),
        "argument-below": at_work("codex", "/", "--cd", tree("argument-below/src")),
        "relative": at_work("codex", tree("start"), "-C", f"../{tree('relative').name}"),
        "removed": at_work("gemini", tree("removed")),
        "newcomer": at_work("droid", tree("newcomer")),
        "ours": at_work("pi", tree("ours"), parent=world.agent),
        "mate": at_work("claude", tree("mate")),
    }
    at_work("claude", tree("neighbour-2"))
    at_work("vim", tree("editor"), "claude.md")
    at_work("node", tree("editor"), "/home/pi/.claude/worktrees/a/vite.js")
    at_work("claude", tree("above"))
    for task in (*witnesses, "neighbour", "editor"):
        world.task(task, worktree=tree(task), harness="droid" if task == "newcomer" else "claude")
    world.task("linked", worktree=f"{world.dir}/link/")
    world.task("mate", kind="secondmate", home=tree("mate"))
    world.task("above", worktree=tree("above/inner"))
    world.task("odd", worktree="/no\0where")
    tree("removed").rmdir()

    digest = world.digest()
    dead = dict.fromkeys(("neighbour", "editor", "above", "odd"), "dead")
    assert verdicts(digest) == dict.fromkeys(witnesses, "unknown") | dead
    for task, pid in witnesses.items():
        assert f"(pid {pid})" in endpoint(digest, task)[0]


def test_the_calling_session_and_its_helpers_are_no_witness(world, tmux, tree, program):
    tmux.window("main")
    world.task("a", worktree=tree("a"))
    helper = (
        f'{program("codex-helper")[0]} -c "sleep 100000; exit" >/dev/null & until pgrep -P $! >&2; do :; done'
    )
    session = [program("codex")[0], "-c", f'{helper}; "$0" --home "$1"; exit']
    env = {"FM_SESSION_START_MAX_BYTES": 0}
    digest = world.shell().run(
        *session, world.commands / "fm-session-start", world.home, cwd=tree("a"), env=env
    )
    assert verdicts(digest) == {"a": "dead"}


def test_an_agent_that_hides_its_folder_is_placed_by_its_parent(world, tmux, tree, unprivileged):
    if sys.platform != "linux":
        pytest.skip("needs prctl")
    world.task("a", worktree=tree("a"))
    harness = unprivileged()
    hide = "import ctypes; c = ctypes.CDLL(None); c.prctl(15, b'codex'); c.prctl(4, 0)"
    hide += "; print(flush=True); c.pause()"
    agent = harness.start("python", "-c", hide, cwd=tree("a"))
    wait_for(lambda: agent.out, "the agent to hide")
    try:
        digest = harness.run("fm-session-start", env={"FM_SESSION_START_MAX_BYTES": 0})
        assert f"codex (pid {agent.pid})" in endpoint(digest, "a")[0]
    finally:
        psutil.Process(agent.pid).kill()


def test_every_way_to_dead_needs_the_witness(world, tree, at_work):
    install_plugin(
        world, "other", "other", "from fmstart_backends import *\nprobe = lambda *_: Verdict('dead', 'no')"
    )
    fake(world, "herdr", {"pane get": replies.herdr_error("pane_not_found")})
    world.script("zellij", "exit 4")
    world.script("tmux", "echo 'no server running on /s' >&2; exit 1")
    windows = {"other": "w", "herdr": "s:w1:p1", "zellij": "s:1", "tmux": "s:w"}
    for backend, window in windows.items():
        world.task(backend, backend=backend, window=window, worktree=tree("a"))
    assert verdicts(world.digest()) == dict.fromkeys(windows, "dead")
    at_work("claude", tree("a"))
    digest = world.digest()
    assert verdicts(digest) == dict.fromkeys(windows, "unknown")
    assert "(zellij exited 4 and printed nothing)" in endpoint(digest, "zellij")[0]


def test_shell_only_needs_the_witness_too(world, tmux, tree, at_work):
    idle = [replies.zellij_pane(id=n, tab_id=n, tab_name=f"fm-z{n}", pane_command="zsh") for n in (1, 2)]
    fake(world, "zellij", {"--session": replies.zellij_panes(*idle)})
    for number in (1, 2):
        tmux.window(name := f"fm-t{number}", IDLE_SHELL)
        wait_for(lambda name=name: pane(tmux, name, "pane_current_command") == "bash", "the shell to start")
        world.task(f"t{number}", worktree=tree(str(number)))
        world.task(f"z{number}", backend="zellij", window=f"s:{number}", worktree=tree(str(number)))
    pid = at_work("claude", tree("1"))
    digest = world.digest()
    assert set(verdicts(digest).values()) == {"alive"}
    busy = f"endpoint note: its pane shows a shell, but claude (pid {pid}) is at work in its worktree"
    notes = [endpoint(digest, task)[1] for task in ("t1", "z1", "t2", "z2")]
    assert notes == [busy, busy, "endpoint note: shell only", "endpoint note: shell only"]


def test_a_sandbox_that_hides_the_agents_cannot_prove_death(world, tmux, tree, at_work, in_codex_sandbox):
    tmux.task("live", worktree=tree("live"))
    world.task("a", worktree=tree("a"))
    at_work("claude", tree("a"))
    digest = in_codex_sandbox(network=True)
    assert verdicts(digest) == {"a": "unknown", "live": "alive"}
    assert "this sandbox would hide an agent" in endpoint(digest, "a")[0]


def test_nor_can_a_container_while_the_session_is_outside(world, tmux, tree, at_work, unshare):
    tmux.window("main")
    world.task("a", worktree=tree("a"))
    at_work("claude", tree("a"))
    world.digest()
    digest = world.shell().run(*unshare, world.commands / "fm-session-start", env=WHOLE)
    assert verdicts(digest) == {"a": "unknown"}


def test_nor_another_machine_until_the_lock_is_released(world, tmux):
    world.task("a", worktree="/only/on/the/other/machine")
    world.shell("codex").run("fm-session-start")
    edit_record(world, boot="another", host="far-away")
    digest = world.digest()
    assert verdicts(digest) == {"a": "unknown"}
    assert "the lock's holder cannot be seen from here" in endpoint(digest, "a")[0]
    world.shell().run("fmstart", "lock", "release", "--force", stdin="y\n")
    assert verdicts(world.digest()) == {"a": "dead"}


@pytest.mark.skipif(os.geteuid() != 0, reason="it takes root to be two users")
def test_nor_another_user_who_has_a_tmux_socket_of_their_own(world, tmux, tree, at_work, unprivileged):
    tmux.task("a", worktree=tree("a"))
    at_work("claude", tree("a"))
    guest = unprivileged("bash")
    os.chown(world.state, 0, 0)
    digest = guest.run("fm-session-start", env=WHOLE)
    assert verdicts(digest) == {"a": "unknown"}
    assert "cannot see where the home's owner runs" in endpoint(digest, "a")[0]


def test_nothing_is_dead_when_the_look_fails(world, tmux, tree):
    tmux.task("live", worktree=tree("live"))
    world.task("a", worktree=tree("a"))
    # The lock reads folders too, in the digest's own process.
    crash = "import os, psutil, sys\ncwd = psutil.Process.cwd\npsutil.Process.cwd = lambda process: "
    crash += "os.abort() if 'witness' in sys._getframe(1).f_code.co_filename else cwd(process)"
    world.write(world.dir / "site/sitecustomize.py", crash)
    world.shell("codex")
    digest = world.digest(env={"PYTHONPATH": world.dir / "site"})
    assert verdicts(digest) == {"a": "error", "live": "alive"}
    assert "the look for its agent failed: its process was killed by signal 6" in endpoint(digest, "a")[0]


def in_pane(tmux, task, cwd, command):
    """A window whose shell runs the agent, as firstmate's does."""
    tmux.window(f"fm-{task}", ("-c", cwd, "sh", "-c", f"{shlex.join(command)}; exit"))
    root = psutil.Process(int(pane(tmux, f"fm-{task}", "pane_pid")))
    wait_for(lambda: having(root.children(recursive=True), lambda each: each.name() == "sleep"), "the agent")


def test_another_tasks_agent_is_no_witness(world, tmux, tree, program, at_work):
    fake(world, "zellij", {"--session": replies.zellij_panes(replies.zellij_pane(tab_name="fm-z-new"))})
    for task in ("old", "new"):
        world.task(task, worktree=tree("pooled"))
        world.task(f"both-{task}", worktree=tree("both"))
        world.task(f"z-{task}", backend="zellij", window=f"s:{7 if task == 'new' else 8}", worktree=tree("z"))
    in_pane(tmux, "new", tree("pooled"), program("claude"))
    in_pane(tmux, "both-new", tree("both"), program("claude"))
    at_work("claude", tree("both"))
    at_work("claude", tree("z"))
    # A pane that was moved into another task's window is still its own task's.
    for task in ("host", "guest"):
        world.task(task, worktree=tree(task))
        in_pane(tmux, task, tree(task), program("claude"))
    tmux("join-pane", "-s", "=firstmate:=fm-guest", "-t", "=firstmate:=fm-host")
    world.task("mate", kind="secondmate", home=tree("mate"), worktree=tree("mate"))
    world.write(tree("mate") / "state/crew.meta", f"worktree={tree('mate/projects/crew')}\n")
    at_work("claude", tree("crew"), "--add-dir", tree("mate/state"), tree("mate/data/crew"))
    at_work("claude", tree("mate/projects/crew"), f"--add-dir={tree('mate')}")

    gone = {task: (e.state, e.worktree_taken_by) for task, e in facts(world).items() if e.state != "alive"}
    assert gone == {
        "old": ("dead", "new"),
        "z-old": ("dead", "z-new"),
        "mate": ("dead", ""),
        "both-old": ("unknown", "both-new"),
        "guest": ("unknown", ""),
    }


def test_an_agent_that_runs_outside_its_worktree(world, tmux, tree, program):
    in_pane(tmux, "astray", tree("project"), [*program("claude"), "--api-key", "hunter2"])
    in_pane(tmux, "below", tree("below/src"), program("claude"))
    in_pane(tmux, "told", tree("project"), [*program("codex"), "--cd", str(tree("told"))])
    in_pane(tmux, "editor", tree("project"), program("vim"))
    for task in ("astray", "below", "told", "editor"):
        world.task(task, worktree=tree(task))
    assert {task: e.runs_in for task, e in facts(world).items() if e.runs_in} == {
        "astray": str(tree("project"))
    }
    digest = world.digest().out
    assert f"its agent runs in {tree('project')}" in digest and "hunter2" not in digest
    world.task("astray", "working: on it", worktree=tree("astray"))
    age(world.state / "astray.status", 9)
    assert f"stuck: astray (silent for 9h; its agent runs in {tree('project')}" in world.digest().out


def test_a_server_that_has_lost_its_socket_may_hold_the_window(world, tmux):
    tmux.task("a")
    server = tmux.pid
    os.unlink(tmux("display-message", "-p", "#{socket_path}").strip())
    digest = world.digest()
    assert verdicts(digest) == {"a": "unknown"}
    assert f"a tmux server (pid {server}) that has lost its socket" in endpoint(digest, "a")[0]
    tmux("new-session", "-d", "-s", "firstmate", "sleep", "100000")
    assert verdicts(world.digest()) == {"a": "unknown"}
    psutil.Process(server).kill()
    wait_for(lambda: not running(server), "the old server to end")
    assert verdicts(world.digest()) == {"a": "dead"}


@pytest.mark.skipif(os.geteuid() != 0, reason="it takes root to mount /proc and to be two users")
@pytest.mark.parametrize(("hidden", "state"), [("user", "unknown"), ("child", "unknown"), ("", "dead")])
def test_hidepid_hides_other_users_and_agents_that_shut_out_debuggers(
    world, tmux, tree, program, unprivileged, unshare, hidden, state
):
    world.task("a", worktree=tree("a"))
    unprivileged()
    user = pwd.getpwnam("nobody")
    os.chown(tree("a"), user.pw_uid, user.pw_gid)
    if hidden == "user":
        os.chown(world.state, 0, 0)
    hide = "import ctypes; c = ctypes.CDLL(None); c.prctl(15, b'codex'); c.prctl(4, 0)"
    hide += "; print(flush=True); c.pause()"
    agent = f"exec 3< <(cd {tree('a')}; exec {world.commands}/python -c {shlex.quote(hide)}); read <&3; "
    session = agent * (hidden == "child") + f"{world.commands}/fm-session-start --read-only; exit"
    as_user = (
        f"setpriv --reuid {user.pw_uid} --regid {user.pw_gid} --clear-groups bash -c {shlex.quote(session)}"
    )
    others = f"(cd {tree('a')}; exec {shlex.join(program('claude'))}) >/dev/null & " * (hidden == "user")
    script = f"mount -t proc -o hidepid=2 proc /proc || exit; {others}{as_user}; exit"
    digest = world.shell().run(*unshare, "sh", "-c", script, env=WHOLE)
    assert verdicts(digest) == {"a": state}, digest.err


def test_the_processes_are_left_alone_while_every_pane_is_in_its_worktree(world, tmux, tree):
    for task, folder in (("a", "a"), ("below", "below/src"), ("odd", "odd/two\tparts\nand lines")):
        tmux.window(f"fm-{task}", ("-c", tree(folder), "sleep", "100000"))
        wait_for(lambda task=task: pane(tmux, f"fm-{task}", "pane_current_command") == "sleep", "the agent")
        world.task(task, worktree=tree(task))

    def is_surveyed():
        digest = world.digest(env={"PYTHONPATH": world.dir / "site"})
        assert set(verdicts(digest).values()) == {"alive"}
        return (world.tmp / "surveyed").exists()

    mark = f"lambda: open({str(world.tmp / 'surveyed')!r}, 'w').close() or {{}}"
    world.write(
        world.dir / "site/sitecustomize.py",
        "import psutil, sys\nreal = psutil._ppid_map\npsutil._ppid_map = lambda: "
        f"(({mark}) if 'witness' in sys._getframe(1).f_code.co_filename else real)()",
    )
    assert not is_surveyed()
    world.task("a", worktree=tree("a-2"))
    assert is_surveyed()


def test_a_lost_server_that_could_not_be_searched_for_proves_nothing(world, tmux):
    tmux.task("a")
    os.unlink(tmux("display-message", "-p", "#{socket_path}").strip())
    world.write(
        world.dir / "site/sitecustomize.py", "import os, psutil\npsutil.Process.net_connections = os.abort"
    )
    assert verdicts(world.digest(env={"PYTHONPATH": world.dir / "site"})) == {"a": "error"}


def test_a_lost_server_may_hold_an_agent_that_runs_outside_its_worktree(world, tmux, tree, program):
    in_pane(tmux, "a", tree("project"), program("claude"))
    world.task("a", worktree=tree("a"))
    os.unlink(tmux("display-message", "-p", "#{socket_path}").strip())
    assert verdicts(world.digest()) == {"a": "unknown"}

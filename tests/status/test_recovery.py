"""The commands that `fmstart status` prints, run as they stand against the real checkout."""

import shlex
import shutil
from pathlib import Path

import pytest

from tests.support.world import wait_for


@pytest.fixture
def crew(world, peer, tmux):
    """Two ships and a secondmate, each with a window. The agent is `sleep` under the name claude."""
    shutil.copy(shutil.which("sleep"), agent := world.dir / "user/claude")
    world.script("claude", f"exec {agent} 100000")
    world.write(world.dir / "user/.bash_profile", f"PATH={world.env['PATH']}\n")
    world.write("config/secondmate-harness", "claude\n")
    world.env["SHELL"] = shutil.which("bash")
    project = world.write("projects/shop/README", "").parent
    for arguments in ("init -q", "add -A", "commit -qm a"):
        world.call("git", *arguments.split(), cwd=project)
    # firstmate keeps each task's temporary files in /tmp/fm-<id>.
    one, two, mate = names = [f"{world.dir.name}-{name}".replace("_", "x") for name in ("one", "two", "mate")]
    folders = {one: "plain", two: "it's #S $HOME;", mate: "mate"}
    for task in (one, two):
        world.call("git", "worktree", "add", "-q", "--detach", tree := world.dir / folders[task], cwd=project)
        world.write(f"data/{task}/brief.md", "Do it.\n")
        meta = {"worktree": tree, "project": project, "harness": "claude", "mode": "direct-PR", "yolo": "off"}
        world.task(task, "working: on", endpoint_task_id=task, **meta)
    world.call("git", "worktree", "add", "-q", "--detach", home := world.dir / "mate")
    for name, content in {".fm-secondmate-home": f"{mate}\n", "data/charter.md": "Look after it.\n"}.items():
        world.write(home / name, content)
    meta = {"worktree": home, "project": home, "home": home, "harness": "claude", "kind": "secondmate"}
    world.task(mate, "working: on", endpoint_task_id=mate, **meta)
    for task in names:
        tmux.window(
            f"fm-{task}", ("sh", "-c", f"cd {shlex.quote(str(world.dir / folders[task]))} && exec claude")
        )
    yield names
    for task in names:
        shutil.rmtree(Path("/tmp", f"fm-{task}"), ignore_errors=True)


def test_the_printed_commands_bring_back_a_lost_window_and_then_a_lost_server(
    world, tmux, crew, fmstart, status
):
    def needy():
        return {task["id"] for task in status()["tasks"] if task["attention"]}

    def recover():
        lines = fmstart("status", env={"COLUMNS": 80}).lines
        commands = [line for line in lines if line.lstrip().startswith(("FM_HOME=", "tmux "))]
        assert "fm-crew-state.sh" in commands[0]
        for command in commands:
            world.call("sh", "-c", command, cwd="/")
        wait_for(lambda: not needy(), "every task to be back")

    wait_for(lambda: not needy())
    tmux("kill-window", "-t", f"firstmate:fm-{crew[0]}")
    wait_for(lambda: needy() == {crew[0]})
    recover()
    tmux("kill-server")
    wait_for(lambda: {task["endpoint"]["state"] for task in status()["tasks"]} == {"dead"})
    recover()
    # Windows that remain: with a pane that has exited, and with a shell that has left the worktree.
    tmux("set-option", "-g", "remain-on-exit", "on")
    for task, program in zip(crew, ("true", "exec bash --norc", "true"), strict=True):
        tmux("respawn-window", "-k", "-t", f"firstmate:fm-{task}", "-c", "/", program)
    wait_for(lambda: needy() == set(crew))
    recover()

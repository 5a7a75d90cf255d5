import base64
import re

import pytest

from tests.support.scrub import stable
from tests.support.world import having, wait_for

WATCH = "fmstart status --watch --interval 0.2"
LINK = "https://example.com/acme/shop/pull/7"


def watching(pane, command=WATCH):
    pane.start(command)
    pane.wait_for("Read at")
    return pane


def bells(pane):
    """The same character also ends a command to the terminal."""
    return re.sub(r"\x1b\][^\a]*\a", "", pane.raw).count("\a")


def settled(pane, *words):
    """The screen, once it shows those words and has stopped changing."""
    looks = [""]

    def look():
        looks.append(re.sub(r"\d\d:\d\d:\d\d", "<clock>", pane.text()))
        return all(word in looks[-1] for word in words) and looks[-15:] == [looks[-1]] * 15 and looks[-1]

    return wait_for(look, f"a steady screen with {words}")


@pytest.mark.parametrize("size", [(80, 24), (160, 50)], ids=["80", "160"])
def test_views_in_a_real_terminal(busy_fleet, terminal, snapshot, size):
    pane = watching(terminal(*size), "fmstart status --watch --all --interval 1000")
    assert stable(settled(pane, "mate/refund-api", "Quit"), busy_fleet) == snapshot(name="table")
    pane.press("/", "shop", "Space", "dead", "Enter")
    assert stable(settled(pane, "2 of 16 match", "Quit"), busy_fleet) == snapshot(name="search")
    pane.press("j")
    pane.wait_for("\ntax ")
    pane.press("Enter")
    assert stable(settled(pane, "Meta", "rounding"), busy_fleet) == snapshot(name="details")


def test_a_question_hides_no_death_and_no_command_is_cut(world, tmux, terminal):
    world.script(world.home / "bin/fm-lock.sh", "exit 0")
    tmux.window("other")
    world.task("a", "needs-decision: which?", worktree=world.tmp)
    screen = watching(terminal(80, 40)).wait_for("Commands")
    assert re.search(r"decision +a +dead +\S+ +died midway; which\?", screen)
    assert "`fmstart status a`" in screen and "FM_HOME" not in screen


def test_a_killed_window_turns_dead_and_ctrl_c_restores_the_terminal(world, tmux, terminal):
    tmux.task("one", "working: on")
    tmux.task("two", "working: on")
    pane = terminal(80, 24)
    pane.start(f"echo before; stty -g >tty-before; {WATCH}")
    assert "before" not in pane.wait_for("2 alive, 0 dead")
    assert (pane.shows("alternate_on"), pane.shows("cursor_flag")) == ("1", "0")

    tmux("kill-window", "-t", "=firstmate:=fm-two")
    wait_for(
        lambda: re.search(r"(?ms)1 alive, 1 dead.*^\* died midway +two +dead.*^ +one +alive", pane.text())
    )
    pane.press("m")
    wait_for(lambda: "*" not in pane.text(), "the mark to go")

    pane.press("C-c")
    assert pane.finish() == ("before", 130)
    assert (pane.shows("alternate_on"), pane.shows("cursor_flag")) == ("0", "1")
    assert pane.run("stty -g | cmp - tty-before") == ("", 0)


def test_the_bell_rings_only_when_something_starts_to_wait(world, tmux, terminal):
    tmux.task("asked", "needs-decision: before the view opened?")
    tmux.task("one", "working: on")
    pane = watching(terminal())
    world.task("one", "working: further")
    pane.wait_for("working: further")
    assert bells(pane) == 0
    world.task("one", "needs-decision: red or blue?")
    pane.wait_for("Now waiting on you: one")
    world.task("late", "working: new", window=None)
    pane.wait_for("3 tasks")
    assert bells(pane) == 1


def test_every_task_can_be_scrolled_to_and_the_cursor_keeps_its_task(world, terminal):
    for number in range(40):
        world.task(f"task-{number:02}", window=None)
    pane = watching(terminal(80, 24))
    assert "task-39" not in settled(pane, "task-00")
    pane.press("End")
    pane.wait_for("\ntask-39")
    world.task("urgent", "blocked: help", window=None)
    assert "\ntask-39" in settled(pane, "41 tasks")
    pane.tmux("resize-window", "-x", 160, "-y", 80)
    settled(pane, "Project", "urgent", "task-00", "task-39")


def test_what_is_typed_into_the_search_is_never_a_command(world, terminal):
    world.task("qcw", "working: a/b", window=None)
    world.task("other", window=None)
    pane = watching(terminal())
    pane.press("/", "qcw", "Space", "a/b")
    assert "other" not in settled(pane, "1 of 2 match", "qcw a/b")
    pane.press("x")
    pane.wait_for("Nothing matches")
    pane.press("Escape")
    pane.wait_for("other")
    pane.press("q")
    assert pane.finish() == ("", 0)


def test_copying_a_link_outside_tmux(world, terminal):
    world.task("docs", f"done: PR {LINK}", window=None)
    pane = watching(terminal())
    pane.press("c")
    wait_for(lambda: f"\x1b]52;c;{base64.b64encode(LINK.encode()).decode()}" in pane.raw)


def test_inside_the_fleets_tmux_it_copies_to_the_buffer_and_jumps(world, tmux, terminal):
    tmux.task("docs-2", "working: its name starts the same way")
    tmux.task("docs", f"done: PR {LINK}")
    tmux.window("view", [world.commands / "fmstart", "status", "--watch"], session="captain")
    pane = watching(terminal(), "tmux attach -t captain")
    pane.press("c")
    wait_for(lambda: tmux("list-buffers", "-F", "#{buffer_sample}") == f"{LINK}\n", "the link in a buffer")
    pane.press("w")
    wait_for(lambda: tmux("list-clients", "-F", "#S:#W") == "firstmate:fm-docs\n", "the task's window")


def test_outside_tmux_it_attaches_and_comes_back(world, tmux, terminal):
    tmux.window("first")
    tmux.task("one", "working: on")
    pane = watching(terminal())
    pane.press("w")
    wait_for(lambda: tmux("list-clients", "-F", "#S:#W") == "firstmate:fm-one\n", "the task's window")
    tmux("detach-client", "-s", "firstmate")
    pane.wait_for("Read at")
    pane.press("q")
    assert pane.finish()[1] == 0


def test_a_window_that_is_gone_is_not_taken_for_another(world, tmux, terminal):
    tmux.window("fm-docs-2")
    world.task("docs", "working: on")
    pane = watching(terminal())
    pane.press("w")
    pane.wait_for("tmux has no window firstmate:fm-docs")


def test_it_changes_nothing_in_the_home_and_shows_foreign_text_as_typed(world, terminal):
    world.task("[red]a", "blocked: [/bold] \x1b[2J [@click=app.quit]x", window=None)
    before = {path: path.stat().st_mtime_ns for path in world.home.rglob("*")}
    pane = watching(terminal(120))
    assert settled(pane, "[red]a").count("[/bold] \\x1b[2J [@click=app.quit]x") == 3
    pane.press("r", "q")
    assert pane.finish() == ("", 0)
    assert {path: path.stat().st_mtime_ns for path in world.home.rglob("*")} == before


def test_ctrl_z_restores_the_terminal_until_fg(terminal):
    pane = terminal()
    pane.press(WATCH, "Enter")
    pane.wait_for("No tasks")
    pane.press("C-z")
    pane.wait_for("Stopped")
    assert (pane.shows("alternate_on"), pane.shows("cursor_flag")) == ("0", "1")
    pane.press("fg", "Enter")
    pane.wait_for("No tasks")
    assert (pane.shows("alternate_on"), pane.shows("cursor_flag")) == ("1", "0")


def test_ctrl_c_during_a_hung_read(world, hung, terminal):
    pane = terminal()
    pane.start(WATCH)
    pane.wait_for("reading the fleet")
    wait_for((hung / "asked").exists)
    pane.press("C-c")
    assert pane.finish() == ("", 130)
    wait_for(lambda: not having(world.processes(), lambda process: "herdr" in " ".join(process.cmdline())))
    assert not list(world.tmp.glob("fmstart-*"))


def test_it_ends_when_its_terminal_is_closed(world, terminal):
    watching(terminal()).tmux("kill-server")
    assert wait_for(lambda: not world.processes(), "the watch to end")

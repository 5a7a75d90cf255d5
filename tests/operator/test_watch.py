import re

from tests.support.world import having, wait_for


def test_a_killed_window_turns_dead_and_ctrl_c_restores_the_terminal(world, tmux, terminal):
    tmux.task("one", "working: on")
    tmux.task("two", "working: on")
    pane = terminal(80, 24)
    pane.start("echo before; stty -g >tty-before; fmstart status --watch --interval 0.2")
    assert "before" not in pane.wait_for("2 alive, 0 dead")
    assert (pane.shows("alternate_on"), pane.shows("cursor_flag")) == ("1", "0")

    tmux("kill-window", "-t", "=firstmate:=fm-two")
    wait_for(lambda: re.search(r"(?ms)1 alive, 1 dead.*^two +dead.*^one +alive", pane.text()))

    pane.press("C-c")
    assert pane.finish() == ("before", 130)
    assert (pane.shows("alternate_on"), pane.shows("cursor_flag")) == ("0", "1")
    assert pane.run("stty -g | cmp - tty-before") == ("", 0)


def test_ctrl_z_restores_the_terminal_until_fg(terminal):
    pane = terminal()
    pane.press("fmstart status --watch --interval 0.2", "Enter")
    pane.wait_for("No tasks")
    pane.press("C-z")
    pane.wait_for("Stopped")
    assert (pane.shows("alternate_on"), pane.shows("cursor_flag")) == ("0", "1")
    pane.press("fg", "Enter")
    pane.wait_for("No tasks")
    assert (pane.shows("alternate_on"), pane.shows("cursor_flag")) == ("1", "0")


def test_it_follows_the_size_of_the_terminal(world, terminal):
    for number in range(20):
        world.task(f"task-{number}", window=None)
    pane = terminal(80, 12)
    pane.start("fmstart status --watch --interval 1000")
    assert pane.wait_for("more line(s) below").startswith("20 tasks")
    pane.tmux("resize-window", "-x", 160, "-y", 40)
    wait_for(lambda: re.search(r"(?s)Open decisions and PR.*Read at [\d:]+ \| Ctrl-C", pane.text()))


def test_ctrl_c_during_a_hung_read(world, hung, terminal):
    pane = terminal()
    pane.start("fmstart status --watch")
    pane.wait_for("reading endpoints: 0 of 1")
    pane.press("C-c")
    assert pane.finish() == ("", 130)
    assert not having(world.processes(), lambda process: "herdr" in " ".join(process.cmdline()))


def test_it_ends_when_its_terminal_is_closed(world, terminal):
    pane = terminal()
    pane.start("fmstart status --watch")
    pane.wait_for("No tasks")
    pane.tmux("kill-server")
    assert wait_for(lambda: not world.processes(), "the watch to end")

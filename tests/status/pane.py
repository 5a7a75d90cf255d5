"""A real terminal: a pane of a tmux server of its own, apart from the fleet's."""

import os
import shlex
import shutil

from tests.support.world import wait_for


class Pane:
    def __init__(self, world, columns, rows):
        self.world = world
        self._socket = world.dir / f"terminal-{columns}x{rows}"
        self._count = 0
        self._raw = world.dir / f"{self._socket.name}.raw"
        path = f"PATH={world.commands}:{world.env['PATH']}"
        shell = ["env", "-u", "TMUX", "TERM=xterm", "PS1=$ ", path, "bash", "--norc", "--noediting"]
        self.tmux("new-session", "-d", "-x", columns, "-y", rows, *shell)
        self.tmux("pipe-pane", f"exec cat >{shlex.quote(str(self._raw))}")
        self.wait_for("$")

    def tmux(self, *args):
        return self.world.call(shutil.which("tmux"), "-u", "-S", self._socket, "-f", os.devnull, *args)

    def text(self, *flags):
        return self.tmux("capture-pane", "-p", *flags).rstrip("\n")

    @property
    def raw(self):
        """Every byte that programs have written to the terminal."""
        return self._raw.read_bytes().decode()

    def shows(self, variable):
        return self.tmux("display-message", "-p", f"#{{{variable}}}").strip()

    def wait_for(self, words):
        return wait_for(lambda: words in (text := self.text()) and text, f"{words!r} on the screen")

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def start(self, command):
        """On a cleared screen. `finish` waits for its end."""
        self._count += 1
        script = self.world.dir / "command"
        # The trap keeps the script going after Ctrl-C, so that it can print the status.
        script.write_text(
            f"trap : INT; printf '\\033[H\\033[2J\\033[3J'\n{command}\necho \"[end {self._count}: $?]\"\n"
        )
        self.press(f"bash {script}", "Enter")

    def finish(self, scrollback=False):
        """What is on the screen, and the exit status."""
        mark = f"[end {self._count}: "
        wait_for(lambda: mark in self.raw, "the command to end")
        screen = self.wait_for(mark)
        before, _, after = (self.text("-S", "-") if scrollback else screen).partition(mark)
        return before.rstrip("\n"), int(after.partition("]")[0])

    def run(self, command, scrollback=False):
        self.start(command)
        return self.finish(scrollback)

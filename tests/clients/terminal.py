"""A real client with its interface, in a tmux pane inside the sandbox."""

import os
import shlex
import tempfile

from tests.support.needs import need
from tests.support.world import PATIENCE, wait_for

_ENDED = "[the client ended]"


class Terminal:
    """The pane has a tmux server of its own, apart from the fleet's. It ends with the sandbox."""

    def __init__(self, client, argv, env, cwd):
        self.client, self.sandbox = client, client.sandbox
        socket = f"{tempfile.mkdtemp(prefix='pane-', dir=client.world.dir)}/socket"
        self._tmux = [need("tmux"), "-u", "-S", socket, "-f", os.devnull]
        command = shlex.join(["env", "-u", "TMUX", "-u", "TMUX_PANE", *map(str, argv)])
        script = f"{command}; echo '{_ENDED}'; exec sleep 100000"
        size = ("-x", "200", "-y", "50")
        self.sandbox.run(*self._tmux, "new-session", "-d", *size, "-c", cwd, "sh", "-c", script, env=env)

    def tmux(self, *args):
        return self.client.world.call(*self._tmux, *args)

    @property
    def screen(self):
        return self.tmux("capture-pane", "-p", "-J").rstrip()

    def wait_until(self, condition, what):
        """Poll until `condition(screen)` holds, and return that screen."""
        try:
            return wait_for(lambda: condition(screen := self.screen) and screen, what, 2 * PATIENCE, 0.2)
        except AssertionError as error:
            raise AssertionError(f"{error}:\n{self.screen}") from None

    def wait_for(self, words):
        return self.wait_until(lambda screen: words in screen, f"{words!r} on the screen")

    def enter(self, text):
        """Type a prompt or a slash command, and submit it."""
        self.wait_for(self.client.ready_mark)
        self.tmux("send-keys", "-l", text)
        self.wait_until(lambda screen: self._is_typed(text, screen), f"{text!r} in the input box")

        # An Enter that comes too soon counts as part of a paste, or only picks the command from a menu.
        looks = []

        def submitted(screen):
            looks.append(self._is_typed(text, screen))
            if looks[-1]:
                self.tmux("send-keys", "Enter")
            # One look may fall in the middle of a redraw, when the cursor is elsewhere.
            return looks[-3:] == [False] * 3

        self.wait_until(submitted, f"{text!r} to be submitted")

    def _is_typed(self, text, screen):
        """The cursor stands in the input box, so the text on its line or just above has not been sent."""
        # In one call, because a menu that opens between two would move the input box.
        row, *rows = self.tmux("display-message", "-p", "#{cursor_y}", ";", "capture-pane", "-p").split("\n")
        # An Enter that was taken for part of a paste leaves the cursor on a blank line.
        line = next((line for line in reversed(rows[: int(row) + 1]) if line.strip()), "")
        return _ENDED not in screen and text in line

    def ask(self, prompt):
        """One turn. Returns all the text of the request that carried `prompt`, which must be new."""
        self.enter(prompt)
        return self.turn(prompt)

    def turn(self, prompt):
        request = self.sandbox.request_with(prompt)
        self.wait_until(lambda screen: self.client.answer_mark in screen.partition(prompt)[2], "the answer")
        return request

    def quit(self):
        self.enter(self.client.quit_command)
        self.wait_for(_ENDED)

"""A world's private, real tmux server."""

import os
import shutil
import signal

from tests.support.world import running, wait_for

AGENT = ("sleep", "100000")


class Tmux:
    def __init__(self, world):
        self.world = world
        if not (world.bin / "tmux").exists():
            (world.bin / "tmux").symlink_to(shutil.which("tmux"))
        self._sessions = set()

    def __call__(self, *args):
        return self.world.call("tmux", "-u", "-f", os.devnull, *args)

    def window(self, name, command=AGENT, session="firstmate"):
        if session in self._sessions:
            self("new-window", "-d", "-t", f"={session}:", "-n", name, *command)
        else:
            self("new-session", "-d", "-s", session, "-n", name, *command)
            self._sessions.add(session)

    def task(self, task_id, *status, **meta):
        """A task whose window is alive."""
        self.window(f"fm-{task_id}")
        self.world.task(task_id, *status, **meta)

    @property
    def pid(self):
        return int(self("display-message", "-p", "#{pid}"))

    def stop(self):
        """End the server, and remove its socket as a reboot does."""
        pid, socket = self.pid, self("display-message", "-p", "#{socket_path}").strip()
        self("kill-server")
        wait_for(lambda: not running(pid), "the server to end")
        os.unlink(socket)
        self._sessions.clear()

    def wedge(self):
        """Stop the server, and return its pid."""
        pid = self.pid
        os.kill(pid, signal.SIGSTOP)
        return pid

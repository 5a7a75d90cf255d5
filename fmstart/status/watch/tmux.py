"""What the live view asks of tmux, on a key press."""

import os
import shlex

from fmstart.home import files
from fmstart.process import command
from fmstart.process.deadline import Deadline
from fmstart.status.watch.entries import WatchEntry

_BOUND = 3


class TmuxError(Exception):
    """The text says why."""


def inside() -> bool:
    return bool(os.environ.get("TMUX"))


def _call(*args: str) -> str:
    # tmux takes a semicolon at the end of an argument for the end of the command.
    words = [f"{word[:-1]}\\;" if word.endswith(";") else word for word in args]
    outcome = command.run(["tmux", *words], os.environ, Deadline(_BOUND), in_job=False)
    if outcome.failure:
        raise TmuxError(f"tmux {outcome.failure.describe(_BOUND)}")
    if outcome.status:
        raise TmuxError(f"tmux: {files.decode(outcome.stderr).strip()}")
    return files.decode(outcome.stdout)


def find_window(entry: WatchEntry) -> str:
    """A target made of tmux's ids. Given a name, it would settle for a window whose name starts that way."""
    if not (task := entry.task):
        raise TmuxError(f"{entry.name} is not a task, so it has no window.")
    if host := task.host or entry.home.host:
        raise TmuxError(f"{entry.name} runs on another host. Log in with: ssh {shlex.quote(host)}")
    if task.endpoint.backend != "tmux":
        raise TmuxError(f"{entry.name} runs in {task.endpoint.backend}, at {task.endpoint.window}.")
    ids = "#{session_id}:#{window_id}"
    windows = (line.partition(" ") for line in _call("list-windows", "-a", "-F", f"{ids} #S:#W").split("\n"))
    if target := next((target for target, _, name in windows if target and name == task.endpoint.window), ""):
        return target
    if task.endpoint.state == "alive":
        return _call("list-panes", "-t", task.endpoint.window, "-F", ids).partition("\n")[0]
    raise TmuxError(f"tmux has no window {task.endpoint.window}.")


def switch_to(target: str) -> None:
    _call("switch-client", "-t", target)


def copy(text: str) -> None:
    """By default tmux keeps a program from the clipboard. `-w` has it set that itself."""
    _call("set-buffer", "-w", "--", text)

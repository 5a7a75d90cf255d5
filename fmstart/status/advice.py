"""The captain's next step, which depends on who is there to be asked, and the commands that take it."""

import shlex

from fmstart.home.redact import REDACTED
from fmstart.model import Task, Waiting, advice
from fmstart.model.lines import duration
from fmstart.status.records import Outage, Overview

_NOTE = "The last agent was lost. See what the worktree holds, and go on from there."
_FIRST_MATES = "Under yolo=on it goes to the first mate, who asks you if it is more than routine."


def _ask(overview: Overview) -> str:
    """The start of a sentence that ends in what the supervising agent is to do."""
    oversight = overview.oversight
    if overview.owner:
        return f"Have {overview.owner}"
    if oversight and oversight.lock == "held":
        return f"Have the session (pid {oversight.holder_pid})"
    return "Have your agent"


def first_step(overview: Overview) -> str:
    """What must be done before the supervising agent can be asked for anything."""
    if not (oversight := overview.oversight):
        return ""
    if oversight.holder_suspended:
        return f"The session (pid {oversight.holder_pid}) is suspended: resume it with `fg` in its terminal."
    if oversight.lock not in ("free", "stale"):
        return ""
    if overview.owner:
        return f"No session is open there: have your agent check on {overview.owner}."
    return "No session is open: start your agent in this home."


def in_full(step: str, overview: Overview, task: Task | None = None) -> str:
    """With `first_step` ahead of it, unless the captain can take the task's step without the agent."""
    home_was_read = task and (mate := overview.secondmate(task.id)) and mate.overview
    alone = task and (
        task.case in ("error", "prompt", "crew") or (task.case == "unknown" and not home_was_read)
    )
    return step if alone or not step else f"{first_step(overview)} {step}".strip()


def next_step(task: Task, overview: Overview) -> str:
    mate = overview.secondmate(task.id)
    if task.case == "crew":
        # A filter may have left out the worst of the crew.
        home = mate.overview if mate else None
        worst = home.name(home.tasks[0].id) if home and home.tasks and home.tasks[0].need else ""
        arguments = shlex.quote(worst) if worst else f"--all {shlex.quote(overview.name(task.id))}"
        return f"See to its crew, starting with `fmstart status {arguments}`."
    if task.case == "unknown" and mate:
        fix = mate.fix and f"{mate.fix[0].upper()}{mate.fix[1:]}."
        return f"{_ask(overview)} check on this secondmate." if mate.overview else fix
    if task.case == "unknown" and task.host and task.is_secondmate:
        return "Its host was not asked: `fmstart status --all` reads its home over ssh."
    if task.case == "blocked" and task.decider == "first-mate":
        return _FIRST_MATES
    return advice.next_step(task, _ask(overview))


def answer(item: Waiting, overview: Overview) -> str:
    if item.whose != "captain":
        return _FIRST_MATES
    steps = {
        "pr": "Review it. {} merge it or send it back.",
        "branch": "Review it. {} merge it or send it back.",
        "report": "Read it. {} act on it and tear the task down.",
        "hold": "Decide. {} lift the hold.",
    }
    return steps.get(item.kind, "{} pass your answer on.").format(_ask(overview))


def commands(task: Task, overview: Overview) -> list[str]:
    """Shell lines that bring back a task whose agent is gone. Each runs from any folder.

    The first is firstmate's own check, since a validation can outlive its task's window.
    """
    layout, backend = overview.layout, task.endpoint.backend
    if not (layout and layout.checkout and advice.can_relaunch(task)):
        return []

    def script(name: str, *arguments: str) -> str:
        return f"FM_HOME={shlex.quote(layout.home)} {shlex.join([layout.script(name), task.id, *arguments])}"

    lines = [script("fm-crew-state.sh")]
    if task.is_secondmate and not (task.endpoint.shell_only or task.endpoint.exited):
        lines.append(script("fm-spawn.sh", "--secondmate"))
    elif (shell := _shell_in_worktree(task)) or (task.endpoint.shell_only and backend == "herdr"):
        # firstmate refuses a relaunch on the other backends.
        lines += [*shell, script("fm-control.sh", "relaunch", "--note", _NOTE)]
    # A command in which something is escaped or redacted would name something else.
    return lines if all(line.isprintable() and REDACTED not in line for line in lines) else []


def _shell_in_worktree(task: Task) -> list[str]:
    """firstmate relaunches only into the task's one window, and only if a shell there is in the worktree."""
    session, _, window = task.endpoint.window.partition(":")
    # tmux takes what follows a dot for a pane, so firstmate cannot address such a window.
    is_addressable = task.endpoint.backend == "tmux" and window == f"fm-{task.id}" and "." not in window
    if not (is_addressable and task.worktree.startswith("/")):
        return []
    # `=` asks tmux for that exact name. It is always quoted, because zsh would expand it.
    target, pane = ("'=" + f"{session}:{end}".replace("'", "'\\''") + "'" for end in ("", f"={window}"))
    name, folder = _for_tmux(window), _for_tmux(task.worktree)
    if task.endpoint.shell_only:
        return [f"tmux send-keys -t {pane} {shlex.quote(shlex.join(['cd', task.worktree]))} Enter"]
    if task.endpoint.exited:
        return [f"tmux respawn-window -t {pane} -c {folder} 'exec \"$SHELL\" -l'"]
    return [
        f"tmux has-session -t {target} 2>/dev/null || tmux new-session -d -s {_for_tmux(session)}",
        f"tmux new-window -d -t {target} -n {name} -c {folder}",
    ]


def _for_tmux(word: str) -> str:
    """tmux expands `#` in all but a target, and ends a command at a final `;`."""
    word = word.replace("#", "##")
    return shlex.quote(f"{word[:-1]}\\;" if word.endswith(";") else word)


def outage_steps(outage: Outage, overview: Overview) -> list[str]:
    """What happened, as far as can be told, and what must come first."""
    if outage.state == "error":
        return [
            "These tasks may still be running, so restart none of them yet.",
            f"`fmstart doctor` says how to get {outage.backend} answering again.",
        ]
    oversight, steps = overview.oversight, []
    if oversight and all((task.written or 0) < oversight.booted for task in outage.tasks):
        uptime = duration(overview.now - oversight.booted)
        steps.append(f"The machine started {uptime} ago, after their last news.")
    elif outage.backend == "tmux" and outage.cause:
        steps.append("If their server still runs, give this shell its TMUX_TMPDIR and look again.")
    return [*steps, *filter(None, [first_step(overview)])]

"""The next step for a task that needs attention, in words that suit both the agent and the captain."""

from fmstart.model.fleet import Task
from fmstart.model.judgement import worktree_trouble

_RELAUNCHED = ("dead", "secondmate-dead", "unproven", "shell-only")


def can_relaunch(task: Task) -> bool:
    """Its agent is gone before its work was, and its worktree is there and its own."""
    return task.case in _RELAUNCHED and not worktree_trouble(task)


def _began_again(task: Task) -> bool:
    state, since, *_ = task.endpoint.activity
    return state == "working" and (not since or since > (task.written or 0))


def next_step(task: Task, ask: str = "") -> str:
    """`ask` opens what the supervising agent is to do, as in "Have your agent". Empty speaks to the agent."""

    def order(action: str) -> str:
        return f"{ask} {action}." if ask else f"{action[0].upper()}{action[1:]}."

    if task.agent_gone and task.worktree_gone and task.case != "finished":
        folder = "home" if task.is_secondmate else "worktree"
        salvage = order("see what its branch holds, and restore the folder or start the work anew")
        return f"Its {folder} is gone, so it cannot be relaunched. {salvage}"
    if task.agent_gone and not task.worktree_gone and (trouble := worktree_trouble(task)):
        settle = order("settle whose the folder is, and see what its branch holds")
        return f"Neither relaunch it nor tear it down: {trouble}. {settle}"
    if task.phase in ("failed", "unproven") and task.case in ("failed", "") and _began_again(task):
        return "Its worker is at work again: wait for its next status line."
    if task.case == "failed" and task.is_secondmate:
        return f"One of its jobs failed. {order('keep this secondmate, and retry or drop the job')}"
    if task.phase == "unproven" and not task.need:
        return f"It is not finished. {order('tell it to go on')}"
    relaunch = order("check its state, then relaunch it")
    steps = {
        "dead": relaunch + " Its work so far is in its worktree." * bool(task.worktree),
        "secondmate-dead": order("relaunch this secondmate, which then takes up its own crew"),
        "unproven": f"Do not tear it down. {relaunch}",
        "finished": f"Do not relaunch it. {order('tear it down once it is read or merged')}",
        "error": "It may still be running, so do not restart it. `fmstart doctor` checks its backend.",
        "failed": f"Read its log. {order('retry the task or tear it down')}",
        "api-error": f"Mend the cause, such as credit or a login. {order('tell the task to go on')}",
        "prompt": "Read the prompt in its window, and answer it there.",
        "blocked": f"Clear what blocks it. {order('tell the task to go on')}",
        "no-worktree": order("stop its agent and see what its branch holds"),
        "stuck": f"Look at its window. {order('nudge or relaunch the task')}",
        "shell-only": f"See in its window why the agent left. {order('relaunch the task')}",
        "shared-worktree": order("stop all but one of them, before they overwrite each other's work"),
        "misplaced": order("see what it has changed there, and send it back to its worktree"),
        "unknown": "It may be running. Look at its window before you act.",
    }
    return steps.get(task.case, "")

"""What the judgement tells the agent. Each line names its tasks, so it can stand anywhere in a digest."""

from collections import Counter, defaultdict

from fmstart.digest.text import escape
from fmstart.model import Digest, Fleet, advice
from fmstart.model.judgement import missing_proof
from fmstart.model.lines import duration, listed

_TOLD_ELSEWHERE = ("error", "unknown", "blocked")
"""The endpoint lines and the open decisions say all that there is to say of these."""
_WITH_EVIDENCE = ("stuck", "api-error", "prompt", "no-worktree", "shared-worktree", "misplaced", "unproven")
_MOST_NAMED = 8
_MANY = 3
_NOUNS = {
    "blocker": "blocker(s)",
    "decision": "decision(s)",
    "pr": "ready PR(s)",
    "branch": "ready branch(es)",
    "report": "report(s)",
    "hold": "held row(s)",
}


def _for_whom(digest: Digest) -> str:
    return "For the lock's holder: " if digest.mode == "read-only" else ""


def attention_lines(digest: Digest) -> list[str]:
    """A line for all the tasks that need the same step, worst first, and then what the workers are doing."""
    alike: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    for task in sorted(digest.fleet.tasks if digest.fleet else (), key=lambda task: task.urgency):
        if task.attention and task.case not in _TOLD_ELSEWHERE:
            pointer = " Read `fmstart status <id>` first." * advice.can_relaunch(task)
            evidence = f" ({task.attention.why})" * (task.case in _WITH_EVIDENCE)
            alike[task.label, advice.next_step(task) + pointer][task.id] = evidence
        elif task.phase == "unproven":
            alike[missing_proof(task), advice.next_step(task) or "It is not finished."][task.id] = ""
    lines = [
        escape(f"ATTENTION: {label}: {_named(evidences)}. {_for_whom(digest)}{step}")
        for (label, step), evidences in alike.items()
    ]
    return [*lines, *(_workers(digest.fleet) if digest.fleet else ())]


def _named(evidences: dict[str, str]) -> str:
    """The tasks, each with its evidence. Evidence that they all share is said once."""
    if len(shared := set(evidences.values())) == 1:
        return listed(list(evidences), _MOST_NAMED) + shared.pop()
    return listed([name + evidence for name, evidence in evidences.items()], _MOST_NAMED)


def _workers(fleet: Fleet) -> list[str]:
    """An idle worker is named, since it may be waiting to be told something."""
    activities = {task.id: task.endpoint.activity for task in fleet.tasks}
    working = sum(activity.state == "working" for activity in activities.values())
    idle = [
        f"{name} ({duration(fleet.read_at - activity.since)})" if fleet.read_at and activity.since else name
        for name, activity in activities.items()
        if activity.state == "idle"
    ]
    named = f"; idle: {listed(idle, _MOST_NAMED)}" if idle else ""
    return [escape(f"WORKERS: {working} seen working{named}")] if working or idle else []


def cautions(digest: Digest) -> list[str]:
    """For an agent that is about to handle one fault of the whole fleet as many faults of its tasks."""
    if not (fleet := digest.fleet):
        return []
    states = Counter(task.endpoint.state for task in fleet.tasks)
    situations = [
        (
            states["dead"],
            "is dead",
            "That points to one cause, such as a restart. Find it and tell the captain before you relaunch.",
        ),
        (
            states["error"],
            "could not be read",
            "Those agents may still be at work: mend the cause, and relaunch none of them.",
        ),
    ]
    return [
        f"Most of the fleet {what} ({count} of {states.total()} tasks). {_for_whom(digest)}{step}"
        for count, what, step in situations
        if count >= _MANY and 2 * count > states.total()
    ]


def whose_move(digest: Digest) -> list[str]:
    waiting, lines = digest.waiting_on_captain, []
    if kinds := Counter(item.kind for item in waiting if item.whose == "captain"):
        counts = ", ".join(f"{count} {_NOUNS[kind]}" for kind, count in kinds.items())
        lines.append(f"Waiting for the captain: {counts}.")
    if own := dict.fromkeys(f"{item.id} ({item.kind})" for item in waiting if item.whose != "captain"):
        lines.append(
            escape(f"The first mate's move, under yolo=on: {listed(list(own), _MOST_NAMED)}. ")
            + "Merge only green work; destructive, irreversible or wider choices stay the captain's."
        )
    return lines

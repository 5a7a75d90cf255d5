"""What the agent does first."""

from collections import Counter
from collections.abc import Iterator

from fmstart.digest.schedule import Schedule
from fmstart.digest.sections.section import Section
from fmstart.digest.text import items
from fmstart.digest.text.items import Item, Rank
from fmstart.home import afk, relay
from fmstart.model import Digest, Prose

_MANY = 3
_WAITING = {
    "blocker": "blocker(s)",
    "decision": "decision(s)",
    "pr": "ready PR(s)",
    "branch": "ready branch(es)",
    "report": "report(s)",
    "hold": "held row(s)",
}


def _collect(schedule: Schedule) -> Prose:
    layout = schedule.request.layout
    if not schedule.claim.held:
        return Prose(["Stay read-only: this session has no lock, so change nothing in the fleet from here."])
    lines = ["Handle the wakes and open decisions, then follow the supervision instructions."]
    if daemon := afk.read(layout).daemon:
        lines.append(
            f"{daemon.capitalize()} mode is active: check that its daemon runs, and arm no watcher yourself."
        )
    elif relay.x_mode(layout):
        lines.append("X mode is active, so its cadence applies to the watcher.")
    return Prose(lines)


def cautions(digest: Digest) -> list[str]:
    """For an agent that is about to handle one fault of the whole fleet as many faults of its tasks."""
    if not (fleet := digest.fleet) or digest.mode == "read-only":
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
        f"Most of the fleet {what} ({count} of {states.total()} tasks). {advice}"
        for count, what, advice in situations
        if count >= _MANY and 2 * count > states.total()
    ]


def _items(record: Prose, title: str, digest: Digest) -> Iterator[Item]:
    for text in cautions(digest):
        yield items.reworded(items.line(text, "next step", title, Rank.NEXT_STEP), [])
    yield items.block(record.lines, "next step", title, Rank.NEXT_STEP)
    if waiting := Counter(each.kind for each in digest.waiting_on_captain):
        counts = ", ".join(f"{count} {_WAITING.get(kind, kind)}" for kind, count in waiting.items())
        yield items.reworded(items.line(f"Waiting for the captain: {counts}.", "", title, Rank.WAITING), [])


SECTION = Section(
    "next-step", key="next_step", title="NEXT STEP", nested=False, collect=_collect, items=_items
)

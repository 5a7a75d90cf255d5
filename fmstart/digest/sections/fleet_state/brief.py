"""A task in fewer words than the full text has: a line for the compact text, and a lean block for a page."""

from collections import Counter
from collections.abc import Iterator

from fmstart.digest import items
from fmstart.digest.items import Form, Item, Lean, Rank
from fmstart.digest.sections.fleet_state.lean import Blocks
from fmstart.digest.text import clip, escape, quote
from fmstart.model import Digest, Fleet, Task
from fmstart.model.lines import verb_of

_SHARED_BY = 3
_DETAIL = 120


class Briefs:
    def __init__(self, fleet: Fleet, digest: Digest) -> None:
        self._blocks = Blocks(fleet.tasks, digest.home, digest.wakes.decisions if digest.wakes else [])
        # A cause that many tasks share is said once, and they go by its label.
        outages = {each.cause: "backend down" for each in fleet.findings if each.kind == "backend-down"}
        causes = Counter(task.endpoint.note for task in fleet.tasks if not task.endpoint.shell_only)
        self._shared = {
            cause: count
            for cause, count in causes.most_common()
            if cause and count >= _SHARED_BY and cause not in outages
        }
        self._labels = outages | {cause: f"cause {number}" for number, cause in enumerate(self._shared, 1)}

    def shared_causes(self, heading: str) -> Iterator[Item]:
        for cause, count in self._shared.items():
            text = escape(f"{self._labels[cause]}, of {count} task(s): {cause}")
            yield items.reworded(items.line(text, "finding(s)", heading, Rank.FINDING), [])

    def _why(self, task: Task) -> str:
        note = task.endpoint.note
        return self._labels.get(note, note) or ("" if task.endpoint.window else "no window recorded")

    def forms(self, task: Task) -> tuple[Form, Form]:
        """Its verdict, and then with the cause and its last status."""
        state, label, last = task.endpoint.state, task.label, task.headline
        verdict = f"{task.id} {state}" + (
            f", {label}" if task.case not in ("", state, "secondmate-dead") else ""
        )
        why = self._why(task) if self._why(task) != label else ""
        detail = " - ".join([verdict, *(clip(escape(text), _DETAIL) for text in (why, last) if text)])
        # An open decision has a line of its own.
        told = {"", "working", *(decision.verb for decision in task.open_decisions)}
        if task.result:
            ranks = Rank.ATTENTION if label else Rank.WAITING, Rank.WAITING
        elif (label and why) or verb_of(last) not in told:
            ranks = Rank.ATTENTION if label else Rank.HEALTHY, Rank.ATTENTION_DETAIL
        else:
            ranks = Rank.ATTENTION if label else Rank.HEALTHY, Rank.HEALTHY_DETAIL
        return Form(ranks[0], [quote(verdict)]), Form(ranks[1], [quote(detail)], echo=True)

    def block(self, task: Task, name: str) -> Lean:
        return self._blocks.of(task, name, self._why(task))

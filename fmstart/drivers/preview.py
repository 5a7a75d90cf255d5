"""fmstart's own view of the wake queue and the status logs. It marks nothing as read."""

from collections import Counter
from collections.abc import Iterator, Sequence

from fmstart.drivers.protocol import Claim
from fmstart.home.snapshot import Snapshot
from fmstart.home.store import Store
from fmstart.home.unread import Unshown, latest_notes
from fmstart.model import Finding, Wakes
from fmstart.model.sections import ACKNOWLEDGEMENT
from fmstart.pending import spool
from fmstart.pending.spool import Spools

_QUESTIONS_SHOWN = 10
SCAN_LABEL, LATE_LABEL = "scan", "late"
"""How the spools of a checkout's outcome scan and of its detached drain are told apart."""
UNREAD_LABEL = "unread"
"""Labels the status lines that a start has read by itself."""
LATE_HEADING = "Found by a wake drain after its digest was printed:"


def of(
    home: Snapshot,
    claim: Claim,
    consumed: list[str],
    notices: Sequence[Finding] = (),
    *,
    drained: bool = False,
    unshown: Unshown | None = None,
) -> Wakes:
    """`consumed` is output that the checkout will not repeat. With `drained`, it includes the wakes."""
    queued = home.queue.wakes
    unread, omitted, _ = unshown or latest_notes(home)
    decisions = [decision for fold in home.folds.values() for decision in fold.open.values()]
    notices = [*notices, *_unparsed_questions(home), *_gaps(home, {} if drained else omitted)]
    if queued and not claim.held:
        notices.append(hint("These wakes stay queued for the session that holds the lock."))
    clear = not (
        consumed or notices or decisions or ((unshown or not drained) and unread) or (not drained and queued)
    )
    return Wakes("preview", queued, decisions, unread, not drained, clear, consumed, [], notices)


def hint(text: str) -> Finding:
    return Finding("hint", "info", "", text)


def keep(spools: Spools, label: str, lines: list[str]) -> None:
    """On disk until the reader has them, because the drain will not give them again. Raises OSError."""
    if lines:
        spool.write_lines(spools.new(spool.WAKES, label), lines)


def left_over(store: Store, spools: Spools) -> list[str]:
    """What scans and drains found after their digests, and what a killed start consumed but never printed.

    The spools hold the logs' and the scripts' own lines. A drain does not say where in a log it found one,
    so a repeat can be known only by its text.
    """
    spools.adopt(Spools(store.folder, spool.UNDELIVERED).paths(spool.WAKES))
    lines: list[str] = []
    earlier: set[str] = set()
    paths = spools.inherited(spool.WAKES)
    unread = (path for path in paths if spool.origin_of(path).endswith(UNREAD_LABEL))
    never_printed = Counter(line for path in unread for line in spool.read_lines(path))
    for path in paths:
        kept, origin = spool.read_lines(path), spool.origin_of(path)
        if origin.endswith(SCAN_LABEL):
            lines += [f"inactive outcome reconciliation: {line}" for line in kept if line.strip()]
        elif origin.endswith(LATE_LABEL):
            # If a log has been removed since, a killed start's drain takes that start's own notes for news.
            news = list(_without(kept, never_printed))
            lines += [LATE_HEADING, *news] if news else []
        else:
            # A note that was kept before a drain may be in that drain's output too.
            lines += _from_earlier([line for line in kept if line not in earlier])
        earlier.update(kept)
    for path in spools.inherited(spool.SCRIPT_OUTPUT):
        from fmstart.drivers.script.transcript import shown_once  # Few starts follow a killed one.

        lines += _from_earlier([line for line in shown_once(spool.read_lines(path)) if line not in earlier])
    return lines


def _without(lines: list[str], repeats: Counter[str]) -> Iterator[str]:
    """Drops each line as often as `repeats` has it."""
    for line in lines:
        repeats[line] -= 1
        if repeats[line] < 0:
            yield line


def _unparsed_questions(home: Snapshot) -> list[Finding]:
    """firstmate's drain passes over these, so nothing else would show them."""
    findings = []
    for task, fold in home.folds.items():
        for line, fault in list(fold.unparsed.values())[-_QUESTIONS_SHOWN:]:
            text = f"{task}: QUESTION NOT PARSED ({fault}): {line}"
            findings.append(Finding("unparsed-question", "warning", task, text, cause=line, remedy=fault))
    how = "To clear such a question, add `resolved: <answer>` to its log, with its [key=...] if it has one."
    return [*findings, hint(how)] if findings else []


def _from_earlier(lines: list[str]) -> list[str]:
    # Its wakes are still queued, and the acknowledgement to run is the new one.
    lines = [f"(superseded) {line}" if line.startswith(ACKNOWLEDGEMENT) else line for line in lines]
    return ["From an earlier start that ended before it could print these lines:", *lines] if lines else []


def _gaps(home: Snapshot, omitted: dict[str, int]) -> list[Finding]:
    """What the preview could not cover."""
    gaps = [("", text) for text in home.queue.problems]
    for task, fold in home.folds.items():
        path = home.layout.in_state(f"{task}.status")
        if fold.problem:
            gaps.append((task, f"{task}: decisions were not folded ({fold.problem}): {path}"))
        if (earlier := len(fold.unparsed) - _QUESTIONS_SHOWN) > 0:
            gaps.append((task, f"{task}: {earlier} earlier question(s) that do not parse omitted: {path}"))
        if earlier := omitted.get(task, 0):
            gaps.append((task, f"{task}: {earlier} earlier unread line(s) omitted: {path}"))
    if past := home.listing.tasks_past_limit + home.listing.orphans_past_limit:
        gaps.append(("", f"decisions were not folded for the {past} task(s) and log(s) past the limit"))
    return [Finding("unreadable", "warning", task, text) for task, text in gaps]

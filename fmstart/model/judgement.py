"""The one judgement of a task: how far its work has come, and whether it needs attention."""

import re
from typing import NamedTuple

from fmstart.model.fleet import Attention, Phase, Task, Waiting
from fmstart.model.lines import Event, cap, duration, listed, note_of, verb_of

SILENCE = 4 * 3600
"""Seconds without a sign of life after which a task that should be at work counts as stuck."""
_SAME_START = 40
"""Characters by which a line is known again after its end has been cut."""
_URL = r"https?://[^\s<>\"'`()]*[^\s<>\"'`().,;:!?\]*]"
_PR = r"(?:PR|MR|(?:pull|merge) request)"
_SHAPED_AS_ONE = r"https?://[^\s<>\"'`()]+/(?:pulls?|merge_requests|pull-?requests?|\+)/\d+"
_NOT_ONE = r"/(?:issues/\d|compare/|(?:pull|merge_requests|pull-requests)/new\b)"
"""An issue, or the page for opening a pull request that a push prints."""
_ANNOUNCED = (
    r"(?im)(?:^|[,;.(] ?|\s[-–—]\s|\band (?=\w+ed ))[ *\[-]*+"
    r"(?:(?:opened|created|raised|submitted|updated|pushed|merged|my|the|an?|new|draft|change"
    r"|(?:implemented|fixed|shipped|delivered) (?:in|as|via)"
    rf"|is|up|open|ready|for|review|at|on|checks|CI|green|({_PR}))\b[\s:#\d(<*\[\]`]*+){{0,9}}({_URL})"
)
"""A clause that only presents a link, as `done: PR <url>` does. Any other word may make it a citation."""
_OWN_LINK = "<link>"
"""Stands for the task's own pull request in an event that is searched for `_MERGED`."""
_MERGED = (
    rf"(?i)(?:^|{_OWN_LINK}|[,;(.]\s*(?:the\s+)?{_PR}\b)"
    r"(?>[\s,;(.-]|and|was|is|has been|now|reviewed|approved|checks green|squash)*+merged"
    rf"(?:\s+{_PR})?(?:\s+{_OWN_LINK})?(?:\s+(?:in)?to\s+(?:main|master|trunk))?\s*(?:$|[.,;)!]|(?:by|as|at)\s)"
)
_NOT_YET = r"(?i)\b(?:not|once|until|after|when|before|if|be|get|will|ready|awaiting)\b"
_GREEN = r"(?i)\b(?:checks?|CI) (?:(?:are|is|all|now) )*green\b(?!,? (?:but|except))"
_RED = r"(?i)\b(?:red|failing|not (?:yet )?green|(?:checks?|CI) (?:failed|fails?))\b"
_READY_BRANCH = r"(?i)\bfm/|\b(?:in|on|to) (?:\w+ )?branch\b|\bbranch (?:\S+ )?(?:is )?ready"
_PROOFS = {"no-mistakes": "validated pull request", "direct-pr": "pull request", "local-only": "ready branch"}
"""What a ship's `done` must name in each mode."""


class Facts(NamedTuple):
    """What the rest of the home says of a task."""

    event: Event
    now: float = 0.0
    """0 where file times mean nothing, as in a snapshot."""
    asking: bool = False
    """Its log has a question that is not among its open decisions, because it does not parse."""
    promoted: bool = False
    """It was a scout when its last event was written."""
    misplaced_with_others: bool = False
    """Its agent is one of many that run in one wrong folder, which a finding tells once for them all."""


def judge(task: Task, facts: Facts) -> Task:
    """The task with its `pull_request`, `headline`, `result`, `phase` and `attention`."""
    done = facts.event.verb == "done" and not facts.promoted
    lines = facts.event.lines if done else []
    link = _own_link(task, "\n".join(lines)) if done else ""
    shown = link or task.meta.get("pr") or _link_in(task, _notes(task.status_tail))
    task = task._replace(pull_request=shown, headline=_headline(task.status.last, facts.event))
    merged = done and _is_merged(task, lines, link)
    task = task._replace(result=_result(task, lines, link) if done and not merged else None)
    task = task._replace(phase=_phase(task, facts, done, proven=merged or bool(task.result)))
    return task._replace(attention=_attention(task, facts))


def _headline(last: str, event: Event) -> str:
    """The log's last line, or the event's first if the last line only continues the event."""
    continued = event.lines[1:] and event.lines[-1][:_SAME_START] == last.strip()[:_SAME_START]
    return cap(event.first_line) if continued else last


def _link_in(task: Task, text: str) -> str:
    """One that is announced. Where the mode sets no form for `done`, one that is only mentioned will do."""
    if "://" not in text:
        return ""
    for named, link in re.findall(_ANNOUNCED, text):
        if (shaped := re.match(_SHAPED_AS_ONE, link)) or (named and not re.search(_NOT_ONE, link)):
            return shaped[0] if shaped else str(link)
    return next(iter(re.findall(_SHAPED_AS_ONE + "(?= checks green)" * (task.mode in _PROOFS), text)), "")


def _own_link(task: Task, event: str) -> str:
    """The pull request that a `done` event delivers. The meta's `pr` is written only after that event."""
    link, opening = _link_in(task, event), re.match(_ANNOUNCED, event)
    # A secondmate's log tells of many jobs. A recorded pull request may have been closed and replaced.
    if task.is_secondmate or (link and opening and opening[2].startswith(link)):
        return link
    log = [one for one in task.status_tail if verb_of(one) in ("working", "done") and "merged" not in one]
    reports = "\n".join([event, *(one for one in log if verb_of(one) == "done")])
    # A no-mistakes ship also says `done` before validation, when any link is to some other work.
    is_early = task.mode == "no-mistakes" and not re.search(_GREEN, reports)
    return task.meta.get("pr") or ("" if is_early else link or _link_in(task, _notes(log)))


def _notes(log: list[str]) -> str:
    return "\n".join(map(note_of, reversed(log)))


def _is_merged(task: Task, lines: list[str], link: str) -> bool:
    """By the word of firstmate's poll of the forge, or by a plain statement about this very work."""
    if any(wake.kind == "check" and wake.payload.rpartition(": ")[2] == "merged" for wake in task.wakes):
        return True
    if task.kind == "scout" or not (link or task.mode == "local-only"):
        return False
    text = ". ".join(lines).replace(link or _OWN_LINK, _OWN_LINK)
    return bool((claim := re.search(_MERGED, text)) and not re.search(_NOT_YET, text[: claim.end()]))


def _result(task: Task, lines: list[str], link: str) -> Waiting | None:
    """Finished work that someone must read or merge."""
    text, whole = cap(lines[0] or " ".join(lines).strip()), " ".join(lines)
    if task.kind == "scout":
        return Waiting("report", task.id, text)
    if "://" in link:
        whose = "captain" if re.search(_RED, whole) and not re.search(_GREEN, whole) else task.decider
        return Waiting("pr", task.id, text, url=link, whose=whose)
    if task.mode == "local-only" and re.search(_READY_BRANCH, whole):
        return Waiting("branch", task.id, text, whose=task.decider)
    return None


def _phase(task: Task, facts: Facts, done: bool, proven: bool) -> Phase:
    # A secondmate's `done` ends one job, and it is still needed for the next.
    if done and not task.is_secondmate:
        return "finished" if proven or task.mode not in _PROOFS else "unproven"
    if facts.event.verb == "failed":
        return "failed"
    if task.open_decisions or facts.asking or facts.event.verb in ("needs-decision", "blocked"):
        return "asking"
    return "paused" if facts.event.verb == "paused" else "working"


def _attention(task: Task, facts: Facts) -> Attention | None:
    """The first case that applies; None for a healthy task."""
    endpoint, activity = task.endpoint, task.endpoint.activity
    if endpoint.state == "error":
        return Attention.of("error", endpoint_note(task))
    if task.agent_gone:
        return _without_agent(task, facts)
    if activity.state == "prompt" or (activity.state == "error" and task.phase != "finished"):
        return Attention.of("prompt" if activity.state == "prompt" else "api-error", doing(task, facts.now))
    if task.phase == "failed":
        return Attention.of("failed", cap(" ".join(facts.event.lines)))
    blockers = [each.note for each in task.open_decisions if each.verb == "blocked"]
    if blockers or facts.event.verb == "blocked":
        return Attention.of("blocked", cap("; ".join(blockers or facts.event.lines[:1])))
    if endpoint.state == "unknown":
        return Attention.of("unknown", endpoint_note(task), worktree_trouble(task))
    if task.worktree_rivals:
        return Attention.of("shared-worktree", worktree_trouble(task))
    if task.phase == "finished":
        return None
    if task.worktree_gone:
        return Attention.of("no-worktree", worktree_trouble(task))
    stuck = _stuck(task, facts.now)
    if not endpoint.runs_in or facts.misplaced_with_others:
        return stuck
    misplaced = f"its agent runs in {endpoint.runs_in}, outside its worktree"
    return Attention.of("stuck", stuck.why, misplaced) if stuck else Attention.of("misplaced", misplaced)


def _without_agent(task: Task, facts: Facts) -> Attention:
    why = "its window holds no agent" if task.endpoint.shell_only else endpoint_note(task)
    reasons = [why, worktree_trouble(task)]
    if task.phase == "finished":
        return Attention.of("finished", *reasons)
    if task.phase == "failed" and not task.is_secondmate:
        return Attention.of("failed", cap(" ".join(facts.event.lines)), *reasons)
    if task.endpoint.shell_only:
        return Attention.of("shell-only", *reasons, missing_proof(task))
    if task.phase == "unproven":
        return Attention.of("unproven", missing_proof(task), *reasons)
    return Attention.of("secondmate-dead" if task.is_secondmate else "dead", *reasons)


def _stuck(task: Task, now: float) -> Attention | None:
    if not (now and task.written) or task.phase == "paused":
        return None
    activity = task.endpoint.activity
    last_sign = max(task.written, (activity.state == "working" and activity.since) or 0)
    stale = any(wake.kind == "stale" and wake.queued_at >= int(last_sign) for wake in task.wakes)
    # A secondmate is idle between jobs.
    silent = now - last_sign >= SILENCE and not task.is_secondmate
    if task.phase == "asking" or not (stale or silent):
        return None
    length = duration(now - task.written)
    why = f"silent for {length}" if task.status.modified else f"no status line, {length} after its start"
    return Attention.of("stuck", why, missing_proof(task), doing(task, now))


def with_crew(secondmate: Task, crew: list[Task] | None, doubt: str, holds_lock: bool) -> Task:
    """Judge a secondmate by its own tasks. If they were not all read, `crew` is None and `doubt` says why."""
    if secondmate.need and secondmate.case != "unknown":
        return secondmate
    if crew is None:
        attention = Attention.of("unknown", endpoint_note(secondmate), doubt)
    elif needy := [f"{task.id} ({task.label})" for task in crew if task.need]:
        attention = Attention.of("crew", listed(needy, 3))
    elif secondmate.endpoint.state == "alive" or holds_lock:
        # A remote agent is not probed. That it holds its home's lock shows that it runs.
        attention = None
    else:
        attention = Attention.of("unknown", endpoint_note(secondmate), "no session holds its home's lock")
    return secondmate._replace(attention=attention)


def endpoint_note(task: Task) -> str:
    endpoint = task.endpoint
    if task.host:
        backend = task.meta.get("remote_backend")
        return f"on {task.host} ({backend})" if backend else f"on {task.host}"
    if not endpoint.window:
        return endpoint.note or "no window recorded"
    if endpoint.state == "dead":
        return endpoint.note or f"{endpoint.window} is gone"
    return endpoint.note if endpoint.bound is None else f"{endpoint.note} ({endpoint.bound}s bound)"


def worktree_trouble(task: Task) -> str:
    if task.worktree_gone:
        return f"its {'home' if task.is_secondmate else 'worktree'} is gone"
    if owner := task.endpoint.worktree_taken_by:
        return f"{owner} now works in its worktree"
    return f"its worktree is also claimed by {', '.join(task.worktree_rivals)}" * bool(task.worktree_rivals)


def missing_proof(task: Task) -> str:
    if task.phase != "unproven":
        return ""
    opening = "not yet validated" if task.mode == "no-mistakes" else "not yet delivered"
    return f"{opening}: its `done` names no {_PROOFS.get(task.mode, 'result')} of its own"


def doing(task: Task, now: float) -> str:
    """What its worker is doing, since when and on what evidence. Empty if that is not known."""
    state, since, evidence, detail = task.endpoint.activity
    if state == "unknown":
        return ""
    what = {"error": "stopped on an API error", "prompt": "waiting at a prompt"}.get(state, state)
    length = f" for {duration(now - since)}" if since and now else ""
    return f"{what}{length} ({': '.join(filter(None, [evidence, cap(detail, 120)]))})"

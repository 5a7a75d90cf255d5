"""Why a task needs attention, and the captain's next step, which depends on who is there to be asked."""

import shlex

from fmstart.lock.advice import duration
from fmstart.model import Waiting
from fmstart.model.waiting import latest_event, note_of
from fmstart.status import attention
from fmstart.status.attention import Outage
from fmstart.status.records import Card, Need, Overview

LABELS: dict[Need, str] = {
    "dead": "died midway",
    "error": "not read",
    "failed": "failed",
    "blocked": "blocked",
    "stuck": "stuck",
    "shell-only": "shell only",
    "unknown": "unknown",
    "crew": "its crew",
    "finished": "finished",
}


def label(card: Card) -> str:
    if card.need == "dead" and attention.is_secondmate(card.task):
        return "dead"
    return LABELS[card.need] if card.need else ""


def endpoint_note(card: Card) -> str:
    endpoint = card.task.endpoint
    if host := attention.host_of(card.task):
        backend = card.task.meta.get("remote_backend")
        return f"on {host} ({backend})" if backend else f"on {host}"
    if not endpoint.window:
        return endpoint.note or "no window recorded"
    if endpoint.state == "dead":
        return endpoint.note or f"{endpoint.window} is gone"
    return endpoint.note if endpoint.bound is None else f"{endpoint.note} ({endpoint.bound}s bound)"


def why(card: Card, overview: Overview) -> str:
    task = card.task
    if card.need == "failed" and task.endpoint.state != "dead":
        return note_of(latest_event(task))
    if card.need == "blocked":
        blockers = [item.text for item in card.waiting if item.kind == "blocker"]
        return "; ".join(blockers) or note_of(task.status.last)
    if card.need == "stuck":
        silence = duration(overview.now - (card.written or overview.now))
        return (
            f"silent for {silence}" if task.status.modified else f"no status line, {silence} after its start"
        )
    if task.endpoint.shell_only:
        return "its window is open, but holds no agent"
    if attention.host_of(task) and not card.secondmate:
        return f"{endpoint_note(card)}, which was not asked"
    return ": ".join(filter(None, [endpoint_note(card), _news_of_its_home(card)]))


def _news_of_its_home(card: Card) -> str:
    if not card.secondmate:
        return ""
    if not (home := card.secondmate.overview):
        return card.secondmate.cause
    if home.gaps:
        return "its home was not read in full"
    if needy := [f"{member.task.id} ({label(member)})" for member in home.cards if member.need]:
        return ", ".join(needy[:3]) + (f" and {len(needy) - 3} more" if needy[3:] else "")
    if not attention.host_of(card.task):
        return ""
    if not home.oversight:
        return "its home answered, but its fmstart is too old to say who holds the lock"
    held = home.oversight.lock == "held"
    return "its session runs" if held else "its home answered, but no session is seen to hold the lock"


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


def in_full(card: Card, overview: Overview) -> str:
    """Advice that stands by itself."""
    step = next_step(card, overview) or (answer(card.waiting[0], overview) if card.waiting else "")
    asks = card.need in ("dead", "failed", "blocked", "stuck", "shell-only", "finished", None)
    return f"{first_step(overview)} {step}".strip() if step and asks else step


def next_step(card: Card, overview: Overview) -> str:
    ask = _ask(overview)
    match card.need:
        case None:
            return ""
        case "dead" if attention.is_secondmate(card.task):
            return f"{ask} relaunch this secondmate, which then takes up its own crew."
        case "dead":
            return f"{ask} relaunch the task. Its work so far is in its worktree."
        case "finished":
            first = "Once you have reviewed its work, have" if card.waiting else "Have"
            return f"Do not relaunch it. {first} it torn down."
        case "error":
            return "It may still be running, so do not restart it. `fmstart doctor` checks its backend."
        case "failed":
            return f"Read its log. {ask} retry the task or tear it down."
        case "blocked":
            return f"Clear what blocks it. {ask} tell the task to go on."
        case "stuck":
            return f"Look at its window. {ask} nudge or relaunch the task."
        case "shell-only":
            return f"See in its window why the agent left. {ask} relaunch the task."
        case "crew":
            return f"See to its crew, starting with `fmstart status {_worst_of_crew(card, overview)}`."
        case "unknown":
            return _settle(card, ask)


def _worst_of_crew(card: Card, overview: Overview) -> str:
    """Arguments that show it; or the whole crew, if a filter has left it out."""
    home = card.secondmate.overview if card.secondmate else None
    if home and home.cards and home.cards[0].need:
        return shlex.quote(home.name(home.cards[0].task.id))
    return f"--all {shlex.quote(overview.name(card.task.id))}"


def _settle(card: Card, ask: str) -> str:
    if not (secondmate := card.secondmate):
        if attention.host_of(card.task) and attention.is_secondmate(card.task):
            return "`fmstart status --all` reads its home over ssh."
        return "It may be running. Look at its window before you act."
    if secondmate.overview:
        return f"{ask} check on this secondmate."
    return f"{secondmate.fix[:1].upper()}{secondmate.fix[1:]}." if secondmate.fix else ""


def answer(item: Waiting, overview: Overview) -> str:
    match item.kind:
        case "decision" | "blocker":
            return f"{_ask(overview)} pass your answer on."
        case "pr" | "branch":
            return f"Review it. {_ask(overview)} merge it or send it back."
        case "report":
            return f"Read it. {_ask(overview)} act on it and tear the task down."
        case "hold":
            return f"Decide. {_ask(overview)} lift the hold."


def outage_steps(outage: Outage, overview: Overview) -> list[str]:
    """What happened, as far as can be told, and then what to do, in order."""
    if outage.state == "error":
        return [
            "These tasks may still be running, so restart none of them yet.",
            f"`fmstart doctor` says how to get {outage.backend} answering again.",
        ]
    oversight, steps = overview.oversight, []
    if oversight and all((card.written or 0) < oversight.booted for card in outage.cards):
        steps.append(
            f"The machine started {duration(overview.now - oversight.booted)} ago, after their last news."
        )
    elif outage.backend == "tmux" and outage.cause:
        steps.append("If their server still runs, give this shell its TMUX_TMPDIR and look again.")
    steps += filter(None, [first_step(overview)])
    needs = {card.need for card in outage.cards}
    if "dead" in needs:
        steps.append(
            f"{_ask(overview)} relaunch those that died midway. Their work so far is in their worktrees."
        )
    if "failed" in needs:
        steps.append("Read the logs of those that had failed, then have each retried or torn down.")
    if "finished" in needs:
        steps.append("Do not relaunch those that had finished. Review their work, then have them torn down.")
    return steps

"""Whether the digest reaches the agent: the hooks, and its size against what each reader takes."""

from functools import partial

from fmstart import harnesses
from fmstart.cli.doctor.view import Finding, Level
from fmstart.delivery import pages
from fmstart.delivery.compact import Compact
from fmstart.digest import full
from fmstart.digest.text import items
from fmstart.digest.text.budget import Budget, asked_for
from fmstart.harnesses import UNKNOWN, Harness
from fmstart.home.layout import Layout
from fmstart.home.settings import Settings
from fmstart.install.api import MAX_PAGES, Hook
from fmstart.install.harnesses import CLAUDE, CODEX, CURSOR, HARNESSES
from fmstart.model import Digest

_COMPACT = "gets the compact digest and the path of the full one"
_ALWAYS_SHOWN = (CLAUDE.name, CODEX.name, CURSOR.name, "pi", "omp")
_LOCKED_EXTRA = 3000
"""Bytes that a checkout's scripts add for a session with a harness and the lock, mostly of supervision."""


def hook_findings(hooks: list[Hook]) -> list[Finding]:
    findings = [Finding(_level(hook), hook.name, hook.detail, hook.remedy) for hook in hooks]
    names = [target.name for target in HARNESSES]
    working = any(hook.installed for hook in hooks if hook.name in names)
    if not working and all(finding.level != "FAIL" for finding in findings):
        findings.insert(0, Finding("FAIL", "hooks", "no session opens with the digest", "fmstart install"))
    return findings


def _level(hook: Hook) -> Level:
    if hook.installed:
        return "warn" if hook.remedy else "ok"
    if hook.state == "absent":
        return "unused"
    # A settings file that cannot be read may belong to a harness that nobody uses here.
    return "warn" if hook.state == "unreadable" and hook.name != "hand-over" else "FAIL"


def size_findings(layout: Layout, digest: Digest, hooks: list[Hook], settings: Settings) -> list[Finding]:
    if digest.truncation:
        return []
    size = len(items.text_of(full.digest_items(digest)).encode())
    installed = {hook.name: hook for hook in hooks if hook.installed}
    findings = [Finding("ok", "size", f"{size:,} bytes when read-only; a session's own may be longer")]
    if layout.checkout:
        size += _LOCKED_EXTRA
    asked = settings.max_bytes
    for harness in sorted(harnesses.HARNESSES, key=lambda harness: harness.name):
        if harness.name in installed or harness.name in _ALWAYS_SHOWN:
            findings.append(_through_hook(harness, layout, digest, size, installed, asked))
    return [*findings, _through_tools(size, asked)]


def _through_hook(
    harness: Harness, layout: Layout, digest: Digest, size: int, installed: dict[str, Hook], asked: int | None
) -> Finding:
    name, cap, used = harness.name, harness.caps.hook, harness.name in installed
    # The hook that install writes in a standalone home raises the cap, and sets the budget to match.
    if used and harness.caps.raised and not layout.checkout:
        cap, asked = harness.caps.raised, None
    budget = _budget(cap, asked, size)
    if size <= min(cap, budget):
        return Finding("ok", name, f"fits its cap of {cap:,}")
    # Cursor's cap is a guess.
    if budget > cap and used and name != CURSOR.name:
        detail = f"would cut it at {cap:,}, because FM_SESSION_START_MAX_BYTES={asked} lifts the budget"
        return Finding("FAIL", name, detail, "unset FM_SESSION_START_MAX_BYTES")
    if budget >= size:
        return Finding("ok", name, f"is sent all of it: FM_SESSION_START_MAX_BYTES={asked}")
    if used and harness.pages:
        return _paged(name, layout, digest, budget, installed.get(harness.pages.target.name))
    detail = f"over {budget:,}, so it {_COMPACT}"
    if used and layout.checkout and (rest := harness.rest):
        if rest.name in installed:
            return Finding(
                "ok", name, f"over {budget:,}; the hook in {rest.file} brings the rest, if trusted"
            )
        detail += f"; `fmstart install --harness {name}` brings it the rest"
    return Finding("ok", name, detail)


def _budget(cap: int, asked: int | None, size: int) -> int:
    return cap if asked is None else (asked_for(asked) or Budget(size)).size


def _through_tools(size: int, asked: int | None) -> Finding:
    """When the agent runs the digest itself."""
    known = [harness for harness in harnesses.HARNESSES if not harness.variant]
    caps = {harness.name: harness.caps.tool for harness in known if harness.caps != UNKNOWN.caps}
    if cut := [name for name, cap in caps.items() if min(size, _budget(cap, asked, size)) > cap]:
        detail = f"FM_SESSION_START_MAX_BYTES={asked} lifts the budget past the cap of {', '.join(cut)}"
        return Finding("warn", "tool call", detail, "unset FM_SESSION_START_MAX_BYTES")
    if size <= _budget(UNKNOWN.caps.tool, asked, size):
        return Finding("ok", "tool call", "fits every agent's tool")
    whole = [name for name, cap in caps.items() if size <= _budget(cap, asked, size)]
    who = f"fits the tools of {', '.join(whole)}; any other agent" if whole else "every agent that runs it"
    return Finding("ok", "tool call", f"{who} {_COMPACT}")


def _paged(name: str, layout: Layout, digest: Digest, budget: int, hook: Hook | None) -> Finding:
    have = hook.handlers if hook else 0
    saved_as = layout.in_state("x" * 64)  # Only the length of its name matters.
    room = Budget(budget - pages.PAGE_LINE_ROOM)
    _, rest = pages.divide(
        partial(Compact, digest, full.digest_items(digest), saved_as, room), MAX_PAGES, budget
    )
    over, need = f"over {budget:,}", max(1, len(rest.texts))
    if not rest.whole:
        remedy = "shorten the context files in data/, or lower FM_SESSION_START_STATUS_TAIL"
        return Finding("warn", name, f"{over}, and too long even for {MAX_PAGES} pages", remedy)
    if need <= have:
        return Finding("ok", name, f"{over}, but arrives whole, using {need} of {have} page(s)")
    detail = f"{over}: it needs {need} page(s) and has {have}, so the agent must read the rest from a file"
    return Finding("warn", name, detail, f"fmstart install --pages {min(MAX_PAGES, need + 2)}")

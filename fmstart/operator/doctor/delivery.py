"""Whether the digest reaches the agent: the hooks, and its size against what each reader takes."""

from fmstart.harnesses import UNKNOWN, named
from fmstart.home.layout import Layout
from fmstart.install.api import MAX_PAGES, Hook
from fmstart.install.harnesses import CLAUDE, CODEX, CODEX_BYTES, CURSOR, HARNESSES, PAGES
from fmstart.model import Digest
from fmstart.render import full, pages
from fmstart.render.compact import Compact
from fmstart.render.views.doctor import Finding, Level
from fmstart.settings import Settings
from fmstart.text import items
from fmstart.wrapper.fit import SMALLEST_BUDGET

_COMPACT = "gets the compact digest and the path of the full one"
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
        return "ok"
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
    # Only the hook that install writes in a standalone home raises Codex's cap.
    raised = CODEX.name in installed and not layout.checkout
    caps = {
        CLAUDE.name: named(CLAUDE.name).caps.hook,
        CODEX.name: CODEX_BYTES if raised else named(CODEX.name).caps.hook,
        CURSOR.name: named(CURSOR.name).caps.hook,
        "pi, omp": named("pi").caps.hook,
        "tool call": UNKNOWN.caps.tool,
    }
    for reader, cap in caps.items():
        asked = None if reader == CODEX.name and raised else settings.max_bytes
        budget = cap if asked is None else (asked and max(asked, SMALLEST_BUDGET)) or size
        used = reader in installed
        if size <= min(cap, budget):
            findings.append(Finding("ok", reader, f"fits its cap of {cap:,}"))
        elif budget > cap and used and reader != CURSOR.name:
            detail = f"would cut it at {cap:,}, because FM_SESSION_START_MAX_BYTES={asked} lifts the budget"
            findings.append(Finding("FAIL", reader, detail, "unset FM_SESSION_START_MAX_BYTES"))
        elif budget >= size:
            findings.append(Finding("ok", reader, f"is sent all of it: FM_SESSION_START_MAX_BYTES={asked}"))
        elif used and reader == CLAUDE.name:
            findings.append(_paged(layout, digest, budget, installed.get(PAGES.name)))
        else:
            findings.append(Finding("ok", reader, f"over {budget:,}, so it {_COMPACT}"))
    return findings


def _paged(layout: Layout, digest: Digest, budget: int, hook: Hook | None) -> Finding:
    have = hook.handlers if hook else 0
    saved_as = layout.in_state("x" * 64)  # Only the length of its name matters.
    compact = Compact(digest, full.digest_items(digest), saved_as, budget - pages.PAGE_LINE_ROOM)
    rest = pages.paginate(compact, MAX_PAGES, budget)
    over, need = f"over {budget:,}", max(1, len(rest.texts))
    if not rest.whole:
        remedy = "shorten the context files in data/, or lower FM_SESSION_START_STATUS_TAIL"
        return Finding("warn", CLAUDE.name, f"{over}, and too long even for {MAX_PAGES} pages", remedy)
    if need <= have:
        return Finding("ok", CLAUDE.name, f"{over}, but arrives whole, using {need} of {have} page(s)")
    detail = f"{over}: it needs {need} page(s) and has {have}, so the agent must read the rest from a file"
    return Finding("warn", CLAUDE.name, detail, f"fmstart install --pages {min(MAX_PAGES, need + 2)}")

"""Whether the digest reaches the agent: what is registered, and what the hooks' receipts show."""

import shutil
import time
from functools import partial

from fmstart.cli.doctor.checkup import Check, Level
from fmstart.delivery import pages, receipts
from fmstart.delivery.budget import Budget, asked_for
from fmstart.delivery.compact import Compact
from fmstart.delivery.receipts import Outcome, Receipt
from fmstart.digest import full, items
from fmstart.harnesses import HARNESSES, UNKNOWN, Harness
from fmstart.home.layout import Layout
from fmstart.home.settings import Settings
from fmstart.install.api import MAX_PAGES, Hook
from fmstart.model import Digest

_BY_HOOK = {harness.hook.name: harness for harness in HARNESSES if harness.hook and not harness.variant}
_MISHAPS: dict[Outcome, tuple[str, str]] = {
    "compact": ("delivered only the compact digest and the path of the rest", "fmstart install"),
    "few-pages": ("had too few pages for all of it", "raise `fmstart install --pages`, or shorten data/"),
    "lost-pages": ("the hooks that carry the rest did not come for it", "approve them, or `fmstart install`"),
    "over-cap": ("printed more than the client passes on", "unset FM_SESSION_START_MAX_BYTES"),
    "truncated": ("its digest was cut short", "`fm-session-start --read-only --timings` shows where"),
    "unread": ("the client stopped reading before the end", "open a session again"),
}


def registrations(hooks: list[Hook]) -> list[Check]:
    """What the settings files show, whether or not a hook has run."""
    checks = [Check(_level(hook), hook.name, hook.detail, hook.remedy) for hook in hooks]
    registered = any(hook.installed for hook in hooks if hook.name in _BY_HOOK)
    if not registered and all(check.level != "FAIL" for check in checks):
        checks.insert(0, Check("FAIL", "hooks", "no session opens with the digest", "fmstart install"))
    return checks


def _level(hook: Hook) -> Level:
    if hook.installed:
        return "warn" if hook.remedy else "ok"
    if hook.state == "absent":
        return "unused"
    # A settings file that cannot be read may belong to a harness that nobody uses here.
    return "warn" if hook.state == "unreadable" and hook.name != "hand-over" else "FAIL"


def runs_of(layout: Layout, hooks: list[Hook]) -> dict[str, list[Receipt]]:
    """The receipts of each harness whose hook is registered, the latest first."""
    names = (hook.name for hook in hooks if hook.installed and hook.name in _BY_HOOK)
    return {name: receipts.of(layout, name) for name in names}


def hook_checks(layout: Layout, hooks: list[Hook], runs: dict[str, list[Receipt]]) -> list[Check]:
    """A harness's hook is `ok` only once it has run. Until then its page hooks are not listed as `ok`."""
    # A checkout registers hooks for harnesses that this machine may not have.
    in_use = [name for name in runs if runs[name] or shutil.which(_BY_HOOK[name].signs.program)]
    unproven = {page for name in runs if not runs[name] for page in _page_hooks(_BY_HOOK[name])}
    checks = []
    for check in registrations(hooks):
        name = check.subject
        if runs.get(name):
            proof = _last_run(_BY_HOOK[name], runs[name])
            checks += [proof] if check.level == "ok" else [proof, check]
        elif name in runs and check.level == "ok":
            unused = layout.checkout and in_use and name not in in_use
            checks.append(_never_ran(layout, _BY_HOOK[name], check.detail, "unused" if unused else "warn"))
        elif check.level != "ok" or name not in unproven:
            checks.append(check)
    return checks


def _page_hooks(harness: Harness) -> list[str]:
    return [target.name for target in (harness.rest, harness.pages and harness.pages.target) if target]


def _never_ran(layout: Layout, harness: Harness, registered_as: str, level: Level) -> Check:
    remedy = f"open {harness.signs.program} in this home and send a prompt"
    if level != "unused":
        remedy += ". If you already did, check that the hook is trusted and that your settings allow hooks"
        remedy += "; a fork's hook must also call fm-session-start.sh" * layout.checkout
    return Check(level, harness.name, f"registered, but has never run: {registered_as}", remedy)


def _last_run(harness: Harness, runs: list[Receipt]) -> Check:
    last, name = runs[0], harness.name
    then = time.localtime(last.ended)
    ran = time.strftime("ran at %H:%M" if then[:3] == time.localtime()[:3] else "ran on %F at %H:%M", then)
    if changed := last.changed_settings():
        detail = f"{ran}, but not since the hook settings in {', '.join(changed)} changed"
        return Check("warn", name, detail, f"open {harness.signs.program} in this home to try them")
    if any(map(last.doubles, runs[1:])):
        remedy = "remove the hook that you added to the project's or your own settings, then open a session"
        return Check("FAIL", name, f"{ran} twice, so the session got two digests", remedy)
    if last.outcome == "whole":
        return Check("ok", name, f"{ran} and delivered all of it")
    what, remedy = _MISHAPS.get(last.outcome, _MISHAPS["unread"])
    if last.outcome == "compact" and not _page_hooks(harness):
        return Check("ok", name, f"{ran} and {what}, which is all that its hook can take")
    return Check("warn", name, f"{ran}, but {what}", remedy)


def size_checks(layout: Layout, digest: Digest, hooks: list[Hook], settings: Settings) -> list[Check]:
    """The digest's size, and the losses that can be foreseen from it."""
    if digest.truncation:
        return []
    size = len(items.text_of(full.digest_items(digest)).encode())
    checks = [Check("ok", "size", f"{size:,} bytes when read-only; a session's own may be longer")]
    handlers = {hook.name: hook.handlers for hook in hooks if hook.installed}
    asked = settings.max_bytes
    for name, harness in _BY_HOOK.items():
        # The hook that install writes in a standalone home raises the cap, and sets the budget to match.
        if name not in handlers or (harness.caps.raised and not layout.checkout):
            continue
        cap = harness.caps.hook
        budget = cap if asked is None else (asked_for(asked) or Budget(size)).size
        if min(size, budget) > cap:
            detail = f"would cut it at {cap:,}, because FM_SESSION_START_MAX_BYTES={asked} lifts the budget"
            checks.append(Check("FAIL", name, detail, "unset FM_SESSION_START_MAX_BYTES"))
        elif size > budget and harness.pages:
            checks += _too_few_pages(name, layout, digest, budget, handlers.get(harness.pages.target.name, 0))
    if asked is not None and min(size, asked or size) > UNKNOWN.caps.tool:
        detail = f"FM_SESSION_START_MAX_BYTES={asked} lifts the budget past the cap of some agents' tools"
        checks.append(Check("warn", "tool call", detail, "unset FM_SESSION_START_MAX_BYTES"))
    return checks


def _too_few_pages(name: str, layout: Layout, digest: Digest, budget: int, have: int) -> list[Check]:
    saved_as = layout.in_state("x" * 64)  # Only the length of its name matters.
    room = Budget(budget - pages.PAGE_LINE_ROOM)
    _, rest = pages.divide(
        partial(Compact, digest, full.digest_items(digest), saved_as, room), MAX_PAGES, budget
    )
    over, need = f"over {budget:,}", max(1, len(rest.texts))
    if not rest.whole:
        remedy = "shorten the context files in data/, or lower FM_SESSION_START_STATUS_TAIL"
        return [Check("warn", name, f"{over}, and too long even for {MAX_PAGES} pages", remedy)]
    if need <= have:
        return []
    detail = f"{over}: it needs {need} page(s) and has {have}, so the agent must read the rest from a file"
    return [Check("warn", name, detail, f"fmstart install --pages {min(MAX_PAGES, need + 2)}")]

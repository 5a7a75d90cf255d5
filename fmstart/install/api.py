"""Putting fmstart into a home's session-start hooks, and taking it out again."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from fmstart.harnesses import named
from fmstart.home.layout import Layout
from fmstart.install import commands, handover, remnants
from fmstart.install.harnesses import (
    CLAUDE,
    HARNESSES,
    NAMES,
    PAGES,
    RESTS,
    digest_handler,
    instruction,
    page_handlers,
    rest_handler,
)
from fmstart.install.inspection import DEFAULT_PAGES, Hook, inspect
from fmstart.install.plan import InstallError, Plan
from fmstart.install.registry import Registry

__all__ = ["MAX_PAGES", "Hook", "InstallError", "Outcome", "inspect", "install", "uninstall"]

MAX_PAGES = 31
_OTHER_FILE = " Have it read AGENTS.md, since by default it reads only {}."


class ChoiceError(InstallError):
    """An argument is not one of its choices."""


class Outcome(NamedTuple):
    changes: list[str]
    """Empty when everything was already so."""
    notes: list[str]


def install(
    layout: Layout, *, harnesses: Sequence[str] = (), pages: int | None = None, dry_run: bool = False
) -> Outcome:
    """`pages=None` keeps the number of an earlier install, even 0."""
    _check_request(layout, harnesses, pages)
    ours = commands.locate()
    plan = remnants.find(layout).plan()
    registry = Registry(plan, layout)
    if layout.checkout:
        had_hook, has_hook = bool(handover.installed(layout.script("fm-session-start.sh")).call), True
        handover.add(plan, layout, ours)
        _register_rests(plan, registry, layout, ours, harnesses)
    else:
        had_hook = bool(registry.file(CLAUDE).ours())
        has_hook = had_hook or not harnesses or CLAUDE.name in harnesses
        _register_digest(plan, registry, layout, ours, harnesses or [CLAUDE.name])

    file = registry.file(PAGES)
    if pages is None:
        default = 0 if had_hook else DEFAULT_PAGES
        pages = (len(file.ours()) or default) if has_hook else 0
    if pages and not has_hook:
        raise InstallError("pages are for Claude Code, which has no hook here. Add --harness claude.")
    where = ("FM_SCRIPT_DIR", layout.scripts) if layout.checkout else ("FM_HOME", layout.home)
    change = f"register {pages} page(s) for Claude Code" if pages else "remove the pages"
    registry.register(file, page_handlers(pages, ours, *where), change)
    registry.finish()
    return _carry_out(plan, dry_run)


def uninstall(layout: Layout, *, dry_run: bool = False) -> Outcome:
    plan = remnants.find(layout).plan()
    registry = Registry(plan, layout)
    if layout.checkout:
        handover.remove(plan, layout)
    for target in (*HARNESSES, *RESTS.values()):
        registry.register(registry.file(target), [], f"remove the {target.name} hook")
    registry.register(registry.file(PAGES), [], "remove the pages")
    registry.finish()
    return _carry_out(plan, dry_run)


def _check_request(layout: Layout, harnesses: Sequence[str], pages: int | None) -> None:
    if unknown := [name for name in harnesses if name not in NAMES]:
        raise ChoiceError(
            f"fmstart does not know the harness {unknown[0]!r}. Choose from {', '.join(NAMES)}."
        )
    if pages is not None and not 0 <= pages <= MAX_PAGES:
        raise ChoiceError(f"{pages} pages cannot be installed. Choose from 0 to {MAX_PAGES}.")
    if layout.scripts_lost:
        raise InstallError(
            f"firstmate has used {layout.home}, but its scripts are not in {layout.scripts}. "
            "Run this in the checkout, or name the checkout in FM_ROOT_OVERRIDE."
        )


def _register_digest(
    plan: Plan, registry: Registry, layout: Layout, ours: commands.Commands, chosen: Sequence[str]
) -> None:
    wanted = [named(name).hook for name in chosen]
    for target in HARNESSES:
        file = registry.file(target)
        # Hooks of an earlier install are renewed too, so that none is left calling an old location.
        if target not in wanted and not file.ours():
            continue
        handler = digest_handler(target, ours, layout.home)
        if registry.register(file, [handler], f"register the {target.name} hook") and target.trust:
            plan.notes.append(target.trust)
        if file.hand_written():
            plan.notes.append(f"{file.path} also calls fmstart from a hook of yours. Remove that one.")
    plan.notes += [
        f"fmstart has no hook whose output reaches the model of {name}. Put this line in "
        f"{os.path.join(layout.home, named(name).instructions)}:\n{instruction(ours, layout.home)}"
        for name in dict.fromkeys(chosen)
        if not named(name).hook
    ]


def _register_rests(
    plan: Plan, registry: Registry, layout: Layout, ours: commands.Commands, chosen: Sequence[str]
) -> None:
    for name, target in RESTS.items():
        file = registry.file(target)
        if name in chosen or file.ours():
            change = f"register a hook that brings {name} the rest of the digest"
            if registry.register(file, [rest_handler(ours, layout.scripts)], change):
                plan.notes.append(target.trust)
        elif plan.changes:
            plan.notes.append(
                f"{name} gets only the compact digest. `fmstart install --harness {name}` adds a hook that "
                "brings it the rest."
            )
    plan.notes += [
        f"--harness {name} adds nothing in a checkout, whose own hooks and AGENTS.md lead to the hand-over."
        + ("" if (file_name := named(name).instructions) == "AGENTS.md" else _OTHER_FILE.format(file_name))
        for name in chosen
        if name not in RESTS
    ]


def _carry_out(plan: Plan, dry_run: bool) -> Outcome:
    if not dry_run:
        plan.apply()
    return Outcome(plan.changes, plan.notes)

"""Putting fmstart into a home's session-start hooks, and taking it out again."""

import os
import shutil
from collections.abc import Sequence
from typing import NamedTuple

from fmstart.harnesses import Harness, named
from fmstart.harnesses.record import HookTarget
from fmstart.home.layout import Layout
from fmstart.install import commands, handover
from fmstart.install.commands import Installation
from fmstart.install.handlers import (
    DEFAULT,
    DIGEST_TARGETS,
    NAMES,
    PAGES,
    RESTS,
    TARGETS,
    instruction,
    page_handlers,
    rest_handler,
)
from fmstart.install.inspection import DEFAULT_PAGES, Hook, find_remnants, inspect, why_not_run
from fmstart.install.plan import InstallError, Plan
from fmstart.install.registry import MAX_PAGES, Registry

__all__ = ["MAX_PAGES", "Hook", "InstallError", "InstallReport", "inspect", "install", "uninstall"]

_READS_OTHER_INSTRUCTIONS = " Have it read AGENTS.md, since by default it reads only {}."


class ChoiceError(InstallError):
    """An argument is not one of its choices."""


class InstallReport(NamedTuple):
    changes: list[str]
    """Empty when everything was already so."""
    notes: list[str]


def install(
    layout: Layout, *, harnesses: Sequence[str] = (), pages: int | None = None, dry_run: bool = False
) -> InstallReport:
    """Also renews, or puts back, all that an earlier install added. `pages=None` keeps its number, even 0."""
    _check_request(layout, harnesses, pages)
    ours = commands.locate()
    plan = find_remnants(layout).plan()
    registry = Registry(plan, layout)
    if layout.checkout:
        handover.add(plan, layout, ours)
        _set_up_checkout(plan, registry, layout, ours, harnesses)
        can_page = True
    else:
        can_page = DEFAULT.hook in _set_up_standalone(plan, registry, layout, ours, harnesses)

    if can_page:
        where = ("FM_SCRIPT_DIR", layout.scripts) if layout.checkout else ("FM_HOME", layout.home)
        _register_pages(registry, ours, where, pages)
    elif pages:
        raise InstallError(
            f"pages are for {DEFAULT.name}, which has no hook here. Add --harness {DEFAULT.name}."
        )
    registry.finish()
    return _carry_out(plan, dry_run)


def uninstall(layout: Layout, *, dry_run: bool = False) -> InstallReport:
    plan = find_remnants(layout).plan()
    registry = Registry(plan, layout)
    if layout.checkout:
        handover.remove(plan, layout)
    for target in TARGETS:
        registry.withdraw(target, f"remove the {target.name} hook")
    registry.ledger.pages = None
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


def _set_up_standalone(
    plan: Plan, registry: Registry, layout: Layout, ours: Installation, chosen: Sequence[str]
) -> list[HookTarget]:
    """Returns the files that hold a hook for the digest."""
    asked = [named(name).hook for name in chosen or [DEFAULT.name]]
    targets = [target for target in DIGEST_TARGETS if target in asked or registry.was_installed(target)]
    for target in targets:
        if problem := why_not_run(target, layout):
            if target in asked:
                raise InstallError(problem)
            plan.notes.append(problem)
        registry.register_digest(target, ours, layout.home)
    for target, harness in RESTS.items():
        if harness.hook in targets:
            try:
                registry.register(target, [], f"give {harness.name} the settings that a fleet needs")
            except InstallError as error:
                plan.notes.append(f"{harness.name} lacks the settings that a fleet needs: {error}")
    plan.notes += [
        f"fmstart has no hook whose output reaches the model of {name}. Put this line in "
        f"{os.path.join(layout.home, named(name).instructions)}:\n{instruction(ours, layout.home)}"
        for name in dict.fromkeys(chosen)
        if not named(name).hook
    ]
    return targets


def _set_up_checkout(
    plan: Plan, registry: Registry, layout: Layout, ours: Installation, chosen: Sequence[str]
) -> None:
    """The hand-over serves every harness. One with a `rest` also needs a hook and settings of its own."""
    for target, harness in RESTS.items():
        asked = harness.name in chosen
        if not (asked or registry.was_installed(target) or (not chosen and _is_on_this_machine(harness))):
            continue
        if problem := why_not_run(target, layout):
            plan.notes.append(f"{harness.name} gets only the compact digest: {problem}")
        handlers = [] if problem else [rest_handler(harness, ours, layout.scripts)]
        change = f"set up {harness.name} for the whole digest and the whole of AGENTS.md"
        try:
            registry.register(target, handlers, change, f"leave out --harness {harness.name}" * asked)
        except InstallError as error:
            if asked or registry.file(target).ours():
                raise
            plan.notes.append(f"{harness.name} is not set up, and gets only the compact digest: {error}")
    plan.notes += [
        f"--harness {name} adds nothing in a checkout, whose own hooks and AGENTS.md lead to the hand-over."
        + (
            ""
            if (file_name := named(name).instructions) == "AGENTS.md"
            else _READS_OTHER_INSTRUCTIONS.format(file_name)
        )
        for name in chosen
        if not named(name).rest
    ]


def _is_on_this_machine(harness: Harness) -> bool:
    """An editor's extension puts no program on PATH, but it does make the user's folder of settings."""
    folder = os.path.dirname(harness.hook.file) if harness.hook else ""
    return bool(
        shutil.which(harness.signs.program) or (folder and os.path.isdir(os.path.expanduser(f"~/{folder}")))
    )


def _register_pages(
    registry: Registry, ours: Installation, where: tuple[str, str], count: int | None
) -> None:
    if count is None:
        count = registry.ledger.pages
    if count is None:
        count = len(registry.file(PAGES).ours()) or DEFAULT_PAGES
    registry.ledger.pages = count
    if count:
        change = f"register {count} page(s) for {DEFAULT.name}"
        registry.register(PAGES, page_handlers(count, ours, *where), change, "pass --pages 0")
    else:
        registry.withdraw(PAGES, "remove the pages")


def _carry_out(plan: Plan, dry_run: bool) -> InstallReport:
    if not dry_run:
        plan.apply()
    return InstallReport(plan.changes, plan.notes)

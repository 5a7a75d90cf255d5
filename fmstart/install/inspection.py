"""What is installed, and whether it still works."""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Literal, NamedTuple

from fmstart.harnesses.record import Target
from fmstart.home import files
from fmstart.home.fallback import NO_DIGEST, OFF, is_obsolete, switched_off
from fmstart.home.layout import DIGEST_SCRIPT, Layout
from fmstart.install import commands, handover, remnants
from fmstart.install.harnesses import CLAUDE, HARNESSES, PAGES, RESTS, USUAL
from fmstart.install.hookfile import hook_file
from fmstart.install.plan import InstallError
from fmstart.install.registry import project_of
from fmstart.install.trial import Trial

INSTALL = "fmstart install"
DEFAULT_PAGES = 8
_OUTDATED = ", but not as this release would write it"


class Hook(NamedTuple):
    name: str
    state: Literal["working", "absent", "broken", "unreadable"]
    detail: str
    remedy: str = ""
    handlers: int = 0

    @property
    def installed(self) -> bool:
        return self.state == "working"


def inspect(layout: Layout) -> list[Hook]:
    """Changes nothing and raises nothing: a file that cannot be read is a finding."""
    trial = Trial(os.environ)
    if layout.checkout:
        first = _checked("hand-over", partial(_hand_over, layout, trial))
        hooks = [first, *(_through(first, layout, target) for target in USUAL)]
        hooks += [_checked(rest.name, partial(_registered, layout, trial, rest)) for rest in RESTS.values()]
    else:
        hooks = [_checked(target.name, partial(_registered, layout, trial, target)) for target in HARNESSES]
        usual = [target.name for target in USUAL]
        hooks = [hook for hook in hooks if hook.name in usual or hook.state != "absent"]
    hooks.append(_checked(PAGES.name, partial(_registered, layout, trial, PAGES)))
    # What keeps us from looking is reported with the hook that it concerns.
    with suppress(InstallError):
        if signs := remnants.find(layout).signs:
            detail = f"an install or uninstall was interrupted: {'; '.join(signs)}"
            hooks.append(Hook("install", "broken", detail, f"run that {INSTALL} or fmstart uninstall again"))
    return [_checked(hook.name, partial(_unless_switched_off, layout, hook)) for hook in hooks]


def _unless_switched_off(layout: Layout, hook: Hook) -> Hook:
    # Claude Code's local settings beat its shared ones.
    for target in (PAGES, CLAUDE) if hook.name == CLAUDE.name and hook.installed else ():
        file = hook_file(target, project_of(layout))
        if (off := file.setting("disableAllHooks")) is not None:
            problem = f"disableAllHooks is set in {file.path}"
            return Hook(hook.name, "broken", problem, "remove that setting") if off else hook
    return hook


def _checked(name: str, look: Callable[[], Hook]) -> Hook:
    try:
        return look()
    except InstallError as error:
        return Hook(name, "unreadable", str(error), f"fix that, then run {INSTALL}")


def _hand_over(layout: Layout, trial: Trial) -> Hook:
    script = layout.script(DIGEST_SCRIPT)
    line, call, current = handover.installed(script)
    if is_obsolete(line):
        problem = f"fmstart 0.1.0 wrote the hand-over in {script}, so sessions get no digest"
    elif not call:
        problem = f"{script} runs the shell code"
    elif fault := trial.fault(call):
        return Hook("hand-over", "broken", f"{fault}, so sessions do not get fmstart's digest", INSTALL)
    elif not handover.survives_updates(script):
        problem = f"the git filter is incomplete, so the next update may be skipped or undo it in {script}"
    elif switched_off(os.environ):
        return Hook("hand-over", "broken", f"{OFF} is set, so {script} runs the shell code", f"unset {OFF}")
    elif not current:
        return Hook("hand-over", "working", f"{script} runs {call.program}{_OUTDATED}", INSTALL)
    else:
        return Hook("hand-over", "working", f"{script} runs {call.program}")
    return Hook("hand-over", "broken", problem, INSTALL)


def _through(hand_over: Hook, layout: Layout, target: Target) -> Hook:
    """A checkout brings its own hooks, which reach fmstart through the hand-over."""
    path = os.path.join(layout.root, target.file)
    if "fm-sessionstart-" not in files.read(path, files.MIB).text:
        return Hook(
            target.name, "absent", f"{path} has no session-start hook", "restore or update the checkout"
        )
    if not hand_over.installed:
        return Hook(target.name, "absent", "the checkout's hook needs the hand-over", hand_over.remedy)
    return Hook(target.name, "working", "the checkout's hook, through the hand-over")


def _registered(layout: Layout, trial: Trial, target: Target) -> Hook:
    file = hook_file(target, project_of(layout))
    calls = [call for handler in file.ours() if (call := commands.parse(handler["command"]))]
    harness = next((name for name, rest in RESTS.items() if rest == target), target.name)
    option = f"--pages {len(calls) or DEFAULT_PAGES}" if target == PAGES else f"--harness {harness}"
    if not calls:
        problem = f"not registered in {file.path}"
    elif not (problem := next(filter(None, map(trial.fault, calls)), "")):
        what = f"{len(calls)} page(s)" if target == PAGES else calls[0].program
        hook = Hook(target.name, "working", f"{what} in {file.path}", handlers=len(calls))
        if target in HARNESSES and NO_DIGEST not in file.ours()[0]["command"]:
            return hook._replace(detail=hook.detail + _OUTDATED, remedy=f"{INSTALL} {option}")
        return hook
    return Hook(target.name, "broken" if calls else "absent", problem, f"{INSTALL} {option}")

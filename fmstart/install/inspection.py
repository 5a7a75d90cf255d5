"""What is installed, whether it still works, and what an interrupted run left behind."""

import json
import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Literal, NamedTuple

from fmstart.harnesses import named
from fmstart.harnesses.record import HookTarget
from fmstart.home import files
from fmstart.home.fallback import OFF, is_obsolete, switched_off
from fmstart.home.layout import DIGEST_SCRIPT, Layout
from fmstart.install import disk, git, handover
from fmstart.install.commands import CallTester, HookCall
from fmstart.install.handlers import DIGEST_TARGETS, PAGES, RESTS, TARGETS, digest_handler
from fmstart.install.hookfile import HookFile, hook_file
from fmstart.install.plan import InstallError, Phase, Plan, read
from fmstart.install.registry import project_of

INSTALL = "fmstart install"
DEFAULT_PAGES = 8
_STAGING = ".fmstart-unfinished"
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
    tester = CallTester(os.environ)
    if layout.checkout:
        first = _checked("hand-over", partial(_hand_over, layout, tester))
        hooks = [
            first,
            *(_checkouts_own(first, layout, target) for target in DIGEST_TARGETS if target.in_checkout),
        ]
        hooks += [_checked(rest.name, partial(_registered, layout, tester, rest)) for rest in RESTS]
    else:
        hooks = [
            _checked(target.name, partial(_registered, layout, tester, target)) for target in DIGEST_TARGETS
        ]
    installed = {hook.name for hook in hooks if hook.installed}
    hooks += [
        _checked(name := f"{harness.name}-config", partial(_settings, layout, name, target))
        for target, harness in RESTS.items()
        if (target if layout.checkout else harness).name in installed
    ]
    hooks.append(_checked(PAGES.name, partial(_registered, layout, tester, PAGES)))
    # An error here has already been reported with the hook that it concerns.
    with suppress(InstallError):
        if signs := find_remnants(layout).signs:
            detail = f"an install or uninstall was interrupted: {'; '.join(signs)}"
            hooks.append(Hook("install", "broken", detail, f"run that {INSTALL} or fmstart uninstall again"))
    return [_checked(hook.name, partial(_unless_switched_off, layout, hook)) for hook in hooks]


def _settings(layout: Layout, name: str, target: HookTarget) -> Hook:
    """A number is a limit on the instructions, so the user's own will do if it is large enough."""
    file = hook_file(target, project := project_of(layout))
    size = len(read(os.path.join(project, RESTS[target].instructions)) or b"")
    lacking = " and ".join(
        f"{key} = {json.dumps(wanted)}"
        for key, wanted in target.settings
        if (value := file.setting(key)) != wanted
        and not (type(value) is type(wanted) is int and value >= size)
    )
    if lacking:
        remedy = f"run {INSTALL}, and change any value of your own"
        return Hook(name, "working", f"{file.path} lacks {lacking}", remedy)
    return Hook(name, "working", f"{file.path} has the settings that a fleet needs")


def why_not_run(target: HookTarget, layout: Layout) -> str:
    """Why the harness would never run this project's hook; empty when it would."""
    project = project_of(layout)
    if not target.from_main_tree or not (tree := git.work_tree(project)) or not tree.main_top:
        return ""
    main = os.path.normpath(os.path.join(tree.main_top, tree.name_of(project)))
    if hook_file(target, main).calls():
        return ""
    name = _harness_name(target)
    return (
        f"{project} is a linked worktree, where {name} runs only the hooks of the main tree. Run `{INSTALL} "
        f"--harness {name}` in {main}, whose hook then serves both, and again here. "
        "Or make this home a clone."
    )


def _harness_name(target: HookTarget) -> str:
    return RESTS[target].name if target in RESTS else target.name


def _unless_switched_off(layout: Layout, hook: Hook) -> Hook:
    shared, pages = (harness := named(hook.name)).hook, harness.pages
    if not (hook.installed and shared and pages):
        return hook
    # The local settings, which hold the pages, beat the shared ones.
    for target in (pages.target, shared):
        file = hook_file(target, project_of(layout))
        if (off := file.setting(shared.off_switch)) is not None:
            problem = f"{shared.off_switch} is set in {file.path}"
            return Hook(hook.name, "broken", problem, "remove that setting") if off else hook
    return hook


def _checked(name: str, check: Callable[[], Hook]) -> Hook:
    try:
        return check()
    except InstallError as error:
        return Hook(name, "unreadable", str(error), f"fix that, then run {INSTALL}")


def _hand_over(layout: Layout, tester: CallTester) -> Hook:
    script = layout.script(DIGEST_SCRIPT)
    line, call, current = handover.installed(script)
    if is_obsolete(line):
        problem = f"fmstart 0.1.0 wrote the hand-over in {script}, so sessions get no digest"
    elif not call:
        problem = f"{script} runs the shell code"
    elif fault := tester.fault(call):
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


def _checkouts_own(hand_over: Hook, layout: Layout, target: HookTarget) -> Hook:
    """A checkout brings its own hooks, which reach fmstart through the hand-over."""
    path = os.path.join(layout.root, target.file)
    if "fm-sessionstart-" not in files.read(path, files.MIB).text:
        return Hook(
            target.name, "absent", f"{path} has no session-start hook", "restore or update the checkout"
        )
    if not hand_over.installed:
        return Hook(target.name, "absent", "the checkout's hook needs the hand-over", hand_over.remedy)
    return Hook(target.name, "working", "the checkout's hook, through the hand-over")


def _registered(layout: Layout, tester: CallTester, target: HookTarget) -> Hook:
    file = hook_file(target, project_of(layout))
    calls = file.calls()
    option = (
        f"--pages {len(calls) or DEFAULT_PAGES}" if target == PAGES else f"--harness {_harness_name(target)}"
    )
    if not calls:
        return Hook(target.name, "absent", f"not registered in {file.path}", f"{INSTALL} {option}")
    if problem := next(filter(None, map(tester.fault, calls)), "") or why_not_run(target, layout):
        return Hook(target.name, "broken", problem, f"{INSTALL} {option}")
    detail = f"{f'{len(calls)} page(s)' if target == PAGES else calls[0].program} in {file.path}"
    if _is_current(file, calls[0]):
        return Hook(target.name, "working", detail, handlers=len(calls))
    return Hook(target.name, "working", detail + _OUTDATED, f"{INSTALL} {option}", len(calls))


def _is_current(file: HookFile, call: HookCall) -> bool:
    """Whether install would leave the file as it is, given the same fmstart and home."""
    if file.target in DIGEST_TARGETS and not os.path.exists(file.launcher):
        return file.holds([digest_handler(file.target, call.installation, call.variables.get("FM_HOME", ""))])
    return file.holds(file.ours())


class Remnants(NamedTuple):
    """What an install or uninstall that was killed leaves behind."""

    staging: str
    """Where a run writes its new files, out of git's sight."""
    temporaries: list[str]
    stale_script: str
    """The checkout's script, if git calls it modified for its size alone."""

    @property
    def signs(self) -> list[str]:
        return [
            *([f"{self.staging} remains"] if os.path.isdir(self.staging) else []),
            *(f"{path} remains" for path in self.temporaries),
            *([f"git takes {self.stale_script} for modified"] if self.stale_script else []),
        ]

    def plan(self) -> Plan:
        """A plan that begins by clearing the remnants up."""
        plan = Plan(self.staging)
        if os.path.isdir(self.staging) or self.stale_script:
            plan.repairs.append("finish what an interrupted run began")
        for path in self.temporaries:
            plan.put(path, read(path), None, "remove what an interrupted run left", Phase.ADD_IGNORE_RULES)
        return plan


def find_remnants(layout: Layout) -> Remnants:
    tree = git.work_tree(project := project_of(layout))
    paths = [os.path.join(project, target.file) for target in TARGETS]
    stale = ""
    if layout.checkout:
        paths.append(script := layout.script(DIGEST_SCRIPT))
        stale = script if tree and tree.misjudges(script) else ""
    if tree:
        paths += [tree.shared("config"), tree.shared("info/exclude"), os.path.join(tree.own, "index")]
    folders = sorted({os.path.dirname(os.path.realpath(path)) for path in paths})
    temporaries = list(filter(os.path.isfile, map(disk.temporary_in, folders)))
    return Remnants(os.path.join(tree.own if tree else project, _STAGING), temporaries, stale)

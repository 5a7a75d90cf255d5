"""The line that makes a checkout's `fm-session-start.sh` run fmstart, and the git filter that hides it.

The line holds no path of this machine, because copies and archives of the script carry it. It only evaluates
the launcher, a file in the work tree's own git folder. Where there is no launcher, the line does nothing.

firstmate's self-update skips a dirty tree. The filter takes the line out of what git sees, and puts it back
whenever git writes the script. Its copy of the line is in that git folder too, so the filter needs no
quoting, no Python, and leaves alone the work trees that did not ask for it.
"""

import glob
import os
import re
import shlex
from typing import NamedTuple

from fmstart.home.fallback import HAND_OVER_MARK as MARK
from fmstart.home.fallback import OFF, PAST, SHELL_INSTEAD, hand_over_of, without_hand_over
from fmstart.home.layout import DIGEST_SCRIPT, SECONDMATE_MARKER, Layout
from fmstart.install import commands, git
from fmstart.install.plan import InstallError, Plan, read

# Written for POSIX sed. LC_ALL=C, because BSD's stops at bytes that are not valid in the locale.
FILTER = [
    f'[filter "{MARK}"]',
    f"\tclean = \"LC_ALL=C sed '/^if .* # {MARK}/d'\"",
    f'\tsmudge = "line=$(git rev-parse --git-dir)/{MARK}; '
    r'if [ -f \"$line\" ]; then LC_ALL=C sed \"1r $line\"; else cat; fi"',
]
_LAUNCHER = """\
# Written by `fmstart install`. The second line of {script} evaluates this file.
# The script runs itself again under a time limit, so {past} holds the pid of a run that is past this point.
if [ "${{{off}:-0}}" = 0 ] && ! kill -0 "${{{past}:-}}" 2>/dev/null; then
  if {present}; then
    # As a child, so that the script can go on if fmstart fails. In the background, so that traps run.
    (
      trap - INT QUIT
      FM_SCRIPT_DIR=.
      case $0 in */*) FM_SCRIPT_DIR=${{0%/*}} ;; esac
      export FM_SCRIPT_DIR
      exec {program} "$@"
    ) &
    for fmstart in TERM INT HUP; do
      trap "kill -s $fmstart $! 2>/dev/null; wait $!; exit \\$?" "$fmstart"
    done
    wait $! && exit
    # 2 is fmstart's answer to wrong usage, but also a shell's to a program that it cannot make sense of.
    [ $? = 2 ] && {program} --version >/dev/null 2>&1 && exit 2
    trap - TERM INT HUP
  fi
  echo {excuse}
  export {past}=$$
fi
"""


class LauncherPlace(NamedTuple):
    path: str
    line: bytes
    """The hand-over line that leads to `path`."""


def _place(script: str, tree: git.WorkTree | None) -> LauncherPlace:
    """`tree` tracks the script. A launcher is named after its script, so a renamed copy finds none."""
    folder = os.path.dirname(script)
    if not tree:
        prefix, path = '$(dirname "$0")/.', os.path.join(folder, f".fmstart-{DIGEST_SCRIPT}")
    else:
        path = os.path.join(tree.own, f"fmstart-{DIGEST_SCRIPT}")
        if tree.own == os.path.join(tree.top, ".git"):
            prefix = f'$(dirname "$0")/{"../" * tree.name_of(script).count("/")}.git/'
        else:
            prefix = '$(git -C "$(dirname "$0")" rev-parse --absolute-git-dir 2>/dev/null)/'
    # Not `.`, for which ShellCheck wants a directive on a line of its own.
    line = f'if fmstart=$(cat "{prefix}fmstart-${{0##*/}}" 2>/dev/null); then eval "$fmstart"; fi # {MARK}\n'
    return LauncherPlace(path, line.encode())


def _launcher(ours: commands.Installation) -> bytes:
    return _LAUNCHER.format(
        script=DIGEST_SCRIPT,
        off=OFF,
        past=PAST,
        present=ours.present(commands.DIGEST),
        program=ours.path(commands.DIGEST),
        excuse=shlex.quote(SHELL_INSTEAD),
    ).encode()


class HandOver(NamedTuple):
    line: bytes
    call: commands.HookCall | None
    """None when the script runs its shell code."""
    current: bool
    """This release would write the same."""


def installed(script: str) -> HandOver:
    line, place = hand_over_of(read(script) or b""), _place(script, git.tracking_tree(script))
    # Before 0.3.0 the line held the whole call.
    code = (read(place.path) or b"") if line == place.line else line
    call = commands.parse(os.fsdecode(code))
    return HandOver(line, call, bool(call and code == _launcher(call.installation)))


def survives_updates(script: str) -> bool:
    """False when git tracks the script and a part of the filter is missing."""
    tree = git.work_tree(os.path.dirname(script))
    if not tree or not (entry := tree.entry(script)):
        return True
    return (
        os.path.isfile(os.path.join(tree.own, MARK))
        and bool(git.block_lines(tree.shared("config"), MARK))
        and tree.filter_of(entry) == MARK
    )


def add(plan: Plan, layout: Layout, ours: commands.Installation) -> None:
    script = layout.script(DIGEST_SCRIPT)
    before = read(script)
    shebang, newline, rest = without_hand_over(before or b"").partition(b"\n")
    if not newline or not re.match(rb"#!.*\b(?:ba)?sh\b", shebang):
        problem = "is missing" if before is None else "does not start with a shell's #! line"
        raise InstallError(f"{script} {problem}. Restore it from the firstmate repository.")
    tree = git.work_tree(layout.scripts)
    entry = tree.entry(script) if tree else None
    launcher, line = _place(script, tree if entry else None)
    plan.put(launcher, read(launcher), _launcher(ours), "write the launcher")
    if tree and entry:
        _require_filterable(tree, script, entry)
        kept = os.path.join(tree.own, MARK)
        plan.put(kept, read(kept), line, "keep the hand-over line for the git filter")
        git.put_block(plan, tree.shared("config"), MARK, FILTER, "define the git filter")
        attribute = f"{git.pattern(entry.name)} filter={MARK}"
        git.put_block(plan, tree.shared("info/attributes"), MARK, [attribute], "apply the git filter")
        plan.notes += [
            f"The secondmate home {top} keeps the shell script until you run `fmstart install` in it."
            for top in tree.others()
            if os.path.isfile(os.path.join(top, SECONDMATE_MARKER))
            and not hand_over_of(read(os.path.join(top, entry.name)) or b"")
        ]
    else:
        plan.notes.append(
            f"git does not track {script}. Run `fmstart install` again whenever you replace it."
        )
    plan.put(script, before, shebang + newline + line + rest, "hand over to fmstart")
    _remove_launchers(plan, script, tree, but=launcher)
    _tell_git(plan, tree, script)


def remove(plan: Plan, layout: Layout) -> None:
    script = layout.script(DIGEST_SCRIPT)
    before, tree = read(script), git.work_tree(layout.scripts)
    plan.put(script, before, before and without_hand_over(before), "remove the hand-over")
    _remove_launchers(plan, script, tree)
    if not tree:
        return
    kept = os.path.join(tree.own, MARK)
    plan.put(kept, read(kept), None, "remove the git filter's copy of the hand-over line")
    common = glob.escape(tree.common)
    users = {*glob.glob(f"{common}/{MARK}"), *glob.glob(f"{common}/worktrees/*/{MARK}")} - {kept}
    if users:
        plan.notes.append(f"The git filter stays: {len(users)} other work tree(s) of this repository use it.")
    else:
        git.put_block(plan, tree.shared("info/attributes"), MARK, [], "stop applying the git filter")
        git.put_block(plan, tree.shared("config"), MARK, [], "remove the git filter")
    _tell_git(plan, tree, script)


def _remove_launchers(plan: Plan, script: str, tree: git.WorkTree | None, but: str = "") -> None:
    """From both places, since git may have begun or ceased to track the script."""
    for path in {_place(script, None).path, _place(script, tree).path} - {but}:
        plan.put(path, read(path), None, "remove the launcher")


def _require_filterable(tree: git.WorkTree, script: str, entry: git.IndexEntry) -> None:
    if not entry.ordinary:
        raise InstallError(
            f"{script} is in conflict, or git is told to overlook its changes. Finish the merge, or clear "
            "the mark with `git update-index --no-assume-unchanged` or `--no-skip-worktree`."
        )
    if (other := tree.filter_of(entry)) not in ("unspecified", MARK):
        raise InstallError(
            f"{script} already has a git filter attribute ({other}), and a file can have only one. "
            "Remove it from .gitattributes or .git/info/attributes."
        )


def _tell_git(plan: Plan, tree: git.WorkTree | None, script: str) -> None:
    if tree and plan.changes:
        tree.require_idle()
        plan.first_step = lambda: tree.forget_size(script)
        plan.last_step = lambda: tree.refresh(script)

"""The line that makes a checkout's `fm-session-start.sh` run fmstart, and the git filter that hides it.

firstmate's self-update skips a dirty tree. The filter takes the line out of what git sees, and puts it back
whenever git writes the script. The line itself is kept in the work tree's own git folder, so the filter needs
no quoting, no Python, and leaves alone the work trees that did not ask for it.
"""

import glob
import os
import re
import shlex

from fmstart.home.fallback import OFF, PAST, SHELL_INSTEAD
from fmstart.home.layout import DIGEST_SCRIPT, SECONDMATE_MARKER, Layout
from fmstart.install import blocks, commands, git
from fmstart.install.plan import InstallError, Plan, read

SCRIPT = DIGEST_SCRIPT
MARK = "fmstart-hand-over"
"""Ends the line, and names the file that holds it, the filter and its blocks."""

# Written for POSIX sed. LC_ALL=C, because BSD's stops at bytes that are not valid in the locale.
FILTER = [
    f'[filter "{MARK}"]',
    f"\tclean = \"LC_ALL=C sed '/^if .* # {MARK}/d'\"",
    f'\tsmudge = "line=$(git rev-parse --git-dir)/{MARK}; '
    r'if [ -f \"$line\" ]; then LC_ALL=C sed \"1r $line\"; else cat; fi"',
]
_LINE = re.compile(rb"^if .* # %b.*\n?" % MARK.encode(), re.MULTILINE)


def line(ours: commands.Commands) -> bytes:
    """The script stays fmstart's parent, so that its shell code can still run, below the harness."""
    steps = [
        f'if [ "${{{OFF}:-0}}" = 0 ] && ! kill -0 "${{{PAST}:-}}" 2>/dev/null',
        f"then if {ours.present(commands.DIGEST)}",
        # In the background, because a shell runs no trap while it waits for a command in the foreground.
        "then ( trap - INT QUIT",
        "case ${BASH_SOURCE:-$0} in */*) FM_SCRIPT_DIR=${BASH_SOURCE:-$0} ;; *) FM_SCRIPT_DIR=./ ;; esac",
        'export FM_SCRIPT_DIR="${FM_SCRIPT_DIR%/*}"',
        f'exec {ours.path(commands.DIGEST)} "$@" ) & for fmstart in TERM INT HUP',
        r'do trap "kill -s $fmstart $! 2>/dev/null; wait $!; exit \$?" "$fmstart"',
        "done",
        "wait $! && exit",
        # 2 is fmstart's answer to wrong usage, but also a shell's to a command that it cannot make sense of.
        f"[ $? = 2 ] && {ours.path(commands.DIGEST)} --version >/dev/null 2>&1 && exit 2",
        "trap - TERM INT HUP",
        "fi",
        f"echo {shlex.quote(SHELL_INSTEAD)}",
        # The script runs itself again under a time limit.
        f"export {PAST}=$$",
        f"fi # {MARK}\n",
    ]
    return os.fsencode("; ".join(steps))


def installed_call(script: str) -> commands.Call | None:
    found = _LINE.search(read(script) or b"")
    return commands.parse(os.fsdecode(found[0])) if found else None


def survives_updates(script: str) -> bool:
    """False when git tracks the script and a part of the filter is missing."""
    tree = git.work_tree(os.path.dirname(script))
    if not tree or not (entry := tree.entry(script)):
        return True
    return (
        os.path.isfile(os.path.join(tree.own, MARK))
        and bool(blocks.lines_of(tree.shared("config"), MARK))
        and tree.filter_of(entry) == MARK
    )


def add(plan: Plan, layout: Layout, ours: commands.Commands) -> None:
    script = layout.script(SCRIPT)
    before = read(script)
    shebang, newline, rest = _LINE.sub(b"", before or b"").partition(b"\n")
    if not newline or not re.match(rb"#!.*\b(?:ba)?sh\b", shebang):
        problem = "is missing" if before is None else "does not start with a shell's #! line"
        raise InstallError(f"{script} {problem}. Restore it from the firstmate repository.")
    after = shebang + newline + line(ours) + rest
    tree = git.work_tree(layout.scripts)
    if tree and (entry := tree.entry(script)):
        _require_filterable(tree, script, entry)
        kept = os.path.join(tree.own, MARK)
        plan.put(kept, read(kept), line(ours), "keep the hand-over line for the git filter")
        blocks.put(plan, tree.shared("config"), MARK, FILTER, "define the git filter")
        attribute = f"{git.pattern(entry.name)} filter={MARK}"
        blocks.put(plan, tree.shared("info/attributes"), MARK, [attribute], "apply the git filter")
        plan.notes += [
            f"The secondmate home {top} keeps the shell script until you run `fmstart install` in it."
            for top in tree.others()
            if os.path.isfile(os.path.join(top, SECONDMATE_MARKER))
            and not installed_call(os.path.join(top, entry.name))
        ]
    else:
        plan.notes.append(
            f"git does not track {script}. Run `fmstart install` again whenever you replace it."
        )
    plan.put(script, before, after, "hand over to fmstart")
    _tell_git(plan, tree, script)


def remove(plan: Plan, layout: Layout) -> None:
    script = layout.script(SCRIPT)
    before = read(script)
    after = before and _LINE.sub(b"", before)
    plan.put(script, before, after, "remove the hand-over")
    if not (tree := git.work_tree(layout.scripts)):
        return
    kept = os.path.join(tree.own, MARK)
    plan.put(kept, read(kept), None, "remove the git filter's copy of the hand-over line")
    common = glob.escape(tree.common)
    users = {*glob.glob(f"{common}/{MARK}"), *glob.glob(f"{common}/worktrees/*/{MARK}")} - {kept}
    if users:
        plan.notes.append(f"The git filter stays: {len(users)} other work tree(s) of this repository use it.")
    else:
        blocks.put(plan, tree.shared("info/attributes"), MARK, [], "stop applying the git filter")
        blocks.put(plan, tree.shared("config"), MARK, [], "remove the git filter")
    _tell_git(plan, tree, script)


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
        plan.last_step = lambda: tree.look_again(script)

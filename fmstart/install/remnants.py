"""What an install or uninstall that was killed leaves behind."""

import os
from typing import NamedTuple

from fmstart.home.layout import DIGEST_SCRIPT, Layout
from fmstart.install import disk, git
from fmstart.install.harnesses import TARGETS
from fmstart.install.plan import Plan, Turn, read
from fmstart.install.registry import project_of

_STAGING = ".fmstart-unfinished"


class Remnants(NamedTuple):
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
        """A plan that begins by mending them."""
        plan = Plan(self.staging)
        if os.path.isdir(self.staging) or self.stale_script:
            plan.repairs.append("finish what an interrupted run began")
        for path in self.temporaries:
            plan.put(path, read(path), None, "remove what an interrupted run left", Turn.HIDE)
        return plan


def find(layout: Layout) -> Remnants:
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

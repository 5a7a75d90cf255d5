import json

import pytest

from tests.process.kit import quiet


class Network:
    """Clones of local repositories, and a `gh` that can be made to wait."""

    def __init__(self, world):
        self.world = world
        self._gate = world.tmp / "gate"
        self.gh("exit 0")

    def gh(self, body):
        wait = f"while [ -e {self._gate} ]; do sleep 0.02; done"
        self.world.script("gh", f"echo $$ >>{self.world.tmp}/gh\n{wait}\n{body}")

    def hold(self):
        self._gate.touch()

    def release(self):
        self._gate.unlink()
        quiet(self.world)

    def git(self, folder, *args):
        return self.world.call("git", "-C", folder, *args)

    def commit(self, folder, count=1):
        for number in range(count):
            self.git(folder, "commit", "-q", "--allow-empty", "-m", f"{folder} {number}")

    def clone(self, name, ahead=0, behind=0):
        origin, clone = self.world.dir / "origins" / name, self.world.home / "projects" / name
        self.world.call("git", "init", "-q", "-b", "main", origin)
        self.git(origin, "commit", "-q", "--allow-empty", "-m", "first")
        self.world.call("git", "clone", "-q", origin, clone)
        self.commit(clone, ahead)
        self.commit(origin, behind)
        return clone

    @property
    def record(self):
        return json.loads((self.world.state / ".fmstart/network.json").read_text())

    def findings(self, *args, **options):
        """What one start's worker finds."""
        self.world.digest(*args, **options)
        quiet(self.world)
        return self.record["result"][1:]


@pytest.fixture
def network(world):
    return Network(world)

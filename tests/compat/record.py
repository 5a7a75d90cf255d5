"""Record what the installed fmstart stores, as `releases/<version>/`. Run it once, at a release:

python -m tests.compat.record
"""

import shutil
import tempfile
from pathlib import Path

from tests.compat import stored
from tests.process.kit import kill_together
from tests.support.stand_ins import AUGUST, BOOTSTRAP, DRAIN, HANG, SCAN, Checkout, queue_wake
from tests.support.world import World, link_system_programs, wait_for


def _own_files(world):
    return {name: file for name, file in stored.contents(world).items() if name.startswith("state/.fmstart/")}


def _quiet(world):
    wait_for(lambda: not world.processes(), "the detached work to end")


def _kill_everything(world):
    kill_together(*(process.pid for process in world.processes()))
    _quiet(world)


def _installed(world, *args):
    before = stored.contents(world)
    world.call(world.commands / "fmstart", "install", *args)
    return {name: file for name, file in stored.contents(world).items() if before.get(name) != file}


def finished_start(world):
    """The holder, and a network result that no digest has claimed."""
    world.script("gh", "until [ -e $TMPDIR/go ]; do sleep 0.02; done; echo 'not logged in' >&2; exit 1")
    world.digest()
    world.write(world.tmp / "go", "")
    _quiet(world)
    return _own_files(world)


def killed_worker(world):
    world.script("gh", f"touch $TMPDIR/asked; exec {HANG}")
    world.digest()
    wait_for((world.tmp / "asked").exists)
    _kill_everything(world)
    return _own_files(world)


def killed_start(world):
    """A journal, and the spools of a bootstrap and a drain."""
    checkout = Checkout(world, AUGUST)
    queue_wake(world)
    world.task("t1", "note: a line that is shown once")
    checkout.script(BOOTSTRAP, "echo 'SWEPT: a line from bootstrap'")
    checkout.extend(DRAIN, f"touch drained; exec {HANG}")
    world.start()
    wait_for((world.home / "drained").exists)
    _kill_everything(world)
    return _own_files(world)


def finished_scan(world):
    checkout = Checkout(world, AUGUST)
    checkout.script(SCAN, "until [ -e go ]; do sleep 0.02; done; echo 't1 has finished'")
    world.digest()
    world.write("go", "")
    _quiet(world)
    return _own_files(world)


def saved_digest(world):
    """One that holds lines which were cut and are shown only once."""
    Checkout(world, AUGUST)
    world.task("t1", *(f"note: number {number} {'is long ' * 20}" for number in range(15)))
    world.digest("--max-bytes", "2000")
    _quiet(world)
    return _own_files(world)


def _drain_that_outlasts_its_digest(world, then):
    checkout = Checkout(world, AUGUST)
    world.task("t1", "note: a line that the digest had")
    checkout.extend(DRAIN, f"until [ -e go ]; do sleep 0.02; done; echo 'LATE: from the drain'; {then}")
    world.digest()
    world.write("go", "")


def finished_drain(world):
    _drain_that_outlasts_its_digest(world, "")
    _quiet(world)
    return _own_files(world)


def killed_drain(world):
    _drain_that_outlasts_its_digest(world, f"touch drained; exec {HANG}")
    wait_for((world.home / "drained").exists)
    _kill_everything(world)
    # What was told is stored as a place in the log, so the log belongs to the scene.
    return _own_files(world) | {"state/t1.status": stored.contents(world)["state/t1.status"]}


def failed_sweeps(world):
    """With the checkout's remembered answer about tasks-axi."""
    Checkout(world, AUGUST).script(BOOTSTRAP, "exit 3")
    world.script("node", "")
    (world.bin / "tasks-axi").symlink_to(world.script(world.dir / "node_modules/tasks-axi/cli", ""))
    world.digest()
    _quiet(world)
    return _own_files(world)


def hook_that_ran(world):
    """The hook's receipt, and what its digest showed and nobody has acknowledged yet."""
    stored.before_standalone_install(world)
    installed = _installed(world, "--pages=0")
    world.write("state/.wake-queue", stored.WAKE)
    world.agent.run("fm-sessionstart-run", "--source=startup")
    _quiet(world)
    return installed | _own_files(world)


def installed_standalone(world):
    stored.before_standalone_install(world)
    return _installed(world, "--harness=claude", "--harness=codex", "--harness=cursor", "--pages=2")


def installed_checkout(world):
    stored.before_checkout_install(Checkout(world, AUGUST))
    return _installed(world, "--pages=2")


def installed_other_harnesses(world):
    stored.before_standalone_install(world)
    return _installed(world, *(f"--harness={name}" for name in stored.OTHER_HARNESSES))


def installed_codex_in_checkout(world):
    stored.before_checkout_install(Checkout(world, AUGUST))
    return _installed(world, "--harness=codex")


SCENES = [
    finished_start,
    killed_worker,
    killed_start,
    finished_scan,
    saved_digest,
    finished_drain,
    killed_drain,
    failed_sweeps,
    hook_that_ran,
    installed_standalone,
    installed_checkout,
    installed_other_harnesses,
    installed_codex_in_checkout,
]


def main():
    with tempfile.TemporaryDirectory(prefix="fmt-bin-", dir="/tmp") as programs:
        link_system_programs(Path(programs))
        texts = {}
        for scene in SCENES:
            world = World(programs)
            try:
                version = world.call(world.commands / "fm-session-start", "--version").split()[-1]
                texts[scene.__name__] = stored.pack(world, scene(world))
            finally:
                world.close()
    here = Path(__file__).parent
    folder = here / "releases" / version
    folder.mkdir()  # A release's record is never replaced.
    for name, text in texts.items():
        (folder / f"{name}.json").write_text(text)
    shutil.copy(here.parents[1] / "docs/digest.schema.json", folder)


if __name__ == "__main__":
    main()

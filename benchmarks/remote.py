"""`fmstart status --all` over ten remote homes. The hosts are a real sshd on loopback."""

import json
import shutil
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from benchmarks.fleet import Fleet, Sample, medians
from benchmarks.rows import Row, ratio
from fmstart.home.settings import Settings
from tests.support.sshd import Hosts
from tests.support.world import World

_HOSTS, _TASKS = 10, 25
# The hosts share this machine's cores. A slow run must show in the ratio, not end at a bound.
_PATIENT = {"FM_SESSION_START_ENDPOINT_TIMEOUT": "100"}


def _names(kind: str) -> list[str]:
    return [f"{kind}{number}" for number in range(_HOSTS)]


def _status(fleet: Fleet, kind: str, **env: str) -> tuple[Sample, list[dict]]:
    """Of a home whose only tasks are the secondmates on the hosts of that kind."""
    world = fleet.world
    home = world.dir / f"captain-of-{kind}"
    for host in _names(kind):
        meta = f"kind=secondmate\nwindow=remote:{host}\nremote_host={host}\nhome={world.dir / host}\n"
        world.write(home / f"state/{host}.meta", meta)
    sample = fleet.time([world.commands / "fmstart", "status", "--all", "--json", "--home", home], **env)
    return sample, json.loads(sample.out)["secondmates"]


def _all_alive(replies: list[dict]) -> bool:
    return [reply["fleet"]["counts"]["alive"] for reply in replies] == [_TASKS] * _HOSTS


def _through_fmstart(fleet: Fleet) -> Sample:
    sample, secondmates = _status(fleet, "well", **_PATIENT)
    assert _all_alive([secondmate["status"] for secondmate in secondmates]), sample.out
    return sample


def _by_hand(fleet: Fleet) -> Sample:
    world = fleet.world
    call = f'ssh -n "$host" {world.commands}/fmstart status --json --home "{world.dir}/$host"'
    together = f'for host; do {call} >"{world.tmp}/$host.json" & done; wait'
    sample = fleet.time(["sh", "-c", together, "sh", *_names("well")])
    assert _all_alive([json.loads((world.tmp / f"{host}.json").read_text()) for host in _names("well")])
    return sample


def remote(programs: Path, rounds: int) -> Iterator[Row]:
    if not (shutil.which("ssh") and Hosts.server()):
        yield Row("Remote homes", "skipped: OpenSSH is not installed", "", None)
        return
    with closing(World(programs)) as world, closing(Hosts(world)) as hosts:
        hosts.up(" ".join(_names("well")))
        hosts.hanging(" ".join(_names("hung")))
        fleet = Fleet(world, _TASKS, dead_every=0)
        for host in _names("well"):
            shutil.copytree(world.home, world.dir / host)
        took = medians(rounds, ours=lambda: _through_fmstart(fleet), by_hand=lambda: _by_hand(fleet))
        hung, secondmates = _status(fleet, "hung")
    assert ["did not answer" in secondmate["cause"] for secondmate in secondmates] == [True] * _HOSTS
    case = f"`status --all`, {_HOSTS} remote homes of {_TASKS} tasks / the same ssh calls by hand"
    yield ratio(case, took["ours"], took["by_hand"], 2)
    yield ratio(
        f"`status --all`, {_HOSTS} hung hosts / the bound", hung.seconds, Settings().endpoint_timeout, 1.3
    )


CASES = {"remote": remote}

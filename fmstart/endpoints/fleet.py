"""Every task's endpoint, read while the other stages run."""

from collections.abc import Mapping
from typing import NamedTuple

from fmstart.endpoints.read import Reading
from fmstart.endpoints.server import Server
from fmstart.endpoints.shells import Panes
from fmstart.home.layout import Layout
from fmstart.process import teardown
from fmstart.process.deadline import Deadline
from fmstart.process.jobs import Pool
from fmstart_backends import registry
from fmstart_backends.protocol import SHELL_ONLY, State, Target, Verdict


class Endpoint(NamedTuple):
    state: State
    backend: str
    window: str
    note: str = ""
    """The cause of `error` or `unknown`; a remark beside `alive` or `dead`."""
    bound: int | None = None
    """The read's bound in seconds, when it died or hit that bound."""


def backend_of(meta: Mapping[str, str]) -> str:
    return meta.get("backend", "").lower() or "tmux"


def is_local(meta: Mapping[str, str]) -> bool:
    return bool(meta.get("window")) and not meta.get("remote_host")


class Reads:
    def __init__(
        self,
        metas: Mapping[str, Mapping[str, str]],
        layout: Layout,
        pool: Pool,
        bound: int,
        deadline: Deadline,
    ) -> None:
        self._metas = metas
        self._bound = bound
        self._deadline = deadline
        servers: dict[tuple[str, str], Server] = {}
        for task, meta in metas.items():
            if is_local(meta):
                name = backend_of(meta)
                target = Target(task, meta["window"], meta, layout.home, layout.root, layout.config)
                # A plug-in's code runs only inside a read, so all its tasks count as one server's.
                backend = registry.built_in(name)
                key = name, backend.server(target) if backend else ""
                if key not in servers:
                    servers[key] = Server(*key, pool, bound, self._seconds)
                servers[key].waiting.append(target)
        self.servers = list(servers.values())
        self.total = sum(len(server.waiting) for server in self.servers)
        for server in self.servers:
            server.fill()

    def _seconds(self) -> float:
        """A late read gets what time is left, less a teardown and the later stages.

        Where one read's bound alone would use up the digest's, the user has chosen the digest's.
        """
        spare = 2 * teardown.GRACE
        if self._bound + spare >= self._deadline.seconds:
            return self._bound
        return min(self._bound, self._deadline.left - spare)

    @property
    def finished(self) -> bool:
        return all(server.finished for server in self.servers)

    @property
    def answered(self) -> int:
        return sum(len(server.readings) for server in self.servers)

    def endpoints(self) -> dict[str, Endpoint]:
        readings = {
            task: found for server in self.servers for task, found in server.settled_readings().items()
        }
        panes = Panes() if any(found.verdict.shell_pids for found in readings.values()) else None
        endpoints = {}
        for task, meta in self._metas.items():
            verdict, trouble, *_ = readings.get(task) or Reading(_unprobed(meta))
            note = verdict.why
            if panes and verdict.shell_pids and panes.shell_only(verdict.shell_pids):
                note = SHELL_ONLY
            bound = self._bound if trouble in ("timeout", "died") else None
            endpoints[task] = Endpoint(verdict.state, backend_of(meta), meta.get("window", ""), note, bound)
        return endpoints


def _unprobed(meta: Mapping[str, str]) -> Verdict:
    if not meta.get("window"):
        return Verdict("unknown")
    return Verdict("unknown", f"remote task on {meta['remote_host']}, which is not probed from here")

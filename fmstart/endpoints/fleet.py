"""Every task's endpoint, read while the other stages run."""

from collections.abc import Mapping

from fmstart.endpoints.read import Reading
from fmstart.endpoints.server import Server
from fmstart.endpoints.shells import Panes
from fmstart.home.layout import Layout
from fmstart.model import Endpoint
from fmstart.process import teardown
from fmstart.process.deadline import Deadline
from fmstart.process.jobs import Pool
from fmstart_backends import registry
from fmstart_backends.protocol import SHELL_ONLY, Target, Verdict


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
        self._metas: Mapping[str, Mapping[str, str]] = {}
        self._layout = layout
        self._pool = pool
        self._bound = bound
        self._deadline = deadline
        self._servers: dict[tuple[str, str], Server] = {}
        self.renew(metas)

    def renew(self, metas: Mapping[str, Mapping[str, str]]) -> None:
        """Once `finished`: read each task that is new, has changed, or was not plainly alive."""
        before = self.endpoints()
        for server in self.servers:
            for task in list(server.readings):
                alive = before[task].state == "alive" and not before[task].shell_only
                if metas.get(task) != self._metas[task] or not (alive or server.wedged):
                    server.forget(task)
        known = {task for server in self.servers for task in server.readings}
        self._metas = metas
        layout = self._layout
        for task, meta in metas.items():
            if is_local(meta) and task not in known:
                target = Target(task, meta["window"], meta, layout.home, layout.root, layout.config)
                self._server_of(target).ask(target)
        for server in self.servers:
            server.fill()

    def _server_of(self, target: Target) -> Server:
        name = backend_of(target.meta)
        # A plug-in's code runs only inside a read, so all its tasks count as one server's.
        backend = registry.built_in(name)
        key = name, backend.server(target) if backend else ""
        if key not in self._servers:
            self._servers[key] = Server(*key, self._pool, self._bound, self._seconds)
        return self._servers[key]

    @property
    def servers(self) -> list[Server]:
        return list(self._servers.values())

    @property
    def total(self) -> int:
        return sum(map(is_local, self._metas.values()))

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
            # The backend protocol has a plug-in say so at the start of its note.
            shell_only = verdict.state == "alive" and note.partition(";")[0] == SHELL_ONLY
            endpoints[task] = Endpoint(
                verdict.state, backend_of(meta), meta.get("window", ""), note, bound, shell_only
            )
        return endpoints


def _unprobed(meta: Mapping[str, str]) -> Verdict:
    if not meta.get("window"):
        return Verdict("unknown")
    return Verdict("unknown", f"remote task on {meta['remote_host']}, which is not probed from here")

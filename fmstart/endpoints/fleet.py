"""Every task's endpoint, read while the other stages run."""

import os
from collections.abc import Mapping

from fmstart.endpoints import activity
from fmstart.endpoints.read import Reading
from fmstart.endpoints.server import Server
from fmstart.endpoints.witness import Sighting, TaskReport, survey
from fmstart.home.layout import Layout
from fmstart.model import Activity, Endpoint
from fmstart.model.fleet import has_own_home
from fmstart.process import teardown
from fmstart.process.deadline import Deadline
from fmstart.process.jobs import Job, Pool
from fmstart_backends import SHELL_ONLY, Target, Verdict, registry

_LEAST_FOR_A_LOOK = 0.5
"""Seconds. Without the look, no task can be called dead."""
_ALIVE_STANDS = 5.0
"""Seconds. An ordinary start is over long before, and so reads a live task only once."""


def backend_of(meta: Mapping[str, str]) -> str:
    remote = meta.get("remote_host") and meta.get("remote_backend")
    return (remote or meta.get("backend", "")).lower() or "tmux"


def is_local(meta: Mapping[str, str]) -> bool:
    return bool(meta.get("window")) and not meta.get("remote_host")


def not_probed(metas: Mapping[str, Mapping[str, str]]) -> dict[str, Endpoint]:
    return {
        task: Endpoint(
            "unknown",
            backend_of(meta),
            meta.get("window", ""),
            "not probed in a snapshot" * bool(meta.get("window")),
        )
        for task, meta in metas.items()
    }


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
        self._look: Job[dict[str, Sighting]] | None = None
        self._recorded: dict[str, activity.Recorded] = {}
        self._asking = False
        self._stands = Deadline(_ALIVE_STANDS)
        self.renew(metas)

    @property
    def outdated(self) -> bool:
        """They are done and old, and there is time to make them all again."""
        return self.finished and self._stands.passed and self._deadline.left > 2 * self._bound

    def renew(self, metas: Mapping[str, Mapping[str, str]], alive_too: bool = False) -> None:
        """Once `finished`: read each task that is new, has changed, or was not plainly alive."""
        before = self._verdicts(self._readings())
        for server in self.servers:
            for task in list(server.readings):
                stands = before[task].state == "alive" and not before[task].shell_only and not alive_too
                if metas.get(task) != self._metas[task] or not (stands or server.wedged):
                    server.forget(task)
        known = {task for server in self.servers for task in server.readings}
        self._metas = metas
        self._look = None
        targets: dict[Server, list[Target]] = {}
        for task, meta in metas.items():
            if is_local(meta) and task not in known:
                target = self._target(task)
                targets.setdefault(self._server_of(target), []).append(target)
                self._recorded[task] = activity.recorded(self._layout, task, meta)
        self._asking = True
        for server, own in targets.items():
            server.ask(own, {target.id for target in own if self._recorded[target.id].is_quiet})
        self._asking = False
        self._look_once_read()

    def _server_of(self, target: Target) -> Server:
        name = backend_of(target.meta)
        # A plug-in's code runs only inside a read, so all its tasks count as one server's.
        backend = registry.built_in(name)
        key = name, backend.server(target) if backend else ""
        if key not in self._servers:
            self._servers[key] = Server(*key, self._layout, self._pool, self._bound, self._seconds)
            self._servers[key].on_finished = self._look_once_read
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

    def _readings(self) -> dict[str, Reading]:
        return {task: found for server in self.servers for task, found in server.settled_readings().items()}

    def _look_once_read(self) -> None:
        """After the reads, so that an agent which started meanwhile is seen."""
        if self._asking or self._look or not all(server.finished for server in self.servers):
            return
        reports = {task: self._report(task, reading.verdict) for task, reading in self._readings().items()}
        if any(report.needs_witness for report in reports.values()):
            seconds = max(self._seconds(), _LEAST_FOR_A_LOOK)
            self._look = self._pool.submit(lambda *_: survey(self._layout, reports), seconds)

    def _report(self, task: str, verdict: Verdict) -> TaskReport:
        meta, server = self._metas[task], None
        worktree, backend = self._worktree(meta), backend_of(meta)
        if verdict.state != "alive":
            verdict = verdict._replace(shell_pids=(), pids=())
        socket_of = getattr(registry.built_in(backend), "socket", None)
        if verdict.state == "dead" and not worktree and socket_of:
            server = backend, socket_of(self._target(task))
        return TaskReport(verdict, worktree, meta.get("harness", ""), has_own_home(meta), server)

    def _target(self, task: str) -> Target:
        meta, layout = self._metas[task], self._layout
        return Target(task, meta["window"], meta, layout.home, layout.root, layout.config)

    def _worktree(self, meta: Mapping[str, str]) -> str:
        """A secondmate works in its home."""
        path = meta.get("worktree") or meta.get("home")
        return os.path.join(self._layout.home, os.path.expanduser(path)) if path else ""

    @property
    def finished(self) -> bool:
        return all(server.finished for server in self.servers) and (not self._look or self._look.done)

    @property
    def answered(self) -> int:
        return sum(len(server.readings) for server in self.servers)

    @property
    def _sightings(self) -> dict[str, Sighting]:
        return (self._look and self._look.value) or {}

    def _verdicts(self, readings: Mapping[str, Reading]) -> dict[str, Verdict]:
        verdicts = {}
        for task, meta in self._metas.items():
            verdict = readings[task].verdict if task in readings else _unprobed(meta)
            if task in self._sightings:
                verdict = _weighed(verdict, self._sightings[task])
            elif self._worktree(meta):
                verdict = self._unconfirmed(verdict)
            verdicts[task] = verdict
        return verdicts

    def endpoints(self) -> dict[str, Endpoint]:
        readings, endpoints = self._readings(), {}
        for task, verdict in self._verdicts(readings).items():
            meta, reading = self._metas[task], readings.get(task) or Reading(verdict)
            seen = self._sightings.get(task) or Sighting()
            endpoint = Endpoint(
                verdict.state,
                backend_of(meta),
                meta.get("window", ""),
                "; ".join(filter(None, (SHELL_ONLY if verdict.shell_only else "", verdict.why))),
                self._bound if reading.trouble in ("timeout", "died") else None,
                verdict.shell_only,
                runs_in=seen.runs_in,
                worktree_taken_by=seen.taken_by,
            )
            if verdict.state == "alive":
                doing, lines = activity.observe(meta, self._recorded[task].activity, verdict, reading.screen)
                # A record and a screen both outlive their agent.
                endpoint = endpoint._replace(
                    activity=Activity() if verdict.shell_only else doing, pane_lines=lines
                )
            endpoints[task] = endpoint
        return endpoints

    def _unconfirmed(self, verdict: Verdict) -> Verdict:
        if verdict.state != "dead":
            return verdict._replace(shell_only=False)
        cause = (self._look and self._look.failure and self._look.failure.cause) or "it did not end in time"
        return Verdict("error", f"{_gone(verdict)}, but the look for its agent failed: {cause}")


def _gone(verdict: Verdict) -> str:
    return f"the backend says that the endpoint is gone{f' ({verdict.why})' if verdict.why else ''}"


def _weighed(verdict: Verdict, seen: Sighting) -> Verdict:
    """The backend's word, against the process table's."""
    at_work = f"{seen.agent} is at work in its worktree"
    if verdict.state == "dead" and seen.agent:
        return Verdict("unknown", f"{at_work}, so do not relaunch it; {_gone(verdict)}")
    if verdict.state == "dead" and seen.hidden:
        return Verdict("unknown", f"{_gone(verdict)}, but {seen.hidden}")
    shell_only = verdict.shell_only or seen.only_shells
    if shell_only and seen.agent:
        return Verdict(
            "alive", "; ".join(filter(None, (f"its pane shows a shell, but {at_work}", verdict.why)))
        )
    return verdict._replace(shell_only=shell_only and not seen.hidden)


def _unprobed(meta: Mapping[str, str]) -> Verdict:
    if not meta.get("window"):
        return Verdict("unknown")
    return Verdict("unknown", f"remote task on {meta['remote_host']}, which is not probed from here")

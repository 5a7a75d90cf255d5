"""Every task's endpoint, read while the other stages run.

First each backend's server is asked (`server`). Then the process table checks the verdicts (`witness`).
"""

import os
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from fmstart.endpoints import activity
from fmstart.endpoints.read import Reading
from fmstart.endpoints.server import Server
from fmstart.home.layout import Layout
from fmstart.home.redact import Redactor
from fmstart.model import Activity, Endpoint
from fmstart.model.fleet import has_own_home
from fmstart.process import teardown
from fmstart.process.deadline import Deadline
from fmstart.process.jobs import Job, Pool
from fmstart_backends import SHELL_ONLY, Screen, Target, Verdict, registry

if TYPE_CHECKING:
    from fmstart.endpoints.witness import Testimony

_LEAST_FOR_THE_WITNESS = 0.5
"""Seconds. Without the witness, no task can be called dead."""
_ALIVE_IS_FRESH_FOR = 5.0
"""Seconds. An ordinary start ends much sooner, and so reads a live task only once."""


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


class TaskReport(NamedTuple):
    """What a task's meta and its backend say, to be checked against the processes."""

    verdict: Verdict
    worktree: str
    """Absolute; empty when none is recorded."""
    harness: str
    """As the meta names it. A checkout can know a harness that fmstart does not."""
    is_secondmate: bool
    server: tuple[str, str] | None
    """The backend's name and socket path, when a server that lost that socket might still hold the task."""

    @property
    def may_lack_agent(self) -> bool:
        """The task is about to be called `dead` or `shell only`."""
        return self.verdict.state == "dead" or self.verdict.shell_only or bool(self.verdict.shell_pids)

    @property
    def needs_witness(self) -> bool:
        # Compared as text, because a path on a lost mount could hang this process.
        is_in_place = f"{self.verdict.folder}/".startswith(f"{self.worktree.rstrip('/')}/")
        is_doubtful = self.may_lack_agent or (self.verdict.pids and not is_in_place)
        return bool((self.worktree and is_doubtful) or self.verdict.shell_pids or self.server)


class Reads:
    def __init__(
        self,
        metas: Mapping[str, Mapping[str, str]],
        layout: Layout,
        pool: Pool,
        bound: int,
        deadline: Deadline,
    ) -> None:
        """`bound` is the seconds that one read may take, and `deadline` is the whole digest's."""
        self._metas: Mapping[str, Mapping[str, str]] = {}
        self._layout = layout
        self._pool = pool
        self._bound = bound
        self._deadline = deadline
        self._servers: dict[tuple[str, str], Server] = {}
        self._witness: Job[dict[str, Testimony]] | None = None
        self._recorded: dict[str, activity.Recorded] = {}
        self._is_asking = False
        self._fresh = Deadline(_ALIVE_IS_FRESH_FOR)
        self.renew(metas)

    @property
    def servers(self) -> list[Server]:
        return list(self._servers.values())

    @property
    def total(self) -> int:
        return sum(map(is_local, self._metas.values()))

    @property
    def answered(self) -> int:
        return sum(len(server.readings) for server in self.servers)

    @property
    def finished(self) -> bool:
        return all(server.finished for server in self.servers) and (not self._witness or self._witness.done)

    @property
    def outdated(self) -> bool:
        """The reads are done and old, and there is time to make them all again."""
        return self.finished and self._fresh.passed and self._deadline.left > 2 * self._bound

    def renew(self, metas: Mapping[str, Mapping[str, str]], alive_too: bool = False) -> None:
        """Once `finished`: read each task that is new, has changed, or was not plainly alive."""
        for server in self.servers:
            for task, reading in server.settled_readings().items():
                before = self._checked(task, reading.verdict)[0]
                stands = before.state == "alive" and not before.shell_only and not alive_too
                if metas.get(task) != self._metas[task] or not (stands or server.wedged):
                    del server.readings[task]
        already_read = {task for server in self.servers for task in server.readings}
        self._metas = metas
        self._witness = None
        targets: dict[Server, list[Target]] = {}
        for task, meta in metas.items():
            if is_local(meta) and task not in already_read:
                target = self._target(task)
                targets.setdefault(self._server_of(target), []).append(target)
                self._recorded[task] = activity.recorded(self._layout, task, meta)
        self._is_asking = True
        for server, own in targets.items():
            server.ask(own, {target.id for target in own if self._recorded[target.id].is_quiet})
        self._is_asking = False
        self._start_witness_once_read()

    def endpoints(self) -> dict[str, Endpoint]:
        readings, endpoints = self._readings(), {}
        for task, meta in self._metas.items():
            reading = readings.get(task) or Reading(_unprobed(meta))
            verdict, runs_in, taken_by = self._checked(task, reading.verdict)
            doing, lines = Activity(), list[str]()
            if verdict.state == "alive":
                screen = reading.screen and self._redacted(reading.screen)
                doing, lines = activity.observe(meta, self._recorded[task].activity, verdict, screen)
            endpoints[task] = Endpoint(
                verdict.state,
                backend_of(meta),
                meta.get("window", ""),
                "; ".join(filter(None, (SHELL_ONLY if verdict.shell_only else "", verdict.why))),
                self._bound if reading.trouble in ("timeout", "died") else None,
                verdict.shell_only,
                # A busy record and a screen both outlive their agent.
                activity=Activity() if verdict.shell_only else doing,
                pane_lines=lines,
                runs_in=runs_in,
                worktree_taken_by=taken_by,
                exited=verdict.exited,
            )
        return endpoints

    def _target(self, task: str) -> Target:
        meta, layout = self._metas[task], self._layout
        return Target(task, meta["window"], meta, layout.home, layout.root, layout.config)

    def _server_of(self, target: Target) -> Server:
        name = backend_of(target.meta)
        # A plug-in's code runs only inside a read, so all its tasks count as one server's.
        backend = registry.built_in(name)
        key = name, backend.server(target) if backend else ""
        if key not in self._servers:
            self._servers[key] = Server(*key, self._layout, self._pool, self._bound, self._seconds)
            self._servers[key].on_finished = self._start_witness_once_read
        return self._servers[key]

    def _seconds(self) -> float:
        """The bound of a job that starts now: what the digest has left, less a teardown and later stages.

        A digest's bound that is no longer than one read's is the user's choice, so no read is shortened.
        """
        spare = 2 * teardown.GRACE
        if self._bound + spare >= self._deadline.seconds:
            return self._bound
        return min(self._bound, self._deadline.left - spare)

    def _readings(self) -> dict[str, Reading]:
        return dict(pair for server in self.servers for pair in server.settled_readings().items())

    def _start_witness_once_read(self) -> None:
        """After the reads, so that an agent which started meanwhile is seen."""
        if self._is_asking or self._witness or not all(server.finished for server in self.servers):
            return
        reports = {task: self._report(task, reading.verdict) for task, reading in self._readings().items()}
        if any(report.needs_witness for report in reports.values()):
            from fmstart.endpoints.witness import testify  # A healthy fleet has no use for it.

            seconds = max(self._seconds(), _LEAST_FOR_THE_WITNESS)
            self._witness = self._pool.submit(lambda *_: testify(self._layout, reports), seconds)

    def _report(self, task: str, verdict: Verdict) -> TaskReport:
        meta, server = self._metas[task], None
        # A secondmate works in its home.
        path = meta.get("worktree") or meta.get("home")
        worktree = os.path.join(self._layout.home, os.path.expanduser(path)) if path else ""
        if verdict.state == "dead" and (verdict.down or not worktree):
            socket_of = getattr(registry.built_in(backend := backend_of(meta)), "socket", None)
            server = (backend, socket_of(self._target(task))) if socket_of else None
        return TaskReport(verdict, worktree, meta.get("harness", ""), has_own_home(meta), server)

    def _checked(self, task: str, verdict: Verdict) -> tuple[Verdict, str, str]:
        """The witness's testimony. If one was needed and none came, no task is `dead` or `shell only`."""
        job = self._witness
        if job and job.value and task in job.value:
            return job.value[task]
        if not self._report(task, verdict).needs_witness:
            return verdict, "", ""
        if verdict.state == "dead":
            cause = (job and job.failure and job.failure.cause) or "it did not end in time"
            verdict = Verdict("error", f"{gone(verdict)}, but the look for its agent failed: {cause}")
        return verdict._replace(shell_only=False), "", ""

    def _redacted(self, screen: Screen) -> Screen:
        from fmstart.endpoints.pane_secrets import redact  # Only the panes of quiet tasks are read.

        return redact(screen, self._redactor)

    @cached_property
    def _redactor(self) -> Redactor:
        return Redactor(self._layout)


def gone(verdict: Verdict) -> str:
    return f"the backend says that the endpoint is gone{f' ({verdict.why})' if verdict.why else ''}"


def _unprobed(meta: Mapping[str, str]) -> Verdict:
    if not meta.get("window"):
        return Verdict("unknown")
    return Verdict("unknown", f"remote task on {meta['remote_host']}, which is not probed from here")

"""A standalone home's network checks, and the detached worker, one to a home, that runs them."""

import os
import re
import time
from fnmatch import fnmatchcase
from functools import partial
from typing import Any, Literal, NamedTuple

from fmstart.drivers.request import Request
from fmstart.home import files, meta
from fmstart.home.layout import GIT_REDIRECTS, Layout
from fmstart.home.redact import Redactor, scrub_echo
from fmstart.home.store import Store, names_in
from fmstart.pending import spool
from fmstart.pending.work import Work, WorkRecord, new_record
from fmstart.process import command
from fmstart.process.deadline import Deadline
from fmstart.process.detach import Detached
from fmstart.process.fork import describe_exit
from fmstart.process.jobs import Pool

_NAME = "network"
_AT_ONCE = 8
_ANNOUNCED_WITHIN = 3
_OFFLINE = (
    r"(?i)error connecting|could not resolve|no such host|dial \w+ |network is unreachable|timeout|timed out"
    r"|connection (refused|reset)|internet connection|tls handshake|name resolution|proxyconnect|HTTP 5\d\d"
)
_NO_PROMPTS = {
    "GIT_TERMINAL_PROMPT": "0",
    # Empty, it also keeps git from `core.askPass` and SSH_ASKPASS.
    "GIT_ASKPASS": "",
    "SSH_ASKPASS_REQUIRE": "never",
    # For OpenSSH before 8.4, which does not know the variable above.
    "SSH_ASKPASS": "false",
    "GH_PROMPT_DISABLED": "1",
    "GCM_INTERACTIVE": "never",
    "LC_ALL": "C",
}
_NOT_LOGGED_IN = 4
"""gh's exit status."""
_FETCH = (
    # Objects only. A ref that moved would change what the user's git does, as in `push --force-with-lease`.
    *("fetch", "--quiet", "--refmap=", "--no-write-fetch-head"),
    *("--no-tags", "--no-prune", "--no-recurse-submodules", "--no-auto-gc"),
)
_HEADS = "refs/heads/"


class WorkerState(NamedTuple):
    state: Literal["none", "running", "stopped", "done"]
    lines: list[str]
    id: str = ""


def _subject(record: dict[str, Any]) -> str:
    if record.get("remote_homes"):
        return "GitHub authentication, project clones and remote homes"
    return "GitHub authentication and project clones" if record.get("clones") else "GitHub authentication"


def _unfinished(worker: Work) -> WorkRecord | None:
    """The record of checks that have no result. Waits out a worker that is coming up or going."""
    patience = Deadline(_ANNOUNCED_WITHIN)
    while True:
        free, last = worker.take(), worker.load(repair=True)
        unfinished = last if last and "result" not in last.details else None
        if free or unfinished or patience.passed:
            return unfinished
        time.sleep(0.005)


def start(request: Request, private: Store, with_clones: bool) -> None:
    """Start a worker unless one is at work. Raises OSError or NewerFormatError."""
    with Work(private, _NAME, _NAME) as worker:
        unfinished = _unfinished(worker)
        # Its commands may have outlived it, and two fetches of one clone must not overlap.
        if (unfinished and worker.take_over(unfinished) is None) or not worker.take():
            return
        with_clones |= bool(unfinished and unfinished.details.get("clones"))
        record = new_record(request.settings.network_timeout, clones=with_clones)
        # The worker inherits the flock, so there is no moment at which a second one could start.
        checking = partial(_work, request, worker, record)
        Detached(partial(worker.announce, record), checking, worker.lock)
    if unfinished:
        private.notices.append("RECOVERY: the last network checks never finished; they were started again")


def _work(request: Request, worker: Work, record: dict[str, Any]) -> None:
    layout, ask = request.layout, request.ask_remote_homes
    deadline = Deadline(record["bound"])
    # An ssh master or credential cache that a fetch starts is the user's to keep.
    pool = Pool(worker.marker(record["id"]), adopt=False)
    jobs = {"GitHub authentication": pool.submit(github, deadline.left)}
    host_bound = min(request.settings.endpoint_timeout, record["bound"])
    # Checked here, because loading the ssh reader would take a core from the digest's reads.
    has_hosts = any(values.get("remote_host") for _, values in meta.read_each(layout.state))
    if remote_lines := ask(layout, pool, host_bound) if ask and has_hosts and record["clones"] else None:
        worker.save(record := record | {"remote_homes": True})
    for clone in clones(layout) if record["clones"] else ():
        pool.wait_until(lambda: sum(not job.done for job in jobs.values()) < _AT_ONCE)
        jobs[f"clone {os.path.basename(clone)}"] = pool.submit(partial(drift, clone), deadline.left)
    pool.settle()

    findings = []
    for name, job in jobs.items():
        cause = (job.failure and job.failure.cause) or "no answer in time"
        unchecked = f"NETWORK_CHECKS: {name} is unconfirmed: {cause}"
        findings += [unchecked] if job.value is None else job.value
    findings += remote_lines() if remote_lines else []
    when = time.strftime("%Y-%m-%d %H:%M:%S UTC", time.gmtime())
    result = [f"finished at {when}: {_subject(record)}.", *(findings or ["(no problems found)"])]
    result = Redactor(layout).scrub(result)
    spool.write_lines(
        worker.store.path(spool.spool_name(spool.UNDELIVERED, spool.NETWORK, record["id"])), result
    )
    worker.save(record | {"result": result})


def progress(private: Store) -> WorkerState:
    """Changes nothing. Raises NewerFormatError."""
    worker = Work(private, _NAME)
    # In this order, since the worker saves its result before it lets go of the lock.
    running = worker.is_running(worker.load())
    if not (record := worker.load()):
        return WorkerState("none", ["not started - no network checks have run for this home yet."])
    if isinstance(result := record.details.get("result"), list):
        return WorkerState("done", list(map(str, result)), record.id)
    subject = _subject(record.details)
    if running or worker.is_running(record):
        lines = [
            f"IN PROGRESS - not yet confirmed: {subject}.",
            "`fmstart report --wait` prints the result; so does the next session start.",
        ]
        return WorkerState("running", lines, record.id)
    stopped = (
        f"NETWORK_CHECKS: the worker stopped early. Not confirmed: {subject}. The next start tries again."
    )
    return WorkerState("stopped", [stopped], record.id)


def _reason(outcome: command.Outcome) -> str:
    if outcome.failure:
        return outcome.failure.cause or "no answer in time"
    if outcome.status < 0:
        return f"it {describe_exit(outcome.status)}"
    lines = files.decode(outcome.stderr or outcome.stdout).strip().splitlines()
    return lines[0] if lines else f"exit {outcome.status}"


def _answered(outcome: command.Outcome) -> bool:
    """From 124 up, a status comes from a shim whose program was killed or could not be run."""
    return not outcome.failure and 0 <= outcome.status < 124


def github(deadline: Deadline, env: dict[str, str]) -> list[str]:
    def gh(*args: str) -> command.Outcome:
        return command.run(["gh", *args], env | _NO_PROMPTS, deadline)

    outcome = gh("auth", "status")
    if outcome.failure and outcome.failure.kind == "missing":
        return ["NETWORK_CHECKS: gh is not installed, so GitHub authentication was not checked"]
    if not outcome.ok and _answered(outcome):
        # That also fails offline, under a rate limit, and for any other account. A request shows which it is.
        outcome = gh("api", "user")
    if outcome.ok:
        return []
    message = files.decode(outcome.stderr + outcome.stdout)
    if _answered(outcome) and (outcome.status == _NOT_LOGGED_IN or "HTTP 401" in message):
        return ["NEEDS_GH_AUTH"]
    reached = _answered(outcome) and not re.search(_OFFLINE, message)
    trouble = "gh's request failed" if reached else "GitHub could not be reached"
    return [f"NETWORK_CHECKS: {trouble}, so authentication is unconfirmed: {_reason(outcome)}"]


def clones(layout: Layout) -> list[str]:
    registry = files.read(os.path.join(layout.data, "projects.md"), files.MIB).text
    rows = (re.match(r"\s*[-*]\s+(\S+)\s+\[(?i:local-only)\b", line) for line in files.iter_lines(registry))
    local_only = {row[1] for row in rows if row}
    return [
        path
        for name in names_in(layout.projects)
        if name not in local_only
        and os.path.exists(os.path.join(path := f"{layout.projects}/{name}", ".git"))
    ]


def _is_fetched(ref: str, refspecs: list[str]) -> bool:
    """Whether the clone is set to fetch this branch. A narrow clone must gain no other's history."""
    sources = [refspec.lstrip("+").partition(":")[0] for refspec in refspecs] or ["refs/*"]
    matching = [source for source in sources if fnmatchcase(ref, f"*{source.lstrip('^')}")]
    return bool(matching) and not any(source.startswith("^") for source in matching)


def drift(clone: str, deadline: Deadline, env: dict[str, str]) -> list[str]:
    """How far the clone's HEAD is from the same branch at its origin, or else from the default branch."""
    env = {name: value for name, value in env.items() if name not in GIT_REDIRECTS} | _NO_PROMPTS
    prefix = f"FLEET_SYNC: {os.path.basename(clone)}:"

    def git(*args: str) -> command.Outcome:
        return command.run(["git", "-C", clone, *args], env, deadline)

    def answer(*args: str) -> str:
        outcome = git(*args)
        return files.decode(outcome.stdout).strip() if outcome.ok else ""

    def failed(outcome: command.Outcome) -> list[str]:
        reason = _reason(outcome)
        if outcome.stderr or outcome.stdout:
            url = answer("remote", "get-url", "origin")
            reason = scrub_echo(reason, url) if url else _reason(outcome._replace(stdout=b"", stderr=b""))
        return [f"{prefix} skipped: fetch failed: {reason}"]

    if not (outcome := git("remote")).ok:
        return failed(outcome)
    if b"origin" not in outcome.stdout.split():
        return []
    outcome = git("branch", "--show-current")
    branch = files.decode(outcome.stdout).strip() if outcome.ok else "HEAD"
    follows_origin = answer("config", f"branch.{branch}.remote") == "origin"
    upstream = answer("config", f"branch.{branch}.merge") if follows_origin else ""
    default = answer("symbolic-ref", "refs/remotes/origin/HEAD").replace("refs/remotes/origin/", _HEADS)
    refspecs = answer("config", "--get-all", "remote.origin.fetch").split()
    candidates = (upstream, default, f"{_HEADS}main", f"{_HEADS}master")
    wanted = [ref for ref in candidates if ref.startswith("refs/") and _is_fetched(ref, refspecs)]
    if not wanted:
        return []
    if not (outcome := git("ls-remote", "--", "origin", *wanted)).ok:
        return failed(outcome)
    tips = {ref: tip for tip, ref in re.findall(r"(?m)^(\w+)\t(.+)$", files.decode(outcome.stdout))}
    if not (ref := next(filter(tips.__contains__, wanted), "")):
        return [f"{prefix} skipped: it has no upstream or default branch to compare with"]
    if tips[ref] == answer("rev-parse", "HEAD"):
        return []
    if not (outcome := git(*_FETCH, "--", "origin", ref)).ok:
        return failed(outcome)
    if not (outcome := git("rev-list", "--left-right", "--count", f"HEAD...{tips[ref]}")).ok:
        return [f"{prefix} skipped: fetched, but not compared: {_reason(outcome)}"]
    ahead, behind = map(int, outcome.stdout.split())
    other = f"origin/{ref.removeprefix(_HEADS)}"
    return [f"{prefix} {branch or 'a detached HEAD'} is {ahead} ahead, {behind} behind {other}"]

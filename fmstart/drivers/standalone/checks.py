"""The checks themselves. Each returns its findings, and none changes a branch."""

import os
import re

from fmstart.home import files
from fmstart.home.layout import GIT_REDIRECTS, Layout
from fmstart.home.redact import scrub_echo
from fmstart.home.store import names_in
from fmstart.process import command
from fmstart.process.deadline import Deadline
from fmstart.process.fork import describe_exit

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
    # A branch that has gone can stand in the way of a new one, as `a/b` does of `a`.
    *("fetch", "--quiet", "--prune"),
    # Only the refs that we name change, whatever the clone's settings say.
    *("--refmap=", "--no-tags", "--no-prune-tags", "--no-recurse-submodules", "--no-write-fetch-head"),
)
_EVERY_BRANCH = "+refs/heads/*:refs/remotes/origin/*"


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


def _as_tracking(refspecs: list[str]) -> list[str]:
    """For those that would move local branches, as a mirror's does. A clone of one tag gets none."""
    sources = [refspec.lstrip("+").partition(":")[0] for refspec in refspecs]
    if not sources or "refs/*" in sources:
        return [_EVERY_BRANCH]
    names = [source.removeprefix("refs/heads/") for source in sources]
    return [
        f"+refs/heads/{name}:refs/remotes/origin/{name}" for name in names if not name.startswith("refs/")
    ]


def drift(clone: str, deadline: Deadline, env: dict[str, str]) -> list[str]:
    env = {name: value for name, value in env.items() if name not in GIT_REDIRECTS} | _NO_PROMPTS

    def git(*args: str) -> command.Outcome:
        return command.run(["git", "-C", clone, *args], env, deadline)

    def answer(*args: str) -> str:
        outcome = git(*args)
        return files.decode(outcome.stdout).strip() if outcome.ok else ""

    prefix = f"FLEET_SYNC: {os.path.basename(clone)}:"
    outcome = git("remote")
    if outcome.ok and b"origin" not in outcome.stdout.split():
        return []
    configured = answer("config", "--get-all", "remote.origin.fetch").split()
    excluded = [refspec for refspec in configured if refspec.startswith("^")]
    tracked = [refspec for refspec in configured if ":refs/remotes/" in refspec]
    if outcome.ok:
        if not (branches := tracked or _as_tracking([one for one in configured if one not in excluded])):
            return []
        outcome = git(*_FETCH, "--", "origin", *branches, *excluded)
    if not outcome.ok:
        reason = _reason(outcome)
        if outcome.stderr or outcome.stdout:
            url = answer("remote", "get-url", "origin")
            reason = scrub_echo(reason, url) if url else _reason(outcome._replace(stdout=b"", stderr=b""))
        return [f"{prefix} skipped: fetch failed: {reason}"]
    # In a mirror, a branch is its own upstream.
    upstream = ["@{upstream}"] if tracked else []
    for candidate in (*upstream, "origin/HEAD", "origin/main", "origin/master"):
        outcome = git("rev-list", "--left-right", "--count", f"HEAD...{candidate}")
        if outcome.failure or outcome.status < 0:
            return [f"{prefix} skipped: fetched, but not compared: {_reason(outcome)}"]
        if outcome.ok:
            ahead, behind = map(int, outcome.stdout.split())
            if not ahead and not behind:
                return []
            outcome = git("branch", "--show-current")
            branch = (files.decode(outcome.stdout).strip() or "a detached HEAD") if outcome.ok else "HEAD"
            other = answer("rev-parse", "--abbrev-ref", candidate) or candidate
            return [f"{prefix} {branch} is {ahead} ahead, {behind} behind {other}"]
    return [f"{prefix} skipped: fetched, but it has no upstream or default branch to compare with"]

"""The checks themselves. Each returns its findings, and none changes a branch."""

import os
import re

from fmstart.home import files
from fmstart.home.layout import GIT_REDIRECTS, Layout
from fmstart.process import command
from fmstart.process.deadline import Deadline
from fmstart.process.fork import describe_exit
from fmstart.redact import REDACTED
from fmstart.store import names_in

_OFFLINE = (
    r"(?i)error connecting|could not resolve|no such host|dial tcp|network is unreachable|timeout|timed out"
    r"|connection (refused|reset)|internet connection|tls handshake|name resolution|proxyconnect|HTTP 5\d\d"
)
_NO_PROMPTS = {
    "GIT_TERMINAL_PROMPT": "0",
    "GH_PROMPT_DISABLED": "1",
    "GCM_INTERACTIVE": "never",
    "LC_ALL": "C",
}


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


def _without_secrets(text: str, url: str) -> str:
    """git and curl echo parts of a URL, cut in ways that depend on the characters in its password."""
    credentials = url.partition("://")[2].rpartition("@")[0]
    parts = {*re.split("[:@/]", credentials), *re.findall(r"[?&][^=&]*=([^&]+)", url)} - {"git"}
    for part in sorted(filter(None, parts), key=len, reverse=True):
        text = re.sub(rf"(?<!\w){re.escape(part)}(?!\w)", REDACTED, text)
    return text


def github(deadline: Deadline, env: dict[str, str]) -> list[str]:
    def gh(*args: str) -> command.Outcome:
        return command.run(["gh", *args], env | _NO_PROMPTS, deadline, merge=True)

    def unreachable(outcome: command.Outcome) -> bool:
        return not _answered(outcome) or bool(re.search(_OFFLINE, files.decode(outcome.stdout)))

    outcome = gh("auth", "status")
    if outcome.ok:
        return []
    if outcome.failure and outcome.failure.kind == "missing":
        return ["NETWORK_CHECKS: gh is not installed, so GitHub authentication was not checked"]
    # Offline, `gh auth status` can call a good token invalid. A plain request shows which it is.
    if not unreachable(outcome) and not unreachable(outcome := gh("api", "rate_limit")):
        # If that worked, the network may only just have come back.
        return [] if outcome.ok and gh("auth", "status").ok else ["NEEDS_GH_AUTH"]
    return [
        f"NETWORK_CHECKS: GitHub could not be reached, so authentication is unconfirmed: {_reason(outcome)}"
    ]


def clones(layout: Layout) -> list[str]:
    registry = files.read(os.path.join(layout.data, "projects.md"), files.MIB).text
    local_only = set(re.findall(r"(?m)^- (\S+) \[local-only\b", registry))
    return [
        path
        for name in names_in(layout.projects)
        if name not in local_only
        and os.path.exists(os.path.join(path := f"{layout.projects}/{name}", ".git"))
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
    # The explicit refspec keeps a mirror's own from moving local branches.
    refspec = "+refs/heads/*:refs/remotes/origin/*"
    if not outcome.ok or not (outcome := git("fetch", "--quiet", "--refmap=", "origin", refspec)).ok:
        reason = _reason(outcome)
        if outcome.stderr or outcome.stdout:
            url = answer("remote", "get-url", "origin")
            reason = (
                _without_secrets(reason, url) if url else _reason(outcome._replace(stdout=b"", stderr=b""))
            )
        return [f"{prefix} skipped: fetch failed: {reason}"]
    for candidate in ("@{upstream}", "origin/HEAD", "origin/main", "origin/master"):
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

"""The checks themselves. Each returns its findings, and none changes a branch."""

import os
import re

from fmstart.home import files
from fmstart.home.layout import Layout
from fmstart.process import command
from fmstart.process.deadline import Deadline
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
    if outcome.ending == "timeout":
        return "no answer in time"
    lines = files.decode(outcome.stderr or outcome.stdout).strip().splitlines()
    return outcome.cause or (lines[0] if lines else f"exit {outcome.status}")


def github(deadline: Deadline, env: dict[str, str]) -> list[str]:
    def gh(*args: str) -> command.Outcome:
        return command.run(["gh", *args], env | _NO_PROMPTS, deadline, merge=True)

    def unreachable(outcome: command.Outcome) -> bool:
        return outcome.ending != "exited" or bool(re.search(_OFFLINE, files.decode(outcome.stdout)))

    outcome = gh("auth", "status")
    if outcome.ok:
        return []
    if outcome.ending == "missing":
        return ["NETWORK_CHECKS: gh is not installed, so GitHub authentication was not checked"]
    # Offline, `gh auth status` can call a good token invalid. A plain request shows which it is.
    if not unreachable(outcome) and not unreachable(outcome := gh("api", "rate_limit")):
        return ["NEEDS_GH_AUTH"]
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
    # An inherited GIT_DIR would point every call at some other repository.
    env = {
        name: value for name, value in env.items() if name not in ("GIT_DIR", "GIT_WORK_TREE")
    } | _NO_PROMPTS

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
        return [f"{prefix} skipped: fetch failed: {_reason(outcome)}"]
    for candidate in ("@{upstream}", "origin/HEAD", "origin/main", "origin/master"):
        if counts := answer("rev-list", "--left-right", "--count", f"HEAD...{candidate}").split():
            ahead, behind = map(int, counts)
            if not ahead and not behind:
                return []
            branch = answer("branch", "--show-current") or "a detached HEAD"
            other = answer("rev-parse", "--abbrev-ref", candidate)
            return [f"{prefix} {branch} is {ahead} ahead, {behind} behind {other}"]
    return [f"{prefix} skipped: fetched, but it has no upstream or default branch to compare with"]

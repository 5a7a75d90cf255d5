"""The checks themselves. Each returns its findings, and none moves a ref."""

import os
import re
from fnmatch import fnmatchcase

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
    # Objects only. A ref that moved would change what the user's git does, as in `push --force-with-lease`.
    *("fetch", "--quiet", "--refmap=", "--no-write-fetch-head"),
    *("--no-tags", "--no-prune", "--no-recurse-submodules", "--no-auto-gc"),
)
_HEADS = "refs/heads/"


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

"""Running `fmstart status --json` on another host."""

import re
import shlex
from collections.abc import Mapping
from typing import NamedTuple

from fmstart.home import files, settings
from fmstart.model.lines import cap
from fmstart.process import command
from fmstart.process.deadline import Deadline
from fmstart.process.fork import describe_exit

_OPTIONS = (
    "BatchMode=yes",
    "StrictHostKeyChecking=yes",
    "UpdateHostKeys=no",
    "ForwardAgent=no",
    "ForwardX11=no",
    "ClearAllForwardings=yes",
    # A master that is there is used. One of our own would be ended with us, under whoever had joined it.
    "ControlMaster=no",
    # What a host's entry may set up for a person who logs in.
    "RequestTTY=no",
    "RemoteCommand=none",
    "PermitLocalCommand=no",
)
_HOST = re.compile(r"\w[\w.@:/+-]*", re.ASCII)
"""ssh puts the name into a ProxyCommand, where a shell reads it."""
_BEGIN = "fmstart-reply-follows"
"""Whatever the remote shell's start-up files print comes before it."""
_SCRIPT = (
    # No login shell has run, so PATH lacks the folders of pipx, uv and Homebrew.
    'PATH="$PATH:${PIPX_BIN_DIR:-$HOME/.local/bin}:$HOME/.local/bin:$HOME/bin'
    ':/usr/local/bin:/opt/homebrew/bin:/home/linuxbrew/.linuxbrew/bin"; '
    f'echo {_BEGIN}; exec fmstart status --json --home "$1"'
)
_SSH_FAILED, _NOT_FOUND, _USAGE = 255, 127, 2


class Route(NamedTuple):
    host: str
    home: str
    root: str = ""


class NoReply(NamedTuple):
    cause: str
    fix: str


def _word(text: str) -> str:
    """One word to the remote user's shell. Backslashes mean the same in sh, csh and fish; quotes do not."""
    return re.sub(r"[^\w/.,:=+\-\x80-\U0010ffff]", r"\\\g<0>", text)


def _argv(route: Route, bound: int, env: Mapping[str, str]) -> list[str]:
    # A backend that hangs there must leave time for the rest of the reply to get here.
    variables = {f"{settings.PREFIX}TIMEOUT": bound, f"{settings.PREFIX}ENDPOINT_TIMEOUT": max(1, bound // 2)}
    assignments = [f"{name}={value}" for name, value in variables.items()]
    assignments += [f"FM_ROOT_OVERRIDE={route.root}"] if route.root else []
    remote = " ".join(map(_word, ["env", *assignments, "sh", "-c", _SCRIPT, "sh", route.home]))
    options = [word for option in _OPTIONS for word in ("-o", option)]
    return [env.get("FM_SSH_BIN") or "ssh", "-n", *options, "--", route.host, remote]


def ask(route: Route, bound: int, deadline: Deadline, env: Mapping[str, str]) -> bytes | NoReply:
    """What fmstart printed there, which nothing has checked yet. To be called in a job."""
    if not _HOST.fullmatch(route.host):
        return NoReply("remote_host in its meta is not a host name", "set it to a name that ssh knows")
    if not route.home or not (route.home + route.root).isprintable():
        return NoReply("its meta has no usable home", "set home= to the home's path on that host")
    # The ssh that a ProxyJump starts gets none of our options, and could open a dialog for a password.
    outcome = command.run(_argv(route, bound, env), {**env, "SSH_ASKPASS_REQUIRE": "never"}, deadline)
    _, began, reply = outcome.stdout.partition(f"{_BEGIN}\n".encode())
    # fmstart exits 1 after a reply that says what it could not read.
    if not outcome.failure and outcome.status in (0, 1) and reply.strip():
        return reply
    return _explain(outcome, route, bound, logged_in=bool(began))


def _explain(outcome: command.Outcome, route: Route, bound: int, logged_in: bool) -> NoReply:
    host = route.host
    there = f"run `fmstart status --home {shlex.quote(route.home)}` on {host} to see why"
    message = cap(files.decode(outcome.stderr).strip().rpartition("\n")[2].strip())
    if failure := outcome.failure:
        slow = f"if it is only slow, raise {settings.PREFIX}ENDPOINT_TIMEOUT"
        match failure.kind:
            case "timeout" if logged_in:
                return NoReply(f"fmstart on {host} did not answer in {bound}s", f"{there}; {slow}")
            case "timeout":
                return NoReply(
                    f"{host} did not answer in {bound}s", f"check that `ssh {host}` logs in; {slow}"
                )
            case "overflow":
                return NoReply(f"{host} sent more than {files.size_name(command.OUTPUT_LIMIT)}", there)
            case "missing":
                return NoReply("ssh is not installed or not on PATH", "install the OpenSSH client")
            case _:
                return NoReply(f"ssh {failure.describe(bound)}", "try again")
    message = message or f"ssh {describe_exit(outcome.status)}"
    if outcome.status == _SSH_FAILED or outcome.status < 0:
        return NoReply(message, _ssh_remedy(host, message))
    if not logged_in:
        return NoReply(
            f"{host} did not run the command: {message}", f"check that `ssh {host} sh -c true` works"
        )
    if outcome.status == _NOT_FOUND:
        fix = "install it there with pipx, or link it into ~/.local/bin"
        return NoReply(f"fmstart is not installed on {host}", fix)
    if outcome.status == _USAGE:
        return NoReply(message, f"correct home= in its meta, or restore that folder on {host}")
    return NoReply(f"fmstart on {host} gave no reply: {message}", there)


def _ssh_remedy(host: str, message: str) -> str:
    if "Host key verification failed" in message:
        return f"run `ssh {host}` once by hand, and check the host's key before you accept it"
    if "Permission denied" in message or "authentication failures" in message:
        return f"make `ssh {host}` log in without a prompt: load its key with ssh-add"
    if "Could not resolve" in message:
        return f"check the network, and the entry for {host} in ~/.ssh/config"
    return f"bring {host} and its sshd up, until `ssh {host}` logs in"

"""Telling apart the sessions of a server, such as Codex's daemon, that runs the hooks and tools of them all.

None of those sessions is our ancestor. Each has a conversation id, and under a daemon also a client: the
process that the person types into, which ends when the session does. The daemon does not say whose hook it
is running, so a client counts as the caller until something rules it out. Where several remain, the lock
lasts as long as any of them, and passes to no new conversation.
"""

import json
import os
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import NamedTuple

import psutil

from fmstart.harnesses import HARNESSES, Command, Harness
from fmstart.home import files
from fmstart.lock.harness import Caller, agent_of, command_of, folder_of, server_of
from fmstart.process import table
from fmstart.process.deadline import Deadline
from fmstart.process.table import GONE, Identity

# All in seconds.
_TERMINAL_SLACK = 10
"""Linux updates the time of a terminal's last input only every eight."""
_LONGEST_DELAY = 120
"""From a launch to its conversation, or from a prompt to its hook."""
_LONGEST_SILENCE = 2
"""A client whose hook is running redraws its timer every second, even with animations off."""


class Client(NamedTuple):
    identity: Identity
    folder: str
    last_input: float | None
    """None if the client has no terminal."""
    resumes: bool
    """The client was launched to reopen a conversation, which may be any folder's."""


@cache
def possible_clients(caller: Caller) -> tuple[Client, ...]:
    """The clients that the caller may be. Empty unless its server is a daemon."""
    if not (clients := daemons_clients(caller) if caller.server else []):
        return ()
    folder, begun = conversation_folder(caller), _time_in(caller.conversation)

    def may_have_asked(client: Client) -> bool:
        if client.last_input is not None and client.last_input < begun - _TERMINAL_SLACK:
            return False
        may_have_moved = client.resumes or caller.source == "resume"
        in_use = (client.last_input or 0) > time.time() - _LONGEST_DELAY
        return client.folder == folder or (may_have_moved and in_use)

    clients = list(filter(may_have_asked, clients))
    return tuple(_without_idle(clients) if caller.prompted and len(clients) > 1 else clients)


def conversation_folder(caller: Caller) -> str:
    """A hook runs in that folder. A tool's command may have left it, but the open transcript names it."""
    with suppress(*GONE, ValueError, LookupError, TypeError):
        opened = psutil.Process(caller.lock_pid).open_files() if caller.conversation else []
        for file in opened:
            if file.path.endswith(f"{caller.conversation}.jsonl"):
                header = files.read(file.path, files.MIB).text.partition("\n")[0]
                return os.path.realpath(str(json.loads(header)["payload"]["cwd"]))
    with suppress(OSError):
        return os.getcwd()
    return ""


def daemons_clients(caller: Caller) -> list[Client]:
    """In any folder. Empty if the caller's server is no daemon."""
    with suppress(*GONE):
        daemon, harness = psutil.Process(caller.lock_pid), caller.harness
        if _has_any(command_of(daemon), harness.signs.daemon_flags):
            settings = _settings_folder(daemon, harness)
            return [client for client, its_settings in _clients(harness) if its_settings == settings]
    return []


def resuming_clients(folder: str) -> list[Client]:
    """Any of these may have joined a conversation that was open, for which a daemon runs no hook."""
    clients = (client for each in HARNESSES if each.signs.daemon_flags for client, _ in _clients(each))
    return [client for client in clients if client.resumes and client.folder == folder]


def _clients(harness: Harness) -> Iterator[tuple[Client, str]]:
    """Each with its folder of settings, since there is one daemon for each such folder."""
    for pid in table.pids():
        with suppress(*GONE):
            if harness.signs.program not in (process := psutil.Process(pid)).name():
                continue
            command, identity = command_of(process), table.identify(pid)
            is_client = agent_of(command) == harness.name and not server_of(command)
            if identity and is_client and not _has_any(command, harness.signs.serverless):
                resumes = _has_any(command, harness.signs.resume_words)
                client = Client(identity, folder_of(process, harness), _last_input(process, command), resumes)
                yield client, _settings_folder(process, harness)


def _settings_folder(process: psutil.Process, harness: Harness) -> str:
    env, variable = process.environ(), harness.hook.user_variable if harness.hook else ""
    return os.path.realpath(env.get(variable) or f"{env.get('HOME')}/.{harness.name}")


def _has_any(command: Command, words: tuple[str, ...]) -> bool:
    return any(word.partition("=")[0] in words for word in command.argv[1:])


def _time_in(conversation: str) -> float:
    """A UUID of version 7 begins with the millisecond in which it was made. 0 for any other id."""
    stamp = re.match(r"([0-9a-f]{8})-([0-9a-f]{4})-7", conversation)
    return int(stamp[1] + stamp[2], 16) / 1000 if stamp else 0


def _last_input(process: psutil.Process, command: Command) -> float | None:
    with suppress(*GONE):
        # psutil names the terminal by a search of /dev, which only a Mac needs.
        path = os.readlink(f"/proc/{process.pid}/fd/0") if psutil.LINUX else process.terminal()
        if path and path.startswith(("/dev/pts/", "/dev/tty")):
            # A prompt on the command line is submitted once the client is up, with no typing.
            submitted = table.created(process) + _LONGEST_DELAY if command.operands else 0
            return max(os.stat(path).st_atime, submitted)
    return None


def _without_idle(clients: list[Client]) -> list[Client]:
    """Less those that sleep and draw nothing while another one draws. Only Linux counts what is drawn."""
    with suppress(*GONE):
        if psutil.LINUX and all(client.last_input for client in clients):
            processes = {client: psutil.Process(client.identity.pid) for client in clients}
            idle = {client: process.io_counters().write_chars for client, process in processes.items()}
            watching = Deadline(_LONGEST_SILENCE)
            while idle and not watching.passed:
                time.sleep(0.05)
                idle = {c: n for c, n in idle.items() if processes[c].io_counters().write_chars == n}
            if len(idle) < len(clients):
                return [
                    c for c in clients if c not in idle or processes[c].status() != psutil.STATUS_SLEEPING
                ]
    return clients

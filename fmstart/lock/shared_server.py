"""Telling apart the sessions of a server, such as Codex's daemon, that runs the hooks and tools of them all.

None of those sessions is our ancestor. Each has a conversation id, and under a daemon also a client: the
process that the person types into, which ends when the session does. The daemon does not say whose hook it
is running, so `clients_of` gives every client that the caller may be.
"""

import json
import os
import time
from contextlib import suppress
from functools import cache
from typing import NamedTuple

import psutil

from fmstart.harnesses import Command, Harness
from fmstart.home import files
from fmstart.lock.harness import Caller, agent_of, command_of, folder_of, server_of
from fmstart.process import table
from fmstart.process.table import GONE, Identity

_TYPED_WITHIN = 30
"""Seconds from a prompt to its hook. Linux updates a terminal's times only every eight."""
_DRAWING_PAUSE = 0.3


class Client(NamedTuple):
    identity: Identity
    folder: str


@cache
def clients_of(caller: Caller) -> tuple[Client, ...]:
    """Empty unless the caller's server is a daemon and a client that fits can be seen."""
    if not (clients := all_clients(caller) if caller.server else []):
        return ()
    folder = conversation_folder(caller)
    here = [client for client in clients if client.folder == folder]
    if not caller.prompted:
        return tuple(here)
    # A session can be resumed from another folder, so the one typed into need not be here.
    typed = _typed_into(here) or _typed_into(list(filter(_terminal, clients))) or here
    return tuple(_drawing(typed) or typed)


def conversation_folder(caller: Caller) -> str:
    """A hook runs there. A tool's command may have left it, but the open transcript begins with it."""
    with suppress(*GONE, ValueError, LookupError, TypeError):
        opened = psutil.Process(caller.anchor).open_files() if caller.conversation else []
        for file in opened:
            if file.path.endswith(f"{caller.conversation}.jsonl"):
                header = files.read(file.path, files.MIB).text.partition("\n")[0]
                return os.path.realpath(str(json.loads(header)["payload"]["cwd"]))
    with suppress(OSError):
        return os.getcwd()
    return ""


def all_clients(caller: Caller) -> list[Client]:
    """In any folder. Empty if the caller's server is no daemon."""
    signs, clients = caller.harness.signs, []
    with suppress(*GONE):
        daemon = psutil.Process(caller.anchor)
        if not _has_any(command_of(daemon), signs.daemon_flags):
            return []
        settings = _settings_folder(daemon, caller.harness)
        for pid in table.pids():
            with suppress(*GONE):
                if signs.program not in (process := psutil.Process(pid)).name():
                    continue
                command, identity = command_of(process), table.identify(pid)
                is_client = agent_of(command) == caller.kind and not server_of(command)
                if not is_client or _has_any(command, signs.serverless):
                    continue
                if identity and _settings_folder(process, caller.harness) == settings:
                    clients.append(Client(identity, folder_of(process, caller.harness)))
    return clients


def _settings_folder(process: psutil.Process, harness: Harness) -> str:
    """There is one daemon for each."""
    env, variable = process.environ(), harness.hook.user_variable if harness.hook else ""
    return os.path.realpath(env.get(variable) or f"{env.get('HOME')}/.{harness.name}")


def _has_any(command: Command, words: tuple[str, ...]) -> bool:
    return any(word.partition("=")[0] in words for word in command.argv[1:])


def _terminal(client: Client) -> os.stat_result | None:
    with suppress(*GONE):
        pid = client.identity.pid
        # psutil names the terminal by a search of /dev, which only a Mac needs.
        path = os.readlink(f"/proc/{pid}/fd/0") if psutil.LINUX else psutil.Process(pid).terminal()
        if path and path.startswith(("/dev/pts/", "/dev/tty")):
            return os.stat(path)
    return None


def _typed_into(clients: list[Client]) -> list[Client]:
    """A client with no terminal cannot be ruled out."""
    since = time.time() - _TYPED_WITHIN
    return [client for client in clients if not (status := _terminal(client)) or status.st_atime > since]


def _drawing(clients: list[Client]) -> list[Client]:
    """A client draws a spinner while its hook runs, and an idle one draws nothing."""

    def output_mark(client: Client) -> int:
        with suppress(*GONE):
            if psutil.LINUX:
                return int(psutil.Process(client.identity.pid).io_counters().write_chars)
        return status.st_mtime_ns if (status := _terminal(client)) else 0

    if len(clients) < 2 or not all(map(_terminal, clients)):
        return []
    before = {client: output_mark(client) for client in clients}
    time.sleep(_DRAWING_PAUSE)
    return [client for client in clients if output_mark(client) != before[client]]

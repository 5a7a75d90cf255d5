"""Whether the lock is the caller's, and taking and releasing it with the files and mutex of `fm-lock.sh`."""

import fcntl
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

import psutil

from fmstart.home import files, meta, store
from fmstart.home.layout import Layout
from fmstart.home.store import Store
from fmstart.lock import advice, holder, shared_server
from fmstart.lock.harness import Caller, folder_of
from fmstart.lock.holder import LOCK, SIDECAR
from fmstart.lock.mutex import ACQUIRE_MUTEXES, Mutex, find_stuck
from fmstart.model import Holder
from fmstart.pending.work import try_flock
from fmstart.process import table
from fmstart.process.deadline import Deadline
from fmstart.process.table import Identity

NO_HARNESS = "cannot locate harness process in ancestry"
HELD = "another live firstmate session holds the lock"
SANDBOXED = "this command runs in a sandbox, whose PID namespace hides every session, its own included"


class RefusedError(Exception):
    def __init__(self, cause: str, current: Holder | None = None, remedy: Sequence[str] = ()) -> None:
        super().__init__(cause)
        self.holder = current
        self.remedy = tuple(remedy)


def acquired_line(pid: int | None) -> str:
    return f"lock acquired: harness pid {pid}"


def is_ours(layout: Layout, caller: Caller, current: Holder | None) -> bool:
    if not current or current.is_another:
        return False
    if caller.server:
        return _is_ours_under_a_server(layout, caller, current)
    # A background session can change its process. In a terminal, the same id is a second copy of the session.
    moved = caller.background and caller.session_id == holder.sidecar_id(layout)
    return current.process in caller.pids or (moved and current.standing == "live")


def is_same_conversation(layout: Layout, caller: Caller, current: Holder | None) -> bool:
    """Whether the holder's record already stands for the caller: its conversation, and its client."""
    if not current or current.is_another or not caller.conversation:
        return False
    held_by, conversation = holder.recorded_session(layout, current)
    return caller.conversation == conversation and not _new_clients(caller, held_by)


def _is_ours_under_a_server(layout: Layout, caller: Caller, current: Holder) -> bool:
    """A client keeps the lock into a new conversation, as after /clear, if it is surely the caller."""
    held_by, conversation = holder.recorded_session(layout, current)
    if conversation and caller.conversation and (conversation == caller.conversation or not caller.prompted):
        return conversation == caller.conversation
    if held_by:
        clients = _client_identities(caller)
        return len(clients) == 1 and clients == held_by
    # The lock names only the server, so it is the caller's only where no other session can have taken it.
    if conversation or current.process != caller.lock_pid:
        return False
    return len(shared_server.possible_clients(caller._replace(source="", conversation=""))) == 1


def _client_identities(caller: Caller) -> list[Identity]:
    return [client.identity for client in shared_server.possible_clients(caller)]


def _new_clients(caller: Caller, held_by: list[Identity]) -> list[Identity]:
    """The caller's possible clients, unless one of them is on record."""
    clients = _client_identities(caller)
    return [] if set(clients) & set(held_by) else clients


def record(layout: Layout, private: Store, caller: Caller, pid: int, ours: Holder | None) -> None:
    """Put the caller on record as the holder of a lock that names `pid`. `ours` is its earlier hold."""
    agents, conversation = holder.recorded_session(layout, ours) if ours else ([], "")
    agents += _new_clients(caller, agents)
    if not agents and caller.lock_pid and pid != caller.lock_pid and not (ours and ours.pid == pid):
        agents = list(filter(None, [table.identify(caller.lock_pid)]))
    if ours and caller.background and caller.lock_pid:
        # The session goes on if the client that moved it to the background exits.
        agents = list(filter(None, {*agents, *map(table.identify, (ours.process, caller.lock_pid))}))
    if caller.conversation or caller.prompted:
        conversation = caller.conversation
    holder.record(layout, private, pid, agents, conversation)


def acquire(layout: Layout, private: Store, caller: Caller, deadline: Deadline) -> int:
    """The pid that the lock names, now that it is ours. Raises RefusedError."""
    try:
        os.makedirs(layout.state, exist_ok=True)
        refuse_if_unfit(layout, caller)
        if caller.lock_pid is None:
            raise RefusedError(NO_HARNESS, remedy=advice.unidentified(caller))
        # Before the mutex too, so that a refused session changes nothing.
        if (ours := refuse_if_held(layout, caller)) and find_stuck(layout, ACQUIRE_MUTEXES):
            return ours.pid
        with taking_turns(layout, deadline), _holding_the_mutex(layout, deadline):
            return _take(layout, private, caller, caller.lock_pid)
    except OSError as error:
        raise RefusedError(f"cannot write session lock in {layout.state}: {files.cause_of(error)}") from None


def release(layout: Layout, expected: Holder | None, deadline: Deadline) -> None:
    """Clear the lock, provided that it is still the one that the caller examined. Raises RefusedError."""
    try:
        with _holding_the_mutex(layout, deadline):
            if not holder.is_same(holder.examine(layout), expected):
                raise RefusedError("the lock changed hands meanwhile")
            for name in (SIDECAR, LOCK):
                with suppress(FileNotFoundError):
                    os.unlink(layout.in_state(name))
    except OSError as error:
        raise RefusedError(f"cannot change {layout.in_state(LOCK)}: {files.cause_of(error)}") from None


def refuse_if_unfit(layout: Layout, caller: Caller) -> None:
    """For the callers that a free or stale lock, or a checkout's script, would wrongly let in."""
    if caller.sandboxed:
        pid = holder.lock_pid(layout)
        named = [f"The lock names pid {pid}, which cannot be seen from here."] if pid else []
        raise RefusedError(SANDBOXED, remedy=[*named, *advice.SANDBOXED])
    if (task := _task_of(layout, caller)) and not is_ours(layout, caller, holder.examine(layout)):
        cause = f"this agent works in the worktree of task {task}, so it is not the fleet's supervisor"
        raise RefusedError(cause, remedy=advice.WORKER)
    if pid := _joined_client(layout, caller):
        cause = f"the holder's client has ended, but pid {pid} may have its conversation open"
        raise RefusedError(cause, remedy=advice.JOINED)


def _joined_client(layout: Layout, caller: Caller) -> int | None:
    """Another client that may be carrying on the conversation of a holder whose own client has ended."""
    current = holder.examine(layout)
    if not current or current.standing not in ("gone", "reused pid"):
        return None
    if holder.recorded_session(layout, current)[1] in ("", caller.conversation):
        return None
    own = [pid for pid, _ in _client_identities(caller)]
    pids = {client.identity.pid for client in shared_server.resuming_clients(os.path.realpath(layout.root))}
    return min(pids - {*caller.pids, *(own if len(own) == 1 else ())}, default=None)


def _task_of(layout: Layout, caller: Caller) -> str:
    """The task in whose worktree the caller's agent was started, wherever its shell has gone since."""
    folders = set()
    if caller.server:
        folders = {shared_server.conversation_folder(caller)}
        if not (caller.prompted or shared_server.possible_clients(caller)):
            # A command that comes from no session in this folder may be any worker's.
            folders |= {client.folder for client in shared_server.daemons_clients(caller)}
    elif caller.lock_pid:
        with suppress(*table.GONE):
            folders = {folder_of(psutil.Process(caller.lock_pid), caller.harness)}
    home = os.path.realpath(layout.home)
    with suppress(OSError):
        for folder in folders - {"", home, os.path.realpath(layout.root)}:
            for task, values in meta.read_each(layout.state):
                worktree = values.get("worktree", "").rstrip("/")
                # A worktree that holds the home says nothing of the agents in it.
                if _is_in(folder, worktree) and not _is_in(home, worktree):
                    return task
    return ""


def _is_in(folder: str, worktree: str) -> bool:
    # Only a likely path is resolved, because one on a lost mount would hang the start.
    likely = os.path.basename(worktree) in folder.split("/") or os.path.isfile(f"{folder}/.git")
    usable = likely and os.path.isabs(worktree) and "\0" not in worktree
    return usable and f"{folder}/".startswith(f"{os.path.realpath(worktree)}/")


def refuse_if_held(layout: Layout, caller: Caller) -> Holder | None:
    """Returns the holder when the lock is already the caller's, and None when the lock is free to take."""
    current = holder.examine(layout)
    if not current or is_ours(layout, caller, current):
        return current
    if current.standing == "live":
        session = f", session {named}" if (named := holder.sidecar_id(layout)) else ""
        cause = f"{HELD} (pid {current.process if caller.server else current.pid}{session})"
        may_be_ours = current.process in (caller.lock_pid, *(pid for pid, _ in _client_identities(caller)))
        raise RefusedError(cause, current, [advice.same_server(caller.server)] if may_be_ours else [])
    if current.standing == "unknown":
        cause = f"cannot tell whether the lock's holder (pid {current.pid}) is live: {current.doubt}"
        raise RefusedError(cause, current)
    return None


def refuse_if_stuck(layout: Layout) -> None:
    if mutexes := find_stuck(layout, ACQUIRE_MUTEXES):
        raise RefusedError(f"the lock's mutex is stuck (pid {mutexes[0].pid})")


@contextmanager
def taking_turns(layout: Layout, deadline: Deadline) -> Iterator[None]:
    """Keeps our own starts apart until the holder is on record, even from different PID namespaces.

    Only an addition to the mutex, so a start goes on without it on a file system with no `flock`, or when the
    start before it is stopped.
    """
    folder, patience = None, deadline.part(0.3, 5)
    with suppress(OSError):
        folder = os.open(layout.state, os.O_RDONLY | os.O_DIRECTORY)
        while not try_flock(folder) and not patience.passed:
            time.sleep(0.01)
    try:
        yield
    finally:
        if folder is not None:
            # Closing is not enough: the jobs that were forked meanwhile share the descriptor.
            with suppress(OSError):
                fcntl.flock(folder, fcntl.LOCK_UN)
            os.close(folder)


@contextmanager
def _holding_the_mutex(layout: Layout, deadline: Deadline) -> Iterator[None]:
    mutex = Mutex(layout.in_state(*ACQUIRE_MUTEXES))
    while not mutex.try_acquire():
        refuse_if_stuck(layout)
        pid = mutex.holder()
        if str(pid) == meta.network_status(layout).get("pid"):
            raise RefusedError(
                f"the last session's network sweep (pid {pid}) has not finished; try again soon"
            )
        if deadline.passed:
            raise RefusedError(f"{mutex.path} stayed busy (pid {pid or 'unknown'})")
        time.sleep(0.02)
    try:
        yield
    finally:
        mutex.release()


def _take(layout: Layout, private: Store, caller: Caller, lock_pid: int) -> int:
    path, sidecar = layout.in_state(LOCK), layout.in_state(SIDECAR)
    if os.path.lexists(path) and not files.is_plain_file(path):
        raise RefusedError(f"session lock is not a regular file: {path}")
    if (content := files.read(path)).state == "unreadable":
        raise RefusedError(f"session lock is unreadable: {path}: {content.cause}")
    ours = refuse_if_held(layout, caller)
    clients = _client_identities(caller)
    pid = ours.pid if ours else clients[0].pid if len(clients) == 1 else lock_pid
    record(layout, private, caller, pid, ours)
    # The sidecar goes first: a leftover id would let the previous session claim the new lock.
    if caller.session_id:
        store.write_atomic(sidecar, f"{caller.session_id}\n".encode())
    elif not ours and os.path.lexists(sidecar):
        os.unlink(sidecar)
    if not ours:
        try:
            store.write_atomic(path, f"{pid}\n".encode(), 0o644)
        except OSError:
            store.remove(sidecar)
            raise
    return pid

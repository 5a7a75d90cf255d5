"""Signalling one process of a run at some moment of it."""

import contextlib
import os
import time

import psutil

from tests.support.world import running, wait_for


def child_of(wrapper):
    """The digest child, as soon as there is one; None if the wrapper ends first."""
    while running(wrapper):
        with contextlib.suppress(psutil.Error):
            if children := psutil.Process(wrapper).children():
                return children[0]
        time.sleep(0.002)
    return None


def _candidates(role, wrapper, child, detached):
    if role.startswith("detached"):
        found = detached(role)
        return [*([process] for process in found), *([found] if len(found) > 1 else ())]
    if role in ("job", "command"):
        jobs = [process for process in child.children() if os.getsid(process.pid) == child.pid]
        found = jobs if role == "job" else [below for job in jobs for below in job.children(recursive=True)]
        return [[process] for process in found]
    named = {"wrapper": psutil.Process(wrapper), "child": child}
    return [[named[name] for name in role.split(" and ")]]


def deal(strike, wrapper, lifetime, detached):
    """Returns the processes that the signal reached. `detached` lists a role's detached processes."""
    if not (child := child_of(wrapper)):
        return []
    # The last jobs and commands have ended well before the child does.
    time.sleep(strike.moment * lifetime * (1 if strike.role.startswith(("wrapper", "child")) else 0.6))
    reached = []

    def attempt():
        with contextlib.suppress(psutil.Error, OSError):
            if candidates := _candidates(strike.role, wrapper, child, detached):
                for process in candidates[int(strike.pick * len(candidates))]:
                    if process.status() != psutil.STATUS_ZOMBIE:
                        process.send_signal(strike.number)
                        reached.append(process)
        return reached or not running(wrapper)

    wait_for(attempt, "a process to strike")
    return reached

"""Which processes are signalled, on made-up tables. No signal leaves these tests."""

import os
import signal

import pytest

from fmstart.process import table, teardown
from fmstart.process.table import Identity, ProcessInfo
from fmstart.process.teardown import Scope, select

# name: (started, parent, group, session, marker)
MACHINE = {
    "terminal": (1, "init", "terminal", "terminal", ""),
    "harness": (2, "terminal", "harness", "terminal", ""),
    "other hook": (11, "harness", "harness", "terminal", ""),
    "wrapper": (10, "harness", "harness", "terminal", ""),
    "multiplexer": (3, "init", "multiplexer", "multiplexer", ""),
    "agent": (12, "multiplexer", "agent", "agent", ""),
    "child": (11, "wrapper", "child", "child", ""),
    "job": (12, "child", "job", "child", ""),
    "cli": (13, "job", "job", "child", "run/1/"),
    "unmarked in another session": (14, "cli", "gone", "gone", ""),
    "marked orphan": (14, "init", "marked orphan", "marked orphan", "run/1/"),
    "unmarked orphan": (14, "init", "job", "child", ""),
    "another run's": (14, "init", "another run's", "another run's", "run2/1/"),
    "launcher": (12, "child", "launcher", "launcher", ""),
    "launched": (13, "launcher", "launched", "launched", ""),
}
RUN = {"child", "job", "cli", "unmarked in another session", "marked orphan", "unmarked orphan"}


class Machine:
    def __init__(self, has_our_pid):
        # Above every real pid, so that only the one that is meant to can collide.
        self.pids = {name: 10_000_000 + n for n, name in enumerate([*MACHINE, "gone"])} | {"init": 1}
        if has_our_pid and os.getpid() != 1:
            self.pids[has_our_pid] = os.getpid()
        self.table = {1: ProcessInfo(1, 0, 0, 1, 1)}
        self.markers = {}
        for name, (started, *ties, marker) in MACHINE.items():
            pid = self.pids[name]
            self.table[pid] = ProcessInfo(pid, started, *(self.pids[tie] for tie in ties))
            self.markers[pid] = marker
        self.scope = Scope("run/", self.identity("child"), since=10, detaches=True)

    def identity(self, name):
        return self.table[self.pids[name]].identity

    def change(self, name, **fields):
        self.table[self.pids[name]] = self.table[self.pids[name]]._replace(**fields)

    def members(self, scope, caller="wrapper"):
        return select(scope, self.table, self.pids[caller], lambda pid: self.markers.get(pid, ""))

    def selected(self, caller="wrapper", **changes):
        names = {pid: name for name, pid in self.pids.items()}
        return {names[entry.pid] for entry in self.members(self.scope._replace(**changes), caller)}


@pytest.fixture(params=[None, "harness", "wrapper", "multiplexer", "child", "cli", "launcher"])
def machine(request):
    return Machine(request.param)


def test_the_run_is_selected_and_nothing_else(machine):
    assert machine.selected() == RUN


def test_a_leader_that_cleans_up_spares_only_itself(machine):
    assert machine.selected(caller="child") == RUN - {"child"}


def test_the_caller_its_ancestors_and_their_group_are_spared_whatever_points_at_them(machine):
    ours = ("init", "terminal", "harness", "other hook", "wrapper")
    machine.markers |= {machine.pids[name]: "run/1/" for name in ours}
    assert machine.selected(known=frozenset(map(machine.identity, ours)), since=0) == RUN


def test_a_child_that_has_yet_to_leave_our_group_is_selected(machine):
    machine.change("child", group=machine.pids["harness"], session=machine.pids["terminal"])
    assert machine.selected() == RUN


def test_a_reused_pid_is_spared_with_its_group_and_session(machine):
    was = machine.identity("child")
    machine.change("child", started=99)
    assert machine.selected(known=frozenset([was])) == {"cli", "unmarked in another session", "marked orphan"}


def test_a_session_outlives_its_leader(machine):
    del machine.table[machine.pids["child"]]
    assert machine.selected() == RUN - {"child"}


def test_what_is_older_than_the_run_is_spared(machine):
    machine.markers[machine.pids["multiplexer"]] = "run/1/"
    assert machine.selected() == RUN


def test_a_cycle_of_parents_ends(machine):
    machine.change("job", parent=machine.pids["cli"])
    machine.change("terminal", parent=machine.pids["wrapper"])
    assert machine.selected() == RUN


def test_a_huge_tree_is_selected_parents_first():
    machine = Machine(None)
    chain = range(20_000_000, 20_050_000)
    for parent, pid in zip([machine.pids["cli"], *chain], chain, strict=False):
        machine.table[pid] = ProcessInfo(pid, pid, parent, pid, pid)
    assert [entry.pid for entry in machine.members(machine.scope)][len(RUN) :] == list(chain)


@pytest.fixture
def sent(machine, monkeypatch):
    signals = []
    monkeypatch.setattr(os, "kill", lambda pid, number: signals.append((pid, number)))
    monkeypatch.setattr(os, "killpg", lambda group, number: signals.append((-group, number)))
    monkeypatch.setattr(os, "getpgrp", lambda: machine.pids["harness"])
    monkeypatch.setattr(table, "is_live", lambda identity: machine.table[identity.pid].identity == identity)
    monkeypatch.setattr(teardown, "GRACE", 0)
    monkeypatch.setattr(teardown, "KILL_FOR", 0)
    return signals


def test_a_tree_that_never_dies_gets_one_term_then_kill_and_is_given_up(machine, sent):
    ending = teardown.Teardown(machine.scope)
    assert [ending.step(machine) for _ in range(3)] == [False, False, True]
    run = sorted(machine.pids[name] for name in RUN)
    assert sorted(pid for pid, number in sent if number == signal.SIGTERM) == run
    groups = {-machine.pids[name] for name in ("child", "job", "gone", "marked orphan")}
    assert {pid for pid, number in sent if number == signal.SIGKILL} == {*run, *groups}


def test_a_group_that_holds_a_stranger_is_not_signalled_whole(machine, sent):
    machine.change("agent", group=machine.pids["marked orphan"])
    ending = teardown.Teardown(machine.scope)
    while not ending.step(machine):
        pass
    assert (machine.pids["marked orphan"], signal.SIGKILL) in sent
    assert (-machine.pids["marked orphan"], signal.SIGKILL) not in sent


def test_a_group_with_a_reused_number_is_not_signalled(machine, sent):
    stranger = Identity(machine.pids["agent"], 11)
    assert teardown.Teardown(Scope("none/", stranger)).step(machine)
    assert sent == []

"""Which records are this machine's own."""

import json
import os
import sys
from types import SimpleNamespace

import pytest

from fmstart.home.layout import resolve
from fmstart.lock import holder
from fmstart.process import kernel, table
from tests.lock.kit import BANNER, dead_pid, edit_record
from tests.support.world import running


@pytest.fixture
def mac(monkeypatch):
    """`mac(hardware, boot, name)` makes this process see that Mac, through the two calls of its C library."""

    def become(hardware, boot, name):
        libc = SimpleNamespace(
            gethostuuid=lambda into, _wait: setattr(into, "raw", hardware * 16),
            sysctlbyname=lambda _name, into, *_: setattr(into, "value", boot),
        )
        monkeypatch.setattr(kernel, "_libc", libc)
        monkeypatch.setattr(kernel, "sys", SimpleNamespace(platform="darwin"))
        monkeypatch.setattr(os, "uname", lambda: SimpleNamespace(nodename=name))

    return become


def test_a_mac_is_itself_on_any_network_and_is_not_another_mac(mac):
    mac(b"a", b"boot-1", "anna.local")
    host, machine = kernel.host(), kernel.machine()
    mac(b"a", b"boot-1", "dhcp-7.example")
    assert kernel.is_this_machine(machine)
    mac(b"a", b"boot-2", "dhcp-8.example")
    assert kernel.is_this_host(host) and kernel.is_this_host("a Mac") and not kernel.is_this_machine(machine)
    mac(b"b", b"boot-3", "anna.local")
    assert not kernel.is_this_host(host) and not kernel.is_this_machine(machine)


@pytest.mark.parametrize(("since_our_boot", "standing"), [(True, "unknown"), (False, "gone")])
def test_an_old_record_of_any_mac_is_another_macs_if_it_is_newer_than_our_boot(
    world, mac, since_our_boot, standing
):
    lock = world.write("state/.lock", f"{(pid := dead_pid(world))}\n")
    fields = {"format": 1, "pid": pid, "started": 1.0, "boot": "boot-1", "host": "a Mac"}
    world.write("state/.fmstart/holder.json", json.dumps(fields))
    os.utime(lock, None if since_our_boot else (1, 1))
    mac(b"a", b"boot-2", "anna.local")
    assert holder.examine(resolve(env={"FM_HOME": str(world.home)})).standing == standing


def test_a_journal_from_before_a_change_of_name_is_still_ours(world):
    pid = world.shell().pid
    named, machine = table.identify(pid), f"the old name {kernel.boot_id()} {kernel.pid_namespace()}"
    fields = {"format": 1, "machine": machine, "wrapper": [pid, -1], "child": named, "processes": [named]}
    world.write("state/.fmstart/runs/old.json", json.dumps(fields))
    world.digest()
    assert not running(pid)


@pytest.mark.skipif(sys.platform != "linux", reason="a Mac's name is never stored")
@pytest.mark.parametrize(("identity", "ours"), [("", True), ("/00000000", False)])
def test_a_holder_on_another_machine_of_the_same_name_is_not_taken_for_ended(world, identity, ours):
    world.shell("codex").run("fm-session-start")
    edit_record(world, boot="another", host=os.uname().nodename + identity)
    assert (BANNER not in world.digest().lines) == ours

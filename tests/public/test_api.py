"""`fmstart.api`, from a program of someone else's."""

import json
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import date, datetime

import psutil
import pytest

from fmstart import api
from tests.process.kit import contents
from tests.support.world import running, wait_for


def test_threads_collect_at_once_without_a_fork_or_a_change(world, tmux, monkeypatch):
    tmux.task("live", "needs-decision: which?")
    world.task("gone")
    before = contents(world.home), os.getcwd(), dict(os.environ)
    monkeypatch.setattr(os, "fork", None)
    calls = [
        lambda: api.collect(world.home, env=world.env),
        lambda: api.snapshot(world.home, probe=True, env=world.env),
    ]
    with ThreadPoolExecutor(4) as threads:
        digests = list(threads.map(lambda call: call(), calls * 2))
    for digest in digests:
        assert {task.id: task.endpoint.state for task in digest.fleet.tasks} == {
            "gone": "dead",
            "live": "alive",
        }
        assert [(each.kind, each.id) for each in digest.waiting_on_captain] == [("decision", "live")]
        assert (digest.mode, digest.truncation, digest.failures) == ("read-only", None, {})
    assert (contents(world.home), os.getcwd(), dict(os.environ)) == before


def test_it_renders_what_the_command_prints(world):
    world.task("t1", "working: on")
    world.write("data/captain.md", "a preference\n" * 1000)
    live = api.collect(world.home, env=world.env)
    assert api.render(live) == world.shell().run("fm-session-start", "--read-only").out

    digest = api.snapshot(world.home, harness="claude", today=date(2026, 1, 31))
    flags = "--snapshot", "--harness", "claude", "--today", "2026-01-31"
    assert api.render(digest) == world.digest(*flags).out
    assert api.to_json(digest) == json.loads(world.digest(*flags, "--format", "json").out)
    compact = api.render(digest, max_bytes=api.hook_budget("claude"))
    assert compact == world.digest(*flags, "--source", "startup").out
    assert len(compact.encode()) <= 10_000


@pytest.mark.parametrize("today", ["2026-01-31", date(2026, 1, 31), datetime(2026, 1, 31, 12)])
def test_today_may_be_text_or_a_date(world, today):
    world.write("data/backlog.md", "## Queued\n- [ ] a - A (hold: later) (hold-until: 2026-01-30)\n")
    assert api.snapshot(world.home, today=today).fleet.backlog.groups.held == []


def test_a_bound_gives_a_truncated_digest(world):
    world.script("tmux", "exec sleep 1000")
    world.task("t1")
    digest = api.collect(world.home, env=world.env | {"FM_SESSION_START_TIMEOUT": "1"})
    assert (digest.fleet, digest.truncation.stage) == (None, "fleet-state")


def test_an_interrupted_call_leaves_no_process_and_no_descriptor(world):
    read = world.tmp / "read"
    world.script("tmux", f"echo $$ >{read}; exec sleep 1000")
    world.task("t1")

    def interrupt():
        wait_for(lambda: read.exists() and read.read_text(), "the read")
        signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR1)

    me = psutil.Process()
    before = me.num_fds(), me.children()
    handler = signal.signal(signal.SIGUSR1, signal.default_int_handler)
    try:
        threading.Thread(target=interrupt).start()
        with pytest.raises(KeyboardInterrupt):
            api.collect(world.home, env=world.env | {"FM_SESSION_START_ENDPOINT_TIMEOUT": "100"})
    finally:
        signal.signal(signal.SIGUSR1, handler)
    assert (me.num_fds(), me.children()) == before
    assert not running(int(read.read_text()))


@pytest.mark.parametrize("function", [api.collect, api.snapshot])
def test_no_home_is_an_error(tmp_path, function):
    with pytest.raises(api.CollectError, match=r"missing.* is not a directory"):
        function(tmp_path / "missing")


@pytest.mark.parametrize("wrong", [{"harness": "cluade"}, {"today": "yesterday"}])
def test_a_wrong_argument_is_an_error(tmp_path, wrong):
    with pytest.raises(ValueError, match=repr(*wrong.values())):
        api.snapshot(tmp_path, **wrong)


def test_the_lines_of_a_huge_context_file_are_a_list(world):
    world.write("data/captain.md", "ab\n" * 20_000)
    lines = {file.name: file.lines for file in api.collect(world.home, env=world.env).context.files}
    assert lines["data/captain.md"] + ["end"] == ["ab"] * 20_000 + ["end"]

"""One server's schedule, driven by hand."""

import pytest

from fmstart.endpoints.read import Preflight, Reading
from fmstart.endpoints.server import WIDTH, Server
from fmstart.process.jobs import Job
from fmstart_backends import Reply, Target, Verdict

ALIVE = Reading(Verdict("alive"))
HUNG = Reading(Verdict("error", "no answer"), "timeout")


class HandPool:
    def __init__(self):
        self.running = []

    def submit(self, work, seconds):
        self.running.append(Job(work, seconds))
        return self.running[-1]

    def later(self, seconds, action):
        self.timer = action

    def end(self, reading, count=1):
        for _ in range(count):
            job = self.running.pop(0)
            job.value = reading
            job.on_done()


def begin(backend, tasks, seconds=lambda: 10):
    pool = HandPool()
    server = Server(backend, "", None, pool, 10, seconds)
    server.ask([Target(str(number), "s:w", {}, "", "", "") for number in range(tasks)])
    return pool, server


def serve(tasks, seconds=lambda: 10):
    pool, server = begin("herdr", tasks, seconds)
    pool.end(Preflight())
    return pool, server


def causes(server):
    return [reading.verdict.why for reading in server.readings.values()]


def test_a_server_that_wedges_midway_costs_one_bound():
    pool, server = serve(200)
    pool.end(ALIVE, 10)
    assert len(pool.running) == WIDTH
    pool.end(HUNG, WIDTH)
    assert server.finished
    assert causes(server).count("not read: the backend is not answering") == 200 - 10 - WIDTH


def test_one_answer_reopens_the_whole_set():
    pool, _ = serve(200)
    pool.end(HUNG, WIDTH - 1)
    assert len(pool.running) == 1
    pool.end(ALIVE)
    assert len(pool.running) == WIDTH


def test_reads_that_the_digests_time_prevents_say_so():
    left = [10]
    pool, server = serve(WIDTH + 3, lambda: left[0])
    left[0] = 0
    pool.end(ALIVE, WIDTH)
    assert causes(server).count("not read: the digest's time ran out") == 3


def test_a_read_that_the_digests_time_cut_short_is_not_held_against_its_server():
    pool, server = serve(WIDTH + 1, lambda: 2)
    pool.end(HUNG, WIDTH + 1)
    assert set(causes(server)) == {"not read: the digest's time ran out"}


def test_a_read_that_was_cut_short_still_puts_a_refusal_in_doubt():
    pool, server = serve(2, lambda: 2)
    pool.end(Reading(Verdict("dead", "refused", down=True, refused=True), replied=True))
    pool.end(HUNG)
    assert server.settled_readings()["0"].verdict.state == "error"


@pytest.mark.parametrize("backend", ["tmux", "zellij", "cmux", "some-plug-in"])
def test_a_preflight_that_hangs_costs_the_fleet_one_bound(backend):
    pool, server = begin(backend, 200)
    pool.timer()
    assert {job.seconds for job in pool.running[1:]} == {9}
    pool.end(Preflight(failed=HUNG))
    pool.end(HUNG, len(pool.running))
    assert server.finished
    assert causes(server) == ["no answer"] * 200


def test_a_late_listing_also_serves_the_read_that_gave_up_on_it():
    pool, server = begin("tmux", 3)
    pool.timer()
    pool.end(Preflight(listing=Reply(0, "rows", "")))
    pool.end(HUNG)
    pool.end(ALIVE, 3)
    assert server.finished
    assert [reading.verdict.state for reading in server.readings.values()] == ["alive"] * 3


def test_follow_up_calls_that_hang_cost_one_bound(world):
    pane = """echo '{"result":{"pane":{"pane_id":"'$3'","tab_id":"w1:t1"}}}'"""
    world.script("herdr", f'[ "$2" = get ] && {{ {pane}; exit; }}; echo >>{world.tmp}/hung; exec sleep 1000')
    for number in range(WIDTH + 6):
        world.task(f"t{number}", backend="herdr", window=f"s:w1:t{number}")
    digest = world.digest(env={"FM_SESSION_START_ENDPOINT_TIMEOUT": "6"})
    assert f"{WIDTH + 6} alive" in digest.out
    # The snapshot, which hangs too, has one of the slots.
    assert sum("is not answering" in line for line in digest.lines) == 7

"""One server's schedule, driven by hand."""

from fmstart.endpoints.read import Reading
from fmstart.endpoints.server import WIDTH, Server
from fmstart.process.jobs import Job
from fmstart_backends.protocol import Target, Verdict

ALIVE = Reading(Verdict("alive"))
HUNG = Reading(Verdict("error", "no answer"), "timeout")


class HandPool:
    def __init__(self):
        self.running = []

    def submit(self, work, seconds):
        self.running.append(Job(work, seconds))
        return self.running[-1]

    def end(self, reading, count=1):
        for _ in range(count):
            job = self.running.pop(0)
            job.value = reading
            job.on_done()


def serve(tasks, seconds=lambda: 10):
    pool = HandPool()
    server = Server("tmux", "", pool, 10, seconds)
    server.waiting.extend(Target(str(number), "s:w", {}, "", "", "") for number in range(tasks))
    server.fill()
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


def test_follow_up_calls_that_hang_cost_one_bound(world, herdr_task):
    pane = """echo '{"result":{"pane":{"pane_id":"'$3'","tab_id":"w1:t1"}}}'"""
    world.script("herdr", f'[ "$2" = get ] && {{ {pane}; exit; }}; echo >>{world.tmp}/hung; exec sleep 1000')
    for number in range(WIDTH + 6):
        herdr_task(f"t{number}")
    digest = world.digest(env={"FM_SESSION_START_ENDPOINT_TIMEOUT": "6"})
    assert f"{WIDTH + 6} alive" in digest.out
    assert sum("is not answering" in line for line in digest.lines) == 6

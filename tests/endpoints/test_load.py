"""A digest neither harms nor overloads a server, and what its reads share cannot cost them their verdicts."""

import shlex

import pytest

from tests.backends import replies
from tests.backends.driver import before_tmux, fake, install_plugin
from tests.support.reading import verdicts
from tests.support.tmux import AGENT


@pytest.fixture
def fleet(world, tmux):
    """Every second task is dead. Returns the true verdicts."""

    def make(windows):
        tmux(
            *(
                word
                for n in range(windows)
                for word in ("new-window", "-d", "-n", f"fm-t{2 * n}", *AGENT, ";")
            )
        )
        for number in range(2 * windows):
            world.task(f"t{number}")
        return {f"t{number}": "dead" if number % 2 else "alive" for number in range(2 * windows)}

    return make


def crowd_counter(world):
    """Shell code that stays a while, and a function that gives the most that were ever there at once."""
    log = world.tmp / "crowd"

    def most():
        marks = log.read_text().split()
        return max(marks[:end].count("+") - marks[:end].count("-") for end in range(len(marks)))

    return f"echo + >>{log}; sleep 0.3; echo - >>{log}", most


@pytest.mark.parametrize("listing", ["", '[ "$3" = -a ] && exit 137'], ids=["listed", "one by one"])
def test_a_tmux_server_with_few_descriptors_survives(world, tmux, fleet, listing):
    world.call("sh", "-c", "ulimit -n 64; tmux -f /dev/null new-session -d -s firstmate sleep 100000")
    truth = fleet(48)
    if listing:
        before_tmux(world, listing)
        truth = {task: "alive" if state == "alive" else "error" for task, state in truth.items()}
    assert verdicts(world.digest()) == truth
    assert len(tmux("list-windows").splitlines()) == 49


def test_one_listing_serves_live_and_dead_tasks(world, tmux, fleet):
    tmux.window("main")
    truth = fleet(20)
    log = before_tmux(world, "")
    assert verdicts(world.digest(env={"FM_SESSION_START_ENDPOINT_TIMEOUT": "50"})) == truth
    # On a busy machine, a read may not wait for it.
    assert len(log.read_text().splitlines()) <= 3


@pytest.mark.parametrize(
    "fault", ["kill -KILL $PPID", "kill -SEGV $$", "exit 1", "echo what; exit", "exec sleep 1000"]
)
def test_reads_outlive_their_listing(world, tmux, fleet, fault):
    tmux.window("main")
    truth = fleet(3)
    before_tmux(world, f'[ "$(wc -l <$log)" -eq 1 ] && {{ {fault}; exit; }}')
    assert verdicts(world.digest(env={"FM_SESSION_START_ENDPOINT_TIMEOUT": "4"})) == truth


def test_a_slow_listing_within_the_bound_serves_every_task(world, tmux, fleet):
    tmux.window("main")
    truth = fleet(10)
    log = before_tmux(world, "sleep 2")
    assert verdicts(world.digest(env={"FM_SESSION_START_ENDPOINT_TIMEOUT": "4"})) == truth
    assert len(log.read_text().splitlines()) <= 3


def test_zellij_cmux_and_herdr_are_listed_once_a_server(world):
    log = f'echo "${{0##*/}} $*" >>{world.tmp}/calls'
    fake(world, "zellij", {"--session": replies.zellij_panes()}, log)
    fake(world, "cmux", {"tree": replies.cmux_tree()}, log)
    fake(
        world,
        "herdr",
        {"api": replies.herdr_snapshot(), "pane get": replies.herdr_error("pane_not_found")},
        log,
    )
    for number in range(8):
        world.task(f"z{number}", backend="zellij", window=f"s{number % 2}:{number}")
        world.task(f"c{number}", backend="cmux", window=f"W{number}:S{number}")
        world.task(f"h{number}", backend="herdr", window=f"s:w1:p{number}")
    assert set(verdicts(world.digest()).values()) == {"dead"}
    calls = (world.tmp / "calls").read_text()
    assert [calls.count(call) for call in ("list-panes", "cmux tree", "api snapshot")] == [2, 1, 1]


LISTED = {
    "tmux": ("list-panes -a", {"-u list-panes -t": replies.failed("can't find window: x")}),
    "herdr": ("api snapshot", {"pane get": replies.herdr_pane(), "pane": replies.herdr_processes("claude")}),
    "zellij": ("list-panes", {}),
    "cmux": ("tree", {}),
    "orca": ("terminal list", {"terminal read": replies.orca_error("terminal_handle_stale")}),
}


@pytest.mark.parametrize("fault", ["late", "echo what", "kill -KILL $PPID", "exec sleep 1000"])
def test_no_listing_is_asked_for_once_a_task(world, fault):
    listings = {
        "tmux": replies.tmux_rows(replies.tmux_row("other")),
        "herdr": replies.herdr_snapshot("renamed"),
        "zellij": replies.zellij_panes(),
        "cmux": replies.cmux_tree(),
        "orca": replies.orca_list(),
    }
    for name, (words, answers) in LISTED.items():
        trouble = "sleep 1.5" if fault == "late" else f"{fault}; exit"
        first = f'[[ $* = *"{words}"* ]] && {{ echo {name} >>{world.tmp}/calls; {trouble}; }}'
        fake(world, name, answers | {"": listings[name]}, first)
        for number in range(6):
            world.task(f"{name}{number}", backend=name, **replies.SAMPLES[name].meta)
    digest = world.digest(env={"FM_SESSION_START_ENDPOINT_TIMEOUT": "20" if fault == "late" else "4"})
    calls = (world.tmp / "calls").read_text().split()
    assert {name: calls.count(name) for name in LISTED if calls.count(name) not in (1, 2)} == {}
    # A late listing counts for the reads that began without it. A failed one proves nothing.
    states = dict.fromkeys(LISTED, "dead") | {"herdr": "unknown"}
    if fault != "late":
        states = dict.fromkeys(LISTED, "error") | {"herdr": "alive", "orca": "unknown"}
    assert verdicts(digest) == {f"{name}{number}": states[name] for name in LISTED for number in range(6)}


def test_orca_is_never_given_more_than_it_takes(world):
    stay, most = crowd_counter(world)
    answer = shlex.quote(replies.orca_read("running").stdout)
    world.script(
        "orca", f'[[ $* = *--limit* ]] && {{ echo "Unknown flag" >&2; exit 1; }}\n{stay}\necho {answer}'
    )
    for number in range(40):
        world.task(f"t{number}", backend="orca", terminal=f"term_{number}")
    assert set(verdicts(world.digest()).values()) == {"alive"}
    assert 1 < most() <= 16


def test_a_plug_in_can_say_how_many_calls_it_takes(world):
    stay, most = crowd_counter(world)
    probe = f"def probe(target, call):\n    call(['sh', '-c', {stay!r}])\n    return Verdict('alive')"
    # Its own `listing` is none of fmstart's business.
    source = f"from fmstart_backends import Verdict\nAT_ONCE = 3\nlisting = lambda *_: 'x'\n{probe}"
    install_plugin(world, "few", "few", source)
    for number in range(9):
        world.task(f"t{number}", backend="few")
    assert set(verdicts(world.digest()).values()) == {"alive"}
    assert most() <= 3

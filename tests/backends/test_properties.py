"""Seeded bad replies. `probe` is called directly, because `read` would hide an exception."""

import json
import random

import pytest

from fmstart_backends import Reply, registry
from fmstart_backends.contract import Replies
from tests.backends import replies
from tests.backends.driver import target
from tests.backends.replies import SAMPLES

pytestmark = pytest.mark.usefixtures("no_programs")
every_backend = pytest.mark.parametrize("name", registry.NAMES)

PIECES = [
    *'{}[]":,\t\n\r\0%01-\\ é\ufffd',
    "\x1b[1m",
    "true",
    "null",
    "fm-a",
    "firstmate",
    "Error: ",
    "9" * 5000,
]
KEYS = ["result", "error", "code", "ok", "pane", "terminal", "status", "id", "workspaces", "panes", "tabs"]
ONE_OF_EACH_TYPE = [None, True, 7, 1.5, "\ud800", [[]], {"x": 1}]
STALE = [replies.orca_error("terminal_handle_stale"), replies.orca_list(replies.orca_terminal())]


def probe(name, *script):
    found = registry.built_in(name).probe(target(name), Replies(*script))
    assert found.state in ("alive", "dead", "error", "unknown")
    assert "\n" not in found.why
    assert len(found.why.encode()) < 1000
    return found.state


def conversations(name):
    return [SAMPLES[name].alive, SAMPLES[name].dead, *([STALE] if name == "orca" else [])]


def noise(rng):
    return "".join(rng.choices(PIECES, k=rng.randint(1, 20)))


def random_json(rng, depth=4):
    kind = rng.randrange(3) if depth else 0
    if kind == 0:
        return rng.choice(ONE_OF_EACH_TYPE)
    values = [random_json(rng, depth - 1) for _ in range(rng.randint(1, 3))]
    return values if kind == 1 else {rng.choice(KEYS): value for value in values}


def mutated(rng, text):
    at = rng.randint(0, len(text))
    return text[:at] + rng.choice(["", rng.choice(PIECES)]) + text[at + rng.randrange(4) :]


def with_one_wrong_type(value):
    """Every copy of a document in which one value has been given another type."""
    yield from (other for other in ONE_OF_EACH_TYPE if type(other) is not type(value))
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    for key in keys:
        for changed in with_one_wrong_type(value[key]):
            copy = value.copy()
            copy[key] = changed
            yield copy


@every_backend
def test_garbage_is_always_error(name):
    rng = random.Random(name)
    for _ in range(1000):
        text = noise(rng) if rng.random() < 0.5 else json.dumps(random_json(rng))
        reply = Reply(rng.choice([0, 0, 1, 2]), *rng.choice([(text, ""), ("", text), (text, noise(rng))]))
        assert probe(name, reply) == "error", reply


@every_backend
@pytest.mark.parametrize("opening", ["[", '{"result":'])
def test_very_deep_json_is_error(name, opening):
    text = opening * 200_000
    assert {
        probe(name, Reply(0, text, "")),
        probe(name, Reply(1, text, "")),
        probe(name, Reply(1, "", text)),
    } == {"error"}


@every_backend
def test_a_reply_cut_short_is_error(name):
    for *before, last in (SAMPLES[name].alive[:1], SAMPLES[name].dead):
        for size in range(len((last.stdout or last.stderr).rstrip())):
            cut = Reply(last.status, last.stdout[:size], last.stderr[:size])
            assert probe(name, *before, cut) == "error", cut


@every_backend
def test_damage_never_makes_a_task_alive(name):
    rng = random.Random(name)
    for script in conversations(name)[1:]:
        for _ in range(1000):
            damaged = list(script)
            at = rng.randrange(len(script))
            stream = "stdout" if script[at].stdout else "stderr"
            damaged[at] = script[at]._replace(**{stream: mutated(rng, getattr(script[at], stream))})
            assert probe(name, *damaged) != "alive", damaged


@every_backend
def test_damage_makes_a_task_dead_only_by_renaming_it(name):
    rng = random.Random(name)
    own = {"tmux": "\tfirstmate\tfm-a\n", "zellij": '"id": 7,'}.get(name, "")
    for _ in range(1000):
        first, *rest = SAMPLES[name].alive
        text = mutated(rng, first.stdout)
        if probe(name, first._replace(stdout=text), *rest) == "dead":
            assert own not in text or (name == "zellij" and f'"{replies.title()}"' not in text), text


@pytest.mark.parametrize("name", [name for name in registry.NAMES if name != "tmux"])
def test_a_wrong_json_type_never_flips_a_verdict(name):
    for script in conversations(name):
        allowed = {probe(name, *script), "error", "unknown"}
        for at, reply in enumerate(script):
            stream = "stdout" if reply.stdout else "stderr"
            for document in with_one_wrong_type(json.loads(getattr(reply, stream))):
                changed = reply._replace(**{stream: json.dumps(document)})
                assert probe(name, *script[:at], changed, *script[at + 1 :]) in allowed, document

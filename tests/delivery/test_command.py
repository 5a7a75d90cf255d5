"""Budgets, findings, the compact text and the JSON, from the real command on a home."""

import json
import os
import re

import jsonschema
import pytest

from tests.delivery.digests import omissions, saved_path, verdicts
from tests.support.schema import validate
from tests.support.scrub import stable

BACKLOG = """\
## In flight
- [ ] api - Version the API (repo: web)
- [ ] lost - A row whose task is gone
## Queued
- [ ] docs - Write the manual blocked-by: api
- [ ] later - Tidy up (hold: after the release) (hold-kind: captain)
- [ ] next - Ship it (kind: ship)
- not a row
## Done
- [x] old - Finished
"""


@pytest.fixture
def home(world, tmux):
    tmux.task("api", "needs-decision [key=v1]: keep the old API?", "working: on the router")
    tmux.task("billing", "blocked: no test card")
    world.task("crashed", "working: halfway", "note: the cache is stale")
    world.task("draft", window=None)
    world.write("state/gone.status", "done: merged\n")
    world.write("state/.wake-queue", "1700000000\t1\tsignal\tapi.status\tsignal: api\n")
    world.write("data/backlog.md", BACKLOG)
    world.write("data/captain.md", "Prefers short reports.\n")
    world.write("data/projects.md", "")
    for log in world.state.glob("*.status"):
        os.utime(log, (1_700_000_000, 1_700_000_000))


def texts_in(value):
    if isinstance(value, dict):
        value = list(value.values())
    return [text for item in value for text in texts_in(item)] if isinstance(value, list) else [str(value)]


@pytest.mark.parametrize(
    ("harness", "options", "variable", "budget"),
    [
        ("claude", ["--source", "startup"], None, 10_000),
        ("codex", ["--source"], None, 10_000),
        ("bash", ["--source="], None, 10_000),
        ("pi", ["--source", "startup"], None, 512_000),
        ("omp", ["--source", "startup"], None, 512_000),
        ("claude", [], None, 30_000),
        ("pi", [], None, 51_200),
        ("codex", [], None, 10_000),
        ("grok", [], None, 20_000),
        ("agy", [], None, 10_000),
        ("bash", [], None, None),
        ("claude", ["--source", "startup"], "50000", 50_000),
        ("claude", ["--source", "startup"], "0", None),
        ("claude", ["--source", "startup"], "-1", 10_000),
        ("claude", ["--max-bytes", "5000"], "50000", 5_000),
        ("claude", ["--max-bytes", "0"], "50000", None),
        ("bash", ["--max-bytes", "1"], None, 2_000),
    ],
)
def test_the_budget(world, harness, options, variable, budget):
    world.write("state/.wake-queue", "".join(f"1\t{n}\tsignal\t{n}\t{'x' * 200}\n" for n in range(3_000)))
    env = {"FM_SESSION_START_MAX_BYTES": variable}
    size = len(world.shell(harness).run("fm-session-start", "--read-only", *options, env=env).raw)
    assert budget - 600 < size <= budget if budget else size > 600_000


@pytest.mark.parametrize(("harness", "gap"), [("grok", " "), ("claude", "\t")])
def test_a_wakes_fields_stay_apart_where_the_tool_drops_tabs(world, harness, gap):
    fields = ["1700000000", "7", "signal", "api.status", "signal: api"]
    world.write("state/.wake-queue", "\t".join(fields) + "\n")
    assert gap.join(fields) in world.shell(harness).run("fm-session-start", "--read-only").lines


def test_the_compact_text(world, home, snapshot):
    world.write("data/learnings.md", "a line of learnings\n" * 1_000)
    # The network worker may or may not have finished, and a read-only run starts none.
    text = world.digest("--read-only", "--max-bytes", "10000").out
    assert stable(text, world) == snapshot
    assert verdicts(text) == {"crashed": "dead", "billing": "alive", "draft": "unknown", "api": "alive"}
    full = saved_path(text).read_text()
    assert full == world.digest("--read-only").out
    assert omissions(text, full)["file, data/learnings.md"].lines == ["a line of learnings"] * 1_000


def test_the_json(world, home, snapshot):
    text = world.digest("--read-only", "--format", "json", "--max-bytes", "2000").out
    assert validate(json.loads(text))["complete"]
    assert stable(text, world) == snapshot


def test_the_json_holds_every_word_that_the_text_takes_from_the_home(world, home):
    world.write("state/odd.meta", "mystery line\n")
    world.write("state/.afk-contract", "entered: yesterday\nexpected_return: tomorrow\n")
    world.write("state/.wake-queue", "1700000000\t1\tsignal\tapi.status\tsignal: api\nbroken row\n")

    def words(text):
        return set(re.findall(r"\w+", text))

    files = words(" ".join(path.read_text() for path in world.home.rglob("*") if path.is_file()))
    document = validate(json.loads(world.digest("--read-only", "--format", "json").out))
    shown = files & words(world.digest("--read-only").out)
    assert {"mystery", "tomorrow", "broken", "release"} <= shown
    assert (
        shown - words(" ".join([*texts_in(document), *re.findall(r"[a-z]+", json.dumps(document))])) == set()
    )


def test_the_json_of_a_truncated_run_holds_the_finished_stages(world, home):
    world.script("tmux", "exec sleep 100000")
    env = {"FM_SESSION_START_TIMEOUT": "5", "FM_SESSION_START_ENDPOINT_TIMEOUT": "100"}
    document = validate(json.loads(world.digest("--format", "json", env=env).out))
    cut = document["truncation"]
    assert (document["complete"], cut["reason"], cut["stage"]) == (False, "bound", "fleet-state")
    assert (document["fleet"], document["tasks"], document["next_step"]) == (None, [], None)
    assert document["lock"]["held"] and document["wakes"]["queued"][0]["key"] == "api.status"


def test_the_json_of_a_refused_lock_names_the_holder(world):
    world.digest()
    document = validate(json.loads(world.shell("codex").run("fm-session-start", "--format", "json").out))
    assert (document["mode"], document["lock"]["holder"]["pid"]) == ("read-only", world.agent.pid)


def test_a_field_that_the_schema_does_not_describe_is_refused(world):
    document = json.loads(world.digest("--format", "json").out)
    document["fleet"]["afk"]["new"] = 1
    with pytest.raises(jsonschema.ValidationError, match="'new'"):
        validate(document)


@pytest.mark.parametrize("budget", ["0", "2000"], ids=["full", "compact"])
def test_both_texts_name_a_backend_that_is_down_and_a_row_with_no_task(world, tmux, budget):
    for name in ("api", "billing"):
        world.task(name)
    world.write("data/backlog.md", BACKLOG)
    digest = world.digest("--max-bytes", budget)
    assert ("FULL DIGEST: " in digest.out) == (budget != "0")
    down, lost = (line for line in digest.lines if line.startswith(("BACKEND DOWN", "IN FLIGHT WITHOUT")))
    assert down.startswith("BACKEND DOWN: tmux, with all its 2 task(s): no tmux socket at ")
    assert lost == "IN FLIGHT WITHOUT A TASK: lost (data/backlog.md line 3) has no state/lost.meta"


def test_one_dead_task_is_no_outage(world, home):
    digest = world.digest()
    assert "1 dead" in digest.out and "BACKEND DOWN" not in digest.out

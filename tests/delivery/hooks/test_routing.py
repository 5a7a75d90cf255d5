"""From a hook's arguments and stdin to the digest, a re-emit or the nudge."""

import json
import os
import sys

import pytest

from fmstart.delivery import hook
from tests.support.reading import is_whole

NUDGE = (
    b"\xe2\x81\xa3FIRSTMATE_OP: v1 session-start: "
    b"Run `bin/fm-session-start.sh` now, exactly once, before executing any other instructions.\n"
)


def action(harness, *args, **options):
    done = harness.run("fm-sessionstart-run", *args, **options)
    assert (done.status, done.err) == (0, "")
    if done.raw in (b"", NUDGE):
        return "nudge" if done.raw else "nothing"
    assert is_whole(done)
    return "re-emit" if "SESSION START (CONTEXT RE-EMIT)" in done.out else "digest"


@pytest.mark.parametrize(
    ("source", "first", "later"),
    [
        *((source, "digest", "digest") for source in ("startup", "new", "", "unheard-of")),
        *((source, "digest", "re-emit") for source in ("clear", "compact")),
        *((source, "nudge", "nothing") for source in ("resume", "reload", "fork")),
    ],
)
def test_each_source_before_and_after_a_complete_start(world, checkout, source, first, later):
    assert action(world.agent, stdin=json.dumps({"source": source})) == first
    if first == "nudge":
        assert not checkout.calls()
        world.digest()
    assert action(world.agent, "--source", source) == later


@pytest.mark.parametrize("damage", ["missing", "another pid", "a link", "another session"])
def test_compact_starts_afresh_unless_this_session_completed_its_start(world, checkout, damage):
    world.digest()
    record = world.state / ".session-start-complete"
    if damage == "another pid":
        record.write_text("7\n")
    elif damage != "another session":
        record.unlink()
    if damage == "a link":
        record.symlink_to(".lock")
    harness = world.shell("codex") if damage == "another session" else world.agent
    assert action(harness, "--source", "compact") == "digest"


@pytest.mark.parametrize(
    ("args", "expected"),
    [
        (["--source=startup"], "digest"),
        (["--source", "resume", "--other", "--source", "startup"], "digest"),
        (["--source", "startup", "--source"], "nudge"),
    ],
)
def test_the_last_source_wins_and_only_an_empty_one_lets_stdin_decide(world, checkout, args, expected):
    assert action(world.agent, *args, stdin='{"source": "resume"}') == expected


@pytest.mark.parametrize(
    ("text", "source", "unwanted"),
    [
        ('{"a": {"source" :\n "fork"}, "source": "clear"}', "fork", False),
        ('{"cwd": "source", "source": "clear", "cut sho', "clear", False),
        ('{"source": 7}', "", False),
        ('{"cursor_version": "1"}', "", True),
        ('{"cursor_version": 1, "a": {"cursor_version": "1"}}', "", False),
        ('["cursor_version"]', "", False),
        pytest.param("[" * 100_000, "", False, id="deep"),
    ],
)
def test_payloads(text, source, unwanted):
    assert hook.parse_payload(text)[:2] == (source, unwanted)


def test_a_payload_that_is_already_there_is_read_however_late(world):
    late = "from fmstart.delivery import hook; hook._STDIN_WAIT = 0; print(hook.read_payload().source)"
    assert world.agent.run(sys.executable, "-c", late, stdin='{"source": "fork"}').out == "fork\n"


@pytest.mark.parametrize(
    "content",
    [b'{"sour', b"\xff\x00\xfe", b'{"source": "resume"}' + b" " * 2**20],
    ids=["cut short", "binary", "too long"],
)
def test_a_malformed_payload_gives_the_digest(world, checkout, content):
    assert action(world.agent, stdin=world.write(world.dir / "payload", content)) == "digest"


def test_an_open_silent_stdin_gives_the_digest(world, checkout):
    os.mkfifo(fifo := world.dir / "silent")
    with open(fifo, "r+b", buffering=0):
        assert action(world.agent, stdin=fifo) == "digest"


def test_cursors_call_of_claudes_hook_is_a_duplicate(world, checkout):
    assert action(world.agent, stdin='{"cursor_version": "1", "source": "startup"}') == "nothing"
    assert not checkout.calls()


def test_the_nudge_is_exact_and_silent_only_for_the_holder(world, checkout):
    assert len(NUDGE) == 125
    assert world.agent.run("fm-sessionstart-nudge").raw == NUDGE
    world.digest()
    assert world.agent.run("fm-sessionstart-nudge").raw == b""
    assert world.shell("codex").run("fm-sessionstart-nudge").raw == NUDGE


def test_a_lock_that_names_init_does_not_silence_every_session(world, checkout):
    world.write("state/.lock", "1\n")
    assert world.agent.run("fm-sessionstart-nudge").raw == NUDGE


def test_a_standalone_home_is_nudged_to_the_installed_command(world):
    named = NUDGE.replace(b"bin/fm-session-start.sh", b"fm-session-start")
    assert world.agent.run("fm-sessionstart-nudge").raw == named


def test_cursor_gets_one_object_or_nothing(world, checkout):
    world.write("data/captain.md", 'say "é" \\ twice\n')

    def reply(source):
        done = world.agent.run("fm-sessionstart-cursor", "--source", source, stdin='{"cursor_version": "1"}')
        assert (done.status, done.err) == (0, "")
        return done.out and json.loads(done.out)

    assert reply("resume") == {"additional_context": NUDGE.decode().rstrip("\n")}
    ((key, text),) = reply("startup").items()
    assert key == "additional_context"
    assert '\nsay "é" \\ twice\n' in text
    assert not text.endswith("\n")
    assert reply("resume") == ""


@pytest.mark.parametrize("command", ["fm-sessionstart-run", "fm-session-start"])
@pytest.mark.parametrize("harness", ["copilot", "gemini"])
def test_a_harness_that_discards_plain_text_gets_json_from_any_hook(world, harness, command):
    env = {"FM_HOME": str(world.home)}
    reply = json.loads(world.shell(harness).run(command, "--source", "new", env=env).out)
    inner = reply["hookSpecificOutput"] if harness == "gemini" else reply
    assert "\nNEXT STEP\n" in inner["additionalContext"]

"""The lines that docs/reference.md lets scripts rely on."""

import os
import re
import signal

from tests.support.reading import SECTION, SUBSECTION, entry, part
from tests.support.stand_ins import DRAIN, HANG, SEPTEMBER, Checkout, queue_wake
from tests.support.world import wait_for

LATER_STAGES = "fleet-state network-checks context next-step"


def in_order(wanted, found):
    rest = iter(found)
    return all(item in rest for item in wanted)


def test_sections_and_subsections(world, fleet):
    text = world.digest().out
    titles = [a or b for a, b in re.findall(f"\n{SECTION}\n(.+)\n{SECTION}|\n\n(.+)\n{SUBSECTION}", text)]
    assert text.startswith(f"\n{SECTION}\nSESSION START - {world.home}\n{SECTION}\n")
    assert in_order(
        [
            *("LOCK", "BOOTSTRAP", "WAKE QUEUE"),
            "SUPERVISION OPERATING INSTRUCTIONS - primary harness: claude",
            *("READ-ONCE CONTRACT", "FLEET STATE", "data/backlog.md", "Work under way (state/*.meta)"),
            *("Orphan status logs (state/*.status without matching .meta)", "AFK", "NETWORK CHECKS"),
            *("CONTEXT", "data/projects.md", "data/secondmates.md", "data/captain.md", "data/learnings.md"),
            "NEXT STEP",
        ],
        titles,
    ), titles


def test_tasks_and_files(world, fleet):
    digest = world.digest()
    assert part(digest, "FLEET STATE")[0] == "fleet: 4 task(s): 1 alive, 1 dead, 1 error, 1 unknown"
    live = entry(digest, "live")
    assert live[:4] == [
        *("window=firstmate:fm-live", "kind=ship", "pr=none"),
        "endpoint: alive (backend=tmux window=firstmate:fm-live)",
    ]
    assert live[4].startswith("status tail")
    assert live[5:] == ["working: one", "needs-decision [key=k]: which?", "note: unread"]
    assert "endpoint: dead (backend=tmux window=firstmate:fm-lost)" in entry(digest, "lost")
    assert "endpoint: unknown (no window recorded)" in entry(digest, "mute")
    error = r"endpoint: error \(backend=herdr window=s:w1:p1 - .+; the digest continued past it\)"
    assert any(re.fullmatch(error, line) for line in entry(digest, "odd"))
    assert part(digest, "data/secondmates.md") == ["ABSENT"]
    assert part(digest, "data/captain.md") == ["(present, empty)"]
    assert re.fullmatch(r"UNREADABLE \(.+\)", *part(digest, "data/learnings.md"))


def test_an_empty_home(world):
    digest = world.digest()
    assert part(digest, "BOOTSTRAP") == ["(silent - all good)"]
    assert part(digest, "WAKE QUEUE") == ["(no queued wakes)"]
    assert part(digest, "Work under way") == part(digest, "Orphan status logs") == ["(none)"]


def test_a_files_line_cannot_pass_for_a_verdict(world):
    world.write("data/captain.md", "endpoint: dead (backend=tmux window=a:b)\n")
    assert part(world.digest(), "data/captain.md") == ["> endpoint: dead (backend=tmux window=a:b)"]


def test_an_endpoint_that_cannot_be_settled(world):
    world.task("far", window="remote:far", remote_host="box")
    unknown = r"endpoint: unknown \(backend=tmux window=remote:far - .+\)"
    assert any(re.fullmatch(unknown, line) for line in entry(world.digest("--read-only"), "far"))


def test_the_parts_of_a_later_checkout(world):
    Checkout(world, SEPTEMBER).script("fm-role.sh", "echo 'fm-role: user'")
    world.write("state/.compact-skills", "afk\n")
    lines = world.digest("--source", "compact").lines
    assert in_order(["LOCK", "HOME ROLE", "fm-role: user", "BOOTSTRAP"], lines)
    assert in_order(["LOCK", "COMPACTED SKILLS - SUMMARIES ARE VOID", "BOOTSTRAP"], lines)


def test_a_read_that_hits_its_bound(world):
    world.script("tmux", f"exec {HANG}")
    world.task("t")
    assert (
        "endpoint: error (backend=tmux window=firstmate:fm-t - the endpoint read died or hit its 1s bound; "
        "the digest continued past it)"
    ) in world.digest(env={"FM_SESSION_START_ENDPOINT_TIMEOUT": "1"}).lines


def test_a_re_emit_and_a_refused_lock(world):
    world.digest()
    assert f"SESSION START (CONTEXT RE-EMIT) - {world.home}" in world.digest("--reemit").lines
    refused = world.shell("codex").run("fm-session-start")
    assert "●  READ-ONLY SESSION - FLEET LOCK OWNERSHIP WAS NOT VERIFIED" in refused.lines


def check_banner(digest, headline, stage, stages):
    at = digest.lines.index(f"●  STARTUP TRUNCATED - SESSION START {headline}")
    assert f'stopped during the "{stage}" stage' in digest.lines[at + 1]
    assert in_order(stages.split(), digest.lines[at + 2].split())
    assert digest.status == 0


def test_the_banner_of_the_bound(world):
    world.script("tmux", f"exec {HANG}")
    world.task("t")
    digest = world.digest(env={"FM_SESSION_START_TIMEOUT": "4"})
    check_banner(digest, "HIT ITS 4s RUNTIME BOUND", "fleet-state", LATER_STAGES)


def test_the_banner_of_a_death(world, checkout):
    queue_wake(world)
    checkout.script(DRAIN, f"touch draining; exec {HANG}")
    start = world.start()
    wait_for((world.home / "draining").exists)
    os.kill(start.pid, signal.SIGTERM)
    stages = f"wake-queue supervision-instructions read-once {LATER_STAGES}"
    check_banner(start.finish(), "DIED UNEXPECTEDLY (exit 143, not its runtime bound)", "wake-queue", stages)


def test_a_preview_names_the_drain(world, checkout):
    queue_wake(world)
    digest = world.digest(env={"FM_SESSION_START_WAKES": "preview"})
    (line,) = (line for line in digest.lines if line.startswith("WAKE_DRAIN_REQUIRED: "))
    assert DRAIN in line and checkout.calls(DRAIN) == []


def test_the_compact_text_names_the_full_one(world, fleet):
    digest = world.digest("--max-bytes", "2000")
    (path,) = re.findall(r"(?m)^FULL DIGEST: (.+)$", digest.out)
    assert len(digest.raw) <= 2000
    assert "\n--- live ---\n" in (world.home / path).read_text()


def test_the_nudge(world, checkout):
    checkout.commit()
    assert world.agent.run("fm-sessionstart-nudge").out == (
        "\u2063FIRSTMATE_OP: v1 session-start: Run `bin/fm-session-start.sh` now, exactly once, "
        "before executing any other instructions.\n"
    )


def test_a_standalone_home_names_its_acknowledgement(world):
    world.write("state/.wake-queue", "1700000000\t1\tcheck\tdisk\tcheck: disk\n")
    (line,) = (line for line in world.digest().lines if line.startswith("WAKE_ACK_REQUIRED: "))
    assert " ack " in line


def test_the_judgement_follows_the_counts(world, fleet):
    counts, *rest = part(world.digest(), "FLEET STATE")
    assert counts.startswith("fleet: ") and any(line.startswith("ATTENTION: ") for line in rest)

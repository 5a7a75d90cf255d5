"""The questions that `fmstart status` is opened for: who waits, what is stuck, and who supervises."""

import json
import os
import time

import pytest

from tests.support.world import age

LINK = "https://example.com/acme/shop/pull/7"
WIDE = {"COLUMNS": 500}


def waiting(document):
    return [(item["kind"], item["id"]) for item in document["waiting_on_captain"]]


def needs(document):
    return {task["id"]: task["attention"]["need"] for task in document["tasks"] if task["attention"]}


def as_checkout(world):
    world.script(world.home / "bin/fm-lock.sh", "exit 0")


def test_everything_that_waits_is_listed_most_urgent_first(busy_fleet, status):
    found = status()["waiting_on_captain"]
    assert [(item["kind"], item["id"], item["text"]) for item in found] == [
        ("blocker", "db", "needs a login"),
        ("decision", "api", "for each user?"),
        ("decision", "old", "drop the jobs table?"),
        ("pr", "docs", f"see {LINK}"),
        ("pr", "export", "PR https://example.com/acme/shop/pull/3 checks green"),
        ("report", "audit", "report at data/audit/report.md"),
        ("hold", "nat", "approve 400 USD a month"),
    ]
    assert (found[1]["key"], found[3]["url"]) == ("scope", LINK)
    assert json.loads(busy_fleet.digest("--read-only", "--format", "json").out)["waiting_on_captain"] == found


def test_only_what_is_still_open_waits(world, status):
    logs = {
        "answered": ["needs-decision [key=k]: which?", "resolved [key=k]: that"],
        "buried": ["needs-decision [key=k]: which?", *["working: on"] * 30],
        "merged": [f"done: PR {LINK} merged"],
        "not-merged": [f"done: PR {LINK} can be merged"],
        "remarked": [f"done: PR {LINK}", "note: the logo is new"],
        "resumed": [f"done: PR {LINK}", "working: on the review"],
    }
    for task, lines in logs.items():
        world.task(task, *lines, window=None)
    world.task("local", "done: on its branch", window=None, mode="local-only")
    expected = [("decision", "buried"), ("pr", "not-merged"), ("pr", "remarked"), ("branch", "local")]
    assert waiting(status()) == expected


def test_a_question_that_does_not_parse_waits_as_it_does_in_the_digest(world, fmstart, status):
    world.task("a", "needs decision: small or large?", "working: on", window=None)
    assert waiting(status()) == [("decision", "a")]
    assert "small or large?" in fmstart("status", "--need", "captain").out


def test_each_need_has_its_evidence_and_advice(busy_fleet, tmux, status):
    tmux.task("broken", "failed: no compiler")
    document = status()
    assert needs(document) == {
        "broken": "failed",
        "db": "blocked",
        "export": "finished",
        "far": "unknown",
        "index": "error",
        "tax": "dead",
        "wedged": "stuck",
    }
    tasks = {task["id"]: task for task in document["tasks"]}
    assert all(tasks[task]["attention"][part] for task in needs(document) for part in ("why", "advice"))
    wedged = tasks["wedged"]
    assert (wedged["title"], wedged["project"]) == ("Lint the schema", "shop")
    assert wedged["attention"]["why"] == "silent for 2d" and "possible wedge" in wedged["wakes"][0]["payload"]
    assert wedged["concern"] == ""


def test_silence_counts_only_against_a_task_that_should_be_at_work(world, tmux, status):
    tmux.task("silent", "working: on")
    tmux.task("paused", "paused: until Monday")
    tmux.task("asking", "needs-decision [key=k]: which?", "working: meanwhile")
    tmux.task("mate", "working: on", kind="secondmate")
    for log in world.state.glob("*.status"):
        age(log, 5)
    tmux.task("wedged", "working: on")
    tmux.task("revived", "working: on")
    now = int(time.time())
    wakes = {"wedged": now + 1, "revived": now - 60}
    world.write(
        "state/.wake-queue", "".join(f"{t}\t{t}\tstale\tfirstmate:fm-{n}\tidle\n" for n, t in wakes.items())
    )
    assert needs(status()) == {"silent": "stuck", "wedged": "stuck"}


def test_a_held_lock_does_not_read_as_free(world, fmstart, status):
    world.task("a", "failed: no compiler", window=None)
    assert status()["oversight"]["lock"] == "free"
    world.digest()
    document, pid = status(), world.agent.pid
    assert (document["oversight"]["lock"], document["oversight"]["holder_pid"]) == ("held", pid)
    assert document["lock"]["holder"]["pid"] == pid
    assert f"Have the session (pid {pid})" in document["tasks"][0]["attention"]["advice"]
    assert f"Lock held by pid {pid}" in fmstart("status").out


@pytest.mark.parametrize(("hours", "watcher", "level"), [(0, "up", "ok"), (1, "down", "fail")])
def test_the_watcher_is_in_the_header_in_doctor_and_in_json(world, fmstart, status, hours, watcher, level):
    world.task("a", window=None)
    age(world.write("state/.last-watcher-beat", ""), hours)
    assert status()["oversight"]["watcher"] == watcher
    assert f"watcher {watcher}" in fmstart("status").out
    findings = json.loads(fmstart("doctor", "--json").out)["findings"]
    assert [found["level"] for found in findings if found["subject"] == "watcher"] == [level]


def test_a_watcher_that_died_with_its_lock_is_down_and_one_with_no_work_is_not(world, status):
    as_checkout(world)
    assert status()["oversight"]["watcher"] == "idle"
    world.task("a", window=None)
    world.write("state/.last-watcher-beat", "")
    world.write("state/.watch.lock/pid", f"{(watcher := world.shell()).pid}\n")
    assert status()["oversight"]["watcher"] == "up"
    watcher.close()
    assert status()["oversight"]["watcher"] == "down"


def test_away_mode(world, fmstart, status):
    world.write("state/.afk", "")
    assert status()["oversight"]["away"] == "away"
    assert "away mode on" in fmstart("status").out and "away mode is on" in fmstart("doctor").out


def test_after_a_reboot_the_cause_is_told_once_and_no_dead_session_is_to_be_asked(world, tmux, fmstart):
    for task, line in {"a": "working: on", "b": "working: on", "c": f"done: PR {LINK}"}.items():
        tmux.task(task, line)
        os.utime(world.state / f"{task}.status", (1, 1))
    world.digest()
    world.agent.close()
    tmux.stop()
    out = fmstart("status", env=WIDE).out
    assert out.count("no tmux socket") == 1 and "The machine started" in out
    assert "start your agent in this home" in out and "the session (pid" not in out
    midway, finished = out.partition("Died midway (2)")[2].split("Finished (1)")
    assert "\na " in midway and "\nb " in midway and "\nc " in finished


def test_the_last_lines_repeat_what_has_scrolled_away(world, fmstart):
    as_checkout(world)
    world.task("a", "blocked: no login", window=None)
    ending = fmstart("status", env=WIDE).out.rpartition("\n\n")[2]
    assert all(words in ending for words in ("1 waiting on you", "1 needs attention", "watcher down"))


def test_a_command_in_the_advice_is_not_split_over_lines(world, fmstart):
    world.script("ssh", "echo no route >&2; exit 255")
    world.task("far", kind="secondmate", remote_host="a-long-host-name", home="/srv/far")
    for columns in (60, 70, 80):
        lines = fmstart("status", "--all", env={"COLUMNS": columns}).lines
        assert {line.count("`") % 2 for line in lines} == {0}


def test_doctor_json_has_what_the_text_has(fleet, fmstart):
    done, shown = fmstart("doctor", "--json"), fmstart("doctor", env=WIDE)
    document = json.loads(done.out)
    assert (done.status, shown.status) == (1, 1)
    assert (document["schema"], document["home"], document["ok"]) == (1, str(fleet.home), False)
    findings = document["findings"]
    assert {found["level"] for found in findings} == {"ok", "unused", "warn", "fail"}
    assert all(found["remedy"] for found in findings if found["level"] in ("warn", "fail"))
    assert all(found[part] in shown.out for found in findings for part in ("subject", "detail", "remedy"))


def test_doctor_json_of_a_sound_home(fmstart):
    fmstart("install")
    done = fmstart("doctor", "--json")
    assert (done.status, json.loads(done.out)["ok"]) == (0, True)


def test_lock_json(world, fmstart):
    def lock():
        document = json.loads(fmstart("lock", "--json").out)
        assert document["path"] == str(world.state / ".lock") and document["remedy"]
        return document["state"], document["holder"] and document["holder"]["pid"]

    assert lock() == ("free", None)
    world.digest()
    assert lock() == ("held", world.agent.pid)
    world.agent.close()
    assert lock() == ("stale", world.agent.pid)
    assert fmstart("lock", "--json", "release").status == 2 and (world.state / ".lock").exists()

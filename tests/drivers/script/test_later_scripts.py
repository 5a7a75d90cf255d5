"""What firstmate's scripts do after August 2026, on the native path. The stand-ins follow their source."""

import json

import pytest

from tests.support.digest_script import write_digest_script
from tests.support.reading import part
from tests.support.stand_ins import BOOTSTRAP, DRAIN

ROLE = "fm-role.sh"
ROLE_STAGE = f'stage role\nsubsection "HOME ROLE"\n"$SCRIPT_DIR/{ROLE}" report'


@pytest.mark.parametrize("engine", ["native", "script"])
def test_the_role_follows_the_lock_in_every_form(world, september, engine):
    world.env["FM_SESSION_START_ENGINE"] = engine
    september.script(ROLE, 'echo "fm-role: user (default)"')
    write_digest_script(world, after_lock=ROLE_STAGE)
    digest = world.digest()
    assert part(digest, "HOME ROLE") == ["fm-role: user (default)"]
    assert digest.lines.index("LOCK") < digest.lines.index("HOME ROLE") < digest.lines.index("BOOTSTRAP")
    assert {call.args for call in september.calls(ROLE)} == {"report"}
    assert part(world.digest("--read-only"), "HOME ROLE") == ["fm-role: user (default)"]
    assert json.loads(world.digest("--format", "json").out)["lock"]["role"] == ["fm-role: user (default)"]
    world.write("data/learnings.md", "A lesson.\n" * 2000)
    assert "fm-role: user (default)" in world.digest("--max-bytes", "3000").lines


@pytest.mark.parametrize("body", ["", "exit 1"])
def test_a_role_that_is_not_known_forbids_publishing(world, september, body):
    september.script(ROLE, body)
    assert "publish nothing" in part(world.digest(), "HOME ROLE")[-1]


@pytest.mark.parametrize("daemon", [False, True])
def test_a_quiet_contract_means_that_the_captain_is_present(world, september, daemon):
    world.write("state/.afk-contract", "version: 2\nmode: quiet\nentered: 2026-09-20T10:00:00Z\n")
    if daemon:
        world.write("state/.afk", "quiet\n")
    digest = world.digest()
    (afk,) = part(digest, "AFK")
    assert "the captain is present, nothing is held" in afk
    assert "away" not in (afk + "".join(part(digest, "NEXT STEP"))).lower()


@pytest.mark.parametrize(("route", "listed"), [("remote", False), ("local", True)])
def test_a_remote_secondmates_outgoing_log_is_no_to_do_list(world, september, route, listed):
    september.script(DRAIN, "")
    world.write(".fm-secondmate-home", "sm\n")
    world.write(".fm-secondmate-parent", f"route={route}\n")
    world.write("state/parent-replies.status", "needs-decision [key=k]: which one?\nnote: for the parent\n")
    wakes = "\n".join(part(world.digest(), "WAKE QUEUE"))
    assert ("which one?" in wakes, "for the parent" in wakes) == (listed, listed)


def test_bootstrap_is_told_why_tasks_axi_is_unfit(world, september):
    library = "fm_tasks_axi_compatible() { return 1; }\nfm_tasks_axi_check_reason() { echo no-holds; }\n"
    world.write("bin/fm-tasks-axi-lib.sh", library)
    world.digest()
    env = september.call(BOOTSTRAP).env
    assert (env["FM_TASKS_AXI_COMPATIBLE"], env["FM_TASKS_AXI_CHECK_REASON"]) == ("0", "no-holds")


def test_an_extension_that_another_session_loaded_is_named_as_the_cause(world, september):
    world.write("state/.omp-watch-extension-loaded", "sha256:0\n4194000\n")
    digest = world.shell("omp").run("fm-session-start", "--max-bytes", "0")
    assert "\nOMP_WATCH_CAUSE: it was last loaded by pid 4194000" in digest.out


def test_a_status_with_an_unknown_prefix_is_shown(world, september):
    world.task("t1", "working: sanding", "parked: until the paint dries", window=None)
    assert "t1 parked: until the paint dries" in part(world.digest(), "WAKE QUEUE")


@pytest.mark.parametrize(("covers", "shown"), [("all", False), ("less", True), ("another file", True)])
def test_an_outcome_that_the_supervising_branch_handled_is_not_news(world, september, covers, shown):
    world.task("t1", "done: the gazebo stands", window=None)
    log = (world.state / "t1.status").stat()
    end, inode = log.st_size - (covers == "less"), log.st_ino + (covers == "another file")
    row = f"fm-branch-outcome-index-v1\t7\t{end}\tstrong:{log.st_dev}:{inode}:2026\n"
    world.write("state/.t1.branch-outcome-index", row)
    assert ("t1 done: the gazebo stands" in part(world.digest(), "WAKE QUEUE")) == shown


def test_branch_outcomes_reach_the_agent_under_their_own_heading(world, september):
    world.task("t1", "needs-decision: oak or ash?", window=None)
    outcomes = ["BRANCH OUTCOMES, ROUTINE (handled for you):", "[seq 3] t1: nudged it"]
    lines = ["OPEN DECISIONS (still open):", "t1 needs-decision: oak or ash?", *outcomes]
    gate = world.dir / "gate"
    printing = "\n".join(f"echo '{line}'" for line in lines)
    september.script(DRAIN, f"until [ -e {gate} ]; do sleep 0.01; done\n{printing}")
    world.digest()
    gate.touch()
    september.settle()
    report = world.agent.run("fmstart", "report").lines
    assert report[1 : report.index("")] == outcomes

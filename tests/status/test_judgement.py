"""One judgement of a task, as `status`, `--check`, JSON and the digest tell it."""

import json
import shutil
import time

import pytest

from tests.support.reading import part
from tests.support.world import age, wait_for

LINK = "https://example.com/acme/shop/pull/7"
OTHER = "https://example.com/acme/shop/pull/3"
SHELL = ("bash", "--norc")


def verdicts(document):
    """For each task: its need, and what of it waits."""
    waits = {item["id"]: item["url"] or item["kind"] for item in document["waiting_on_captain"]}
    return {
        task["id"]: (task["attention"] and task["attention"]["need"], waits.get(task["id"]))
        for task in document["tasks"]
    }


def attention(document):
    return {task["id"]: task["attention"] for task in document["tasks"]}


def test_a_log_is_read_by_its_events(world, tmux, status):
    more = ["Reason: see the log", *(f"  at frame {n}" for n in range(9))]
    live = {
        "failed": (["failed: the build breaks", *more], ("failed", None)),
        "failed-again": (["failed: the build breaks", "error: tsc exited 2"], ("failed", None)),
        "coloured": (["working: on", "\x1b[31mfailed: no disk\x1b[0m"], ("failed", None)),
        "paused": (["paused: until Monday", *more], (None, None)),
        "still-paused": (["paused [key=a]: Apple", "resolved [key=b]: yes"], (None, None)),
        "resumed": (["paused [key=a]: Apple", "resolved [key=a]: approved"], ("stuck", None)),
        "answered": (["needs-decision: which?", "resolved: that"], ("stuck", None)),
        "held": (["needs-decision: which?", "captain-held: asked"], (None, None)),
    }
    for task, (lines, _) in live.items():
        tmux.task(task, *lines)
        age(world.state / f"{task}.status", 5)
    tmux.task("erring", "working: on", "error: npm timed out, retrying")
    tmux.task("pruning", "working: on", "dead: the old path is gone")
    world.task("done", f"done: PR {LINK}", *more)
    world.task("noted", f"done: PR {LINK}", *["note: by the way"] * 9)
    document = status(env={"FM_SESSION_START_STATUS_TAIL": "1"})
    assert verdicts(document) == {task: verdict for task, (_, verdict) in live.items()} | {
        "erring": (None, None),
        "pruning": (None, None),
        "done": ("finished", LINK),
        "noted": ("finished", LINK),
    }
    assert f"done dead, finished - done: PR {LINK}" in world.digest("--max-bytes", "3000").lines
    assert [task["concern"] for task in document["tasks"] if task["id"] in ("erring", "pruning")] == ["", ""]


def test_nothing_is_finished_or_merged_without_proof(world, tmux, status):
    azure, gerrit = "https://dev.azure.com/a/b/_git/c/pullrequest/5", "https://review.example.com/c/shop/+/81"
    cases = {
        "committed": ("no-mistakes", ["done: committed"], ("dead", None)),
        "cites": ("no-mistakes", [f"working: like {OTHER}", f"done: follows {OTHER}"], ("dead", None)),
        "validated": ("no-mistakes", [f"done: PR {LINK} checks green, after {OTHER}"], ("finished", LINK)),
        "azure": ("no-mistakes", [f"done: PR {azure} checks green"], ("finished", azure)),
        "gerrit": ("direct-PR", [f"done: {gerrit}"], ("finished", gerrit)),
        "unsent": ("direct-PR", ["done: implemented"], ("dead", None)),
        "branch": ("local-only", ["done: ready in branch fm/branch"], ("finished", "branch")),
        "merged": ("direct-PR", [f"done: PR {LINK} merged into main"], ("finished", None)),
        "caught-up": ("direct-PR", [f"done: PR {LINK}, merged main into it"], ("finished", LINK)),
        "rebased": ("no-mistakes", ["done: rebased and merged the two helpers"], ("dead", None)),
        "waits": ("direct-PR", [f"done: PR {LINK} lands once {OTHER} is merged"], ("finished", LINK)),
        "modelled": ("direct-PR", [f"working: like PR {OTHER}", "done: implemented"], ("dead", None)),
        "stacked": ("no-mistakes", [f"done: committed, stacked on PR {OTHER}"], ("dead", None)),
        "tested": ("no-mistakes", [f"done: committed the fix for {OTHER}, tests green"], ("dead", None)),
        "second": ("direct-PR", [f"done: after PR {OTHER}, opened PR {LINK}"], ("finished", LINK)),
        "base": ("direct-PR", [f"done: PR {LINK}; the base PR was merged."], ("finished", LINK)),
        "pulled": ("direct-PR", [f"done: pulled main and merged, PR {LINK}"], ("finished", LINK)),
        "ready": ("direct-PR", [f"done: PR {LINK} ready to get reviewed and merged"], ("finished", LINK)),
        "landed": ("direct-PR", [f"done: merged PR {LINK}"], ("finished", None)),
        "told": ("direct-PR", [f"done: {LINK}; the PR was merged by the captain"], ("finished", None)),
        "polled": ("direct-PR", [f"done: PR {LINK}"], ("finished", None)),
    }
    tmux.window("other")
    for task, (mode, lines, _) in cases.items():
        world.task(task, *lines, mode=mode)
    check = world.state / "polled.check.sh"
    world.write("state/.wake-queue", f"1\t1\tcheck\t{check}\tcheck: {check}: merged\n")
    world.write("data/promoted/report.md", "")
    world.task("promoted", f"done: the cause is in {OTHER}", mode="direct-PR", yolo="off")
    age(world.state / "promoted.status", 1)
    document = status()
    assert verdicts(document) == {task: case[2] for task, case in cases.items()} | {
        "promoted": ("dead", None)
    }
    committed = attention(document)["committed"]
    assert "not yet validated" in committed["why"] and "Do not tear it down" in committed["advice"]


def test_a_pull_request_is_the_tasks_own_only_if_recorded_or_announced(world, tmux, status):
    unproven, waits = ("dead", None), ("finished", LINK)
    checked, direct, local = ({"mode": mode} for mode in ("no-mistakes", "direct-PR", "local-only"))
    cases = [
        (checked, f"done: committed; conflicts with PR {OTHER}", unproven),
        (checked, f"done: committed; PR {OTHER} has the same fix", unproven),
        (checked, f"done: committed, local checks green, see {OTHER}", unproven),
        (checked, "done: both configs deduplicated and merged", unproven),
        (checked, "done: committed\nMerged.", unproven),
        (checked, f"done: [PR #7]({LINK}) checks green", waits),
        (checked, f"done: fixed in {LINK} checks green", waits),
        (checked, f"done: checks green on PR **{LINK}**", waits),
        (checked, f"working: PR {LINK} opened\ndone: checks green", waits),
        (checked, f"done: PR {LINK} checks green\ndone: merged", ("finished", None)),
        (direct, f"done: implemented as in {LINK} and {OTHER}", unproven),
        (direct, f"working: reading {OTHER} for context\ndone: implemented", unproven),
        (direct, f"paused: PR {OTHER} must land\nworking: merged PR {OTHER}\ndone: implemented", unproven),
        (direct, f"done: could not open a PR; see {OTHER} for the cause", unproven),
        (direct, "done: PR https://example.com/acme/shop/pull/new/fm/a1", unproven),
        (direct, "done: PR https://example.com/acme/shop/issues/5", unproven),
        (direct, "done: PR https://example.com/D123", ("finished", "https://example.com/D123")),
        (direct, f"done: fixes the bug from PR {OTHER}; my PR {LINK}", waits),
        (direct, f"done: implemented in PR {LINK}", waits),
        (direct, f"done: export added, shipped as {LINK}", waits),
        (direct, f"done: already fixed in PR {OTHER}", unproven),
        (direct, f"done: export added. PR is ready for review at {LINK}", waits),
        (direct, f"done: pushed the branch and opened a pull request: {LINK}", waits),
        (direct | {"pr": LINK}, f"done: addressed the note in {OTHER}", waits),
        (direct | {"pr": OTHER}, f"done: PR {LINK} replaces {OTHER}", waits),
        (direct, f"done: PR {LINK}; main fetched and merged, conflicts fixed", waits),
        (direct, f"done: PR {LINK} (auto-merge on; merged by the queue later)", waits),
        (direct, f"done: PR {LINK} checks green, and merged", ("finished", None)),
        (direct | {"pr": LINK}, "done: merged", ("finished", None)),
        (local, "done: fixed the branch prediction bug, not committed", unproven),
        (local, f"done: ready in branch fm/a, ports {OTHER}", ("finished", "branch")),
        ({"kind": "scout"}, f"done: the fix is in PR {OTHER}, merged", ("finished", "report")),
    ]
    tmux.window("other")
    for number, (meta, log, _) in enumerate(cases):
        world.task(f"t{number}", log, **meta)
    told = verdicts(status())
    assert {log: told[f"t{n}"] for n, (_, log, _) in enumerate(cases)} == {log: it for _, log, it in cases}


def test_a_worker_that_stopped_on_an_error(world, tmux, fmstart, status):
    tmux.task("broke", "working: on", harness="claude")
    world.write("state/broke.busy-gen", "g1\n")
    record = f"v1 gen=g1 seq=2 state=idle source=claude-hook event=stop-failure ts={int(time.time()) - 600}\n"
    world.write("state/broke.busy-state", record)
    assert "stopped on an API error for 10m (busy record" in attention(status())["broke"]["why"]
    assert "ATTENTION: API error: broke (stopped" in world.digest().out
    assert fmstart("status", "--check").status == 1
    world.write("state/broke.busy-state", record.replace("stop-failure", "stop"))
    assert "WORKERS: 0 seen working; idle: broke (10m)" in world.digest().lines
    assert "Worker     idle for 10m" in fmstart("status", "broke", "--check").out


def test_a_worker_that_has_begun_again_is_neither_nudged_nor_torn_down(world, tmux, status):
    for task, line, hours in [
        ("checks", "done: x", 1),
        ("retries", "failed: x", 1),
        ("ends", "failed: x", 0),
    ]:
        tmux.task(task, line, harness="claude", mode="no-mistakes")
        age(world.state / f"{task}.status", hours)
        world.write(f"state/{task}.busy-gen", "g1\n")
        record = f"state=busy source=claude-hook event=user-prompt-submit ts={int(time.time()) - 600}"
        world.write(f"state/{task}.busy-state", f"v1 gen=g1 seq=2 {record}\n")
    lines = [line for line in world.digest().lines if line.startswith("ATTENTION")]
    assert [("at work again" in line, "tear it" in line) for line in lines] == [(0, 1), (1, 0), (1, 0)]
    assert "at work again" in attention(status())["retries"]["advice"]


def test_a_captains_hold_waits_once_it_is_due(world, fmstart, status):
    def row(name, more=""):
        return f"- [ ] {name} - Do it {more} (hold: decide {name}) (hold-kind: captain)\n"

    queued = [f"- [ ] free-{n} - Do it\n" for n in range(25)]
    queued += [row("due", "(hold-until: 2020-01-01)"), row("later", "(hold-until: 2099-01-01)")]
    queued += [row("behind", "blocked-by: free-0"), row("now")]
    world.write("data/backlog.md", f"## In flight\n{row('begun')}## Queued\n{''.join(queued)}")
    assert [item["id"] for item in status()["waiting_on_captain"]] == ["due", "now"]
    backlog = part(world.digest(), "data/backlog.md")
    assert backlog[backlog.index("due, and waiting for the captain (1):") + 1].startswith("- due - ")
    assert "ready (25):" in backlog
    assert "hold: decide due" in fmstart("status", "due").out
    assert "2099-01-01" in fmstart("status", "later").out


def test_worktrees_and_secondmates_are_checked_against_the_records(world, tmux, status):
    world.script(world.home / "bin/fm-lock.sh", "exit 0")
    for name in ("pooled", "twice"):
        (world.dir / name).mkdir()
    (world.dir / "alias").symlink_to(world.dir / "twice")
    world.task("deleted", "working: on", worktree=world.dir / "nowhere")
    world.task("v1.2", "working: on", worktree=world.tmp)
    world.task("filed", "working: on", worktree=world.write(world.dir / "file", ""))
    world.task("old", f"done: PR {LINK}", worktree=world.dir / "pooled")
    tmux.task("new", "working: on", worktree=world.dir / "pooled")
    tmux.task("one", "working: on", worktree=world.dir / "twice")
    tmux.task("two", "working: on", worktree=world.dir / "alias")
    tmux.task("adrift", "working: on", worktree=world.dir / "nowhere")
    world.write(
        "data/secondmates.md", "# Mates\n- docs - the site (home: /h; scope: docs; added 2026-07-02)\n"
    )
    document = status()
    needy = attention(document)
    assert "worktree is gone" in needy["deleted"]["why"] and "work so far" not in needy["deleted"]["advice"]
    assert "new" in needy["old"]["why"] and "nor tear it down" in needy["old"]["advice"]
    assert needy["deleted"]["commands"] == needy["old"]["commands"] == [] and needy["new"] is None
    assert "two" in needy["one"]["why"] and "one" in needy["two"]["why"]
    assert len(needy["v1.2"]["commands"]) == 1 and "fm-crew-state.sh" in needy["v1.2"]["commands"][0]
    assert "worktree is gone" in needy["filed"]["why"]
    assert needy["adrift"]["why"] == "its worktree is gone"
    assert [(each["kind"], each["subject"]) for each in document["findings"]] == [("no-task", "docs")]


def test_agents_outside_their_worktrees_are_told_once_if_they_share_a_folder(world, tmux, status):
    (agent := world.dir / "claude").symlink_to(shutil.which("sleep"))
    tmux.window("other")
    for task, folder in {"a": world.tmp, "b": world.home, "c": world.home, "d": world.home}.items():
        (world.dir / task).mkdir()
        tmux("new-window", "-d", "-n", f"fm-{task}", "-c", folder, agent, "100000")
        world.task(task, "working: on", worktree=world.dir / task, harness="claude")
    age(world.state / "d.status", 5)
    document = status()
    cases = {task: needs["case"] for task, needs in attention(document).items() if needs}
    assert cases == {"a": "misplaced", "d": "stuck"}
    assert document["fleet"]["findings"] == [
        f"OUTSIDE THEIR WORKTREES: the agents of b, c, d run in {world.home}"
    ]


def test_shell_only_with_a_longer_note(world, tmux, status):
    tmux.window("fm-left", SHELL)
    world.task("left", "working: on", window="firstmate:7")
    (task,) = status()["tasks"]
    assert task["endpoint"]["note"].startswith("shell only; ") and task["attention"]["need"] == "shell-only"


@pytest.mark.parametrize(
    ("line", "window", "code"), [("working: on", SHELL, 1), (f"done: PR {LINK}", None, 0)]
)
def test_check_goes_by_the_judgement(world, tmux, fmstart, line, window, code):
    tmux.window("fm-a", window) if window else tmux.window("other")
    world.task("a", line)
    assert fmstart("status", "--check").status == code


def test_a_quiet_contract_with_no_daemon(world, fmstart):
    world.write("state/.afk-contract", "version: 2\nmode: quiet\n")
    assert "quiet mode on" in fmstart("status").out


def test_under_yolo_it_is_the_first_mates_move(world, fmstart, status):
    logs = {
        "asks": "needs-decision: which?",
        "barred": "blocked: no key",
        "green": f"done: PR {LINK} checks green",
        "mended": f"done: PR {LINK} checks green, with the failing test mended",
        "red": f"done: PR {LINK} but CI is red",
    }
    for task, line in logs.items():
        world.task(task, line, yolo="on", window=None)
    world.task("strict", "needs-decision: which?", yolo="off", window=None)
    first_mates = {item["id"] for item in status()["waiting_on_captain"] if item["whose"] == "first-mate"}
    assert first_mates == {"asks", "barred", "green", "mended"}
    captains, own = part(world.digest(), "NEXT STEP")[-2:]
    assert captains == "Waiting for the captain: 1 decision(s), 1 ready PR(s)."
    assert "barred (blocker), asks (decision), green (pr)" in own
    out = fmstart("status").out
    assert (
        out.index("Waiting on you (2)")
        < out.index("strict")
        < out.index("first mate's move")
        < out.index(" asks ")
    )
    line = "2 waiting on you, 4 with the first mate, 6 need attention\n"
    assert fmstart("status", "--line").out == line
    assert "goes to the first mate" in attention(status())["barred"]["advice"]


def test_the_agent_is_told_what_the_captain_is(world, tmux, status):
    tmux.task("wedged", "working: on")
    age(world.state / "wedged.status", 50)
    world.task("over", f"done: PR {LINK}")
    for task in "ab":
        world.task(task, "working: on")
    text = world.digest().out
    assert "ATTENTION: stuck: wedged (silent for 2d)" in text and "finished: over. Do not relaunch it" in text
    assert "Most of the fleet is dead (3 of 4 tasks)" in text
    assert verdicts(json.loads(world.digest("--format=json").out)) == verdicts(status())


@pytest.mark.parametrize("name", ["billing", "shop-api-v2", "acme4x7k2p9"])
def test_a_name_that_is_also_a_password_is_filtered_and_judged_as_any_other(world, fmstart, status, name):
    env = {"DATABASE_URL": f"postgres://app:{name}@localhost/db"}
    world.task("a", "working: on", project=f"/p/{name}", window=None)
    world.write(
        "data/backlog.md", f"## Queued\n- [ ] {name} - Do it (repo: {name}) (hold: x) (hold-kind: captain)\n"
    )
    document = status("--project", name, env=env)
    assert [each["id"] for each in document["tasks"] + document["waiting_on_captain"]] == ["a", name]
    world.task(name, "needs-decision: which?", window=None)
    assert "which?" in fmstart("status", name, env=env).out


def test_a_filter_by_a_hidden_name_is_refused_and_does_not_pass_the_check(world, fmstart):
    token = "ghp_" + "q7Zk2Lm9Xw4Rt8Vb1Nc6Hy3Jd5Fg0Ps2Ua7E"
    world.task("a", "working: on", project=f"/p/{token}", window=None)
    done = fmstart("status", "--check", "--project", token)
    assert done.status == 2 and "secret" in done.err
    assert token not in done.err + fmstart("status", "--json").out


def test_the_next_step_suits_the_task(world, tmux, fmstart):
    tmux.task("mate", "failed [key=refunds]: no sandbox", kind="secondmate", home=world.tmp)
    tmux.task("early", "done: committed", mode="no-mistakes")
    world.task("lost", "working: on", worktree=world.home)
    wide = {"COLUMNS": 300}
    assert "Its work so far is in its worktree" in fmstart("status", "lost", env=wide).out
    assert "keep this secondmate" in (out := fmstart("status", "mate", env=wide).out) and "tear" not in out
    assert "Have your agent tell it to go on" in fmstart("status", "early", env=wide).out


def test_a_wide_pane_is_shown_whole_within_the_screen(world, tmux, fmstart):
    rows = f"   {'x' * 75}\n│ left{' ' * 60}right │\n"
    tmux.window("fm-a", ("sh", "-c", f"printf '{rows}'; exec sleep 100000"))
    world.task("a", "working: on")
    age(world.state / "a.status", 1)
    out = wait_for(lambda: "right" in (out := fmstart("status", "a", env={"COLUMNS": 80}).out) and out)
    assert out.count("x") >= 75 and max(map(len, out.splitlines())) <= 80
    assert "│ left   right │" in out


def test_the_first_screen_fits_and_names_every_task(world, tmux, fmstart):
    for n in range(8):
        tmux.task(f"well-{n}", "working: on")
        world.task(f"asks-{n}", f"needs-decision: {'which of these? ' * 9}", window=None)
    lines = fmstart("status", env={"COLUMNS": 80}).out.splitlines()
    assert len(lines) <= 48 and "working: on" not in "".join(lines)
    assert all(f"{name}-{n}" in "".join(lines) for name in ("well", "asks") for n in range(8))
    assert fmstart("status", "--full", env={"COLUMNS": 80}).out.count("working: on") == 8


@pytest.mark.parametrize("clone", ["projects/shop", "."], ids=["of a project", "of the home itself"])
def test_from_a_tasks_worktree(world, status, clone):
    tree = world.dir / "pool/1"
    world.write(f"{clone}/bin/fm-lock.sh" if clone == "." else f"{clone}/src/a", "")
    for arguments in ("init -q", "add -A", "commit -qm a", f"worktree add -q --detach {tree}"):
        world.call("git", *arguments.split(), cwd=world.home / clone)
    world.task("a", worktree=tree, window=None)
    assert status(cwd=tree if clone == "." else tree / "src")["home"] == str(world.home)

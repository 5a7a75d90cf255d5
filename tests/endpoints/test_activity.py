"""What a worker is doing: its busy record, its backend's status, and its pane."""

import re
import subprocess
import textwrap
import time
from pathlib import Path

import pytest

from fmstart.endpoints.activity import observe, recorded
from fmstart.home.layout import resolve
from fmstart.model import Activity
from fmstart_backends import Reply, Screen, Verdict
from tests.backends import replies
from tests.backends.driver import before_tmux, facts, fake, install_plugin
from tests.support.peer import peer_source
from tests.support.world import age, wait_for

SCREENS = {path.stem: path.read_text() for path in Path(__file__).with_name("screens").iterdir()}
"""Of the real clients, at 80 columns."""
RECORD = "v1 gen=g1 seq=4 state=idle source=claude-hook event=stop-failure ts=1787000000\n"
BUSY, IDLE, FAILED = (Activity(state, 5, "busy record", "event") for state in ("working", "idle", "error"))


def doing(harness, text, record=Activity(), backend=""):  # noqa: B008
    return observe({"harness": harness}, record, Verdict("alive", doing=backend), Screen(text, 9))[0]


@pytest.mark.parametrize(
    ("name", "state", "detail"),
    [
        ("claude-working", "working", "esc to interrupt"),
        ("claude-idle-after-errors", "idle", ""),
        ("claude-credit", "error", "Credit balance too low"),
        ("claude-error", "error", "API Error: 400 something else broke"),
        ("claude-prompt", "prompt", "Do you want to proceed?"),
        ("claude-offer", "prompt", "Make auto mode your default permission mode?"),
        ("claude-interrupted", "idle", "Interrupted"),
        ("codex-working", "working", "Working"),
        ("codex-idle-after-errors", "idle", ""),
        ("codex-error", "error", '"message": "something else broke"'),
        ("codex-prompt", "prompt", "Would you like to run the following command?"),
        ("codex-interrupted", "idle", "interrupted"),
    ],
)
def test_real_screens(name, state, detail):
    activity = doing(name.partition("-")[0], SCREENS[name])
    assert activity[:3] == (state, None if state == "working" else 9, "pane")
    assert detail in activity.detail if detail else not activity.detail


@pytest.mark.parametrize("harness", ["claude", "codex"])
def test_only_a_known_dialogue_that_is_open_is_a_prompt(harness):
    prompt, idle = SCREENS[f"{harness}-prompt"], SCREENS[f"{harness}-idle-after-errors"]
    rule = idle.index("─" * 10)
    quoted = "".join(f"  {line}\n" for line in prompt.splitlines())
    for old in (prompt, quoted):
        assert doing(harness, idle[:rule] + old + idle[rule:]).state == "idle"
    for text in (
        f"{prompt}\nbuilding\n$ ",
        "Overwrite it? [y/N] ",
        prompt.replace("1. Yes", "").replace("esc", ""),
    ):
        assert doing(harness, text).state == "unknown"
    assert doing("pi", prompt).state == "unknown"


@pytest.mark.parametrize(
    ("record", "backend", "screen", "outcome"),
    [
        (BUSY, "working", "prompt", ("prompt", "pane")),
        (BUSY, "prompt", "", ("prompt", "backend")),
        (BUSY, "prompt", "working", ("working", "busy record")),
        (BUSY, "idle", "idle-after-errors", ("working", "busy record")),
        (BUSY, "", "interrupted", ("idle", "pane")),
        (IDLE, "", "working", ("working", "pane")),
        (IDLE, "", "error", ("idle", "busy record")),
        (FAILED, "idle", "idle-after-errors", ("error", "busy record")),
        (Activity(), "idle", "credit", ("error", "pane")),
        (Activity(), "working", "idle-after-errors", ("working", "backend")),
        (Activity(), "", "", ("unknown", "")),
    ],
)
def test_which_evidence_wins(record, backend, screen, outcome):
    activity = doing("claude", SCREENS.get(f"claude-{screen}", ""), record, backend)
    assert (activity.state, activity.evidence) == outcome


RECORDS = [
    ("error", "claude", RECORD, "g1\n"),
    ("error", "claude-work", RECORD.replace(" seq", "  seq"), "g1\nmore\n"),
    ("idle", "claude", RECORD.replace("-failure", ""), "g1\n"),
    ("working", "pi-signed", RECORD.replace("idle", "busy").replace("claude-hook", "fm-spawn"), "g1\n"),
    *(("unknown", harness, RECORD, "g1\n") for harness in ("codex", "pi", "")),
    ("unknown", "codex", RECORD.replace("claude-hook", "fm-spawn"), "g1\n"),
    *(("unknown", "claude", RECORD, gen) for gen in ("g2\n", "g11\n", "g1", "")),
    *(
        ("unknown", "claude", RECORD.replace(*change), "g1\n")
        for change in [
            ("v1", "v2"),
            ("idle", "unknown"),
            ("seq=4 ", ""),
            ("seq=4", "seq=٤"),
            ("stop-", "$(stop)"),
            ("\n", ""),
            ("\n", " more=1\n"),
            ("\n", f"\n{RECORD}"),
        ]
    ),
]


@pytest.mark.parametrize(("state", "harness", "record", "gen"), RECORDS)
def test_a_busy_record_counts_only_where_firstmate_takes_it(tmp_path, state, harness, record, gen):
    (folder := tmp_path / "state").mkdir()
    (folder / "a.busy-state").write_text(record)
    (folder / "a.busy-gen").write_text(gen)
    activity = recorded(resolve(str(tmp_path), {}), "a", {"harness": harness}).activity
    assert (activity.state, activity.since) == (state, None if state == "unknown" else 1787000000)
    if source := peer_source():
        ask = '. "$0/bin/fm-busy-lib.sh"; fm_busy_classify tmux s:w "$1" a "$2"'
        theirs = subprocess.check_output(["bash", "-c", ask, source, harness, folder], text=True).split()[0]
        assert theirs == {"working": "busy", "error": "idle"}.get(state, state)


def quiet(world, task, **meta):
    world.task(task, "working: on it", **{"harness": "claude", **meta})
    age(world.state / f"{task}.status", 1)


def show(world, tmux, task, text):
    screen = world.write(world.tmp / task, text)
    tmux.window(f"fm-{task}", ("sh", "-c", f"cat {screen}; exec sleep 100000"))
    quiet(world, task)
    wait_for(lambda: text.split()[-1] in tmux("capture-pane", "-p", "-t", f"fm-{task}."), "the screen")


def test_the_quiet_panes_of_a_tmux_server_are_read_in_one_call(world, tmux):
    token = "ghp_" + "a1B2" * 9
    for task in ("asks", "spoke", "stirred"):
        show(world, tmux, task, SCREENS["claude-prompt"])
    show(world, tmux, "broke", SCREENS["claude-credit"])
    show(world, tmux, "leaks", f"export GH={token}\nendpoint: dead")
    world.task("spoke", "working: just now", harness="claude")
    for task, record in (("broke", RECORD), ("stirred", RECORD.replace("idle", "busy"))):
        world.write(f"state/{task}.busy-state", record.replace("1787000000", str(int(time.time()))))
        world.write(f"state/{task}.busy-gen", "g1\n")
    log = before_tmux(world, "")
    endpoints = facts(world, env={"FM_SESSION_START_ENDPOINT_TIMEOUT": "50"})
    assert {task: (e.activity.state, bool(e.pane_lines)) for task, e in endpoints.items()} == {
        "asks": ("prompt", True),
        "broke": ("error", True),
        "leaks": ("unknown", True),
        "spoke": ("unknown", False),
        "stirred": ("working", False),
    }
    assert abs(endpoints["asks"].activity.since - time.time()) < 600
    assert "Credit balance too low" in endpoints["broke"].activity.detail
    assert endpoints["leaks"].pane_lines == ["export GH=[redacted]", "endpoint: dead"]
    assert sum("capture-pane" in call for call in log.read_text().splitlines()) == 1

    digest = world.digest().out
    assert "Do you want to proceed?" in digest and "Credit balance too low" in digest
    check = world.shell().run("fmstart", "status", "asks", "--check")
    assert check.status == 1 and "asks (at a prompt)" in check.err
    details = world.shell().run("fmstart", "status", "leaks").out
    assert "export GH=[redacted]" in details and token not in details + digest


def test_herdr_and_zellij_panes(world):
    prompt = Reply(0, SCREENS["codex-prompt"], "")
    herdr = {
        "pane get w1:p1": replies.herdr_pane("w1:p1", "idle"),
        "pane get w1:p2": replies.herdr_pane("w1:p2", "blocked"),
        "pane get w1:p3": replies.herdr_pane("w1:p3", "blocked"),
        "pane process-info --pane w1:p3": replies.herdr_processes("zsh"),
        "pane process-info": replies.herdr_processes("codex"),
        "pane read w1:p1 --source visible --session s": prompt,
        "api": replies.herdr_snapshot(),
    }
    fake(world, "herdr", herdr)
    panes = replies.zellij_panes(replies.zellij_pane(tab_name="fm-z"))
    fake(world, "zellij", {"--session s action dump-screen --pane-id 7": prompt, "--session s": panes})
    for number in (1, 2, 3):
        quiet(world, f"h{number}", backend="herdr", window=f"s:w1:p{number}", harness="codex")
    quiet(world, "z", backend="zellij", window="s:7", harness="codex")
    assert {task: (e.activity.state, e.activity.evidence) for task, e in facts(world).items()} == {
        "h1": ("prompt", "pane"),
        "h2": ("prompt", "backend"),
        "h3": ("unknown", ""),
        "z": ("prompt", "pane"),
    }


@pytest.mark.parametrize("fault", ["exit 4", "kill -KILL $PPID; exit", "exec sleep 1000"])
def test_a_pane_that_cannot_be_read_never_costs_the_verdict(world, tmux, fault):
    before_tmux(world, f"[[ $* = *capture-pane* ]] && {{ {fault}; }}")
    panes = [replies.zellij_pane(id=number, tab_id=number, tab_name=f"fm-z{number}") for number in range(6)]
    fake(world, "zellij", {"--session s action dump": fault, "--session": replies.zellij_panes(*panes)})
    source = "import os, time\nfrom fmstart_backends import *\nprobe = lambda *_: Verdict('alive')\n"
    broken = {"p0": "os.abort()", "p1": "time.sleep(1000)", "p2": "1 / 0", "p3": "'text'"}
    broken |= {"p4": f"call({['sh', '-c', fault]})", "p5": "Screen('fine')"}
    install_plugin(world, "mux", "mux", f"{source}screen = lambda target, call: eval({broken}[target.id])")
    for number in range(6):
        tmux.window(f"fm-t{number}")
        quiet(world, f"t{number}")
        quiet(world, f"z{number}", backend="zellij", window=f"s:{number}")
        quiet(world, f"p{number}", backend="mux")
    endpoints = facts(world, env={"FM_SESSION_START_ENDPOINT_TIMEOUT": "6"})
    assert [(e.state, e.note) for e in endpoints.values()] == [("alive", "")] * 18
    assert {task: e.pane_lines for task, e in endpoints.items() if e.pane_lines} == {"p5": ["fine"]}


def test_a_shell_found_by_its_name_is_shell_only(world, tmux):
    tmux.window("fm-a", ("bash", "--norc", "--noprofile", "-i"))
    world.task("a", window="firstmate:fm-a.0", harness="claude")
    world.write("state/a.busy-state", RECORD)
    world.write("state/a.busy-gen", "g1\n")
    endpoint = wait_for(lambda: "shell" in (seen := facts(world)["a"]).note and seen, "the shell")
    assert (endpoint.note, endpoint.activity.state) == ("shell only; found by its name, fm-a", "unknown")
    status = world.shell().run("fmstart", "status", "--check")
    assert status.status == 1 and "shell only" in status.out


def test_a_secret_is_hidden_however_the_screen_breaks_it(world, tmux):
    key, own = "sk-ant-api03-" + "Zq7Xw2" * 16, "Vb4Nm8" * 5
    jwt = ".".join(["eyJhbGciOiJIUzI1NiJ9", "eyJ" + "Kd9Rt3" * 25, "Hs5Jp1" * 7])
    pem = ["-----BEGIN PRIVATE KEY-----", *["Lc6Ty0Gf" * 8] * 18, "more follows"]

    def drawn(text, indent="  "):
        """As an agent's interface wraps text: by itself, so that the terminal knows nothing of it."""
        return "\n".join(textwrap.wrap(text, 78, initial_indent="● ", subsequent_indent=indent))

    lead = "I ran the deploy script again and this time it did print"
    screens = {
        "terminal": f"{lead} {key} end",
        "token": drawn(f"{lead} {key} end"),
        "barred": drawn(f"{lead} {key} end", "  │ "),
        "jwt": drawn(f"{lead} a token {jwt} end"),
        "flag": drawn(f"{lead} login --password Hunter2Wy3 end"),
        "own": f"{lead} its value {own[:12]}\n{own[12:]} end",
        "pem": "\n".join(pem),
        "prose": drawn(f"{lead} {lead} end"),
    }
    for task, text in screens.items():
        show(world, tmux, task, text)
    shown = {task: e.pane_lines for task, e in facts(world, env={"DEPLOY_TOKEN": own}).items()}
    leaks = {task for task, lines in shown.items() if re.search("Zq7|Vb4|Kd9|Hs5|Lc6|Wy3", str(lines))}
    assert leaks == set()
    assert shown["token"] == [f"● {lead} [redacted] end"]
    assert shown["prose"] == screens["prose"].splitlines()


def test_a_busy_record_with_crlf_reads_the_same(tmp_path):
    (folder := tmp_path / "state").mkdir()
    (folder / "a.busy-state").write_text(RECORD, "utf-8-sig", newline="\r\n")
    (folder / "a.busy-gen").write_text("g1\n", newline="\r\n")
    assert recorded(resolve(str(tmp_path), {}), "a", {"harness": "claude"}).activity.state == "error"


def test_a_secret_is_not_shown_where_zellij_has_joined_it_to_the_row_above(world):
    # The real zellij drops the space at which a row wrapped.
    dump = Reply(0, f"{'x' * 41} tokenghp_{'a1B2' * 9}\n{'y' * 48}\n", "")
    panes = replies.zellij_panes(replies.zellij_pane(tab_name="fm-z", pane_content_columns=48))
    fake(world, "zellij", {"--session s action dump-screen": dump, "--session s": panes})
    quiet(world, "z", backend="zellij", window="s:7")
    assert facts(world)["z"].pane_lines == [f"{'x' * 41} tokeng...", "y" * 48]

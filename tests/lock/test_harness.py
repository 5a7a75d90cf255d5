import os

import psutil
import pytest

from fmstart.harnesses import Command
from fmstart.lock.harness import command_of, identify_caller, kind_to_scripts
from fmstart.process.teardown import marker_of


def lineage(*commands):
    """Nearest first, with pids from 10 up."""
    words = [command.split() for command in commands]
    return [Command(pid, argv[0].rpartition("/")[2], argv) for pid, argv in enumerate(words, 10)]


@pytest.mark.parametrize(
    ("command", "kind"),
    [
        ("claude.exe", "claude"),
        ("/u/.local/share/claude/versions/2.1.3", "claude"),
        ("node /lib/@openai/codex/bin.js", "codex"),
        ("pi", "pi"),
        ("omp", "omp"),
        ("/u/cursor-agent/versions/1/node index.js", "cursor"),
        ("pip install x", ""),
        ("vim claude.md", ""),
        ("compile", ""),
    ],
)
def test_which_processes_are_harnesses(command, kind):
    assert kind_to_scripts(lineage(command)[0]) == kind


def test_the_nearest_ancestor_beats_inherited_variables_and_outer_harnesses():
    caller = identify_caller(lineage("sh", "codex exec", "node codex.js", "claude"), {"CLAUDECODE": "1"})
    assert (caller.kind, caller.pids, caller.lock_pid) == ("codex", (11,), 11)


def test_variables_name_the_harness_but_never_grant_the_lock():
    caller = identify_caller(lineage("sh"), {"PI_CODING_AGENT": "true", "FM_PI_HARNESS": "pi-signed"})
    assert (caller.kind, caller.lock_pid, caller.under_harness) == ("pi-signed", None, False)


def test_a_chain_of_claude_processes_is_one_session():
    chain = lineage("sh", "claude", "claude", "zsh", "claude")
    assert identify_caller(chain, {}).lock_pid == 12
    assert identify_caller(chain, {"CLAUDE_PID": "11", "CLAUDE_CODE_SESSION_ID": "s"})[3:5] == (11, "s")
    assert identify_caller(chain, {"CLAUDE_PID": "14", "CLAUDE_CODE_SESSION_ID": "s"})[3:5] == (12, "")


def test_our_own_processes_are_never_the_harness():
    assert (
        identify_caller(lineage("/home/pi/bin/python /home/pi/bin/fmstart demo", "codex"), {}).lock_pid == 11
    )


def test_a_harness_is_found_at_any_depth(world):
    nest = world.script("nest", 'if (($1)); then "$0" $(($1 - 1)) "$2"; else "$2"; fi; exit')
    codex = world.shell("codex")
    digest = codex.run(nest, "40", world.commands / "fm-session-start", env={"CLAUDECODE": "1"})
    assert "SUPERVISION OPERATING INSTRUCTIONS - primary harness: codex" in digest.lines
    assert f"lock acquired: harness pid {codex.pid}" in digest.lines


def test_a_prompt_that_names_us_is_still_the_harnesss():
    for prompt in ("fmstart is slow", "fmstart"):
        assert identify_caller([Command(10, "claude", ["claude", prompt])], {}).lock_pid == 10


@pytest.mark.parametrize("error", [SystemError(), OSError(0, "Undefined error")])
def test_a_command_line_that_macos_withholds_hides_no_process(monkeypatch, error):
    def withheld(_process):
        raise error

    monkeypatch.setattr(psutil.Process, "cmdline", withheld)
    monkeypatch.setattr(psutil.Process, "environ", withheld)
    assert command_of(psutil.Process()).argv == []
    assert marker_of(os.getpid()) == ""

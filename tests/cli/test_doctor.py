import json
import re
import sys

import pytest

from fmstart.cli.doctor.checkup import Check, doctor_view
from tests.status.drawing import drawn
from tests.status.test_secondmates import secondmate
from tests.support.scrub import stable
from tests.support.world import having

AS_JSON = """
import json
from fmstart.cli import common, doctor
print(json.dumps(doctor.examine(common.resolve(None))))
"""


@pytest.fixture
def doctor(world, fmstart):
    """The exit status, and each subject's first finding as one line."""
    world.env["FM_BACKEND_CMUX_BUNDLE_BIN"] = "/nonexistent"

    def run(**env):
        done = fmstart("doctor", env={"COLUMNS": 1000, **env})
        found = re.findall(
            r"(?m)^ +(ok|unused|warn|FAIL) +(\S+) +(.*)(?:\n +((?:fix|to use): .*))?", done.out
        )
        assert all(remedy for level, _, _, remedy in found if level in ("warn", "FAIL"))
        lines = {}
        for level, subject, *rest in found:
            lines[subject] = lines.get(subject, "") + " ".join([level, *rest]) + "\n"
        return done.status, lines

    return run


@pytest.fixture
def installed(fmstart):
    assert fmstart("install").status == 0


def test_view(fleet, installed, person, snapshot):
    env = {"FM_SESSION_START_TIMEOUT": "00", "FM_BACKEND_CMUX_BUNDLE_BIN": "/nonexistent"}
    text = person.run(sys.executable, "-c", AS_JSON, env=env).out
    text = stable(text, fleet).replace(str(fleet.commands), "<commands>")
    text = re.sub(r"[\d,]+ bytes", "<n> bytes", re.sub(r"\(tmux [^)]+\)", "(tmux <version>)", text))
    checkup = {name: [Check(*row) for row in rows] for name, rows in json.loads(text).items()}
    for columns in (80, 160):
        assert drawn(doctor_view(checkup), columns) == snapshot(name=str(columns))


def test_a_path_that_fits_the_screen_stays_whole():
    path = "/home/captain/.local/share/pipx/venvs/fmstart/bin/fm-sessionstart-page"
    lines = drawn(doctor_view({"Hooks": [Check("ok", "hand-over", f"runs {path} now")]}), 80).splitlines()
    assert path in map(str.strip, lines) and max(map(len, lines)) <= 80


def test_a_sound_home_passes_though_most_backends_and_harnesses_are_unused(world, tmux, installed, doctor):
    tmux.task("one")
    world.write(".cursor/hooks.json", "not json")
    before = sorted(world.home.rglob("*"))
    status, found = doctor()
    assert status == 0
    assert re.match(r"ok .*\(tmux .+\); reachable: 1 alive", found["tmux"])
    assert all(found[name].startswith("unused") for name in ("herdr", "codex", "gemini", "opencode", "pi"))
    assert sorted(world.home.rglob("*")) == before


def test_no_problems_are_found_only_once_the_hook_has_run(world, installed, fmstart):
    assert "No problems found." not in fmstart("doctor").lines
    run_hook(world).finish()
    assert "No problems found." in fmstart("doctor").lines


def test_no_hook(doctor):
    status, found = doctor()
    assert status == 1 and "fix: fmstart install" in found["hooks"]


def run_hook(world, *command, shell=None, home=None):
    """As Claude Code does. Without `command`, the one that is installed."""
    home = home or world.home
    settings = json.loads((home / ".claude/settings.json").read_text())
    command = command or ("/bin/sh", "-c", settings["hooks"]["SessionStart"][0]["hooks"][0]["command"])
    return (shell or world.agent).start(
        *command, env={"CLAUDE_PROJECT_DIR": home}, cwd=home, stdin='{"source": "startup"}'
    )


def test_a_hook_is_ok_only_once_it_has_run_with_the_settings_as_they_are(world, installed, doctor):
    status, found = doctor()
    assert status == 0 and re.match(r"warn registered, but has never run.*allow hooks", found["claude"])
    assert "pages" not in found

    run_hook(world).finish()
    assert re.match(r"ok ran at \d\d:\d\d and delivered all of it", doctor()[1]["claude"])

    own = world.write(f"{world.env['HOME']}/.claude/settings.json", '{\n"disableAllHooks": true\n}')
    assert re.match(f"warn ran at .*, but not since .* {own} changed", doctor()[1]["claude"])

    # A read-only session leaves its record outside the home.
    before = sorted(world.home.rglob("*"))
    assert "READ-ONLY" in run_hook(world, shell=world.shell("claude")).finish().out
    assert doctor()[1]["claude"].startswith("ok ran") and sorted(world.home.rglob("*")) == before


def test_a_second_hook_that_sends_the_digest_again(world, installed, doctor):
    world.task("a")
    reads = world.write(world.dir / "reads", "")
    world.script("tmux", f"echo >>{reads}; until [ $(wc -l <{reads}) -ge 2 ]; do sleep 0.05; done; exit 1")
    for start in [run_hook(world), run_hook(world, "fm-session-start")]:
        start.finish()
    assert re.match(r"FAIL ran at .* twice", doctor()[1]["claude"])


def test_a_secondmate_is_ok_only_once_its_hook_has_run(world, fmstart, doctor):
    mate = world.write(world.dir / "mate/data/backlog.md", "").parents[1]
    secondmate(world, world.home, "mate", mate)
    remedy = re.match(r"warn its home lacks the install.* fix: fmstart (.*)", doctor()[1]["mate"])[1]
    assert fmstart(*remedy.split()).status == 0
    assert re.match(r"warn installed in .*, but no hook has run there", doctor()[1]["mate"])
    run_hook(world, home=mate).finish()
    assert doctor()[1]["mate"].startswith("ok installed")


def test_a_stopped_server(world, tmux, installed, doctor):
    tmux.task("one")
    tmux.wedge()
    status, found = doctor(FM_SESSION_START_ENDPOINT_TIMEOUT="1")
    assert status == 1 and re.match(r"FAIL .*read\(s\) failed.* fix: resume or restart tmux", found["tmux"])


def test_a_server_that_is_not_running(world, real, installed, doctor):
    real("tmux")
    world.task("one")
    status, found = doctor()
    assert status == 1 and re.match(r"FAIL .*not reachable.*no tmux socket.*TMUX_TMPDIR", found["tmux"])


def test_a_stale_tmux_variable_is_the_first_suspect(world, tmux, installed, doctor):
    tmux.task("one")
    assert "TMUX is set" in doctor(TMUX=f"{world.tmp}/gone,1,0")[1]["tmux"]


def test_missing_and_unknown_backends(world, doctor):
    world.task("one")
    world.task("two", backend="tmuxx")
    _, found = doctor()
    assert re.match(r"FAIL not installed.* fix: brew install tmux", found["tmux"])
    assert re.match(r"FAIL no such backend.*state/two.meta", found["tmuxx"])


def test_an_unused_cli_that_hangs_is_bounded_and_no_failure(world, installed, doctor):
    world.script("zellij", "sleep 1000")
    status, found = doctor(FM_SESSION_START_ENDPOINT_TIMEOUT="1")
    assert status == 0 and "hit its 1s bound" in found["zellij"]
    assert not having(world.processes(), lambda process: process.name() == "sleep")


def test_a_clis_output_is_escaped_and_redacted(world, doctor):
    world.script("herdr", r"printf '[red]v1 \033[2J %s\n' $API_KEY")
    assert "([red]v1 \\x1b[2J [redacted])" in doctor(API_KEY="hunter2hunter2")[1]["herdr"]


def test_the_pages_that_it_asks_for_are_enough(world, fmstart, doctor):
    world.write("data/learnings.md", "a thing that was learnt\n" * 1500)
    fmstart("install", "--pages", "1")
    status, found = doctor()
    assert status == 0
    fmstart(*re.search(r"warn .* fix: fmstart (install --pages \d+)", found["claude"])[1].split())
    assert "page(s) and has" not in doctor()[1]["claude"]
    status, found = doctor(FM_SESSION_START_MAX_BYTES="0")
    assert status == 1 and "FAIL would cut it at 10,000" in found["claude"]


@pytest.mark.parametrize("home", ["standalone", "peer"])
def test_codexs_settings_are_checked(world, fmstart, doctor, home, request):
    if home == "peer":
        request.getfixturevalue(home)
    world.write("AGENTS.md", "rule\n" * 10_000)
    path = world.write(".codex/config.toml", "project_doc_max_bytes = 60000\n")
    assert fmstart("install", "--harness", "codex").status == 0
    assert doctor()[1]["codex-config"].startswith("ok")
    path.write_text(path.read_text().replace("60000", "40000").replace("start = false", "start = true"))
    assert re.match(r"warn .*project_doc_max_bytes.*daemon_auto_start = false", doctor()[1]["codex-config"])
    path.unlink()
    found = doctor()[1]
    assert found["codex-rest"].startswith("unused") if home == "peer" else "warn" in found["codex-config"]


def test_lost_scripts(world, doctor):
    world.write("state/.startup-network.status", "state=done\n")
    assert re.match(r"FAIL read-only.*FM_ROOT_OVERRIDE", doctor()[1]["mode"])


def test_a_checkout_before_and_after_install(world, peer, fmstart, doctor):
    world.task("a", window=None)
    status, found = doctor()
    assert status == 1 and found["hand-over"].startswith("FAIL") and found["mode"].startswith("ok checkout")
    assert found["claude"].startswith("unused")
    fmstart("install")
    status, found = doctor()
    assert status == 0 and found["hand-over"].startswith("ok")
    assert found["claude"].startswith("warn registered, but has never run")
    assert found["watcher"].startswith("warn down until the first session")

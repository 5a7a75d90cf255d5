import json
import os

import pytest

from fmstart.install import api

CLAUDE, CODEX, CURSOR = ".claude/settings.json", ".codex/hooks.json", ".cursor/hooks.json"
ALL = ["claude", "codex", "cursor"]
LEDGER = "state/.fmstart/install.json"
MINE = {"type": "command", "command": "echo 'unbalanced"}
SETTINGS = {"model": "é", "hooks": {"SessionStart": [{"matcher": "startup", "hooks": [MINE]}], "Stop": []}}


def test_claude_is_the_default(site):
    site.install()
    [handler] = site.handlers(CLAUDE)
    assert site.fire(handler) == f"fm-sessionstart-run|scripts=|home={site.home}|max=\n"
    assert (handler["type"], handler["timeout"]) == ("command", 180)
    assert [name for name, hook in site.hooks().items() if hook.installed] == ["claude", "pages"]
    assert (site.home / LEDGER).parent.stat().st_mode & 0o777 == 0o700
    assert site.settings(LEDGER)["format"] == 1


def test_codex_gets_a_lifted_cap_and_a_word_on_trust(site):
    assert "trust" in site.install(harnesses=["codex"]).notes[0]
    [handler] = site.handlers(CODEX)
    assert site.fire(handler) == f"fm-sessionstart-run|scripts=|home={site.home}|max=512000\n"
    assert (handler["additionalContextLimit"] * 4, handler["timeout"]) == (512_000, 180)
    assert not (site.home / ".claude").exists()


def test_cursor_gets_its_flat_list(site):
    site.install(harnesses=["cursor"])
    [handler] = site.handlers(CURSOR)
    assert site.fire(handler) == f"fm-sessionstart-cursor|--source|startup|scripts=|home={site.home}|max=\n"
    assert site.settings(CURSOR)["version"] == 1


def test_a_home_with_an_awkward_name(site):
    home = site.home / """a b'c"d; exec $e"""
    home.mkdir()
    site.install(home)
    assert f"|home={home}|" in site.fire(site.handlers(home / CLAUDE)[0])
    assert site.hooks(home)["claude"].installed
    site.uninstall(home)
    assert os.listdir(home) == []


def test_grok_does_not_run_a_digest_that_it_would_throw_away(site):
    site.install()
    assert site.fire(site.handlers(CLAUDE)[0], env="GROK_HOOK_EVENT=start; ") == ""


def test_a_missing_fmstart_is_reported_to_the_agent_and_by_inspect(site):
    site.install()
    (site.fmstart / "python").unlink()
    assert "no longer installed" in site.fire(site.handlers(CLAUDE)[0])
    assert "python no longer exists" in site.hooks()["claude"].detail


def test_both_are_idempotent_and_leave_no_trace(site):
    site.world.state.rmdir()
    before = site.snapshot()
    planned = site.install(harnesses=ALL, dry_run=True)
    assert site.snapshot() == before
    assert site.install(harnesses=ALL) == planned
    assert site.install(harnesses=ALL) == ([], [])
    installed = site.snapshot()
    assert site.uninstall(dry_run=True).changes
    assert site.snapshot() == installed
    site.uninstall()
    assert site.snapshot() == before
    assert site.uninstall() == ([], [])


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b" \n",
        b"{}",
        b'{"hooks": {"SessionStart": [7, {"hooks": []}, {"hooks": [null, {"command": 1}]}]}}',
        b'{"half": "\\ud800"}',
        json.dumps(SETTINGS).encode(),
        b"\xef\xbb\xbf"
        + json.dumps(SETTINGS, indent="\t", ensure_ascii=False).replace("\n", "\r\n").encode(),
    ],
)
def test_the_users_settings_are_kept_and_their_bytes_restored(site, content):
    site.world.write(CLAUDE, content).chmod(0o660)
    before = site.snapshot()
    site.install()
    now = site.settings(CLAUDE)
    assert "fm-sessionstart-run" in str(now["hooks"]["SessionStart"].pop())
    assert now == {"hooks": {"SessionStart": []}} | json.loads(content.strip() or "{}")
    assert (site.home / CLAUDE).stat().st_mode & 0o777 == 0o660
    site.place_fmstart("elsewhere")
    site.install()
    site.uninstall()
    assert site.snapshot() == before


@pytest.mark.parametrize("reinstall", [False, True])
def test_after_an_edit_only_our_handlers_go(site, reinstall):
    site.world.write(CLAUDE, json.dumps(SETTINGS))
    site.install()
    edited = site.settings(CLAUDE) | {"theme": "dark"}
    edited["hooks"]["SessionStart"][1]["hooks"].append(MINE)
    site.world.write(CLAUDE, json.dumps(edited))
    if reinstall:
        site.place_fmstart("elsewhere")
        site.install()
    site.uninstall()
    del edited["hooks"]["SessionStart"][1]["hooks"][0]
    assert site.settings(CLAUDE) == edited


def test_a_new_location_renews_every_hook_in_its_place(site):
    site.install(harnesses=ALL)
    edited = site.settings(CODEX)
    edited["hooks"]["SessionStart"].append({"hooks": [MINE]})
    site.world.write(CODEX, json.dumps(edited))
    site.place_fmstart("elsewhere")
    site.install()
    ours, mine = site.handlers(CODEX)
    assert mine == MINE
    for handler in (ours, *site.handlers(CLAUDE), *site.handlers(CURSOR)):
        assert "/elsewhere/" in handler["command"]


def test_a_linked_settings_file_stays_a_link(site):
    target = site.world.write("dotfiles/claude.json", '{"a": 1}')
    (site.home / ".claude").mkdir()
    (site.home / CLAUDE).symlink_to(target)
    before = site.snapshot()
    site.install()
    assert (site.home / CLAUDE).is_symlink()
    assert "fm-sessionstart-run" in target.read_text()
    site.uninstall()
    assert site.snapshot() == before


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'{"a": 1,}', "not valid JSON"),
        (b"// note\n{}", "line 1 column 1"),
        (b'{"a": NaN}', "not valid JSON"),
        pytest.param(b"[" * 100_000, "not valid JSON", id="deep"),
        pytest.param(b'{"a": [' + b"0," * 2**20 + b"0]}", "would grow past 4 MiB", id="large"),
        (b"[]", "JSON object"),
        (b'{"hooks": []}', "not an object"),
        (b'{"hooks": {"SessionStart": {}}}', "not a list"),
        (b'{"a": "\xe9"}', "not UTF-8"),
    ],
)
def test_a_file_that_cannot_be_parsed_is_refused(site, content, cause):
    path = site.world.write(CODEX, content)
    message = site.refusal(harnesses=ALL)
    assert str(path) in message
    assert cause in message
    assert site.install(harnesses=["claude"]).changes
    assert site.uninstall().changes


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (f"mkfifo {CLAUDE}", "a FIFO"),
        (f"mkdir {CLAUDE}", "a directory"),
        (f"ln -s nowhere {CLAUDE}", "a dangling link"),
        (f"touch {CLAUDE}; ln -s settings.json .claude/settings.local.json", "link to another file"),
        ("rmdir .claude; touch .claude", "Not a directory"),
        ("touch state/.startup-network.status", "FM_ROOT_OVERRIDE"),
        (f"""mkdir state/.fmstart; echo '{{"format": 2}}' >{LEDGER}""", "Upgrade fmstart"),
    ],
)
def test_other_refusals(site, spoil, cause):
    site.world.call("sh", "-c", f"mkdir .claude; {spoil}")
    assert cause in site.refusal()


def test_an_unknown_harness_and_an_unusable_path_are_refused(site):
    assert "claude, codex, copilot" in site.refusal(harnesses=["vim"])
    site.place_fmstart("two\nlines")
    assert "control character" in site.refusal()


@pytest.mark.parametrize("damaged", [False, True])
def test_uninstall_works_without_its_record(site, damaged):
    site.world.write(CLAUDE, json.dumps(SETTINGS))
    site.install(harnesses=ALL)
    (site.home / LEDGER).unlink()
    if damaged:
        site.world.write(LEDGER, "{")
    site.uninstall()
    assert site.settings(CLAUDE) == SETTINGS
    assert sorted(os.listdir(site.home)) == [".claude", "data", "state"]
    assert len(list(site.home.glob(f"{LEDGER}.damaged-*"))) == damaged


def test_a_hook_of_the_users_own_making_is_left_and_pointed_out(site):
    mine = {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "fm-sessionstart-run"}]}]}}
    site.world.write(CLAUDE, json.dumps(mine))
    assert "a hook of yours" in site.install().notes[0]
    site.uninstall()
    assert site.settings(CLAUDE) == mine


def test_git_status_stays_clean_in_a_home_under_git(site):
    site.commit_all()
    before = site.snapshot()
    site.install(harnesses=ALL)
    assert site.install(harnesses=ALL) == ([], [])
    assert site.status() == ""
    site.uninstall()
    assert site.snapshot() == before


@pytest.mark.parametrize("how", ["tracked", "not yet added", "linked to a tracked file"])
def test_a_file_that_git_may_commit_gets_no_local_path(site, how):
    path = site.world.write(CLAUDE, "{}")
    if how == "linked to a tracked file":
        path.unlink()
        path.symlink_to(site.world.write(site.world.dir / "dotfiles/claude.json", "{}"))
        site.commit_all(site.world.dir / "dotfiles")
    elif how == "tracked":
        site.commit_all()
    else:
        site.git("init", "-q")
    before = site.snapshot()
    site.install()
    [handler] = site.handlers(CLAUDE)
    assert str(site.world.dir) not in path.read_text() and site.hooks()["claude"][1::2] == ("working", "")
    assert f"|home={site.home}|" in site.fire(handler, env=f"CLAUDE_PROJECT_DIR={site.home}; ")
    assert site.fire(handler).startswith("SESSION START DID NOT RUN - ")
    assert site.install() == ([], [])
    site.uninstall()
    assert site.snapshot() == before


def test_hook_files_that_were_committed_lose_their_local_paths(site):
    site.install(harnesses=[*ALL, "copilot", "gemini", "omp", "opencode", "pi"], pages=0)
    site.commit_all()
    site.git("rm", "-rqf", "--cached", "state")
    (site.home / ".codex/config.toml").unlink()
    site.git("rm", "-q", "--cached", ".codex/config.toml")

    def working():
        return [hook for hook in site.hooks().values() if hook.installed and hook.name != "codex-config"]

    before = working()
    site.install()
    assert len(tracked := site.git("ls-files").split()) == len(before) == 8
    assert not [name for name in tracked if str(site.world.dir) in (site.home / name).read_text()]
    assert working() == before
    assert f"|home={site.home}|" in site.fire(site.handlers(CODEX)[0], cwd=site.home / "data")
    assert "??" not in site.status()


def test_a_new_home_is_started_only_on_purpose(world):
    def run(*args, cwd):
        return world.agent.run(*args, cwd=cwd)

    (empty := world.dir / "empty").mkdir()
    project = world.write(world.dir / "project/main.c", "").parent
    for refused in (
        run("fmstart", "install", cwd=empty),
        run("fmstart", "install", "--home", project, cwd=empty),
    ):
        assert refused.status == 2 and "--new" in refused.err
    assert run("fm-session-start", "--snapshot", "--home", project, cwd=empty).status == 2
    assert run("fmstart", "install", "--new", "--dry-run", cwd=empty).status == 0
    assert (os.listdir(empty), os.listdir(project)) == ([], ["main.c"])
    assert run("fmstart", "install", "--new", "--harness", "grok", cwd=empty).status == 0
    assert "lock acquired" in run("fm-session-start", cwd=empty).out


def test_inspect_notices_a_broken_file(site):
    site.install()
    site.world.write(CLAUDE, (site.home / CLAUDE).read_text() + ",")
    assert "not valid JSON" in site.hooks()["claude"].detail
    with pytest.raises(api.InstallError, match="not valid JSON"):
        site.uninstall()

"""The hook that brings Codex the rest of a checkout's digest."""

import tomllib

import pytest

from fmstart.install import api

CONFIG = ".codex/config.toml"
MINE = '[[hooks.SessionStart]]\n# mine\n[[hooks.SessionStart.hooks]]\ntype = "command"\ncommand = "date"\n'
SAVED = {
    "empty": "",
    "no last newline": 'model = "é" # fast',
    "from Windows": '\ufeff# top\r\nmodel = "m"\r\n\r\n[tui]\r\ntheme = "dark"\r\n',
    "own hook": f'{MINE}\n# about the screen\n[tui]\ntheme = "dark"\n',
    "scattered": f'{MINE}[tui]\ntheme = "dark"\n{MINE}',
    "dotted": 'hooks.Stop = []\nmodel = "m"\n',
    "inline table": "hooks = { Stop = [] } # none yet\n",
    "inline list": '[hooks]\nSessionStart = [\n  # mine\n  { hooks = [{ command = "date" }] },\n]\n',
    "empty list": "[hooks]\nSessionStart = []\n",
    "features": "[features] # few\napps = false\n[tui]\n",
    "dotted features": "features.apps = false\n",
}


def text(site):
    return (site.home / CONFIG).read_bytes().decode("utf-8-sig")


def split(content):
    """Our handlers, and everything else."""
    settings = tomllib.loads(content.removeprefix("\ufeff"))
    groups = settings.setdefault("hooks", {}).setdefault("SessionStart", [])
    handlers = [handler for group in groups for handler in group["hooks"]]
    ours = [handler for handler in handlers if "fm-sessionstart-page" in handler["command"]]
    settings["hooks"]["SessionStart"] = [handler for handler in handlers if handler not in ours]
    settings.pop("project_doc_max_bytes", None)
    settings.setdefault("features", {}).pop("daemon_auto_start", None)
    return ours, settings


def fleet_settings(content):
    settings = tomllib.loads(content)
    return settings.get("project_doc_max_bytes"), settings.get("features", {}).get("daemon_auto_start")


def comments(content):
    return sorted(
        line.partition("#")[2] for line in content.replace(" # fmstart", "").splitlines() if "#" in line
    )


def test_a_plain_install_sets_up_codex_once_it_is_there(checkout):
    before = checkout.snapshot()
    assert checkout.install().notes == []
    assert checkout.hooks()["codex-rest"][1::2] == ("absent", "fmstart install --harness codex")
    checkout.world.script("codex", "exit 1")
    assert ["/hooks" in note for note in checkout.install().notes] == [True]
    assert fleet_settings(text(checkout)) == (512_000, False)
    [handler], _ = split(text(checkout))
    assert checkout.fire(handler) == f"fm-sessionstart-page|rest|scripts={checkout.home}/bin|home=|max=\n"
    assert (handler["additionalContextLimit"], handler["timeout"]) == (128_000, 180)
    assert (checkout.status(), checkout.hooks()["codex-rest"].state) == ("", "working")
    assert checkout.install() == ([], [])
    checkout.uninstall()
    assert checkout.snapshot() == before


@pytest.mark.parametrize("edited", [False, True])
@pytest.mark.parametrize("form", SAVED)
def test_settings_and_comments_outlast_install_renewal_and_uninstall(stand_in, form, edited):
    path = stand_in.world.write(CONFIG, (mine := SAVED[form]).encode())
    stand_in.install(harnesses=["codex"])
    if edited:
        path.write_bytes(path.read_bytes() + (later := "\n# later\n[later]\nz = 1\n").encode())
        mine += later
    stand_in.place_fmstart("elsewhere")
    stand_in.install()
    [handler], others = split(text(stand_in))
    assert ("/elsewhere/" in handler["command"], stand_in.status()) == (True, "")
    assert fleet_settings(text(stand_in)) == (512_000, False)
    assert (others, comments(text(stand_in))) == (split(mine)[1], comments(mine))
    stand_in.uninstall()
    assert (split(text(stand_in)), comments(text(stand_in))) == (split(mine), comments(mine))
    assert fleet_settings(text(stand_in)) == (None, None) and "fmstart" not in text(stand_in)
    assert edited or path.read_bytes() == mine.encode()


def test_a_table_of_ours_that_was_edited_is_still_renewed_and_removed(stand_in):
    stand_in.install(harnesses=["codex"])
    added = '\n# mine\n[[hooks.SessionStart.hooks]]\ncommand = "date"\n'
    stand_in.world.write(CONFIG, text(stand_in).replace("timeout = ", "timeout   = ") + added)
    stand_in.place_fmstart("elsewhere")
    stand_in.install()
    assert "/elsewhere/" in split(text(stand_in))[0][0]["command"]
    stand_in.uninstall()
    assert tomllib.loads(text(stand_in)) == {"hooks": {"SessionStart": [{"hooks": [{"command": "date"}]}]}}
    assert (comments(text(stand_in)), stand_in.status()) == ([" mine"], "")


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (f"echo 'a = ' >{CONFIG}", "not valid TOML"),
        (f"echo 'hooks = 1' >{CONFIG}", '"hooks"'),
        (f"touch {CONFIG}; git add {CONFIG}", "git tracks"),
        (f"echo '!{CONFIG}' >>.gitignore", "leave out --harness codex"),
    ],
)
def test_a_refusal_names_the_cause_and_stops_only_this_hook(stand_in, spoil, cause):
    stand_in.world.call("sh", "-c", f"mkdir .codex; {spoil}")
    assert cause in stand_in.refusal(harnesses=["codex"])
    stand_in.world.script("codex", "exit 1")
    changes, [note] = stand_in.install()
    assert changes and "codex is not set up" in note and CONFIG in note


def test_a_value_of_the_users_stays_and_is_pointed_out(stand_in):
    stand_in.world.write(CONFIG, "project_doc_max_bytes = 100\n")
    notes = stand_in.install(harnesses=["codex"]).notes
    assert fleet_settings(text(stand_in)) == (100, False)
    assert any("project_doc_max_bytes = 512000" in note for note in notes)


def test_a_standalone_home_gets_the_settings_too(site):
    site.install(harnesses=["codex"])
    assert (fleet_settings(text(site)), split(text(site))[0]) == ((512_000, False), [])


def test_a_linked_standalone_home_needs_the_hook_in_the_main_tree(site):
    site.commit_all()
    site.git("worktree", "add", "-q", "--detach", linked := site.world.dir / "linked")
    with pytest.raises(api.InstallError, match=f"linked worktree.*{site.home}"):
        site.install(linked, harnesses=["codex"])
    site.install(harnesses=["codex"])
    site.install(linked, harnesses=["codex"])
    assert site.hooks(linked)["codex"].installed
    site.uninstall()
    assert site.hooks(linked)["codex"].state == "broken"


def test_a_linked_checkout_gets_the_settings_and_hears_what_it_lacks(stand_in):
    stand_in.git("worktree", "add", "-q", "--detach", linked := stand_in.world.dir / "linked")
    assert "linked worktree" in stand_in.install(linked, harnesses=["codex"]).notes[0]
    content = (linked / CONFIG).read_text()
    assert (fleet_settings(content), split(content)[0], stand_in.status(linked)) == ((512_000, False), [], "")
    stand_in.install(harnesses=["codex"])
    stand_in.install(linked)
    assert stand_in.hooks(linked)["codex-rest"].installed

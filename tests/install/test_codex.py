"""The hook that brings Codex the rest of a checkout's digest."""

import tomllib

import pytest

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
    return ours, settings


def comments(content):
    return sorted(line.partition("#")[2] for line in content.splitlines() if "#" in line)


def test_a_plain_install_offers_it_and_the_option_adds_it(checkout):
    before = checkout.snapshot()
    assert any("fmstart install --harness codex" in note for note in checkout.install().notes)
    assert checkout.hooks()["codex-rest"][1::2] == ("absent", "fmstart install --harness codex")
    assert ["/hooks" in note for note in checkout.install(harnesses=["codex"]).notes] == [True]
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
    assert (others, comments(text(stand_in))) == (split(mine)[1], comments(mine))
    stand_in.uninstall()
    assert (split(text(stand_in)), comments(text(stand_in))) == (split(mine), comments(mine))
    assert edited or path.read_bytes() == mine.encode()


def test_a_table_of_ours_that_was_edited_is_still_renewed_and_removed(stand_in):
    stand_in.install(harnesses=["codex"])
    added = '\n# mine\n[[hooks.SessionStart.hooks]]\ncommand = "date"\n'
    stand_in.world.write(CONFIG, text(stand_in).replace("timeout = ", "timeout   = ") + added)
    stand_in.place_fmstart("elsewhere")
    stand_in.install()
    assert "/elsewhere/" in split(text(stand_in))[0][0]["command"]
    stand_in.uninstall()
    assert split(text(stand_in)) == ([], {"hooks": {"SessionStart": [{"command": "date"}]}})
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
    assert stand_in.install().changes

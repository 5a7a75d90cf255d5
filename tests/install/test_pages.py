import json
import re

import pytest

PAGES = ".claude/settings.local.json"


def numbers(site):
    """As the hooks count them."""
    path = site.home / PAGES
    return (
        list(map(int, re.findall(r"fm-sessionstart-page\S* (\d+)", path.read_text())))
        if path.exists()
        else []
    )


@pytest.fixture(params=["site", "stand_in"])
def either(request, world):
    return request.getfixturevalue(request.param)


def test_the_number_defaults_to_eight_and_is_then_kept(either):
    for pages, expected in [(None, 8), (31, 31), (2, 2), (None, 2), (0, 0), (None, 0), (1, 1)]:
        either.install(pages=pages)
        assert numbers(either) == list(range(2, expected + 2))


@pytest.mark.parametrize("pages", [-1, 32])
def test_a_number_out_of_range_is_refused(site, pages):
    assert "0 to 31" in site.refusal(pages=pages)


def test_a_page_names_the_scripts_in_a_checkout_and_else_the_home(either):
    either.install(pages=2)
    home = either.home
    where = f"scripts={home}/bin|home=" if either.layout().checkout else f"scripts=|home={home}"
    assert [(either.fire(handler), handler["timeout"]) for handler in either.handlers(PAGES)] == [
        (f"fm-sessionstart-page|{page}|{where}|max=\n", 180) for page in (2, 3)
    ]


@pytest.mark.parametrize("gone", ["fm-sessionstart-page", "python"])
def test_a_page_is_silent_when_fmstart_is_gone(site, gone):
    site.install(pages=1)
    (site.fmstart / gone).unlink()
    assert site.fire(site.handlers(PAGES)[0]) == ""
    assert site.hooks()["pages"][1:4] == (
        "broken",
        f"{site.fmstart / gone} no longer exists",
        "fmstart install --pages 1",
    )


def test_pages_need_claudes_hook(site):
    assert "--harness claude" in site.refusal(harnesses=["codex"], pages=2)
    site.install(harnesses=["codex"])
    assert numbers(site) == []
    site.install(harnesses=["claude"])
    assert len(numbers(site)) == 8


def test_an_ignored_file_needs_no_rule_of_ours(stand_in):
    stand_in.world.write(".gitignore", "state/\n*.local.json\n")
    stand_in.commit_all()
    before = (stand_in.home / ".git/info/exclude").read_bytes()
    stand_in.install()
    assert ((stand_in.home / ".git/info/exclude").read_bytes(), stand_in.status()) == (before, "")


def test_a_tracked_file_allows_an_install_without_pages(stand_in):
    stand_in.world.write(PAGES, "{}")
    stand_in.commit_all()
    stand_in.install(pages=0)
    assert (stand_in.hooks()["hand-over"].installed, stand_in.status()) == (True, "")


def test_permissions_that_claude_saved_since_stay_and_stay_hidden(stand_in):
    stand_in.install()
    permissions = {"permissions": {"allow": ["Bash(ls)"]}}
    stand_in.world.write(PAGES, json.dumps(stand_in.settings(PAGES) | permissions))
    stand_in.install(pages=3)
    assert "holds settings of yours" in stand_in.uninstall().notes[0]
    assert stand_in.uninstall() == ([], [])
    assert (stand_in.settings(PAGES), stand_in.status()) == (permissions, "")


def test_install_puts_back_what_git_clean_removed(stand_in):
    stand_in.world.script("codex", "exit 1")
    stand_in.install(pages=12)
    installed = stand_in.snapshot()
    stand_in.git("clean", "-xdfq")
    assert stand_in.hooks()["hand-over"].installed
    stand_in.install()
    assert (len(numbers(stand_in)), stand_in.status()) == (12, "")
    assert stand_in.snapshot()[config := str(stand_in.home / ".codex/config.toml")] == installed[config]


def test_install_puts_back_any_hook_that_was_deleted(site):
    site.install(harnesses=["claude", "gemini", "pi"], pages=3)
    installed = site.snapshot()
    site.world.call("rm", "-r", ".claude", ".gemini", ".pi")
    site.install()
    assert site.snapshot() == installed


def test_git_clean_does_not_make_install_forget_which_harnesses_a_standalone_home_had(site):
    site.commit_all()
    site.install(harnesses=["gemini", "pi"])
    site.git("clean", "-xdfq")
    site.install()
    assert site.hooks().keys() >= {"gemini", "pi"} and site.status() == ""

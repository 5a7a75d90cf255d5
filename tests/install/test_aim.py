"""An install in the wrong place, by the wrong user, or under another spelling of the path."""

import os
import pwd
import shutil

import pytest

CLAUDE = ".claude/settings.json"


@pytest.mark.parametrize(
    "arrangement", ["home", "home by a link", "linked file", "linked folder", "linked back", "variable"]
)
def test_the_settings_of_every_project_are_refused(site, monkeypatch, arrangement):
    user = site.world.dir / "user"
    shared = site.world.write(user / CLAUDE, "{}")
    match arrangement:
        case "home":
            monkeypatch.setenv("HOME", str(site.home))
        case "home by a link":
            (site.world.dir / "link").symlink_to(site.home)
            monkeypatch.setenv("HOME", str(site.world.dir / "link"))
        case "linked file":
            (site.home / ".claude").mkdir()
            (site.home / CLAUDE).symlink_to(shared)
        case "linked folder":
            (site.home / ".claude").symlink_to(shared.parent)
        case "linked back":
            shared.unlink()
            os.link(site.world.write(CLAUDE, "{}"), shared)
        case "variable":
            monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(site.home / ".claude"))
    assert "every project" in site.refusal()
    assert shared.read_text() == "{}"


def test_an_earlier_install_in_the_users_folder_can_be_removed(site, monkeypatch):
    before = site.snapshot()
    site.install()
    monkeypatch.setenv("HOME", str(site.home))
    site.uninstall()
    assert site.snapshot() == before


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
@pytest.mark.parametrize("kind", ["site", "stand_in"])
def test_under_sudo_every_file_stays_its_owners(request, world, monkeypatch, kind):
    site, user = request.getfixturevalue(kind), pwd.getpwnam("nobody")
    site.world.write(".claude/settings.local.json", "{}")
    site.world.call("chown", "-hR", f"{user.pw_uid}:{user.pw_gid}", site.home)
    monkeypatch.setenv("SUDO_UID", str(user.pw_uid))
    for act in (lambda: site.install(harnesses=["claude", "codex"]), site.uninstall):
        assert act().changes
        owners = {path: (path.lstat().st_uid, path.lstat().st_gid) for path in site.home.rglob("*")}
        assert [path for path, owner in owners.items() if owner != (user.pw_uid, user.pw_gid)] == []


def test_a_settings_file_keeps_its_other_names(site):
    path = site.world.write(CLAUDE, '{"a": 1}')
    os.link(path, other := site.world.dir / "dotfile")
    site.install()
    assert (path.samefile(other), "fm-sessionstart-run" in other.read_text()) == (True, True)
    site.uninstall()
    assert (path.samefile(other), other.read_text()) == (True, '{"a": 1}')


def test_a_checkout_that_was_copied_by_hard_links_stays_clean(stand_in):
    copy = shutil.copytree(stand_in.home, stand_in.world.dir / "copy", copy_function=os.link)
    stand_in.install()
    assert (
        "fmstart" not in (copy / "bin/fm-session-start.sh").read_text() + (copy / ".git/config").read_text()
    )


@pytest.fixture
def case_blind(monkeypatch):
    """Imitates macOS: a second spelling leads to the same file, and resolving a path does not correct it."""
    resolve, spellings = os.path.realpath, {}

    def realpath(path, **options):
        for other, true in spellings.items():
            if f"{os.path.abspath(path)}/".startswith(f"{other}/"):
                return str(other) + resolve(path, **options)[len(str(true)) :]
        return resolve(path, **options)

    def also_spelled(true):
        other = true.with_name(true.name.upper())
        if not other.exists():
            other.symlink_to(true.name)
        spellings[other] = true
        return other

    monkeypatch.setattr(os.path, "realpath", realpath)
    return also_spelled


@pytest.mark.parametrize("inner", ["", "tools"])
def test_a_path_in_another_letter_case_names_the_same_checkout(stand_in, case_blind, inner):
    top = stand_in.home / inner
    if inner:
        top.mkdir()
        stand_in.git("mv", "bin", ".claude", inner)
        stand_in.world.write(".gitignore", "state/\n/TOOLS\n")
        stand_in.commit_all()
    other = case_blind(top)
    before = stand_in.snapshot()
    assert not any("does not track" in note for note in stand_in.install(other).notes)
    assert stand_in.status() == ""
    assert all(stand_in.hooks(top)[name].installed for name in ("hand-over", "pages"))
    stand_in.uninstall(top)
    assert stand_in.snapshot() == before


def test_a_script_that_git_spells_in_another_case_is_still_tracked(stand_in):
    """git keeps the old spelling when a folder is renamed on such a disk."""
    stand_in.git("config", "core.ignorecase", "true")
    blob = stand_in.git("rev-parse", "HEAD:bin/fm-session-start.sh").strip()
    stand_in.git("rm", "-q", "--cached", "bin/fm-session-start.sh")
    stand_in.git("update-index", "--add", "--cacheinfo", f"100755,{blob},bin/FM-session-start.sh")
    if not (other := stand_in.home / "bin/FM-session-start.sh").exists():
        other.symlink_to(stand_in.script.name)
    assert not any("does not track" in note for note in stand_in.install().notes)
    assert stand_in.git("check-attr", "filter", other).split()[-1] == "fmstart-hand-over"

import re
import shutil
from pathlib import Path

import pytest

from fmstart.install import api, git

SCRIPT = "bin/fm-session-start.sh"
PAGES = ".claude/settings.local.json"


def handed_over(site, top=None):
    top = top or site.home
    return site.world.call(top / SCRIPT) == f"fm-session-start|scripts={top}/bin|home=|max=\n"


def append(path, text):
    path.write_bytes(path.read_bytes() + text.encode())


def publish_change(site):
    """Commit a change to the script in another clone, and fetch it."""
    upstream = site.world.dir / "upstream"
    site.git("clone", "-q", site.home, upstream)
    append(upstream / SCRIPT, "# newer\n")
    site.commit_all(upstream)
    site.git("fetch", "-q", upstream, "main:newer")
    return (upstream / SCRIPT).read_bytes()


def test_the_script_hands_over_and_git_sees_nothing(checkout):
    assert checkout.install().changes
    assert handed_over(checkout)
    assert checkout.git("diff-files", "--name-only") == ""
    assert checkout.status() == ""
    checkout.script.touch()
    assert checkout.status() == ""


def test_uninstall_restores_every_byte(checkout):
    before, staged = checkout.snapshot(), checkout.git("ls-files", "--stage")
    checkout.install()
    assert checkout.uninstall().changes
    assert checkout.snapshot() == before
    assert (checkout.status(), checkout.git("ls-files", "--stage")) == ("", staged)


def test_a_fast_forward_of_the_script_keeps_the_hand_over(checkout):
    checkout.install()
    newer = publish_change(checkout)
    checkout.git("merge", "-q", "--ff-only", "newer")
    assert handed_over(checkout)
    assert checkout.status() == ""
    assert checkout.install() == ([], [])
    checkout.uninstall()
    assert (checkout.script.read_bytes(), checkout.status()) == (newer, "")


def test_the_real_commands_are_found_and_run(checkout):
    checkout.use_real_fmstart()
    checkout.install()
    done = checkout.world.agent.run(checkout.script, "--read-only", "--format", "json", cwd="/")
    assert (done.status, done.err) == (0, "")
    assert f'"{checkout.home}"' in done.out
    assert '"schema"' in done.out


def test_both_are_idempotent_and_a_dry_run_changes_nothing(stand_in):
    assert stand_in.uninstall() == ([], [])
    for act in (stand_in.install, stand_in.uninstall):
        before = stand_in.snapshot()
        planned = act(dry_run=True)
        assert stand_in.snapshot() == before
        assert act() == planned
        after = stand_in.snapshot()
        assert act() == ([], [])
        assert stand_in.snapshot() == after != before


@pytest.mark.parametrize(
    ("argv", "cwd", "scripts"),
    [
        (["bin/fm-session-start.sh"], ".", "bin"),
        (["bash", "fm-session-start.sh"], "bin", "."),
        (["sh", "./fm-session-start.sh"], "bin", "."),
        (["../link/bin/fm-session-start.sh"], ".", "../link/bin"),
    ],
)
def test_the_script_passes_on_its_folder_and_arguments(stand_in, argv, cwd, scripts):
    (stand_in.world.dir / "link").symlink_to(stand_in.home)
    stand_in.install()
    out = stand_in.world.call(
        "env", "FM_SCRIPT_DIR=/stale", *argv, "--source", "", "a b", cwd=stand_in.home / cwd
    )
    assert out == f"fm-session-start|--source||a b|scripts={scripts}|home=|max=\n"


@pytest.mark.parametrize("gone", ["fm-session-start", "python"])
def test_the_shell_code_runs_when_fmstart_is_gone(stand_in, gone):
    stand_in.install()
    (stand_in.fmstart / gone).unlink()
    said = stand_in.world.call("sh", "-c", f"{SCRIPT} x 2>&1").split("\n")
    assert ("FMSTART DID NOT RUN" in said[0], said[1:]) == (True, ["shell v1 x", ""])
    hook = stand_in.hooks()["hand-over"]
    assert not hook.installed
    assert f"{gone} no longer exists" in hook.detail


def test_the_filter_needs_no_fmstart(stand_in):
    stand_in.install()
    shutil.rmtree(stand_in.fmstart)
    publish_change(stand_in)
    stand_in.git("merge", "-q", "--ff-only", "newer")
    stand_in.script.touch()
    assert stand_in.status() == ""


def test_installing_from_elsewhere_replaces_the_old_entries(stand_in):
    before = stand_in.snapshot()
    stand_in.install(pages=3)
    stand_in.place_fmstart("elsewhere")
    stand_in.install()
    assert not any(b"100%" in (data or b"") for _, data in stand_in.snapshot().values())
    assert (handed_over(stand_in), stand_in.status(), len(stand_in.handlers(PAGES))) == (True, "", 3)
    stand_in.uninstall()
    assert stand_in.snapshot() == before


@pytest.mark.parametrize("staged", [False, True])
def test_an_uncommitted_edit_survives_both_and_stays_as_git_saw_it(stand_in, staged):
    def seen():
        return stand_in.git("diff"), stand_in.git("diff", "--cached")

    append(stand_in.script, "# mine\n")
    if staged:
        stand_in.git("add", SCRIPT)
    edited, before = stand_in.script.read_bytes(), seen()
    stand_in.install()
    assert (handed_over(stand_in), seen()) == (True, before)
    stand_in.uninstall()
    assert (stand_in.script.read_bytes(), seen()) == (edited, before)


def test_a_later_edit_is_committed_without_the_line(stand_in):
    original = stand_in.script.read_text()
    stand_in.install()
    stand_in.script.write_text(stand_in.script.read_text().replace("\n", "\n# above\n", 1))
    stand_in.commit_all()
    wanted = original.replace("\n", "\n# above\n", 1)
    assert stand_in.git("show", f"HEAD:{SCRIPT}") == wanted
    stand_in.uninstall()
    assert (stand_in.script.read_text(), stand_in.status()) == (wanted, "")


def test_linked_work_trees_opt_in_one_by_one(stand_in):
    older, newer = stand_in.world.dir / "second mate", stand_in.world.dir / "crew"
    stand_in.git("worktree", "add", "-q", "--detach", older)
    (older / ".fm-secondmate-home").write_text("mate\n")
    shared = {name: (stand_in.home / ".git" / name).read_bytes() for name in ("config", "info/exclude")}
    assert str(older) in stand_in.install().notes[0]
    stand_in.git("worktree", "add", "-q", "--detach", newer)
    for top in (older, newer):
        assert (stand_in.world.call(top / SCRIPT), stand_in.status(top)) == ("shell v1 \n", "")

    stand_in.install(older)
    assert "filter stays" in stand_in.uninstall().notes[0]
    publish_change(stand_in)
    stand_in.git("merge", "-q", "--ff-only", "newer", cwd=older)
    assert (handed_over(stand_in, older), handed_over(stand_in)) == (True, False)
    assert stand_in.status(older) == stand_in.status() == ""

    stand_in.uninstall(older)
    assert {name: (stand_in.home / ".git" / name).read_bytes() for name in shared} == shared
    assert not (stand_in.home / ".git/info/attributes").exists()


@pytest.mark.parametrize("content", [b"", b"*.png binary", b"\xef\xbb\xbf*.png binary\r\n", None])
def test_gits_own_files_come_back_exactly(stand_in, content):
    shutil.rmtree(stand_in.home / ".git/info")
    if content is not None:
        for name in ("attributes", "exclude"):
            stand_in.world.write(f".git/info/{name}", content)
    before = stand_in.snapshot()
    stand_in.install()
    stand_in.script.touch()
    assert stand_in.status() == ""
    stand_in.uninstall()
    assert stand_in.snapshot() == before


def test_git_settings_made_since_are_kept(stand_in):
    stand_in.install()
    stand_in.git("config", "core.abbrev", "9")
    stand_in.git("config", "filter.mine.clean", "cat")
    stand_in.uninstall()
    listed = stand_in.git("config", "--local", "--list")
    assert ("core.abbrev=9" in listed, "filter.mine" in listed, "fmstart" in listed) == (True, True, False)


def test_without_git_the_line_is_added_with_a_warning(stand_in):
    shutil.rmtree(stand_in.home / ".git")
    before = stand_in.snapshot()
    assert "git does not track" in stand_in.install().notes[0]
    assert handed_over(stand_in)
    stand_in.uninstall()
    assert stand_in.snapshot() == before


def test_a_checkout_inside_a_larger_repository(stand_in):
    shutil.rmtree(stand_in.home / ".git")
    inner = stand_in.home / "my [tools] é"
    inner.mkdir()
    for name in ("bin", ".claude"):
        (stand_in.home / name).rename(inner / name)
    stand_in.commit_all()
    stand_in.install(inner)
    (inner / SCRIPT).unlink()
    stand_in.git("restore", ".")
    assert (handed_over(stand_in, inner), stand_in.status()) == (True, "")


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (f"rm {SCRIPT}", "is missing"),
        (f"echo '#!/usr/bin/python3' >{SCRIPT}", "shell's #! line"),
        (f"git update-index --skip-worktree {SCRIPT}", "overlook"),
        (f"git update-index --assume-unchanged {SCRIPT}", "overlook"),
        ("echo '*.sh filter=lfs' >.gitattributes", "(lfs)"),
        ("touch .git/index.lock", "git is busy"),
        ("echo '[broken' >>.git/config", "bad config"),
        (f"echo '{{,}}' >{PAGES}", "not valid JSON"),
        (f"echo '{{}}' >{PAGES}; git add {PAGES}", "git tracks"),
        (f"echo '!{PAGES}' >>.gitignore", "Remove that rule"),
    ],
)
def test_a_refusal_names_the_cause_and_changes_nothing(stand_in, spoil, cause):
    stand_in.world.call("sh", "-c", spoil)
    assert cause in stand_in.refusal()


def test_a_missing_git_is_not_taken_for_no_repository(stand_in, monkeypatch):
    monkeypatch.setenv("PATH", str(stand_in.world.bin))
    assert "cannot run git" in stand_in.refusal()


def test_a_failure_half_way_is_undone(stand_in, monkeypatch):
    def fail(*_):
        raise api.InstallError("the index is locked")

    before = stand_in.snapshot()
    monkeypatch.setattr(git.WorkTree, "refresh", fail)
    with pytest.raises(api.InstallError):
        stand_in.install()
    assert (stand_in.snapshot(), stand_in.status()) == (before, "")


def test_inspect_follows_the_install(stand_in):
    def working():
        return [name for name, hook in stand_in.hooks().items() if hook.installed]

    assert list(stand_in.hooks()) == ["hand-over", "claude", "codex", "cursor", "codex-rest", "pages"]
    assert working() == []
    stand_in.install()
    assert working() == ["hand-over", "claude", "pages"]
    stand_in.git("config", "--remove-section", "filter.fmstart-hand-over")
    assert "filter is incomplete" in stand_in.hooks()["hand-over"].detail
    stand_in.install()
    assert (working(), stand_in.status()) == (["hand-over", "claude", "pages"], "")


def test_the_line_is_short_and_copies_of_the_script_are_the_plain_script(stand_in):
    stand_in.install()
    line = stand_in.script.read_text().split("\n")[1]
    assert len(line) < 140 and str(stand_in.world.dir) not in line
    renamed = shutil.copy(stand_in.script, stand_in.home / "bin/mine.sh")
    stand_in.world.call("sh", "-c", "mkdir unpacked; git archive HEAD | tar -x -C unpacked")
    for copy in (renamed, stand_in.home / "unpacked" / SCRIPT):
        assert stand_in.world.call("sh", "-c", f"{copy} x 2>&1") == "shell v1 x\n"


@pytest.mark.parametrize("kind", ["checkout", "worktree", "no git"])
def test_the_line_passes_shellcheck(stand_in, real, kind):
    real("shellcheck")
    top = stand_in.home
    if kind == "worktree":
        stand_in.git("worktree", "add", "-q", "--detach", top := stand_in.world.dir / "linked")
    elif kind == "no git":
        shutil.rmtree(top / ".git")
    stand_in.install(top)
    assert handed_over(stand_in, top) and str(stand_in.world.dir) not in (top / SCRIPT).read_text()
    assert stand_in.world.call("shellcheck", "--norc", "--external-sources", top / SCRIPT) == ""


def test_the_manuals_steps_uninstall_it_by_hand(stand_in):
    manual = (Path(__file__).parents[2] / "docs/install.md").read_text().partition("### By hand")[2]
    first, last = re.findall(r"```sh\n(.*?)```", manual, re.DOTALL)
    before = stand_in.snapshot()
    stand_in.install(harnesses=["codex"])
    shutil.rmtree(stand_in.fmstart)
    between = f"rm -r {PAGES} .codex state/.fmstart\n"
    stand_in.world.call("bash", "-ec", first + between + last)
    (stand_in.home / ".git/info/attributes").unlink()
    assert (stand_in.snapshot(), stand_in.status()) == (before, "")

import json
import os
import stat

import pytest

from fmstart.home.layout import resolve
from fmstart.install import api, commands

SHELL_SCRIPT = '#!/usr/bin/env bash\n# the digest\nset -u\n\n\n\necho "shell v1 $*"\n'
# As pip writes a command whose interpreter has a space in its path: the first exec succeeds without it.
COMMAND = '#!/bin/sh\nexec "${0%/*}/python" "${0##*/}" "$@"\n'
INTERPRETER = """#!/bin/sh
printf '%s|' "$@"
echo "scripts=${FM_SCRIPT_DIR-}|home=${FM_HOME-}|max=${FM_SESSION_START_MAX_BYTES-}"
"""


class Site:
    """A home to install into, and a stand-in fmstart whose commands print how they were called."""

    def __init__(self, world, monkeypatch):
        self.world, self.home, self._monkeypatch = world, world.home, monkeypatch
        self.script = world.home / "bin/fm-session-start.sh"
        for name in list(os.environ):
            if name.startswith(("GIT_", "XDG_", "FM_", "CODEX_")) and name != "FM_PEER_CHECKOUT":
                monkeypatch.delenv(name)
        for name in ("HOME", "GIT_CONFIG_NOSYSTEM"):
            monkeypatch.setenv(name, world.env[name])
        # A plain install looks for Codex.
        folders = [folder for folder in os.get_exec_path() if not os.path.exists(f"{folder}/codex")]
        monkeypatch.setenv("PATH", ":".join([str(world.bin), *folders]))
        self._locate = commands.locate
        self.place_fmstart("""it's a "tool" & 100% $HOME \\1 é/.claude""")

    def place_fmstart(self, name):
        self.fmstart = self.world.dir / name
        for command, text in {**dict.fromkeys(commands.NAMES, COMMAND), "python": INTERPRETER}.items():
            self.world.write(self.fmstart / command, text).chmod(0o755)
        found = commands.Installation(str(self.fmstart), str(self.fmstart / "python"))
        self._monkeypatch.setattr(commands, "locate", lambda: found)

    def use_real_fmstart(self):
        self._monkeypatch.setattr(commands, "locate", self._locate)

    def layout(self, home=None):
        return resolve(env={"FM_ROOT_OVERRIDE": str(home or self.home)})

    def install(self, home=None, **options):
        return api.install(self.layout(home), **options)

    def uninstall(self, home=None, **options):
        return api.uninstall(self.layout(home), **options)

    def hooks(self, home=None):
        return {hook.name: hook for hook in api.inspect(self.layout(home))}

    def refusal(self, **options):
        """The message of an install that is refused, as a dry run too, and changes nothing."""
        before = self.snapshot()
        for dry_run in (True, False):
            with pytest.raises(api.InstallError) as refused:
                self.install(dry_run=dry_run, **options)
        assert self.snapshot() == before
        return str(refused.value)

    def git(self, *args, cwd=None):
        return self.world.call("git", *args, cwd=cwd)

    def commit_all(self, cwd=None):
        self.git("init", "-q", "-b", "main", cwd=cwd)
        self.git("add", "-A", cwd=cwd)
        self.git("commit", "-q", "--allow-empty", "-m", "change", cwd=cwd)

    def status(self, cwd=None):
        return self.git("status", "--porcelain", "-uall", cwd=cwd)

    def settings(self, name):
        return json.loads((self.home / name).read_bytes())

    def handlers(self, name):
        hooks = self.settings(name)["hooks"]
        return hooks.get("sessionStart") or [h for group in hooks["SessionStart"] for h in group["hooks"]]

    def fire(self, handler, env="", cwd="/"):
        """What the handler prints on either stream. It must exit with 0."""
        return self.world.call("/bin/sh", "-c", f"exec 2>&1; {env}{handler['command']}", cwd=cwd)

    def snapshot(self):
        """Every name, mode and byte in the home. git rewrites its index whenever it looks."""
        found = {}
        for path in self.home.rglob("*"):
            mode = path.lstat().st_mode
            if path.name != "index":
                content = path.read_bytes() if stat.S_ISREG(mode) else None
                found[str(path)] = (mode, os.readlink(path) if stat.S_ISLNK(mode) else content)
        return found


@pytest.fixture
def site(world, monkeypatch):
    """A standalone home."""
    return Site(world, monkeypatch)


@pytest.fixture
def stand_in(site):
    """A small checkout of our own."""
    site.world.write(site.script, SHELL_SCRIPT).chmod(0o755)
    site.world.write("bin/fm-lock.sh", "#!/bin/sh\n")
    site.world.write(".gitignore", "state/\ndata/\n.fm-secondmate-home\n")
    hook = {"hooks": [{"type": "command", "command": "bin/fm-sessionstart-run.sh"}]}
    site.world.write(".claude/settings.json", json.dumps({"hooks": {"SessionStart": [hook]}}))
    site.commit_all()
    return site


@pytest.fixture(params=["stand_in", "peer"])
def checkout(request, site):
    request.getfixturevalue(request.param)
    return site

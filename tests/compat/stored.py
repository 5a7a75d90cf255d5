"""Files that a release stored, kept as one JSON object a scene, with placeholders for what is local."""

import hashlib
import json
import os
import re
import sys
from pathlib import Path

import psutil

from fmstart.process import kernel

RELEASES = sorted((Path(__file__).parent / "releases").iterdir())
OTHER_HARNESSES = ("copilot", "gemini", "pi", "omp", "opencode")
USERS_SETTINGS = '{\n\t"permissions": {"allow": ["Bash(ls)"]}\n}'
WAKE = "1700000000\t1\tcheck\tdisk\tcheck: disk\n"
USERS_SCRIPT = '#!/usr/bin/env bash\necho "the shell script, v1"\n'


def boot():
    return Path("/proc/sys/kernel/random/boot_id").read_text().strip() if sys.platform == "linux" else "none"


def started(pid):
    """A process's start as the stored files give it: on Linux, seconds since boot."""
    return round(psutil.Process(pid).create_time() - psutil.boot_time(), 2)


def _local(world):
    namespace = os.readlink("/proc/self/ns/pid") if sys.platform == "linux" else ""
    host = os.uname().nodename
    return {
        "<machine since 0.3.0>": kernel.machine(),
        "<host since 0.3.0>": rf"\"host\": \"{kernel.host()}\", \"namespace\": \"{namespace}\"",
        "<machine>": f"{host} {boot()} {namespace}",
        # With the field's name, since a host's name alone may be any word.
        "<host and namespace>": rf"\"host\": \"{host}\", \"namespace\": \"{namespace}\"",
        "<boot>": boot(),
        "<python>": sys.executable,
        "<commands>": str(world.commands),
        "<world>": str(world.dir),
    }


def _inode(path):
    return f"{path.stat().st_dev}:{path.stat().st_ino}"


def _sha256(text):
    return hashlib.sha256(text.encode()).hexdigest()


def contents(world):
    """Every file in the home, by name, less git's own records."""
    ours = re.compile(r"\.git/(config|info/.*|fmstart.*)")
    paths = {str(path.relative_to(world.home)): path for path in sorted(world.home.rglob("*"))}
    return {
        name: {"mode": f"{path.stat().st_mode & 0o777:o}", "text": path.read_text()}
        for name, path in paths.items()
        if path.is_file() and (not name.startswith(".git/") or ours.fullmatch(name))
    }


def pack(world, files):
    """The text of a scene. The install record holds hashes of files with local paths, so those go too."""
    local = {f"<sha256 of {name}>": _sha256(file["text"]) for name, file in files.items()} | _local(world)
    # A cursor names its status log by device and inode.
    local |= {f"<inode of {name}>": _inode(world.home / name) for name in files if name.endswith(".status")}
    text = json.dumps(files, indent=1)
    for placeholder, value in local.items():
        text = text.replace(value, placeholder)
    return text + "\n"


def unpack(world, release, scene):
    """Write a scene's files into the home. Returns their texts, by name."""
    text = (release / f"{scene}.json").read_text()
    for placeholder, value in _local(world).items():
        text = text.replace(placeholder, value)
    for name, file in json.loads(text).items():
        text = text.replace(f"<sha256 of {name}>", _sha256(file["text"]))
        if name.endswith(".status"):
            text = text.replace(f"<inode of {name}>", _inode(world.write(name, "")))
    files = json.loads(text)
    for name, file in files.items():
        world.write(name, file["text"]).chmod(int(file["mode"], 8))
    for folder in [world.state / ".fmstart", *world.state.glob(".fmstart/*")]:
        if folder.is_dir():
            folder.chmod(0o700)
    return {name: file["text"] for name, file in files.items()}


def before_standalone_install(world):
    world.write(".claude/settings.json", USERS_SETTINGS)


def before_checkout_install(checkout):
    checkout.world.write("bin/fm-session-start.sh", USERS_SCRIPT).chmod(0o755)
    checkout.commit()
    # What git puts in these differs by version and system.
    checkout.world.write(".git/config", "[core]\n\trepositoryformatversion = 0\n")
    checkout.world.write(".git/info/exclude", "*.swp\n")

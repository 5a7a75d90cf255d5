"""fmstart as a user has it: built, and installed outside the source tree. It needs no network."""

import shutil
import subprocess
import sys
from pathlib import Path

PROJECT = Path(__file__).parents[2]


def python(*args):
    subprocess.run([sys.executable, *map(str, args)], check=True, stdout=subprocess.DEVNULL)


def copy_source(folder):
    for name in ("fmstart", "backends"):
        shutil.copytree(PROJECT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(PROJECT / name, folder)
    return folder


def install(wanted, venv):
    """Into a new environment, with no dependencies. Returns its site-packages."""
    python("-m", "venv", "--without-pip", venv)
    python(
        "-m", "pip", "wheel", "-q", "--no-deps", "--no-build-isolation", "--no-cache-dir", "-w", venv, wanted
    )
    python("-m", "pip", "--python", venv / "bin/python", "install", "-q", "--no-deps", *venv.glob("*.whl"))
    return next(venv.glob("lib/*/site-packages"))

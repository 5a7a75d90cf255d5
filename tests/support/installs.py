"""A second install of fmstart, at a path of the test's choosing and open to every user."""

import os
import shutil
import stat
import subprocess
import sys
from importlib.metadata import distribution
from pathlib import Path

import psutil

import fmstart
import fmstart_backends


def _open_to_all(path):
    return all(folder.stat().st_mode & stat.S_IXOTH for folder in Path(path).resolve().parents)


def public_python():
    """This interpreter, unless it lies in a private folder such as root's home; then the system's."""
    for python in (os.path.realpath(sys.executable), "/usr/bin/python3"):
        recent = "import sys; sys.exit(sys.version_info < (3, 11))"
        if os.path.exists(python) and _open_to_all(python) and not subprocess.call([python, "-c", recent]):
            return python
    return None


def copy_install(folder, python=sys.executable):
    """The hook commands, without typer and rich. Returns the folder that holds them."""
    subprocess.run([python, "-m", "venv", "--without-pip", folder], check=True)
    packages = next(folder.glob("lib/python*/site-packages"))
    for package in (fmstart, fmstart_backends, psutil):
        source = Path(package.__file__).parent
        shutil.copytree(source, packages / source.name, ignore=shutil.ignore_patterns("__pycache__", "tests"))
    subprocess.run([folder / "bin/python", "-m", "compileall", "-q", packages], check=True)
    for point in distribution("fmstart").entry_points.select(group="console_scripts"):
        body = f"from {point.module} import {point.attr}\n{point.attr}()\n"
        (folder / "bin" / point.name).write_text(f"#!{folder / 'bin/python'}\n{body}")
        (folder / "bin" / point.name).chmod(0o755)
    shutil.copy(packages / "fmstart/delivery/page.sh", folder / "bin/fm-sessionstart-page")
    subprocess.run(["chmod", "-R", "a+rX", folder], check=True)
    return folder / "bin"

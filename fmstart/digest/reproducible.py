"""The request for a snapshot: a digest that depends on nothing but the home's files and the flags."""

import os
from collections.abc import Mapping
from datetime import date

from fmstart.drivers.request import Request
from fmstart.harnesses import HARNESSES, UNKNOWN, named
from fmstart.home import files, layout, settings
from fmstart.home.layout import Layout
from fmstart.home.settings import Options, Settings
from fmstart.lock.harness import Caller

_PATHS = ("home", "root", "scripts", "state", "data", "config", "projects")


def check_harness(name: str) -> str:
    if name not in (names := [harness.name for harness in (*HARNESSES, UNKNOWN)]):
        raise ValueError(f"the harness must be one of {', '.join(names)}, not {name!r}")
    return name


def check_date(text: str) -> str:
    try:
        return date.fromisoformat(text).isoformat()
    except ValueError:
        raise ValueError(f"today must be a date such as 2026-01-31, not {text!r}") from None


def enter(options: Options, env: Mapping[str, str]) -> Request:
    """Changes to the home's folder, so that every path can be read and printed as a relative one."""
    located = _locate(options.home, env)
    here = os.path.realpath(located.home)

    def relative(path: str) -> str:
        inside = os.path.relpath(path, located.home)
        return os.path.relpath(os.path.realpath(path), here) if inside.startswith("..") else inside

    paths = {name: relative(getattr(located, name)) for name in _PATHS}
    harness = options.harness or UNKNOWN.name
    if options.max_bytes is None and options.source is not None:
        options = options._replace(max_bytes=named(harness).caps.hook)
    # The bounds decide only whether there is a result, so a slow machine may raise them.
    asked = settings.load(env)
    return Request(
        located._replace(**paths),  # type: ignore[arg-type]
        options._replace(snapshot=True, read_only=True),
        Settings(timeout=asked.timeout, endpoint_timeout=asked.endpoint_timeout),
        Caller(harness, False, (), None, ""),
        dict(env) if options.probe else {},
        options.today,
        use_scripts=False,
        # Some backends name their windows after the home's path. No script may answer for one.
        probed_as=located._replace(checkout=False),
    )


def _locate(home_flag: str | None, env: Mapping[str, str]) -> Layout:
    """A home that the flag names owes nothing to the environment or to the working directory."""
    home_layout = layout.resolve(home_flag, env, climb=True)
    try:
        os.chdir(home_layout.home)
    except OSError as error:
        raise layout.LostHomeError(f"cannot enter {home_layout.home}: {files.cause_of(error)}") from None
    where = layout.resolve(home_layout.home, {"PWD": home_layout.home}) if home_flag else home_layout
    if not where.holds_a_fleet:
        # The digest of an empty fleet would pass for a true one in CI.
        raise layout.NoHomeError(
            f"no firstmate home: {where.home} holds no fleet's files in state/ or data/. "
            "If it was checked out, see whether .gitignore kept those folders from being committed."
        )
    return where

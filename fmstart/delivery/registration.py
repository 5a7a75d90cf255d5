"""What a harness's settings say of the hook that is running."""

import json
import os
import re
from binascii import crc32
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from fmstart.harnesses import Harness
from fmstart.harnesses.record import HOOK_TIMEOUT
from fmstart.home import files
from fmstart.home.layout import Layout
from fmstart.home.settings import LONGEST_BOUND

REST = "rest"
"""The page whose hook has no cap, and so carries all that the first left out."""
_AFTER_THE_BOUND = 15
"""Seconds that a hook may need beside the digest: to start, to end the reads, and to hand the pages over."""
_OURS = re.compile(r"fm-session-start|fm-sessionstart-(?:run|cursor)|fmstart-hook-")


def _project(layout: Layout, harness: Harness, env: Mapping[str, str]) -> str:
    named = env.get(harness.pages.project_variable) if harness.pages else ""
    return named or (layout.root if layout.checkout else layout.home)


def pages(layout: Layout, harness: Harness, env: Mapping[str, str]) -> set[str]:
    """The pages for which the settings have a hook."""
    if not (target := harness.pages.target if harness.pages else harness.rest):
        return set()
    text = files.read(os.path.join(_project(layout, harness, env), target.file), files.MIB).text
    return set(re.findall(rf"fm-sessionstart-page\S* (\d+|{REST})", text))


def longest_bound(layout: Layout, harness: Harness, env: Mapping[str, str]) -> int | None:
    """Seconds that the digest may take, since a harness drops all the output of a hook that times out."""
    if not (target := harness.hook) or target.module:
        return target.bound if target and target.bound else None
    timeouts: list[float] = []
    for path in settings_files(layout, harness, env):
        if _OURS.search(text := files.read(path, files.MIB).text):
            with suppress(Exception):  # The client has read it, so our failure to must not cost the digest.
                timeouts += _timeouts(_parse(text, target.comments))
    seconds = int(min(*timeouts, LONGEST_BOUND * target.ticks) / target.ticks) if timeouts else HOOK_TIMEOUT
    return max(seconds - _AFTER_THE_BOUND, seconds // 2, 1)


def _parse(text: str, comments: bool) -> Any:
    if comments and ("//" in text or "/*" in text):
        from fmstart.install.formats import load_commented_json  # Slow to import.

        return load_commented_json(text)
    return json.loads(text)


def _timeouts(value: Any) -> Iterator[float]:
    if isinstance(value, dict):
        timeout = value.get("timeout")
        if _OURS.search(str(value.get("command"))) and isinstance(timeout, int | float) and timeout > 0:
            yield timeout
        value = list(value.values())
    for part in value if isinstance(value, list) else ():
        yield from _timeouts(part)


def settings_files(layout: Layout, harness: Harness, env: Mapping[str, str]) -> list[str]:
    """The project's and the user's files in which the hook could be changed or switched off."""
    paths = []
    for target in filter(None, (harness.hook, harness.rest, harness.pages and harness.pages.target)):
        folder, name = os.path.split(target.file)
        users = env.get(target.user_variable) or os.path.join(os.path.expanduser("~"), folder)
        paths += [os.path.join(_project(layout, harness, env), target.file), os.path.join(users, name)]
    return paths


def fingerprint(path: str) -> int:
    """Of the lines that bear on hooks. A client rewrites the others itself, as when a model is chosen."""
    lines = files.read(path, files.MIB).text.lower().split("\n")
    relevant = (line.strip(" \t\r,") for line in lines if "hook" in line or "fm-session" in line)
    return crc32("\n".join(sorted(relevant)).encode(errors="replace"))

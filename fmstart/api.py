"""Collect a home's digest, read its records and render it. docs/testing.md is the manual.

Nothing here takes the lock or changes the home. Every function may be called from any thread: the reads
fork, so a new interpreter makes them.
"""

import json
import os
from collections.abc import Callable, Mapping
from datetime import date
from typing import Any

from fmstart.delivery.budget import asked_for
from fmstart.delivery.collect import Run, Watcher
from fmstart.delivery.compact import Compact, whole_within
from fmstart.digest import as_json, full, items, reproducible, terminal
from fmstart.drivers.request import Request
from fmstart.harnesses import named
from fmstart.home import layout, settings
from fmstart.home.settings import Options
from fmstart.model import Digest
from fmstart.process import spawned, teardown
from fmstart.process.deadline import within
from fmstart.process.signals import CANCELLING, Latch

__all__ = ["CollectError", "Digest", "collect", "hook_budget", "render", "snapshot", "to_json"]

_SPARE = 2 * (teardown.GRACE + teardown.KILL_FOR) + 20
"""Seconds past the digest's own bound, for starting Python and for the teardown."""
_NOT_SAVED = "not saved; `--max-bytes 0` prints it"


class CollectError(Exception):
    """No digest came back, not even a truncated one."""


def collect(home: str | os.PathLike[str], *, env: Mapping[str, str] | None = None) -> Digest:
    """The fleet as it is now, as `fm-session-start --read-only` finds it. `env` replaces the environment."""
    return _in_new_process(_live_request, Options(home=os.path.abspath(home), read_only=True), env)


def snapshot(
    home: str | os.PathLike[str],
    *,
    harness: str = "unknown",
    today: date | str | None = None,
    probe: bool = False,
    env: Mapping[str, str] | None = None,
) -> Digest:
    """What the home's files alone give, as `fm-session-start --snapshot` finds it."""
    options = Options(
        home=os.path.abspath(home),
        harness=reproducible.check_harness(harness),
        today="" if today is None else reproducible.check_date(f"{today}".partition(" ")[0]),
        probe=probe,
    )
    return _in_new_process(reproducible.enter, options, env)


def render(digest: Digest, *, max_bytes: int = 0, color: bool = False) -> str:
    """The full text, or the compact one if that is over `max_bytes`. 0 means no budget."""
    if max_bytes < 0:
        raise ValueError(f"max_bytes must be 0 or more, not {max_bytes}")
    pieces = full.digest_items(digest)
    lines = items.lines_of(pieces)
    if budget := asked_for(max_bytes):
        lines = whole_within(budget, pieces) or Compact(digest, pieces, _NOT_SAVED, budget).lines()
    return "".join(f"{terminal.colour(line) if color else line}\n" for line in lines)


def to_json(digest: Digest) -> dict[str, Any]:
    """The object that `--format json` prints."""
    data: dict[str, Any] = json.loads(as_json.dumps(as_json.document(digest)))
    return data


def hook_budget(harness: str) -> int:
    """How many bytes of one hook's output reach the model under that harness."""
    return named(reproducible.check_harness(harness)).caps.hook


_MakeRequest = Callable[[Options, Mapping[str, str]], Request]


def _live_request(options: Options, env: Mapping[str, str]) -> Request:
    return Request.of(layout.resolve(options.home, env), options, env)


def _in_new_process(make: _MakeRequest, options: Options, env: Mapping[str, str] | None) -> Digest:
    env = os.environ.copy() if env is None else env
    # Python's own variables may be what leads it to fmstart. File names are UTF-8 in any locale.
    own = {name: value for name, value in os.environ.copy().items() if name.startswith("PYTHON")}
    seconds = 2 * settings.load(env).timeout + _SPARE
    try:
        result = spawned.call(_collect, (make, options), {**own, **env, "PYTHONUTF8": "1"}, seconds)
    except (spawned.SpawnError, OSError) as error:
        result = str(error)
    if isinstance(result, str):
        raise CollectError(result)
    if result.context:
        # A huge file's lines are packed on their way to the printer, but callers always get a list.
        result.context.files[:] = [file._replace(lines=list(file.lines)) for file in result.context.files]
    return result


def _collect(make: _MakeRequest, options: Options) -> Digest | str:
    """Runs in the new interpreter. A string says why there is no digest."""
    try:
        request = within(lambda: make(options, os.environ), settings.load().timeout)
    except (layout.NoHomeError, TimeoutError) as error:
        return str(error)
    return Run(request, Latch(CANCELLING)).collect(Watcher())

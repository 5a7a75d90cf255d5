"""`fmstart demo`: the real digest of a throwaway fleet on a private tmux server."""

import os
import time
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

import typer

from fmstart.cli import sandbox
from fmstart.cli.common import examples, reporting_errors
from fmstart.cli.sandbox import Sandbox
from fmstart.home import layout, settings
from fmstart.install import commands
from fmstart.process import spawned
from fmstart.status import survey
from fmstart.status.records import Overview
from fmstart.status.views import screen
from fmstart.status.views.status import status_view
from fmstart_backends import tmux

_BOUND = settings.PREFIX + "ENDPOINT_TIMEOUT"
_LIFETIME = 150
_PANES = {"agent": ("sleep", str(2 * _LIFETIME)), "shell": ("/bin/sh", "-i")}
_STAND_INS = {"herdr": f"exec sleep {_LIFETIME}", "gh": "exit 0"}
_SESSION = "demo"


class DemoTask(NamedTuple):
    id: str
    window: Literal["agent", "shell", "gone", "hung"]
    minutes_ago: int
    log: list[str]
    pr: str = ""


_TASKS = [
    DemoTask(
        "checkout-tax", "gone", 47, ["working: reproduced the rounding bug", "working: running the tests"]
    ),
    DemoTask("search-index", "hung", 12, ["working: reindexing, 40% done"]),
    DemoTask(
        "db-upgrade",
        "agent",
        25,
        ["working: dry run passed", "blocked [key=staging]: needs a staging login"],
    ),
    DemoTask("flaky-tests", "shell", 130, ["working: bisecting test_cart"]),
    DemoTask(
        "rate-limits",
        "agent",
        3,
        ["needs-decision [key=scope]: limit each user, or each API key?", "working: writing the limiter"],
    ),
    DemoTask(
        "dark-mode",
        "agent",
        8,
        ["working: restyling the forms", "note: the logo needs a light variant", "done: ready for review"],
        pr="https://example.com/acme/shop/pull/412",
    ),
]

_FILES = {
    "data/backlog.md": """\
# Backlog

## In flight
- [ ] checkout-tax - Fix the rounding of tax at checkout (repo: shop)
- [ ] search-index - Rebuild the search index (repo: shop)
- [ ] db-upgrade - Upgrade the database (repo: shop)
- [ ] flaky-tests - Find the flaky cart test (repo: shop)
- [ ] rate-limits - Limit the rate of API calls (repo: shop)
- [ ] dark-mode - Add a dark theme (repo: shop)

## Queued
- [ ] drop-old-tables - Drop the old order tables blocked-by: db-upgrade (repo: shop)
- [ ] gift-cards - Sell gift cards (repo: shop) (hold: waiting for the terms)
- [ ] order-export - Export orders as CSV (repo: shop)

## Done
- [x] login-loop - Fix the login loop (repo: shop)
""",
    "data/projects.md": "- shop - the web shop\n",
    "data/captain.md": "Keep pull requests small. Ask before changing the database schema.\n",
    "data/learnings.md": "The cart tests need a fixed clock.\n",
}


app = typer.Typer()


@app.command("demo", epilog=examples("fmstart demo", "fmstart demo --status"))
@reporting_errors
def demo_command(
    table: Annotated[bool, typer.Option("--status", help="Show the fleet as `fmstart status` does.")] = False,
    home: Annotated[str | None, typer.Option(metavar="DIR", help="Ignored: the demo makes its own.")] = None,
) -> None:
    """Print the digest of a throwaway fleet.

    Its live, dead and hung tasks get a private tmux server. Nothing of yours is touched.
    """
    screen.say("Starting a throwaway fleet. One task's backend hangs, so this takes a few seconds.", fd=2)
    if table:
        screen.show(status_view(records()))
    else:
        screen.write(_digest_text(coloured=bool(screen.console().color_system)))
    onward = (
        "in your own home, run `fmstart install`"
        if table
        else "`fmstart demo --status` is the view for people"
    )
    screen.say("", *filter(None, [missing_tmux()]), f"The demo fleet is gone. Next: {onward}.", fd=2)


def _digest_text(coloured: bool) -> str:
    """What `fm-session-start` prints."""
    argv = [os.path.join(commands.locate().folder, commands.DIGEST), "--max-bytes", "0"]

    def start(box: Sandbox) -> str:
        _build(box)
        return box.call(*box.as_agent(sandbox.USUAL_HARNESS, *argv, *["--color"] * coloured))

    return sandbox.run("demo", _LIFETIME, start)


def records() -> Overview:
    """What `fmstart status` shows."""

    def read(box: Sandbox) -> Overview:
        _build(box)
        arguments = layout.resolve(env=box.env), survey.Reach()
        return spawned.call(survey.read_in_subprocess, arguments, box.env, box.deadline.left)

    return sandbox.run("demo", _LIFETIME, read)


def missing_tmux() -> str:
    return (
        ""
        if tmux.command()
        else f"tmux is not installed, so its tasks show `error`. To get it: {tmux.INSTALL}."
    )


def _build(box: Sandbox) -> None:
    _write_home(box.home)
    # Run from a checkout, the demo would otherwise use that checkout's scripts.
    os.chdir(box.home)
    box.env |= {"FM_HOME": str(box.home), _BOUND: os.environ.get(_BOUND) or "2"}
    box.add_stand_ins(_STAND_INS)
    panes = {f"fm-{task.id}": _PANES[task.window] for task in _TASKS if task.window in _PANES}
    box.open_windows(_SESSION, panes)


def _write_home(home: Path) -> None:
    now = time.time()
    wakes = [
        ("signal", "dark-mode.status", "done: ready for review"),
        ("stale", "checkout-tax", "quiet for 45m"),
    ]
    queue = "".join(
        f"{int(now)}\t{n}\t{kind}\t{key}\t{kind}: {what}\n" for n, (kind, key, what) in enumerate(wakes, 1)
    )
    for name, content in {**_FILES, "state/.wake-queue": queue}.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(content)
    for task in _TASKS:
        backend, window = ("herdr", "w1:p1") if task.window == "hung" else ("tmux", f"fm-{task.id}")
        meta = {
            "window": f"{_SESSION}:{window}",
            "backend": backend,
            "kind": "ship",
            "project": "shop",
            "pr": task.pr,
        }
        (home / f"state/{task.id}.meta").write_text("".join(f"{k}={v}\n" for k, v in meta.items() if v))
        log = home / f"state/{task.id}.status"
        log.write_text("".join(f"{line}\n" for line in task.log))
        os.utime(log, (now - 60 * task.minutes_ago,) * 2)

"""The demo's made-up fleet, as files in a home."""

import os
import time
from pathlib import Path
from typing import Literal, NamedTuple

SESSION = "demo"


class DemoTask(NamedTuple):
    id: str
    window: Literal["agent", "shell", "gone", "hung"]
    minutes_ago: int
    log: list[str]
    pr: str = ""


TASKS = [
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


def write_home(home: Path) -> None:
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
    for task in TASKS:
        backend, window = ("herdr", "w1:p1") if task.window == "hung" else ("tmux", f"fm-{task.id}")
        meta = {
            "window": f"{SESSION}:{window}",
            "backend": backend,
            "kind": "ship",
            "project": "shop",
            "pr": task.pr,
        }
        (home / f"state/{task.id}.meta").write_text("".join(f"{k}={v}\n" for k, v in meta.items() if v))
        log = home / f"state/{task.id}.status"
        log.write_text("".join(f"{line}\n" for line in task.log))
        os.utime(log, (now - 60 * task.minutes_ago,) * 2)

"""The faults of each round. The seed fixes these; where a moment falls in a run is up to the scheduler."""

import random
import signal
from typing import NamedTuple

ROLES = ("wrapper", "child", "wrapper and child", "job", "job", "command", "command", "detached worker")
ROLES += ("detached drain",) * 2
SIGNALS = (*[signal.SIGKILL] * 4, *[signal.SIGSTOP] * 3, signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
LEAVES_AN_ORPHAN = "(set -m; sleep 1000 &); sleep 1000"
HANGS = ("exec sleep 1000", "trap '' TERM; sleep 1000", LEAVES_AN_ORPHAN, "kill -STOP $$; sleep 1000")
# Never a silent exit from 1 to 123, which is a CLI's way to say "dead".
GARBAGE = (
    'cat "$faults/bytes"; exit 0',
    'cat "$faults/bytes"; exit 1',
    'cat "$faults/bytes" >&2; exit 1',
    'said=$("$real" "$@" 2>&1); printf %s "${said:0:9}"; exit 0',
    'echo \'{"ok": true, "alive": true}\'; exit 0',
    "exit 0",
    "exit 137",
    "exec yes",
)
# What the first session's lock is like when a second session starts.
LOCKS = (
    "sessions share a daemon",
    "a daemon has outlived the holder",
    "holder has exited",
    "holder's pid is reused",
    "holder is stopped",
    "holder is on another machine",
    "second session is sandboxed",
    "second session is in a container",
    "hooks run through Python",
    "mutex of a stopped process",
    "mutex of a reused pid",
)
JUNK, UTF16, MACOS = "junk in the wake queue", "UTF-16 files", "as on macOS"
OVERLAP, HUNG_BOOTSTRAP = "three starts while the drains are held", "hung bootstrap, then a re-emit"
ODDITIES = (JUNK, UTF16, MACOS, MACOS, OVERLAP, OVERLAP, HUNG_BOOTSTRAP)


class Strike(NamedTuple):
    role: str
    number: signal.Signals
    moment: float
    """A share of the time that an undisturbed digest child lives."""
    pick: float


class Round(NamedTuple):
    number: int
    """That of its first start."""
    starts: int = 1
    rival: bool = False
    """The second start is another session's."""
    streaming: bool = True
    strike: Strike | None = None
    hang: tuple[str, str] | None = None
    """Where, and how."""
    garbage: tuple[str, bytes] | None = None
    every_read: bool = False
    descriptors: int | None = None
    spare_processes: int | None = None
    oddity: str = ""
    """One of ODDITIES, beside the round's other faults."""
    lock: str = ""
    """One of LOCKS. Such a round has sessions of its own, and no other fault."""


def rounds(seed, starts):
    number = 1
    while number <= starts:
        yield (made := _round(random.Random(f"{seed}/{number}"), number))
        number += made.starts


def _round(dice, number):
    if dice.random() < 0.1:
        return Round(number, starts=3, lock=dice.choice(LOCKS))
    kinds = ["strike"] * 6 + ["hang", "garbage", "descriptors", "processes", "twice"]
    chosen = {dice.choice(kinds) for _ in range(dice.choice((1, 1, 2)))}
    made = Round(number, streaming=dice.random() < 0.7, every_read=dice.random() < 0.3)
    if "strike" in chosen:
        strike = Strike(dice.choice(ROLES), dice.choice(SIGNALS), dice.random(), dice.random())
        made = made._replace(strike=strike)
    if "hang" in chosen:
        made = made._replace(hang=(dice.choice(("read", "read", "server", "script")), dice.choice(HANGS)))
    if "garbage" in chosen:
        made = made._replace(garbage=(dice.choice(GARBAGE), dice.randbytes(dice.randrange(1, 400))))
    if "descriptors" in chosen:
        made = made._replace(descriptors=dice.randrange(5, 25))
    if "processes" in chosen:
        made = made._replace(spare_processes=dice.randrange(0, 14))
    if "twice" in chosen:
        made = made._replace(starts=2, rival=dice.random() < 0.3)
    return made._replace(oddity=dice.choice(ODDITIES) if dice.random() < 0.25 else "")

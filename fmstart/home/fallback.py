"""The ways past a checkout's hand-over line, and what a session is told when fmstart cannot run.

Imports nothing of ours and no dependency, so that it works when those are broken.
"""

import os
import re
from collections.abc import Mapping

OFF = "FMSTART_OFF"
"""The user's switch. Any value but `0` sends a checkout's script to its shell code."""
PAST = "FMSTART_PAST"
"""A pid. The same, but only while that process lives: a server that the script starts keeps its variables."""
HAND_OVER_MARK = "fmstart-hand-over"
"""The comment that ends the hand-over line, in every release."""
_HAND_OVER = re.compile(rb"^if .* # %b.*\n?" % HAND_OVER_MARK.encode(), re.MULTILINE)

_ADVICE = "Tell the user to reinstall fmstart and run `fmstart doctor`."
SHELL_INSTEAD = (
    f"FMSTART DID NOT RUN - it is missing or broken, so the shell script's digest follows. {_ADVICE}"
)
NO_DIGEST = f"SESSION START DID NOT RUN - fmstart is broken or no longer installed. {_ADVICE}"


def switched_off(env: Mapping[str, str]) -> bool:
    return env.get(OFF, "") not in ("", "0")


def past_the_hand_over(env: Mapping[str, str]) -> dict[str, str]:
    """The environment in which a checkout's script runs its shell code, for as long as the caller lives."""
    return {**env, PAST: str(os.getpid())}


def hand_over_of(script: bytes) -> bytes:
    """Empty when the script has no hand-over line."""
    return line[0] if (line := _HAND_OVER.search(script)) else b""


def without_hand_over(script: bytes) -> bytes:
    return _HAND_OVER.sub(b"", script)


def is_obsolete(hand_over: bytes) -> bool:
    """The line of 0.1.0 always runs fmstart, so fmstart could never run the script."""
    return hand_over.startswith(b"if [ -x ")

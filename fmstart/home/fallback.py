"""What a session gets when fmstart is switched off or cannot run.

Imports nothing of ours and no dependency, so that it works when those are broken.
"""

import os
from collections.abc import Mapping

OFF = "FMSTART_OFF"
"""The user's switch. Any value but `0` sends a checkout's script to its shell code."""
PAST = "FMSTART_PAST"
"""A pid. The same, but only while that process lives: a server that the script starts keeps its variables."""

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

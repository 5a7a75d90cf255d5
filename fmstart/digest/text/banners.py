"""The banners. Their first lines are exact strings that agents' instructions and scripts look for."""

from fmstart.digest.text.safe import escape
from fmstart.digest.text.styles import Styled
from fmstart.model import Truncation

READ_ONLY = "READ-ONLY SESSION - FLEET LOCK OWNERSHIP WAS NOT VERIFIED"
RULE = Styled("●" + "━" * 40, "banner")
CAUSE_ROOM = 180
"""Bytes that the opening of the compact text has for the cause of a refused lock."""


def banner_line(text: str) -> str:
    return Styled(f"●  {escape(text)}", "banner")


def truncation_lines(cut: Truncation) -> list[str]:
    if cut.reason == "bound":
        what = f"HIT ITS {cut.bound}s RUNTIME BOUND"
        todo = "Run the session start again. If it stops here again, raise FM_SESSION_START_TIMEOUT"
        todo += " and the hook's timeout."
    else:
        what = f"DIED UNEXPECTEDLY (exit {cut.status}, not its runtime bound)"
        todo = "Run the session start again, and report it if it dies again. A longer bound will not help."
    rest = [
        f'It stopped during the "{cut.stage}" stage. Assume nothing about these stages:',
        " ".join(cut.missing),
    ]
    if cut.script_stage:
        rest = [
            f'The checkout\'s own script stopped during the "{cut.script_stage}" stage.',
            "fmstart filled in the sections that it knows. Whatever else the script prints later is missing.",
        ]
        todo = "Mend the cause, or report it, and run the session start again."
    return [banner_line(text) for text in (f"STARTUP TRUNCATED - SESSION START {what}", *rest, todo)]

"""One row of the table."""

from typing import NamedTuple


class Row(NamedTuple):
    case: str
    measured: str
    target: str
    met: bool | None
    """None when the case could not be run."""


def ratio(case: str, ours: float, other: float, most: float) -> Row:
    measured = f"{ours:.3f} s / {other:.3f} s = {ours / other:.2f}"
    return Row(case, measured, f"at most {most}", ours / other <= most)


def speedup(case: str, ours: float, shell: float, least: float) -> Row:
    measured = f"{shell:.2f} s / {ours:.2f} s = {shell / ours:.1f} times faster"
    return Row(case, measured, f"at least {least}", shell / ours >= least)

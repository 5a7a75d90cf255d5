"""One monotonic deadline, passed down and narrowed."""

import time


class Deadline:
    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self.at = time.monotonic() + seconds

    @property
    def left(self) -> float:
        return max(0.0, self.at - time.monotonic())

    @property
    def passed(self) -> bool:
        return time.monotonic() >= self.at

    def share(self, fraction: float, most: float = float("inf")) -> float:
        """Seconds for one step, leaving the rest of the time to those after it."""
        return min(most, self.left * fraction)

    def part(self, fraction: float, most: float) -> "Deadline":
        return Deadline(self.share(fraction, most))

"""Why a command, a job or a read gave no answer."""

import errno
from typing import Literal, NamedTuple

Kind = Literal["timeout", "died", "overflow", "missing", "limited", "unstartable", "skipped"]
_LIMITS = (errno.EAGAIN, errno.ENOMEM, errno.EMFILE, errno.ENFILE)


class Failure(NamedTuple):
    kind: Kind
    """`limited`: a limit on processes, memory or open files kept it from starting."""
    cause: str = ""

    @classmethod
    def to_start(cls, error: OSError | ValueError) -> "Failure":
        if not isinstance(error, OSError):
            return cls("unstartable", str(error))
        kinds: dict[int | None, Kind] = {errno.ENOENT: "missing", **dict.fromkeys(_LIMITS, "limited")}
        return cls(kinds.get(error.errno, "unstartable"), error.strerror or str(error))

    def describe(self, bound: float) -> str:
        """What became of a command that had `bound` seconds, as the rest of a sentence."""
        match self.kind:
            case "timeout":
                return f"hit its {max(1, round(bound))}s bound and was ended"
            case "overflow":
                return f"{self.cause} and was ended"
            case "died":
                return f"was cut short: {self.cause}"
            case _:
                return f"could not be started: {self.cause}"

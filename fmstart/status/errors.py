"""The ways in which an operator command ends early."""


class OperatorError(Exception):
    """The text says what went wrong and what to do."""

    status = 1


class UsageError(OperatorError):
    status = 2


class CancelledError(Exception):
    """Raised once everything that the command started has ended."""

    def __init__(self, signal_number: int) -> None:
        super().__init__(signal_number)
        self.status = 128 + signal_number

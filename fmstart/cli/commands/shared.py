"""The flags, help and error reporting that the commands have in common."""

import functools
import signal
from collections.abc import Callable
from contextlib import suppress
from typing import Annotated, Any, NoReturn, ParamSpec

import typer
from typer.core import TyperGroup

from fmstart.install import api
from fmstart.status.errors import CancelledError, OperatorError, UsageError
from fmstart.status.views import screen

P = ParamSpec("P")

Home = Annotated[
    str | None,
    typer.Option("--home", metavar="DIR", help="The home. Default: FM_HOME, else here or the nearest above."),
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]


class Commands(TyperGroup):
    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        # A summary that the formatter derives is cut at the line's end. One that it is given is wrapped.
        for command in self.commands.values():
            command.short_help = (command.help or "").partition("\n\n")[0]


def examples(*lines: str) -> str:
    # \b keeps the help formatter from joining the lines.
    return "\n".join(["\b", "Examples:", *(f"  {line}" for line in lines)])


def fail(message: str, code: int = 1) -> NoReturn:
    with suppress(OSError):
        screen.say(f"fmstart: {message}", fd=2)
    raise typer.Exit(code)


def reporting_errors(command: Callable[P, None]) -> Callable[P, None]:
    """Only a fault of fmstart's own gets past this and prints a traceback."""

    @functools.wraps(command)
    def run(*args: P.args, **options: P.kwargs) -> None:
        try:
            command(*args, **options)
        except OperatorError as error:
            fail(str(error), error.status)
        except api.InstallError as error:
            fail(str(error), UsageError.status if isinstance(error, api.ChoiceError) else 1)
        except OSError as error:
            fail(f"{error.filename}: {error.strerror}" if error.filename else error.strerror or str(error))
        except CancelledError as error:
            raise typer.Exit(error.status) from None
        except KeyboardInterrupt:
            raise typer.Exit(128 + signal.SIGINT) from None

    return run

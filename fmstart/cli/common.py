"""What the commands share: flags, help, error reporting, and finding the home."""

import functools
import glob
import os
import signal
from collections.abc import Callable
from contextlib import suppress
from typing import Annotated, Any, NoReturn, ParamSpec

import typer
from typer.core import TyperGroup

from fmstart.home import layout
from fmstart.home.layout import Layout
from fmstart.home.store import NewerFormatError
from fmstart.install import api
from fmstart.status.errors import CancelledError, OperatorError, UsageError
from fmstart.status.views import screen

P = ParamSpec("P")

Home = Annotated[
    str | None,
    typer.Option("--home", metavar="DIR", help="The home. Default: FM_HOME, else here or the nearest above."),
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]


class WrappedHelp(TyperGroup):
    """Lists each command with its whole first paragraph. The default summary is cut at the line's end."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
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
    """Turns each expected error into one line and an exit status. Only a bug prints a traceback."""

    @functools.wraps(command)
    def run(*args: P.args, **options: P.kwargs) -> None:
        try:
            command(*args, **options)
        except OperatorError as error:
            fail(str(error), error.status)
        except api.InstallError as error:
            fail(str(error), UsageError.status if isinstance(error, api.ChoiceError) else 1)
        except NewerFormatError as error:
            fail(f"{error}. Upgrade fmstart.")
        except OSError as error:
            fail(f"{error.filename}: {error.strerror}" if error.filename else error.strerror or str(error))
        except CancelledError as error:
            raise typer.Exit(error.status) from None
        except KeyboardInterrupt:
            raise typer.Exit(128 + signal.SIGINT) from None

    return run


_START_ONE = "To start a standalone home, run `fmstart install --new` in its folder."


def resolve(flag: str | None) -> Layout:
    """The home that `--home` names, or the usual one. A named checkout uses its own scripts."""
    if flag == "":
        raise UsageError("--home needs a directory.")
    try:
        where = layout.resolve(flag, climb=True)
    except layout.NoHomeError as error:
        raise UsageError(
            f"{error} {_START_ONE} To see fmstart without a fleet, run `fmstart demo`."
        ) from None
    scripts = os.path.join(where.home, "bin")
    if not (flag and os.path.isfile(os.path.join(scripts, layout.LOCK_SCRIPT))):
        return where
    return where._replace(root=where.home, scripts=scripts, checkout=True)


def resolve_to_change(flag: str | None) -> Layout:
    """`resolve`, but never the checkout that the user merely stands in while naming another home."""
    where = resolve(flag)
    named_root = os.environ.get("FM_ROOT_OVERRIDE") or os.environ.get("FM_SCRIPT_DIR")
    if flag and not named_root and not os.path.samefile(where.root, where.home):
        raise UsageError(
            f"--home names {where.home}, but this is the checkout {where.root}, which would be changed. "
            "Run it from outside the checkout, or name the checkout in FM_ROOT_OVERRIDE."
        )
    return where


def resolve_to_install(flag: str | None, new: bool) -> Layout:
    """A folder that is neither a home nor empty is probably the wrong one, unless `new` says otherwise."""
    where = resolve_to_change("." if new and flag is None else flag)
    if not (new or where.checkout or where.holds_a_fleet or not glob.glob("*", root_dir=where.home)):
        raise UsageError(f"{where.home} (from {where.chosen_by}) is no firstmate home. {_START_ONE}")
    return where

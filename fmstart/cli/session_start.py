"""`fm-session-start`."""

import os
from contextlib import suppress

from fmstart import __version__
from fmstart.cli import arguments
from fmstart.delivery import deliver
from fmstart.delivery.output import emit
from fmstart.digest.text.safe import escape
from fmstart.home import layout
from fmstart.home.fallback import switched_off
from fmstart.process.patience import within


def main(argv: list[str]) -> int:
    if "FM_SCRIPT_DIR" in os.environ and switched_off(os.environ):
        _stand_aside(argv)
    if "--help" in argv or "-h" in argv or argv == ["--version"]:
        emit(1, f"fm-session-start {__version__}\n" if argv == ["--version"] else arguments.HELP)
        return 0
    try:
        options = arguments.parse(argv)
        if options.snapshot:
            from fmstart.cli import snapshot_command

            return snapshot_command.main(options)
        by_hand = options.source is None
        where = deliver.read_or_end(lambda: layout.resolve(options.home, climb=by_hand), options)
        return deliver.start(where, options)
    except arguments.UsageError as error:
        _pass_to_the_script(argv)
        emit(2, f"fm-session-start: {escape(str(error))}\n{arguments.USAGE}")
    except layout.NoHomeError as error:
        emit(2, f"fm-session-start: {escape(str(error))}\n")
    return 2


def _stand_aside(argv: list[str]) -> None:
    """For a hand-over that does not know the switch."""
    from fmstart.drivers.script import shell_code

    with suppress(layout.NoHomeError, OSError):
        where = within(layout.resolve)
        if within(lambda: shell_code.always_hands_over(where)):
            shell_code.become(where, argv, os.environ)


def _pass_to_the_script(argv: list[str]) -> None:
    """A fork's script may have flags of its own. Only it knows what they mean, so it gets the whole call."""
    from fmstart.drivers.script import coverage, shell_code

    with suppress(layout.NoHomeError, OSError):
        if "FM_SCRIPT_DIR" in os.environ and (where := within(layout.resolve)).checkout:
            added = within(lambda: coverage.of(where)).added
            if any(("word", word.partition("=")[0]) in added for word in argv if word.startswith("-")):
                shell_code.become(where, argv, os.environ)

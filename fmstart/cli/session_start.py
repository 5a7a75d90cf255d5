"""`fm-session-start`."""

import os
from collections.abc import Callable
from contextlib import suppress

from fmstart import __version__
from fmstart.cli import arguments
from fmstart.delivery import deliver, disguise
from fmstart.delivery.output import emit
from fmstart.digest.text import escape
from fmstart.home import files, layout
from fmstart.home.fallback import hand_over_of, is_obsolete
from fmstart.home.settings import Options
from fmstart.process.deadline import within
from fmstart.process.jobs import Pool


def main(argv: list[str]) -> int:
    if (scripts := os.environ.get("FM_SCRIPT_DIR")) and (advice := _upgrade_advice(scripts)):
        emit(1, advice)
        return os.EX_OK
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
        return start(where, options)
    except arguments.UsageError as error:
        _pass_to_the_script(argv)
        emit(2, f"fm-session-start: {escape(str(error))}\n{arguments.USAGE}")
    except layout.NoHomeError as error:
        emit(2, f"fm-session-start: {escape(str(error))}\n")
    return 2


def start(where: layout.Layout, options: Options) -> int:
    if where.checkout:
        disguise.shed_harness_names(where, options)
    return deliver.start(where, options, _ask_remote_homes)


def resume(_argv: list[str]) -> int:
    """Where a start goes on after `disguise` has replaced its process."""
    return deliver.start(*disguise.restore(), _ask_remote_homes)


def _ask_remote_homes(where: layout.Layout, pool: Pool, bound: int) -> Callable[[], list[str]] | None:
    from fmstart.status import network_lines  # Only the detached worker gets here, so no start waits.

    return network_lines.ask(where, pool, bound)


def _upgrade_advice(scripts: str) -> str:
    """The line that takes the digest's place under an obsolete hand-over; otherwise empty."""
    script = os.path.join(scripts, layout.DIGEST_SCRIPT)
    text = deliver.read_or_end(lambda: files.read(script, files.MIB).text, Options())
    if not is_obsolete(hand_over_of(text.encode(errors="replace"))):
        return ""
    root = escape(os.path.dirname(os.path.abspath(scripts)))
    return (
        f"SESSION START DID NOT RUN - fmstart 0.1.0 set up {root}, and fmstart has since been upgraded. "
        f"Run `fmstart install` there, and then bin/{layout.DIGEST_SCRIPT}.\n"
    )


def _pass_to_the_script(argv: list[str]) -> None:
    """A fork's script may have flags of its own. Only it knows what they mean, so it gets the whole call."""
    from fmstart.drivers.script import fingerprint, shell_code

    flags = {word.partition("=")[0] for word in argv if word.startswith("-")}
    with suppress(layout.NoHomeError, OSError):
        if "FM_SCRIPT_DIR" in os.environ and (where := within(layout.resolve)).checkout:
            script = within(lambda: fingerprint.of(where))
            if not script.known_as and any(map(script.takes, flags - {"--reemit", "--source"})):
                shell_code.become(where, argv, os.environ)

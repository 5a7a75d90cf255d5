"""`fm-session-start`."""

import os
from collections.abc import Callable
from contextlib import suppress
from typing import Literal, TypeVar

from fmstart import __version__
from fmstart.cli import arguments, disguise
from fmstart.delivery.deliver import deliver
from fmstart.delivery.hooks.routing import reply_form
from fmstart.delivery.output import emit
from fmstart.digest.sections import SECTIONS
from fmstart.digest.text.banners import banner_line, truncation_lines
from fmstart.digest.text.safe import escape
from fmstart.drivers.request import Request
from fmstart.home import layout, settings
from fmstart.home.fallback import switched_off
from fmstart.home.layout import Layout
from fmstart.home.settings import Options
from fmstart.model import Digest, Truncation
from fmstart.process.fork import describe_error
from fmstart.process.patience import within

T = TypeVar("T")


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
        return digest(look_at_home(lambda: layout.resolve(options.home, climb=by_hand), options), options)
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


def look_at_home(look: Callable[[], T], options: Options) -> T:
    """For what has to be read before there is a digest child. If it hangs, the process ends with a banner."""
    bound = settings.load().timeout
    try:
        return within(look, bound)
    except TimeoutError as error:
        emit(1, _last_words(options.home or "", options, _before_any_stage("bound", bound, None, str(error))))
        os._exit(os.EX_OK)


def resume(_argv: list[str]) -> int:
    return _deliver(*disguise.restore())


def digest(where: Layout, options: Options) -> int:
    if where.checkout:
        disguise.shed_harness_names(where, options)
    return _deliver(where, options)


def _deliver(where: Layout, options: Options) -> int:
    try:
        request = Request.of(where, options)
        if options.source is not None and options.format == "text":
            options = options._replace(format=reply_form(request.caller))
        deliver(request._replace(options=options))
    except Exception as error:
        # A harness drops the output of a hook that fails, so even our own fault ends in a banner and 0.
        cut = _before_any_stage("died", settings.load().timeout, 1, describe_error(error))
        emit(1, _last_words(where.home, options, cut))
    return os.EX_OK


def _before_any_stage(
    reason: Literal["bound", "died"], bound: int, status: int | None, cause: str
) -> Truncation:
    return Truncation(reason, bound, status, cause, next(iter(SECTIONS)), list(SECTIONS), [])


def _last_words(home: str, options: Options, cut: Truncation) -> str:
    text = "\n".join([*truncation_lines(cut), banner_line(f"Cause: {cut.detail}"), ""])
    if options.format != "text":
        # With no descriptor to spare even the import fails, and then text is better than nothing.
        with suppress(Exception):
            from fmstart.digest import as_json

            nothing = Digest(home, options.reemit)
            nothing.truncation = cut
            if options.format == "json":
                return as_json.dumps(as_json.document(nothing))
            return as_json.hook_reply(options.format, text)
    return text

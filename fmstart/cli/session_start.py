"""`fm-session-start`."""

import os
from contextlib import suppress

from fmstart import __version__, settings
from fmstart.cli import arguments, disguise
from fmstart.home import layout
from fmstart.home.layout import Layout
from fmstart.model import Digest, Truncation
from fmstart.process.fork import describe_error
from fmstart.session.harness import ancestors, identify_caller
from fmstart.settings import Options
from fmstart.stages import STAGES
from fmstart.stages.start import Request
from fmstart.text.banners import banner_line, truncation_lines
from fmstart.text.safe import escape
from fmstart.wrapper.deliver import deliver
from fmstart.wrapper.output import emit


def main(argv: list[str]) -> int:
    if "--help" in argv or "-h" in argv or argv == ["--version"]:
        emit(1, f"fm-session-start {__version__}\n" if argv == ["--version"] else arguments.HELP)
        return 0
    try:
        options = arguments.parse(argv)
        return digest(layout.resolve(options.home), options)
    except arguments.UsageError as error:
        emit(2, f"fm-session-start: {escape(str(error))}\n{arguments.USAGE}")
    except layout.NoHomeError as error:
        emit(2, f"fm-session-start: {escape(str(error))}\n")
    return 2


def resume(_argv: list[str]) -> int:
    return _deliver(*disguise.restore())


def digest(where: Layout, options: Options) -> int:
    if where.checkout:
        disguise.shed_harness_names(where, options)
    return _deliver(where, options)


def _deliver(where: Layout, options: Options) -> int:
    chosen = settings.load()
    try:
        deliver(Request(where, options, chosen, identify_caller(ancestors())))
    except Exception as error:
        # A harness drops the output of a hook that fails, so even our own fault ends in a banner and 0.
        cut = Truncation(
            "died", chosen.timeout, 1, describe_error(error), next(iter(STAGES)), list(STAGES), []
        )
        emit(1, _last_words(where, options, cut))
    return os.EX_OK


def _last_words(where: Layout, options: Options, cut: Truncation) -> str:
    text = "\n".join([*truncation_lines(cut), banner_line(f"Cause: {cut.detail}"), ""])
    if options.format != "text":
        # With no descriptor to spare even the import fails, and then text is better than nothing.
        with suppress(Exception):
            from fmstart.render import as_json

            nothing = Digest(where.home, options.reemit)
            nothing.truncation = cut
            as_object = options.format == "json"
            return as_json.dumps(as_json.document(nothing)) if as_object else as_json.cursor_reply(text)
    return text

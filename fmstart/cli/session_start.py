"""`fm-session-start`: its flags, and the start that it shares with the hooks."""

import json
import os
import sys
from collections.abc import Callable
from contextlib import suppress

from fmstart import __version__
from fmstart.delivery import deliver
from fmstart.delivery.deliver import read_or_end
from fmstart.delivery.output import emit
from fmstart.digest.text import escape
from fmstart.home import files, layout
from fmstart.home.files import whole_number
from fmstart.home.settings import RESUME, Options
from fmstart.lock.harness import mentions_harness
from fmstart.process.deadline import within
from fmstart.process.jobs import Pool

_USAGE = """\
usage: fm-session-start [--reemit] [--source S] [--home DIR] [--read-only]
                        [--format text|json] [--max-bytes N] [--timings] [--color]
                        [--snapshot [--harness H] [--today DATE] [--probe]]
"""
_HELP = f"""\
{_USAGE}
Print the digest of a firstmate fleet, and take its lock for the calling agent.

  --reemit        print it again for a session that has lost its context
  --source S      why the session opened (startup, clear, compact); sets a hook's budget
  --home DIR      the home; else FM_HOME, the checkout, or the working directory
  --read-only     take no lock and change nothing
  --format F      text (the default) or json
  --max-bytes N   the output budget; 0 for none
  --timings       write how long each part took to stderr
  --color         colour the text even when it does not go to a terminal
  --version       print the version

  --snapshot      read only the home's files; the same files give the same bytes
  --harness H     the snapshot's harness, such as claude; with --source, sets its budget
  --today DATE    the snapshot's date, as YYYY-MM-DD; it decides which holds have run out
  --probe         also read the snapshot's endpoints

Examples:
  fm-session-start --read-only --home ~/firstmate
  fm-session-start --read-only --format json | jq '.tasks[].endpoint.state'
  fm-session-start --snapshot --home tests/home | diff expected.txt -
"""
_SWITCHES = ("--reemit", "--read-only", "--timings", "--color", "--snapshot", "--probe")
_VALUED = ("--source", "--home", "--format", "--max-bytes", "--harness", "--today")


class FlagError(Exception):
    pass


def main(argv: list[str]) -> int:
    if (scripts := os.environ.get("FM_SCRIPT_DIR")) and (advice := _upgrade_advice(scripts)):
        emit(1, advice)
        return os.EX_OK
    if "--help" in argv or "-h" in argv or argv == ["--version"]:
        emit(1, f"fm-session-start {__version__}\n" if argv == ["--version"] else _HELP)
        return 0
    try:
        options = parse(argv)
        if options.snapshot:
            from fmstart.cli import snapshot_command

            return snapshot_command.main(options)
        by_hand = options.source is None  # A person may be in a subfolder of the home.
        where = read_or_end(lambda: layout.resolve(options.home, climb=by_hand), options)
        return start(where, options)
    except FlagError as error:
        _pass_unknown_flags_on(argv)
        emit(2, f"fm-session-start: {escape(str(error))}\n{_USAGE}")
    except layout.NoHomeError as error:
        emit(2, f"fm-session-start: {escape(str(error))}\n")
    return 2


def parse(argv: list[str]) -> Options:
    """By hand, because importing argparse would cost a tenth of the digest's time."""
    switches: dict[str, bool] = {}
    values: dict[str, str] = {}
    words = argv[::-1]
    while words:
        name, equals, value = (word := words.pop()).partition("=")
        if word in _SWITCHES:
            switches[word[2:].replace("-", "_")] = True
        elif name not in _VALUED:
            raise FlagError(f"unknown argument: {word}")
        elif equals or not words or words[-1].partition("=")[0] in (*_SWITCHES, *_VALUED):
            values[name] = value
        else:
            values[name] = words.pop()

    if values.get("--home") == "":
        raise FlagError("--home needs a directory")
    if (form := values.get("--format", "text")) not in ("text", "json"):
        raise FlagError("--format takes text or json")
    budget = whole_number(values.get("--max-bytes", ""))
    if "--max-bytes" in values and budget is None:
        raise FlagError("--max-bytes takes a whole number; 0 means no budget")
    harness, today = values.get("--harness"), values.get("--today")
    if "snapshot" not in switches and ("probe" in switches or (harness, today) != (None, None)):
        raise FlagError("--harness, --today and --probe need --snapshot")
    if "" in (harness, today):
        raise FlagError("--harness needs a name" if harness == "" else "--today needs a date")
    if harness or today:
        from fmstart.digest.reproducible import check_date, check_harness

        try:
            harness, today = harness and check_harness(harness), today and check_date(today)
        except ValueError as error:
            raise FlagError(str(error)) from None
    options = Options(source=values.get("--source"), home=values.get("--home"), format=form, max_bytes=budget)
    return options._replace(harness=harness or "", today=today or "", **switches)  # type: ignore[arg-type]


def _upgrade_advice(scripts: str) -> str:
    """The line that takes the digest's place under an obsolete hand-over; otherwise empty."""
    from fmstart.home.fallback import hand_over_of, is_obsolete  # Only a checkout has a hand-over.

    script = os.path.join(scripts, layout.DIGEST_SCRIPT)
    text = read_or_end(lambda: files.read(script, files.MIB).text, Options())
    if not is_obsolete(hand_over_of(text.encode(errors="replace"))):
        return ""
    root = escape(os.path.dirname(os.path.abspath(scripts)))
    return (
        f"SESSION START DID NOT RUN - fmstart 0.1.0 set up {root}, and fmstart has since been upgraded. "
        f"Run `fmstart install` there, and then bin/{layout.DIGEST_SCRIPT}.\n"
    )


def _pass_unknown_flags_on(argv: list[str]) -> None:
    """A fork's script may have flags of its own. If so, this process becomes that script."""
    from fmstart.drivers.script import fingerprint
    from fmstart.drivers.script.run import become

    flags = {word.partition("=")[0] for word in argv if word.startswith("-")}
    with suppress(layout.NoHomeError, OSError):
        if "FM_SCRIPT_DIR" in os.environ and (where := within(layout.resolve)).checkout:
            script = within(lambda: fingerprint.of(where))
            if not script.known_as and any(map(script.takes, flags - {"--reemit", "--source"})):
                become(where, argv, os.environ)


def start(where: layout.Layout, options: Options) -> int:
    if where.checkout and mentions_harness([sys.executable, *sys.orig_argv]):
        _restart_without_harness_names(where, options)
    return deliver.start(where, options, _ask_remote_homes)


def _restart_without_harness_names(where: layout.Layout, options: Options) -> None:
    """Go on at `resume`, in a process whose command line names no harness. Returns only if that fails.

    firstmate's scripts walk up the process tree and match names in command lines. An interpreter under
    /home/pi/ or a home under .claude/ would make them write our own short-lived pid into the lock.
    """
    folder, name = os.path.split(sys.executable)
    with suppress(OSError):
        back = os.open(".", os.O_RDONLY)
        os.set_inheritable(back, True)
        try:
            # Python finds its environment by its own argv[0], so that must stay a path that leads to it.
            os.chdir(folder)
            argv = [f"./{name}", "-P", "-c", "import fmstart.cli.entry as e; e.resume()"]
            os.execve(argv[0], argv, {**os.environ, RESUME: json.dumps([back, where, options])})
        finally:
            os.fchdir(back)
            os.close(back)


def resume(_argv: list[str]) -> int:
    back, where, options = json.loads(os.environ[RESUME])
    os.fchdir(back)
    os.close(back)
    return deliver.start(layout.Layout(*where), Options(*options), _ask_remote_homes)


def _ask_remote_homes(where: layout.Layout, pool: Pool, bound: int) -> Callable[[], list[str]] | None:
    from fmstart.status import network_lines  # Only the detached worker gets here, so no start waits.

    return network_lines.ask(where, pool, bound)

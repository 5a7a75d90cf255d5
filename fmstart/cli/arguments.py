"""The command line of `fm-session-start`. argparse would cost a tenth of the digest's time."""

from fmstart.home.files import whole_number
from fmstart.home.settings import Options

USAGE = """\
usage: fm-session-start [--reemit] [--source S] [--home DIR] [--read-only]
                        [--format text|json] [--max-bytes N] [--timings] [--color]
                        [--snapshot [--harness H] [--today DATE] [--probe]]
"""
HELP = f"""\
{USAGE}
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


class UsageError(Exception):
    pass


def parse(argv: list[str]) -> Options:
    switches: dict[str, bool] = {}
    values: dict[str, str] = {}
    words = argv[::-1]
    while words:
        name, equals, value = (word := words.pop()).partition("=")
        if word in _SWITCHES:
            switches[word[2:].replace("-", "_")] = True
        elif name not in _VALUED:
            raise UsageError(f"unknown argument: {word}")
        elif equals or not words or words[-1].partition("=")[0] in (*_SWITCHES, *_VALUED):
            values[name] = value
        else:
            values[name] = words.pop()

    if values.get("--home") == "":
        raise UsageError("--home needs a directory")
    if (form := values.get("--format", "text")) not in ("text", "json"):
        raise UsageError("--format takes text or json")
    budget = whole_number(values.get("--max-bytes", ""))
    if "--max-bytes" in values and budget is None:
        raise UsageError("--max-bytes takes a whole number; 0 means no budget")
    harness, today = values.get("--harness"), values.get("--today")
    if "snapshot" not in switches and ("probe" in switches or (harness, today) != (None, None)):
        raise UsageError("--harness, --today and --probe need --snapshot")
    if "" in (harness, today):
        raise UsageError("--harness needs a name" if harness == "" else "--today needs a date")
    options = Options(source=values.get("--source"), home=values.get("--home"), format=form, max_bytes=budget)
    return options._replace(harness=harness or "", today=today or "", **switches)  # type: ignore[arg-type]

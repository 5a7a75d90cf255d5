"""`fm-session-start`, with the endpoints' answers taken from the file that the first argument names."""

import sys
from pathlib import Path

from fmstart.cli import entry
from fmstart.testing.answers import Answering
from fmstart_backends import registry

registry.substitute(Answering(Path(sys.argv.pop(1))))
entry.session_start()

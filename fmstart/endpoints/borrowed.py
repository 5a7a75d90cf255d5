"""A backend that only the checkout knows, read through the checkout's own function."""

import os

from fmstart.endpoints.read import NoSuchBackendError
from fmstart.home.layout import Layout
from fmstart_backends import Call, Target, Verdict
from fmstart_backends.programs import failure
from fmstart_backends.reading import ORDINARY_FAILURES

LIBRARY = "fm-backend.sh"
_FUNCTION = "fm_backend_target_exists"
# Above the statuses that mean "gone", and no signal's.
_NOT_LOADED, _NOT_KNOWN = 240, 241

# The function also returns 1 for a name that it has never heard of, so that is asked first.
_ASK = f"""
trap 'exit {_NOT_LOADED}' EXIT
. "$0" >/dev/null 2>&1
declare -F {_FUNCTION} >/dev/null || exit
trap - EXIT
if declare -F fm_backend_is_known >/dev/null; then
  fm_backend_is_known "$1"
else
  [[ " ${{FM_BACKEND_KNOWN:-$(declare -f {_FUNCTION})}} " == *[!a-z0-9_-]"$1"[!a-z0-9_-]* ]]
fi >/dev/null 2>&1 || exit {_NOT_KNOWN}
address=$(fm_backend_target_of_meta "$4" 2>/dev/null) || :
echo asking  # Else a silent failure would be put down to bash.
if {_FUNCTION} "$1" "${{address:-$2}}" "$3" >/dev/null; then exit 0; else exit; fi
"""


class Borrowed:
    AT_ONCE = 16
    """Nothing is known of its server, and the checkout itself reads one task at a time."""

    def __init__(self, name: str, layout: Layout) -> None:
        self._name = name
        self._layout = layout

    def probe(self, target: Target, call: Call) -> Verdict:
        if not (self._layout.checkout and os.path.isfile(self._layout.script(LIBRARY))):
            raise NoSuchBackendError("nor a plug-in")
        meta = self._layout.in_state(f"{target.id}.meta")
        arguments = [self._layout.script(LIBRARY), self._name, target.window, f"fm-{target.id}", meta]
        reply = call(["bash", "-c", _ASK, *arguments], {"FM_HOME": target.home})
        if reply.status == 0:
            return Verdict("alive")
        if reply.status == _NOT_KNOWN:
            raise NoSuchBackendError(f"nor a plug-in, nor known to bin/{LIBRARY}")
        if reply.status == _NOT_LOADED:
            return Verdict("error", f"bin/{LIBRARY} failed to load, or has no {_FUNCTION}", down=True)
        if reply.status in ORDINARY_FAILURES and not reply.stderr.strip():
            return Verdict("dead", f"by the checkout's {_FUNCTION}")
        # With a complaint, such as of a missing CLI, the status does not show that the endpoint is gone.
        return Verdict("error", failure(_FUNCTION, reply._replace(stdout="")))

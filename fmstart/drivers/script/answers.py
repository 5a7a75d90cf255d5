"""The calls of a digest script that fmstart answers. Any other call, or other form of one, runs as it is.

- The lock, the harness, its pid and the tasks-axi check: the answer that fmstart already has.
- An endpoint: fmstart's verdict, from reads made side by side.
- The drain: the wakes, while the rest of it goes on detached.
- The network start and harvest: as under the native engine.
- The outcome scan and the home summary: nothing. They run detached, after the digest.
- The backlog listings: their real output, made early.
"""

import os
from collections.abc import Callable
from typing import NamedTuple

from fmstart.drivers.checkout.driver import Checkout
from fmstart.drivers.checkout.housekeeping import scan_is_ours_to_start
from fmstart.drivers.checkout.scripts import DRAIN, HARNESS, NETWORK, SCAN, SUMMARY
from fmstart.drivers.checkout.tasks_axi import Listings
from fmstart.drivers.protocol import Claim, ScriptAids, Tools
from fmstart.drivers.script import fingerprint
from fmstart.drivers.script.calls import Answer, Catch, CaughtCall
from fmstart.drivers.script.fingerprint import ScriptCode
from fmstart.drivers.script.run import STAGE_FILE
from fmstart.home import files
from fmstart.home.layout import LOCK_SCRIPT, Layout
from fmstart.lock import holder
from fmstart.model import Network, Wakes

_TWO_VERDICTS = "fm_backend_target_exists"
_THREE_VERDICTS = "fm_session_start_endpoint_read"
_HARNESS_PID = "fm_harness_ancestry_pid"
_READ_TIMED_OUT = 124
_HOUSEKEEPING = {SCAN: ["scan", "--startup"], SUMMARY: ["--best-effort"]}
_META_READERS = ("fm_meta_get", "fm_backend_of_meta", "fm_backend_target_of_meta")
_USUAL_META_READERS = "21e609e381c46655"
"""The checksum of the code whose results the prelude can give."""


class EndpointRead(NamedTuple):
    task: str
    told: str
    """The verdict that the script took from our answer."""
    line: int
    """How many lines the script had printed by then."""


class Answers:
    def __init__(
        self, native: Checkout, tools: Tools, claim: Claim, script: ScriptCode, listings: Listings | None
    ) -> None:
        self._native, self._tools, self._claim, self._script = native, tools, claim, script
        self._layout = tools.request.layout
        self._listings = listings
        self.reads: list[EndpointRead] = []
        self.wakes: Wakes | None = None
        """Set once the script has called the drain."""
        self.began_network = False
        self.network: Network | None = None
        """Set once the script has asked for the result of checks that we began."""
        self.put_off: set[str] | None = set()
        """The housekeeping that the script has asked for. None once it is too late to put any off."""

    def catch(self) -> Catch:
        readers = "".join(self._script.functions.get(name, "") for name in _META_READERS)
        return Catch(
            [HARNESS, LOCK_SCRIPT, DRAIN, NETWORK, *_HOUSEKEEPING],
            [_TWO_VERDICTS, _THREE_VERDICTS, _HARNESS_PID],
            bool(self._listings and self._listings.calls),
            _META_READERS if fingerprint.checksum(readers) == _USUAL_META_READERS else (),
            self._native.probe.variables(self._claim.held),
        )

    def answer(self, aids: ScriptAids, lines_so_far: Callable[[], int], call: CaughtCall) -> Answer | None:
        """None lets the call run."""
        name, arguments, claim = call.name, call.arguments, self._claim
        if name in (_TWO_VERDICTS, _THREE_VERDICTS):
            if not self.network:
                self._native.prepare_network_report()  # The script asks for it after the tasks.
            return self._verdict(aids, call, lines_so_far())
        if name == _HARNESS_PID:
            is_usual = claim.held and holder.lock_pid(self._layout) == claim.pid and not arguments
            return Answer([str(claim.pid)]) if is_usual else None
        if name == "tasks-axi":
            usual = all(key.startswith("FM_") for key in self._changed(call))
            result = self._listings.result(arguments) if self._listings and usual else None
            return result and Answer([*result.lines, *result.notices], int(bool(result.trouble)))
        if not _is_same_home(self._layout, call):
            return None
        if name == DRAIN and not arguments and claim.held and not self.wakes:
            return self._drain(aids, call)
        if arguments == _HOUSEKEEPING.get(name):
            return self._put_off(name)
        is_plain = self._changed(call).keys() <= {"PWD", *_home_variables(self._layout)}
        if name == NETWORK:
            return self._network_call(arguments[:-1] if is_plain else [])
        if arguments or not is_plain:
            return None
        if name == HARNESS and claim.harness != "unknown":
            return Answer([claim.harness])
        if name == LOCK_SCRIPT and claim.held:
            return Answer(claim.lines)
        if name == LOCK_SCRIPT and (refusal := self._native.lock_refusal):
            return Answer(refusal, 1)
        return None

    def _changed(self, call: CaughtCall) -> dict[str, str]:
        """The variables that the script has set for this call."""
        before = {**self._tools.pool.env, "PWD": call.variables.get("PWD")}
        if os.path.realpath(before["PWD"] or ".") != os.getcwd():
            del before["PWD"]
        variables = call.variables.items()
        return {key: value for key, value in variables if key != STAGE_FILE and before.get(key) != value}

    def _drain(self, aids: ScriptAids, call: CaughtCall) -> Answer:
        request, pool = self._tools.request, self._tools.pool
        if "--ack-through" not in files.read(self._layout.script(DRAIN), files.MIB).text:
            # Such a drain deletes the wakes that it prints, and has no line that says where they end.
            request = request._replace(settings=request.settings._replace(wakes="drain"))
        usual_env, pool.env = pool.env, {**pool.env, **self._changed(call)}
        try:
            drain = self._native.drain(self._tools._replace(request=request), self._claim)
            self.wakes = drain.collect(aids.read_home)
        finally:
            pool.env = usual_env
        return Answer(aids.wake_lines(self.wakes))

    def _network_call(self, arguments: list[str]) -> Answer | None:
        """`arguments` lack the last, which is the script's pid. The start goes on beside the bootstrap."""
        claim = self._claim
        start = ["start", "--locked", str(int(claim.full)), "--harvest-pid"]
        if arguments == start and claim.held and not self.began_network:
            self.began_network = True
            self._native.start_network(claim)
            return Answer()
        if arguments == ["harvest", "--pid"] and self.began_network and not self.network:
            self.network = self._native.network(claim)
            return Answer(self.network.lines)
        self._native.await_network_start()
        return None

    def _put_off(self, name: str) -> Answer | None:
        if self.put_off is None or not self._claim.held:
            return None
        if name == SCAN and not scan_is_ours_to_start(self._layout):
            return None
        self.put_off.add(name)
        return Answer()

    def _verdict(self, aids: ScriptAids, call: CaughtCall, line: int) -> Answer | None:
        _backend, target, label, *_ = [*call.arguments, "", "", ""]
        home, endpoints, _outages = aids.verdicts()
        for task in (label.removeprefix("fm-"), *endpoints):
            meta = home.metas[task].parsed.values if task in endpoints else {}
            if target and target in (meta.get("window"), meta.get("terminal")):
                break
        else:
            return None
        # A script may act on `dead`, so doubt is passed as `alive`. `verdicts.correct` mends the output.
        told, status = ("dead", 1) if endpoints[task].state == "dead" else ("alive", 0)
        if call.name == _THREE_VERDICTS and endpoints[task].bound is not None:
            told, status = "error", _READ_TIMED_OUT
        self.reads.append(EndpointRead(task, told, line))
        return Answer(status=status)


def _home_variables(layout: Layout) -> dict[str, str]:
    return {
        "FM_HOME": layout.home,
        "FM_ROOT": layout.root,
        "FM_ROOT_OVERRIDE": layout.root,
        "FM_STATE_OVERRIDE": layout.state,
        "FM_DATA_OVERRIDE": layout.data,
        "FM_CONFIG_OVERRIDE": layout.config,
    }


def _is_same_home(layout: Layout, call: CaughtCall) -> bool:
    """A script can point a call at another home, such as a secondmate's."""
    return all(
        os.path.realpath(call.variables.get(name) or path) == os.path.realpath(path)
        for name, path in _home_variables(layout).items()
    )

"""Choosing a start's driver: one to ask for the lock, and then perhaps the checkout's own script."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from fmstart.drivers.checkout.driver import Checkout
from fmstart.drivers.checkout.tasks_axi import Listings
from fmstart.drivers.files_only import FilesOnly
from fmstart.drivers.protocol import Claim, Tools
from fmstart.drivers.standalone.driver import Standalone
from fmstart.home import files
from fmstart.home.snapshot import Snapshot
from fmstart.lock.mutex import find_stuck
from fmstart.model import Engine

if TYPE_CHECKING:
    from fmstart.drivers.script.driver import OwnScript


def native_driver(tools: Tools) -> Standalone:
    request = tools.request
    if request.options.snapshot:
        return FilesOnly(tools)
    return Checkout(tools) if request.layout.checkout and request.use_scripts else Standalone(tools)


class EngineChoice:
    def __init__(self, native: Checkout, tools: Tools) -> None:
        """Before the lock, so that the script's backlog listings can run beside it."""
        # A standalone home needs none of the imports in this class, and a known script only these.
        from fmstart.drivers.script import engine, fingerprint

        self._native, self._tools, request = native, tools, tools.request
        self._script = fingerprint.of(request.layout)
        self._choose = partial(engine.choose, self._script, request.settings)
        may_run = self._choose().name == "script" and not request.options.read_only
        lists = may_run and "--state in_flight" in self._script.code
        self._listings = Listings(request.layout, tools.pool, tools.deadline) if lists else None

    def start(self, claim: Claim, look: Callable[[], Snapshot]) -> tuple[Engine, "OwnScript | None"]:
        """Starts the script, if it is to run. After the lock, so that our checks on that always hold."""
        if (chosen := self._choose()).name == "native":
            return chosen, None
        if not (hindrance := _hindrance(self._native, self._tools, claim, self._script.takes("--reemit"))):
            from fmstart.drivers.script.driver import OwnScript

            try:
                return chosen, OwnScript(
                    self._native, self._tools, claim, self._script, self._listings, look()
                )
            except OSError as error:
                hindrance = f"the script could not be started ({files.cause_of(error)})"
        return self._choose(hindrance), None


def _hindrance(native: Checkout, tools: Tools, claim: Claim, can_reemit: bool) -> str:
    """Why the script must not run in this start."""
    from fmstart.drivers.script import shell_code

    if not claim.held and not native.lock_refusal:
        return "this start is read-only, and the script would take the lock"
    if claim.held and claim.reemit and not can_reemit:
        return "the script knows no --reemit, and would repeat its sweeps"
    if claim.held and find_stuck(tools.request.layout):
        return "the script would wait for the stuck mutex"
    if shell_code.is_running(tools.request.env):
        return "the script is already running"
    return ""

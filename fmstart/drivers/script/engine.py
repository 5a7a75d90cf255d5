"""Which driver runs a checkout's start: the native one, or the checkout's own script."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING

from fmstart.drivers.checkout.tasks_axi import Listings
from fmstart.drivers.protocol import Claim, Tools
from fmstart.drivers.script import fingerprint
from fmstart.drivers.script.fingerprint import ScriptCode
from fmstart.home import files
from fmstart.home.fallback import PAST
from fmstart.home.layout import DIGEST_SCRIPT, Layout
from fmstart.home.settings import ENGINE, PREFIX, Settings
from fmstart.home.snapshot import Snapshot
from fmstart.lock.mutex import find_stuck
from fmstart.model import Engine
from fmstart.process import table

if TYPE_CHECKING:
    from fmstart.drivers.checkout.driver import Checkout
    from fmstart.drivers.script.driver import OwnScript

SCRIPT = f"bin/{DIGEST_SCRIPT}"


def of(layout: Layout, settings: Settings) -> Engine:
    """What a start that takes the lock gets."""
    return choose(fingerprint.of(layout), settings)


def choose(script: ScriptCode, settings: Settings, hindrance: str = "") -> Engine:
    """`hindrance` says why the script must not run in this start."""
    if not script.is_digest:
        return Engine("native", f"{SCRIPT} is no digest script", usual=settings.engine != "script")
    if script.known_as and settings.engine != "script":
        return Engine("native", f"{SCRIPT} has the code of {script.known_as}", usual=True)
    if settings.engine == "native":
        hindrance = f"{ENGINE} is native"
    elif settings.wakes == "preview":
        hindrance = f"the script would drain, and {PREFIX}WAKES is preview"
    if hindrance:
        skipped = "" if script.known_as else f"{SCRIPT}, which fmstart does not know"
        return Engine("native", hindrance, skipped)
    return Engine("script", f"{ENGINE} is script" if script.known_as else f"fmstart does not know {SCRIPT}")


class EngineChoice:
    def __init__(self, native: "Checkout", tools: Tools) -> None:
        """Also begins the script's backlog listings, which need no lock."""
        self._native, self._tools, request = native, tools, tools.request
        self._script = fingerprint.of(request.layout)
        self._choose = partial(choose, self._script, request.settings)
        may_run = self._choose().name == "script" and not request.options.read_only
        lists = may_run and "--state in_flight" in self._script.code
        self._listings = Listings(request.layout, tools.pool, tools.deadline) if lists else None

    def start(self, claim: Claim, read_home: Callable[[], Snapshot]) -> tuple[Engine, "OwnScript | None"]:
        """Starts the script, if it is to run. After the lock, so that our checks on that always hold."""
        if (chosen := self._choose()).name == "native":
            return chosen, None
        if not (hindrance := _hindrance(self._native, self._tools, claim, self._script.takes("--reemit"))):
            from fmstart.drivers.script.driver import OwnScript  # A known script needs none of it.

            try:
                return chosen, OwnScript(
                    self._native, self._tools, claim, self._script, self._listings, read_home()
                )
            except OSError as error:
                hindrance = f"the script could not be started ({files.cause_of(error)})"
        return self._choose(hindrance), None


def _hindrance(native: "Checkout", tools: Tools, claim: Claim, can_reemit: bool) -> str:
    """Why the script must not run in this start."""
    if not claim.held and not native.lock_refusal:
        return "this start is read-only, and the script would take the lock"
    if claim.held and claim.reemit and not can_reemit:
        return "the script knows no --reemit, and would repeat its sweeps"
    if claim.held and find_stuck(tools.request.layout):
        return "the script would wait for the stuck mutex"
    if _is_running(tools.request.env):
        return "the script is already running"
    return ""


def _is_running(env: Mapping[str, str]) -> bool:
    """Whether the script is what called us. Running it again would never end."""
    pid = files.whole_number(env.get(PAST, ""))
    return bool(pid and table.identify(pid))

"""Choosing a start's driver: one to ask for the lock, and then perhaps the checkout's own script."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from fmstart.drivers.checkout.driver import Checkout
from fmstart.drivers.files_only import FilesOnly
from fmstart.drivers.protocol import Claim, Tools
from fmstart.drivers.standalone.driver import Standalone
from fmstart.home import files
from fmstart.home.snapshot import Snapshot
from fmstart.lock import stuck
from fmstart.model import Engine

if TYPE_CHECKING:
    from fmstart.drivers.script.driver import OwnScript


def native_driver(tools: Tools) -> Standalone:
    request = tools.request
    if request.options.snapshot:
        return FilesOnly(tools)
    return Checkout(tools) if request.layout.checkout and request.use_scripts else Standalone(tools)


def start_script(
    native: Checkout, tools: Tools, claim: Claim, look: Callable[[], Snapshot]
) -> tuple[Engine, "OwnScript | None"]:
    """Starts the checkout's digest script, if this start is to run it.

    That is after the lock, so that our checks on the lock hold under either engine.
    """
    # A standalone home needs none of these imports, and a known script not the last.
    from fmstart.drivers.script import engine, fingerprint

    script, settings = fingerprint.of(tools.request.layout), tools.request.settings
    if (chosen := engine.choose(script, settings)).name == "native":
        return chosen, None
    if not (hindrance := _hindrance(native, tools, claim, script.takes("--reemit"))):
        from fmstart.drivers.script.driver import OwnScript

        try:
            return chosen, OwnScript(native, tools, claim, script, look())
        except OSError as error:
            hindrance = f"the script could not be started ({files.cause_of(error)})"
    return engine.choose(script, settings, hindrance), None


def _hindrance(native: Checkout, tools: Tools, claim: Claim, can_reemit: bool) -> str:
    """Why the script must not run in this start."""
    from fmstart.drivers.script import shell_code

    if not claim.held and not native.lock_refusal:
        return "this start is read-only, and the script would take the lock"
    if claim.held and claim.reemit and not can_reemit:
        return "the script knows no --reemit, and would repeat its sweeps"
    if claim.held and stuck.find(tools.request.layout):
        return "the script would wait for the stuck mutex"
    if shell_code.is_running(tools.request.env):
        return "the script is already running"
    return ""

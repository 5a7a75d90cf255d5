"""Whether a start stays with the native driver, or goes on with the checkout's own script."""

from collections.abc import Callable

from fmstart.drivers.checkout.driver import Checkout
from fmstart.drivers.protocol import Claim, Driver, Tools
from fmstart.drivers.script import engine, fingerprint, shell_code
from fmstart.drivers.script.fingerprint import ScriptCode
from fmstart.home import files
from fmstart.home.snapshot import Snapshot
from fmstart.lock import stuck


def hand_on(
    native: Checkout, tools: Tools, claim: Claim, look: Callable[[], Snapshot]
) -> tuple[Driver, Claim]:
    covered, settings = fingerprint.of(tools.request.layout), tools.request.settings
    chosen = engine.choose(covered, settings)
    if chosen.name == "script":
        chosen = engine.choose(covered, settings, _hindrance(native, tools, claim, covered))
    if chosen.name == "script":
        from fmstart.drivers.script.driver import OwnScript  # Slow to import, and off the fast path.

        try:
            driver = OwnScript(native, tools, claim, covered, look())
        except OSError as error:
            chosen = engine.choose(
                covered, settings, f"the script could not be started ({files.cause_of(error)})"
            )
        else:
            return driver, driver.take_lock()._replace(engine=chosen)
    return native, claim._replace(engine=chosen)


def _hindrance(native: Checkout, tools: Tools, claim: Claim, covered: ScriptCode) -> str:
    """Why the script must not run in this start."""
    if not claim.held and not native.lock_script_refused:
        return "this start is read-only, and the script would take the lock"
    if claim.held and claim.reemit and not covered.takes("--reemit"):
        return "the script knows no --reemit, and would repeat its sweeps"
    if claim.held and stuck.find(tools.request.layout):
        return "the script would wait for the stuck mutex"
    if shell_code.is_running(tools.request.env):
        return "the script is already running"
    return ""

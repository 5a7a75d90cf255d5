"""Who takes the lock, bootstraps, drains and checks the network: a checkout's scripts, or fmstart itself."""

from collections.abc import Callable

from fmstart.drivers.checkout.driver import Checkout
from fmstart.drivers.files_only import FilesOnly
from fmstart.drivers.protocol import Claim, Driver, Tools
from fmstart.drivers.standalone.driver import Standalone
from fmstart.home.snapshot import Snapshot


def choose(tools: Tools) -> Driver:
    request = tools.request
    if request.options.snapshot:
        return FilesOnly(tools)
    return Checkout(tools) if request.layout.checkout and request.use_scripts else Standalone(tools)


def after_the_lock(
    driver: Driver, tools: Tools, claim: Claim, look: Callable[[], Snapshot]
) -> tuple[Driver, Claim]:
    """The driver for the rest of the start. The lock comes first, so that our checks on it hold for any."""
    if not isinstance(driver, Checkout):
        return driver, claim
    from fmstart.drivers import engines  # A standalone home has no script to recognise.

    return engines.hand_on(driver, tools, claim, look)

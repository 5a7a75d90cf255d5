"""Who takes the lock, bootstraps, drains and checks the network: a checkout's scripts, or fmstart itself."""

from fmstart.drivers.checkout import Checkout
from fmstart.drivers.files_only import FilesOnly
from fmstart.drivers.protocol import Driver, Tools
from fmstart.drivers.standalone import Standalone


def choose(tools: Tools) -> Driver:
    request = tools.request
    if request.options.snapshot:
        return FilesOnly(tools)
    return Checkout(tools) if request.layout.checkout and request.use_scripts else Standalone(tools)

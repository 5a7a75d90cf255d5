"""Which driver runs a checkout's start: the native one, or the checkout's own script."""

from fmstart.drivers.script import coverage
from fmstart.home.layout import DIGEST_SCRIPT, Layout
from fmstart.home.settings import ENGINE, PREFIX, Settings
from fmstart.model import Engine

SCRIPT = f"bin/{DIGEST_SCRIPT}"


def of(layout: Layout, settings: Settings) -> Engine:
    """What a start that takes the lock gets."""
    return choose(coverage.of(layout), settings)


def choose(covered: coverage.Coverage, settings: Settings, hindrance: str = "") -> Engine:
    """`hindrance` says why the script must not run in this start."""
    contents = f"{SCRIPT} {covered.reason}"
    if settings.engine != "script" and covered.whole:
        return Engine("native", contents, usual=True)
    if settings.engine == "native":
        hindrance = f"{ENGINE} is native"
    elif not covered.is_digest:
        hindrance = f"{SCRIPT} is no digest script"
    elif settings.wakes == "preview":
        hindrance = f"the script would drain, and {PREFIX}WAKES is preview"
    if hindrance:
        return Engine("native", hindrance, "" if covered.whole else f"the script, which {covered.reason}")
    return Engine("script", f"{ENGINE} is script" if covered.whole else contents)

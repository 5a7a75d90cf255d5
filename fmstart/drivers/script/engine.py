"""Which driver runs a checkout's start: the native one, or the checkout's own script."""

from fmstart.drivers.script import fingerprint
from fmstart.drivers.script.fingerprint import ScriptCode
from fmstart.home.layout import DIGEST_SCRIPT, Layout
from fmstart.home.settings import ENGINE, PREFIX, Settings
from fmstart.model import Engine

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

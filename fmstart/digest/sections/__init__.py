"""The sections of the digest. Each is one module, named after it, that defines `SECTION`."""

from importlib import import_module
from typing import Any

from fmstart.digest.sections.section import Section

_IN_ORDER = (
    "lock",
    "bootstrap",
    "wake_queue",
    "supervision_instructions",
    "read_once",
    "fleet_state",
    "network_checks",
    "context",
    "next_step",
)

SECTIONS: dict[str, Section[Any]] = {
    section.name: section
    for module in _IN_ORDER
    for section in [import_module(f"{__name__}.{module}").SECTION]
}

"""Finding a backend by name. Nothing is imported until it is asked for."""

from importlib import import_module
from typing import TYPE_CHECKING, cast

from fmstart_backends import Backend, BuiltIn, Call, Screen, Target, Verdict

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

NAMES = ("tmux", "herdr", "cmux", "orca", "zellij")
GROUP = "fmstart.backends"

_substitute: BuiltIn | None = None


def substitute(backend: BuiltIn) -> None:
    """For `fmstart.testing`: from now on, every name gives this backend."""
    global _substitute
    _substitute = backend


def built_in(name: str) -> BuiltIn | None:
    if _substitute or name.lower() not in NAMES:
        return _substitute
    return cast(BuiltIn, import_module(f"fmstart_backends.{name.lower()}"))


def plugin(name: str) -> Backend | None:
    from importlib.metadata import entry_points

    return next((_Plugin(e) for e in entry_points(group=GROUP) if e.name.lower() == name.lower()), None)


class _Plugin:
    """Loads on use, so that a plug-in that fails on import costs only its own read."""

    def __init__(self, entry: "EntryPoint") -> None:
        self._entry = entry

    @property
    def AT_ONCE(self) -> object:
        return getattr(self._entry.load(), "AT_ONCE", None)

    def probe(self, target: Target, call: Call) -> Verdict:
        backend: Backend = self._entry.load()
        return backend.probe(target, call)

    def screen(self, target: Target, call: Call) -> Screen | None:
        reader = getattr(self._entry.load(), "screen", None)
        return reader(target, call) if reader else None

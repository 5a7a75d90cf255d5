"""Importing psutil without the parts of its weight that a session start never uses."""

import os
import sys
from importlib import import_module
from types import ModuleType

_RARELY_USED = ("base64", "datetime", "glob", "subprocess")
"""psutil imports these for sockets, sensors, reprs and its Popen."""


def psutil() -> None:
    _threading_without_its_fork_hook()
    deferred = [name for name in _RARELY_USED if name not in sys.modules]
    sys.modules.update({name: _OnFirstUse(name) for name in deferred})
    import_module("psutil")
    for name in deferred:
        _withdraw(name)


def _threading_without_its_fork_hook() -> None:
    """The hook forgets the parent's other threads. We have none, and it would slow every read's fork."""
    register = os.register_at_fork
    os.register_at_fork = lambda **_hooks: None
    import_module("threading")
    os.register_at_fork = register


class _OnFirstUse(ModuleType):
    """Not importlib's LazyLoader, whose modules are loaded by the mere statement that imports them."""

    def __getattr__(self, attribute: str) -> object:
        _withdraw(self.__name__)
        return getattr(import_module(self.__name__), attribute)


def _withdraw(name: str) -> None:
    if isinstance(sys.modules.get(name), _OnFirstUse):
        del sys.modules[name]

"""A harness's settings: finding fmstart's handlers in them, and swapping them for others."""

import json
import os
import re
import tomllib
from contextlib import suppress
from typing import Any

from fmstart.harnesses.record import Target
from fmstart.install import commands, toml
from fmstart.install.harnesses import Handler
from fmstart.install.plan import InstallError, read

# firstmate's own scripts have the same names, with `.sh`.
_OUR_NAMES = re.compile(r"fm-sessionstart-(?:run|cursor|page)(?![\w.])")


class HookFile:
    """Parsed only when needed, so that a broken file of a harness that is not in use stops nothing."""

    def __init__(self, target: Target, folder: str) -> None:
        self.target = target
        self.path = os.path.join(folder, target.file)
        self.data = read(self.path)
        self._format = "TOML" if self.path.endswith(".toml") else "JSON"

    def ours(self) -> list[Handler]:
        return [handler for handler in self._naming_us() if _is_ours(handler)]

    def hand_written(self) -> bool:
        """The user has registered one of fmstart's commands in a way of their own."""
        return not all(map(_is_ours, self._naming_us()))

    def setting(self, name: str) -> object:
        return self._parse().get(name) if name.encode() in (self.data or b"") else None

    def replaced(self, wanted: list[Handler]) -> bytes | None:
        """The file with `wanted` in the place of our handlers; None when it would hold nothing."""
        settings = self._parse()
        if not self.target.grouped and wanted:
            settings.setdefault("version", 1)
        hooks = settings.setdefault("hooks", {})
        entries = hooks.setdefault(self.target.event, [])
        # In place, because Codex's trust in the user's other hooks goes by their position.
        for handlers in self._lists(entries):
            if places := [index for index, handler in enumerate(handlers) if _is_ours(handler)]:
                rest = [handler for handler in handlers[places[0] :] if not _is_ours(handler)]
                handlers[places[0] :], wanted = [*wanted, *rest], []
                if not handlers:
                    entries[:] = [entry for entry in entries if _group_list(entry) is not handlers]
        if wanted:
            entries += [{"hooks": wanted}] if self.target.grouped else wanted
        if self._format == "TOML":
            return self._as_toml(entries)
        if not entries:
            del hooks[self.target.event]
        if not hooks and self.target.grouped:
            del settings["hooks"]
        if settings == json.loads(self.target.bare):
            return None
        try:
            text = json.dumps(settings, indent=2, ensure_ascii=False, allow_nan=False)
        except (ValueError, RecursionError) as error:
            raise self._refusal(f"is not valid JSON ({error})") from None
        # Half a surrogate pair can only have come from an escape, and this makes it one again.
        return text.encode(errors="backslashreplace") + b"\n"

    def _as_toml(self, groups: list[Any]) -> bytes | None:
        try:
            text = toml.with_groups(self._text(), self.target.event, groups)
        except ValueError as error:
            raise self._refusal(f"cannot take the hook: {error}") from None
        return text.encode() if text.strip() else None

    def _text(self) -> str:
        return (self.data or b"").decode("utf-8-sig")

    def _naming_us(self) -> list[Handler]:
        if not _OUR_NAMES.search((self.data or b"").decode(errors="replace")):
            return []
        entries = self._parse().get("hooks", {}).get(self.target.event, [])
        return [
            handler
            for handlers in self._lists(entries)
            for handler in handlers
            if isinstance(handler, dict) and _OUR_NAMES.search(str(handler.get("command")))
        ]

    def _lists(self, entries: list[Any]) -> list[list[Any]]:
        return list(filter(None, map(_group_list, entries))) if self.target.grouped else [entries]

    def _parse(self) -> dict[str, Any]:
        try:
            loads = tomllib.loads if self._format == "TOML" else json.loads
            settings = loads(text) if (text := self._text()).strip() else {}
        except UnicodeDecodeError:
            raise self._refusal("is not UTF-8") from None
        except (ValueError, RecursionError) as error:
            raise self._refusal(f"is not valid {self._format} ({error})") from None
        if not isinstance(settings, dict):
            raise self._refusal("does not hold a JSON object")
        if not isinstance(hooks := settings.get("hooks", {}), dict):
            raise self._refusal('has a "hooks" that is not an object')
        if not isinstance(hooks.get(self.target.event, []), list):
            raise self._refusal(f'has a "hooks.{self.target.event}" that is not a list')
        return settings

    def _refusal(self, problem: str) -> InstallError:
        return InstallError(f"{self.path} {problem}. Fix it or move it away.")


class ModuleFile(HookFile):
    """A JavaScript file that is all ours. Its one handler is its command, and the code below that."""

    _HEAD = "// Written by `fmstart install`, which replaces this file. `fmstart uninstall` removes it.\n"
    _SHAPE = re.compile(r'^const COMMAND = (".*");\r?\n(?s:(.*))', re.MULTILINE)

    def replaced(self, wanted: list[Handler]) -> bytes | None:
        if (self.data or b"").strip() and not self.ours():
            raise InstallError(f"{self.path} is not a file that fmstart wrote. Move it away.")
        if not wanted:
            return None
        return (
            f"{self._HEAD}const COMMAND = {json.dumps(wanted[0]['command'])};\n{wanted[0]['code']}".encode()
        )

    def _naming_us(self) -> list[Handler]:
        with suppress(ValueError):
            if found := self._SHAPE.search(self._text()):
                return [{"command": json.loads(found[1]), "code": found[2]}]
        return []


def hook_file(target: Target, folder: str) -> HookFile:
    return (ModuleFile if target.module else HookFile)(target, folder)


def _group_list(entry: object) -> list[Any] | None:
    handlers = entry.get("hooks") if isinstance(entry, dict) else None
    return handlers if isinstance(handlers, list) else None


def _is_ours(handler: object) -> bool:
    return isinstance(handler, dict) and commands.parse(handler.get("command")) is not None

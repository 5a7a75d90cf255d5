"""A harness's settings: finding fmstart's handlers in them, and swapping them for others."""

import json
import os
import re
import tomllib
from contextlib import suppress
from typing import Any

from fmstart.harnesses.record import HookTarget
from fmstart.install import commands, formats
from fmstart.install.handlers import Handler, launcher_of
from fmstart.install.plan import InstallError, read

_PORTABLE = re.compile(r"/fmstart-hook-[\w-]+\.sh")
# firstmate's own scripts have the same names, with `.sh`.
_OUR_NAMES = re.compile(rf"fm-sessionstart-(?:run|cursor|page)(?![\w.])|{_PORTABLE.pattern}")


class HookFile:
    """Parsed only when needed, so that a broken file of a harness that is not in use stops nothing."""

    def __init__(self, target: HookTarget, folder: str) -> None:
        self.target = target
        self.path = os.path.join(folder, target.file)
        self.launcher = os.path.join(folder, launcher_of(target))
        self.data = read(self.path)
        self._events = list(filter(None, [target.event, target.prompt_event]))
        self._format = "TOML" if self.path.endswith(".toml") else "JSON"

    def ours(self, event: str = "") -> list[Handler]:
        return list(filter(_is_ours, self._naming_us(event or self.target.event)))

    def calls(self) -> list[commands.HookCall]:
        """What our handlers run, themselves or through the launcher."""
        texts = (handler["command"] for handler in self.ours())
        followed = (
            os.fsdecode(read(self.launcher) or b"") if _PORTABLE.search(text) else text for text in texts
        )
        return list(filter(None, map(commands.parse, followed)))

    def is_marked(self) -> bool:
        """Whether the file holds a handler or a setting that install added."""
        text = (self.data or b"").decode("utf-8-sig", "replace")
        has_settings = bool(self.target.settings) and formats.without_settings(text) != text
        return has_settings or any(map(self.ours, self._events))

    def holds(self, wanted: list[Handler]) -> bool:
        """Whether `wanted` are all of our handlers, and the file lacks no setting that could be added."""
        if self.target.settings:
            self._parse()
            if formats.with_settings(self._text(), self.target.settings) != self._text():
                return False
        return all(self.ours(event) == wanted for event in self._events)

    def hand_written(self) -> bool:
        """The user has registered one of fmstart's commands in a way of their own."""
        return not all(map(_is_ours, self._naming_us(self.target.event)))

    def setting(self, key: str) -> Any:
        is_named = key.rpartition(".")[2].encode() in (self.data or b"")
        return formats.value_in(self._parse(), key) if is_named else None

    def replaced(self, wanted: list[Handler] | None) -> bytes | None:
        """The file with `wanted` in the place of our handlers. None takes out our settings too.

        Returns None for a file that would hold nothing.
        """
        settings = self._parse()
        if not self.target.grouped and wanted:
            settings.setdefault("version", 1)
        hooks = settings.setdefault("hooks", {})
        for event in self._events:
            self._swap(hooks.setdefault(event, []), wanted or [])
        if self._format == "TOML":
            text = self._as_toml(hooks[self.target.event], wanted is not None)
        else:
            text = self._as_json(settings)
        # Half a surrogate pair can only have come from an escape, and this makes it one again.
        return text.encode(errors="backslashreplace") if text.strip() else None

    def _swap(self, entries: list[Any], wanted: list[Handler]) -> None:
        # In place, because Codex's trust in the user's other hooks goes by their position.
        for handlers in self._lists(entries):
            if places := [index for index, handler in enumerate(handlers) if _is_ours(handler)]:
                rest = [handler for handler in handlers[places[0] :] if not _is_ours(handler)]
                handlers[places[0] :], wanted = [*wanted, *rest], []
                if not handlers:
                    entries[:] = [entry for entry in entries if _group_list(entry) is not handlers]
        if wanted:
            entries += [{"hooks": wanted}] if self.target.grouped else wanted

    def _as_json(self, settings: dict[str, Any]) -> str:
        for event in self._events:
            if not settings["hooks"][event]:
                del settings["hooks"][event]
        if not settings["hooks"] and self.target.grouped:
            del settings["hooks"]
        elif self.target.comments and "hooks" not in self._parse():
            # First, so that a comment after the last setting stays beside it.
            settings = {"hooks": settings["hooks"], **settings}
        try:
            plain = json.dumps(settings, indent=2, ensure_ascii=False, allow_nan=False) + "\n"
        except (ValueError, RecursionError) as error:
            raise self._refusal(f"is not valid JSON ({error})") from None
        text = formats.with_comments_of(self._text(), plain) if self.target.comments else plain
        return "" if text == plain and settings == json.loads(self.target.bare) else text

    def _as_toml(self, groups: list[Any], with_settings: bool) -> str:
        text = self._text()
        text = (
            formats.with_settings(text, self.target.settings)
            if with_settings
            else formats.without_settings(text)
        )
        try:
            return formats.with_groups(text, self.target.event, groups)
        except ValueError as error:
            raise self._refusal(f"cannot take the hook: {error}") from None

    def _text(self) -> str:
        return (self.data or b"").decode("utf-8-sig")

    def _naming_us(self, event: str) -> list[Handler]:
        if not _OUR_NAMES.search((self.data or b"").decode(errors="replace")):
            return []
        entries = self._parse().get("hooks", {}).get(event, [])
        return [
            handler
            for handlers in self._lists(entries)
            for handler in handlers
            if isinstance(handler, dict) and _OUR_NAMES.search(str(handler.get("command")))
        ]

    def _lists(self, entries: list[Any]) -> list[list[Any]]:
        return list(filter(None, map(_group_list, entries))) if self.target.grouped else [entries]

    def _parse(self) -> dict[str, Any]:
        json_loads = formats.load_commented_json if self.target.comments else json.loads
        loads = tomllib.loads if self._format == "TOML" else json_loads
        try:
            settings = loads(text) if (text := self._text()).strip() else {}
        except UnicodeDecodeError:
            raise self._refusal("is not UTF-8") from None
        except (ValueError, RecursionError) as error:
            raise self._refusal(f"is not valid {self._format} ({error})") from None
        if not isinstance(settings, dict):
            raise self._refusal("does not hold a JSON object")
        if not isinstance(hooks := settings.get("hooks", {}), dict):
            raise self._refusal('has a "hooks" that is not an object')
        for event in self._events:
            if not isinstance(hooks.get(event, []), list):
                raise self._refusal(f'has a "hooks.{event}" that is not a list')
        return settings

    def _refusal(self, problem: str) -> InstallError:
        return InstallError(f"{self.path} {problem}. Fix it or move it away.")


class ModuleFile(HookFile):
    """A JavaScript file that is all ours. Its one handler is its command, and the code below that."""

    _HEAD = "// Written by `fmstart install`, which replaces this file. `fmstart uninstall` removes it.\n"
    _SHAPE = re.compile(r'^const COMMAND = (".*");\r?\n(?s:(.*))', re.MULTILINE)

    def replaced(self, wanted: list[Handler] | None) -> bytes | None:
        if (self.data or b"").strip() and not self.ours():
            raise InstallError(f"{self.path} is not a file that fmstart wrote. Move it away.")
        if not wanted:
            return None
        return (
            f"{self._HEAD}const COMMAND = {json.dumps(wanted[0]['command'])};\n{wanted[0]['code']}".encode()
        )

    def _naming_us(self, event: str) -> list[Handler]:
        with suppress(ValueError):
            if parts := self._SHAPE.search(self._text()):
                return [{"command": json.loads(parts[1]), "code": parts[2]}]
        return []


def hook_file(target: HookTarget, folder: str) -> HookFile:
    return (ModuleFile if target.module else HookFile)(target, folder)


def _group_list(entry: object) -> list[Any] | None:
    handlers = entry.get("hooks") if isinstance(entry, dict) else None
    return handlers if isinstance(handlers, list) else None


def _is_ours(handler: object) -> bool:
    command = handler.get("command") if isinstance(handler, dict) else None
    return bool(commands.parse(command) or _PORTABLE.search(str(command)))

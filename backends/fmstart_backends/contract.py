"""The tests that every backend has to pass, for pytest. docs/testing.md shows how a plug-in uses them."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import ClassVar

import pytest

from fmstart_backends import Backend, CallError, Reply, Screen, Target, Verdict, reading, registry

_GARBAGE = ("what?\n", "\n", "null", "{}", "[1]", "[{}]", '"alive"', "\0\ufffd")
_HOSTILE = ("--evil", "--evil:7", "s:--evil")


class Replies:
    """A `call` that runs nothing. It gives, or raises, these replies in order, and repeats the last."""

    def __init__(self, *replies: Reply | Exception) -> None:
        self.replies = replies
        self.calls: list[list[str]] = []
        self.envs: list[Mapping[str, str] | None] = []

    def __call__(self, argv: Sequence[str], env: Mapping[str, str] | None = None) -> Reply:
        assert self.replies, f"no reply was given for {argv}"
        reply = self.replies[min(len(self.calls), len(self.replies) - 1)]
        self.calls.append(list(argv))
        self.envs.append(env)
        if isinstance(reply, Exception):
            raise reply
        return reply


class BackendContract:
    """Subclass it as `Test...`, and describe the backend's CLI for a task with the id `a`."""

    backend: ClassVar[str | Backend]
    """The name that it is installed under, or the module or object itself."""
    meta: ClassVar[Mapping[str, str]]
    """The task's meta, with its `window`."""
    alive: ClassVar[Sequence[Reply]]
    """The CLI's replies, in order, while the endpoint exists."""
    dead: ClassVar[Sequence[Reply]]
    """The replies when the endpoint is gone."""
    screen: ClassVar[Sequence[Reply]] = ()
    """For a backend that has `screen`: the replies to its calls, while the pane's last line is `hello`."""
    home: ClassVar[str] = "/no/such/firstmate"

    @pytest.fixture(autouse=True)
    def _no_programs(self, monkeypatch: pytest.MonkeyPatch, tmp_path: Path) -> None:
        """What the machine has installed must not decide the result."""
        monkeypatch.setenv("PATH", str(tmp_path))
        monkeypatch.setenv("HOME", str(tmp_path))

    def _subject(self, meta: Mapping[str, str]) -> tuple[Backend, Target]:
        given = self.backend
        backend = (registry.built_in(given) or registry.plugin(given)) if isinstance(given, str) else given
        assert backend, f"no entry point named {given!r} is installed in the group {registry.GROUP}"
        meta = {**self.meta, **meta}
        return backend, Target("a", meta["window"], meta, self.home, self.home, f"{self.home}/config")

    def probe(self, call: Replies, **meta: str) -> Verdict:
        """The verdict as fmstart would take it. `meta` replaces keys of the task's."""
        return reading.read(*self._subject(meta), call)

    def read_screen(self, call: Replies, **meta: str) -> Screen | None:
        return reading.read_screen(*self._subject(meta), call)

    def _assert_doubt(self, reply: Reply) -> None:
        verdict = self.probe(Replies(reply))
        assert verdict.state == "error", f"{reply} proves nothing, but gave {verdict}"

    def test_a_live_endpoint_is_alive(self) -> None:
        call = Replies(*self.alive)
        assert self.probe(call).state == "alive"
        assert len(call.calls) == len(self.alive), "every call must go through `call`, which bounds it"

    def test_a_missing_endpoint_is_dead_and_no_outage(self) -> None:
        verdict = self.probe(Replies(*self.dead))
        assert (verdict.state, verdict.down, verdict.refused) == ("dead", False, False)

    @pytest.mark.parametrize("text", _GARBAGE)
    def test_an_unrecognised_reply_is_error(self, text: str) -> None:
        for status in (0, 1, 2, 101):
            self._assert_doubt(Reply(status, text, ""))
            self._assert_doubt(Reply(status, "", text))

    @pytest.mark.parametrize("status", [0, 124, 126, 127, 137, 255])
    def test_silence_is_error(self, status: int) -> None:
        """fmstart itself takes the other statuses of a silent first call for `dead`."""
        self._assert_doubt(Reply(status, "", ""))

    def test_a_reply_from_a_cli_that_was_killed_is_error(self) -> None:
        self._assert_doubt(self.alive[0]._replace(status=137))

    def test_a_first_call_that_fails_is_left_to_fmstart(self) -> None:
        with pytest.raises(CallError, match="did not answer"):
            self.probe(Replies(CallError("did not answer")))

    def test_a_later_call_that_fails_never_gives_dead(self) -> None:
        for count in range(len(self.alive)):
            with suppress(CallError):
                assert self.probe(Replies(*self.alive[:count], CallError("did not answer"))).state != "dead"

    @pytest.mark.parametrize("window", _HOSTILE)
    def test_the_window_never_becomes_an_option(self, window: str) -> None:
        call = Replies(Reply(1, "", "what?"))
        verdict = self.probe(call, window=window)
        assert verdict.state in ("unknown", "error")
        for argv in call.calls:
            before_operands = argv[: argv.index("--")] if "--" in argv else argv
            assert not [word for word in before_operands if word.startswith("--evil")], argv

    def test_a_screen_is_the_panes_text_and_never_a_complaint(self) -> None:
        if not self.screen:
            assert self.read_screen(Replies(Reply(1, "what?", "what?"))) is None
            return
        call = Replies(*self.screen)
        screen = self.read_screen(call)
        assert screen and screen.text.splitlines()[-1].strip() == "hello"
        assert len(call.calls) == len(self.screen), "every call must go through `call`, which bounds it"
        for failure in (Reply(1, "what?", ""), Reply(137, "hel", ""), CallError("did not answer")):
            assert self.read_screen(Replies(*self.screen[:-1], failure)) is None

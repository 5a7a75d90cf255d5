"""The published contract, and what the built-in backends have to do beyond it."""

import pytest

from fmstart_backends import Reply, Verdict, registry
from fmstart_backends.contract import BackendContract
from tests.backends.driver import run, target, verdict
from tests.backends.replies import SAMPLES

pytestmark = [pytest.mark.parametrize("name", registry.NAMES), pytest.mark.usefixtures("no_programs")]


class TestPublished(BackendContract):
    @pytest.fixture(autouse=True)
    def _described(self, name):
        self.backend, (self.meta, self.alive, self.dead, self.screen) = name, SAMPLES[name]


def test_alive_needs_no_note(name):
    found, script = run(name, *SAMPLES[name].alive)
    folder = {"tmux": "/srv/trees/a", "herdr": "/srv/elsewhere"}.get(name, "")
    assert found == Verdict("alive", pids=(4242,) if folder else (), folder=folder)
    assert [argv[0] for argv in script.calls] == [name] * len(SAMPLES[name].alive)


@pytest.mark.parametrize("status", [1, 4, 123])
def test_silent_failure_is_dead(name, status):
    found, script = run(name, Reply(status, "", ""))
    assert found[:2] == ("dead", f"{name} exited {status} and printed nothing")
    assert len(script.calls) == 1


@pytest.mark.parametrize("status", [0, 124, 126, 127, 137, 255])
def test_any_other_silence_is_error(name, status):
    assert verdict(name, Reply(status, "", ""))[:2] == (
        "error",
        f"{name} exited {status} and printed nothing",
    )


def test_a_good_reply_with_a_bad_status_is_error(name):
    assert verdict(name, SAMPLES[name].alive[0]._replace(status=3)).state == "error"


def test_a_missing_cli_has_no_command(name):
    assert registry.built_in(name).command() is None


def test_command_is_found_on_path(name, install):
    path = install(f"bin/{name}")
    assert registry.built_in(name).command() == path


def test_cli_text_is_quoted_on_one_short_line(name):
    why = verdict(name, Reply(1, "", "\x1b[31mfirst\x1b[0m\r\nsecond\n" + "x" * 100_000)).why
    assert why.startswith(f"{name} exited 1: first second xxx")
    assert len(why) < 200


@pytest.mark.parametrize("window", ["firstmate", ":7", "firstmate:", ":"])
def test_a_target_with_a_part_missing_is_unknown_without_a_call(name, window):
    found, script = run(name, window=window, terminal="")
    assert (found.state, script.calls) == ("unknown", [])


@pytest.mark.parametrize("window", ["--evil:7", "s:--evil", "s:#(evil)", "s:evil;", "s:a\0evil"])
def test_no_value_becomes_an_option_or_a_format(name, window):
    found, script = run(name, Reply(1, "", "what?"), window=window, terminal="--evil")
    passed = [arg for argv in script.calls for arg in argv if "evil" in arg]
    assert found.state in ("unknown", "error")
    assert not [arg for arg in passed if arg.startswith("-") or "\0" in arg]
    # Only tmux gives these two a meaning.
    assert name != "tmux" or not set("#;") & set("".join(passed))


def test_server_and_install_hints(name):
    backend = registry.built_in(name)
    assert backend.server(target(name)) == {"herdr": "default", "zellij": "firstmate"}.get(name, "")
    assert name in backend.INSTALL
    assert backend.AT_ONCE >= 2, "a slow listing must leave room for a read"
    assert backend.VERSION_ARGS[0].startswith("-")


def test_another_backends_address_is_not_dead(name):
    for other in {"tmux", "herdr", "zellij"} - {name}:
        found = verdict(name, SAMPLES[name].dead[-1], window=SAMPLES[other].meta["window"], terminal="")
        assert found.state == "unknown"

"""A file as people save it gives the clean file's digest, or a message that names the cause."""

import os
import socket

import pytest

from tests.support.reading import endpoint, entry, is_whole, part, verdicts

FILES = {
    "state/a.meta": "window=firstmate:fm-a\nbackend=tmux\nproject=/srv/café/商店\n",
    "state/a.status": "needs-decision [key=k]: thé ou café?\nblocked: нет ключа\nnote: 🚢\nresolved: ok\n",
    "state/.wake-queue": "1\t1\tsignal\ta.status\tsignal: é\n",
    "data/backlog.md": "## In flight\n- [ ] a - Réparer (repo: x)\n## Queued\n- [ ] b - 次 blocked-by: a\n",
    "data/captain.md": "Préfère le thé.\n",
}
FORMS = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "spaces on a last line": lambda text: text + "  \n",
    "bom": lambda text: "\ufeff" + text,
    "bom and crlf": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "no last newline": lambda text: text.rstrip("\n"),
    "blank lines": lambda text: "\n" + text.replace("\n", "\n\n"),
    "blank crlf lines": lambda text: "\r\n" + text.replace("\n", "\r\n\r\n"),
    "spaces around =": lambda text: text.replace("=", " = ") if text.startswith("window") else text,
    "heading case": lambda text: text.replace("In flight", "IN FLIGHT").replace("Queued", "queued"),
    "title": lambda text: "# My backlog\n\n" + text if text.startswith("##") else text,
}


def digest_of(world, form=str, **options):
    for name, text in FILES.items():
        world.write(name, form(text))
    return world.digest("--read-only", **options)


@pytest.mark.parametrize("form", FORMS)
def test_the_form_of_a_file_changes_nothing(world, tmux, form):
    tmux.window("fm-a")
    clean = digest_of(world)
    assert verdicts(clean) == {"a": "alive"}
    assert "a [key=k] needs-decision: thé ou café?" in clean.lines
    assert digest_of(world, FORMS[form]).out == clean.out


@pytest.mark.parametrize("env", [{"LC_ALL": "C"}, {"LC_ALL": "POSIX", "PYTHONIOENCODING": "ascii"}])
def test_the_output_is_utf_8_in_any_locale(world, tmux, env):
    tmux.window("fm-a")
    tmux.task("café", "working: é")
    assert digest_of(world, env=env).raw == digest_of(world).raw


def test_letter_case_of_backends_keys_and_verbs(world, tmux):
    tmux.window("fm-a")
    world.write("state/a.meta", "Window=firstmate:fm-a\nBACKEND=TMux\n")
    world.write("state/a.status", "Blocked: on you\n")
    digest = world.digest()
    assert endpoint(digest, "a") == ["endpoint: alive (backend=tmux window=firstmate:fm-a)"]
    assert "a blocked: on you" in part(digest, "WAKE QUEUE")


def test_bytes_that_are_not_utf_8_are_replaced(world):
    world.write("data/captain.md", "thé\n".encode("cp1252"))
    assert part(world.digest(), "data/captain.md") == ["th\ufffd"]


def test_lines_that_do_not_parse_are_shown_with_a_note(world):
    world.write("state/a.meta", "# my task\nwindow: s:w\n")
    world.write("state/.wake-queue", "half a row\n")
    world.write("data/backlog.md", "## Queued\n* [ ] b - starred\n")
    digest = world.digest()
    assert entry(digest, "a")[:2] == [
        f"{line}  (not key=value; ignored)" for line in ("# my task", "window: s:w")
    ]
    assert part(digest, "WAKE QUEUE") == ["state/.wake-queue line 1 is not a wake row: half a row"]
    assert "* [ ] b - starred" in part(digest, "data/backlog.md")[0]


def bind(path):
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(path))


ODDITIES = {
    "a FIFO": os.mkfifo,
    "a directory": os.mkdir,
    "a socket": bind,
    "a device": lambda path: os.symlink("/dev/zero", path),
    "a dangling link": lambda path: os.symlink("nowhere", path),
    "symbolic links": lambda path: os.symlink(path, path),
}


@pytest.mark.parametrize("cause", ODDITIES)
def test_an_odd_file_costs_its_own_entry(world, tmux, cause):
    tmux.task("good", "working: fine")
    tmux.task("b")
    odd = [
        "state/a.meta",
        "state/b.status",
        "state/.wake-queue",
        "data/backlog.md",
        "data/captain.md",
        ".env",
    ]
    for name in [*odd, ".tasks.toml", "state/.afk-contract", "state/.status-presentation-cursor"]:
        ODDITIES[cause](world.home / name)
    digest = world.digest()
    unreadable = [line for line in digest.lines if "UNREADABLE (" in line]
    # A folder named .env is a Python environment, which holds no secrets of the home's.
    assert len(unreadable) == len(odd) - (cause == "a directory")
    assert all(cause in line for line in unreadable)
    assert verdicts(digest) == {"a": "unknown", "b": "alive", "good": "alive"}
    assert "(no queued wakes)" not in digest.lines
    assert is_whole(digest)


def test_a_file_that_may_not_be_read(world, unprivileged):
    world.task("a", "blocked: x", window=None)
    world.write("data/captain.md", "private").chmod(0)
    (world.state / "a.status").chmod(0)
    digest = unprivileged().run("fm-session-start")
    assert part(digest, "data/captain.md") == ["UNREADABLE (Permission denied)"]
    assert part(digest, "WAKE QUEUE")[0].startswith("a: decisions were not folded (Permission denied)")


def test_a_state_directory_that_may_not_be_listed_is_not_an_empty_fleet(world, unprivileged):
    world.task("a")
    agent = unprivileged()
    world.state.chmod(0o100)
    digest = agent.run("fm-session-start")
    assert "Permission denied" in part(digest, "FLEET STATE")[0]
    assert not any(line.startswith(("fleet:", "(no queued", "(silent")) for line in digest.lines)
    assert is_whole(digest)

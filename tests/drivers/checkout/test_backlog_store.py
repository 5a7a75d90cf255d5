"""tasks-axi lists the backlog only when the markdown file is not its store."""

import pytest

from tests.support.reading import is_whole, part
from tests.support.stand_ins import HANG

FIELDS = "--fields blocked_by,hold_kind,hold_reason"
LISTINGS = r"""
echo "$*" >>asked
if [ "$1" = ready ]; then printf 'ready[3]{id}:\n  r1\n  r2\n  r3\nready_public_followups: 0\n'
else printf 'tasks[1]{id}:\n  %s\n' "$5"; fi
printf 'help[1]:\n  advice\n'
"""


@pytest.fixture(autouse=True)
def backlog(world, september):
    world.write(".tasks.toml", 'backend = "other"\n')
    world.script("tasks-axi", LISTINGS)
    return world.write("data/backlog.md", "## Queued\n- [ ] f1 - From the file\n")


def test_another_store_is_listed_by_tasks_axi_with_ready_rows_bounded(world, backlog):
    lines = part(world.digest(env={"FM_SESSION_START_QUEUED_LIMIT": "2"}), "data/backlog.md")
    assert sorted((world.home / "asked").read_text().splitlines()) == [
        f"list --file {backlog} --state held {FIELDS}",
        f"list --file {backlog} --state in_flight {FIELDS}",
        f"list --file {backlog} --state queued --blocked {FIELDS}",
        f"ready --file {backlog}",
    ]
    rows = [line.strip() for line in lines if line.startswith(" ")]
    assert rows == ["in_flight", "held", "queued", "r1", "r2"]
    assert lines[-2:] == ["(1 more ready: tasks-axi ready)", "ready_public_followups: 0"]


@pytest.mark.parametrize(
    ("name", "content"), [(".tasks.toml", 'backend = "markdown"\n'), ("config/backlog-backend", "manual\n")]
)
def test_the_markdown_file_is_read_without_tasks_axi(world, name, content):
    world.write(name, content)
    assert "From the file" in world.digest().out
    assert not (world.home / "asked").exists()


@pytest.mark.parametrize(
    ("body", "cause"), [("echo 'code: UNSUPPORTED'; exit 1", "UNSUPPORTED"), (HANG, "bound")]
)
def test_a_failed_listing_gives_the_files_rows_with_a_warning(world, body, cause):
    world.script("tasks-axi", body)
    digest = world.digest(env={"FM_SESSION_START_TIMEOUT": "8"})
    assert is_whole(digest)
    text = "\n".join(part(digest, "data/backlog.md"))
    for words in (cause, "may be outdated", "From the file"):
        assert words in text


@pytest.mark.parametrize("content", [None, b"", "## Queued".encode("utf-16")])
def test_another_store_is_listed_whatever_became_of_the_file(world, backlog, content):
    backlog.unlink() if content is None else backlog.write_bytes(content)
    assert "  r1" in part(world.digest(), "data/backlog.md")


def test_a_store_that_cannot_be_listed_is_not_absent(world, backlog):
    backlog.unlink()
    (world.bin / "tasks-axi").unlink()
    [line] = part(world.digest(), "data/backlog.md")
    assert line.startswith("UNREADABLE (the backlog's store is other, but tasks-axi could not be started")


@pytest.mark.parametrize("settings", [b"backend = other\n", 'backend = "other"\n'.encode("utf-16")])
def test_settings_that_cannot_be_read_are_named(world, backlog, settings):
    world.write(".tasks.toml", settings)
    note, *rows = part(world.digest(), "data/backlog.md")
    assert ".tasks.toml cannot be read" in note and "- f1 - From the file" in rows
    backlog.unlink()
    [line] = part(world.digest(), "data/backlog.md")
    assert line.startswith("UNREADABLE (") and ".tasks.toml cannot be read" in line


def test_a_markdown_store_at_another_path_is_read_there(world, backlog):
    world.write(".tasks.toml", '[markdown]\npath = "notes/todo.md"\n')
    world.write("notes/todo.md", "## Queued\n- [ ] n1 - From the notes\n")
    note, *rows = part(world.digest(), "data/backlog.md")
    assert "notes/todo.md" in note and "- f1 - From the file" in rows
    backlog.unlink()
    note, *rows = part(world.digest(), "data/backlog.md")
    assert "notes/todo.md" in note and "- n1 - From the notes" in rows

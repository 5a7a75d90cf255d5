from pathlib import Path

import pytest
from syrupy.extensions.single_file import SingleFileSnapshotExtension, WriteMode

from tests.support import faults
from tests.support.scrub import stable

BACKLOG = """\
# Backlog

## In flight
- [ ] login - SHIP Fix the login loop (repo: shop)
  A body, which is never printed.
- [ ] lost - Nobody is on this

## Queued
- [ ] pricing - Choose a plan (hold: needs a decision) (hold-kind: captain)
- [ ] deploy - Roll out blocked-by: login
- [ ] docs - Write the guide (kind: docs)
- [ ] tidy - Tidy up

## Done
- [x] old - Finished (done 2026-01-02)
"""


class Text(SingleFileSnapshotExtension):
    _write_mode = WriteMode.TEXT
    file_extension = "txt"


@pytest.fixture
def matches(snapshot):
    def check(text):
        assert text.replace("<home>", "<world>/home") == snapshot.use_extension(Text)

    return check


@pytest.fixture
def fleet(fm_home):
    fm_home.task(
        "login", "working: reproducing", "needs-decision [key=cookie]: session or persistent?", pr="none"
    )
    fm_home.task(
        "search", "working: indexing", "blocked: no credentials", "note: " + "long " * 60, endpoint="dead"
    )
    fm_home.task("far", window="remote:far", remote_host="box")
    fm_home.status("gone", "done: merged")
    fm_home.wake("login.status")
    fm_home.write("state/.afk", "1787000000\n")
    fm_home.backlog(BACKLOG)
    fm_home.context("projects.md", "- shop - the storefront\n")
    fm_home.context("captain.md", "")
    (fm_home.path / "data/learnings.md").mkdir()


def test_full(fm_home, fleet, matches):
    fm_home.env["FM_SESSION_START_QUEUED_LIMIT"] = "1"
    matches(fm_home.start())


def test_empty(fm_home, matches):
    matches(fm_home.start())


def test_read_only(fm_home, world, fleet, matches):
    fm_home.write("state/.lock", f"{world.shell('codex').pid}\n")
    matches(stable(fm_home.start(), world))


def test_re_emit(fm_home, fleet, matches):
    matches(fm_home.start("--reemit"))


def test_truncated_by_the_bound(fm_home, matches):
    fm_home.task("a", endpoint="hang")
    fm_home.env |= {"FM_SESSION_START_TIMEOUT": "3", "FM_SESSION_START_ENDPOINT_TIMEOUT": "10"}
    matches(fm_home.start())


def test_truncated_by_a_death(fm_home, tmp_path, matches):
    fault = Path(faults.__file__).read_text() + "before_report('wake-queue', die)"
    (tmp_path / "sitecustomize.py").write_text(fault)
    fm_home.env["PYTHONPATH"] = f"{tmp_path}:{fm_home.env['PYTHONPATH']}"
    matches(fm_home.start())

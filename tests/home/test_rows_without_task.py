"""A row in flight raises an alarm only where firstmate expects a worker for it."""

import json

from tests.support.needs import need

BACKLOG = """## In flight
- [ ] lost - No worker (kind: ship)
- [ ] lost-half-held - A hold has a kind too (hold: later)
- [ ] lost-program - Not a (kind: programme)
- [ ] lost-rightmost - The last tag counts (kind: program) (kind: ship)
- [ ] held - Waits (hold: for the captain) (hold-kind: captain)
- [ ] held-expired - Waits (hold: a while) (hold-kind: external) (hold-until: 2001-01-01)
- [ ] held-oddly - Waits (hold: a while) (hold-kind: vendor)
- [ ] held-in-one - Waits (repo: web, hold: a while, hold-kind: parked)
- [ ] held-early - Waits (hold: a while) (hold-kind: load) and so on
- [ ] program - Many tasks (repo: web) (kind: program)
- **program-in-one** - Many tasks (repo: web, kind: program, since 2026-07-01)
"""
LOST = ["lost", "lost-half-held", "lost-program", "lost-rightmost"]


def test_held_rows_and_programs_need_no_task(world):
    world.write("data/backlog.md", BACKLOG)
    alarms = [line for line in world.digest().lines if line.startswith("IN FLIGHT WITHOUT A TASK: ")]
    assert [line.split()[5] for line in alarms] == LOST


def test_firstmates_own_snapshot_agrees(world, peer):
    need("jq")
    world.write("data/backlog.md", BACKLOG)
    snapshot = json.loads(world.call(peer / "bin/fm-fleet-snapshot.sh", "--json"))
    assert snapshot["main_inventory"]["orphan_in_flight"] == LOST

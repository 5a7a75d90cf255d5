import time

import pytest


def shown(document):
    """The tasks, and the things that wait."""
    return tuple(" ".join(each["id"] for each in document[part]) for part in ("tasks", "waiting_on_captain"))


@pytest.mark.parametrize(
    ("arguments", "tasks", "waiting"),
    [
        ("--since 150m", "api long quiet", "api"),
        ("--since 1h30m", "api quiet", "api"),
        ("--project SHOP", "export tax wedged", "export"),
        ("--project site,infra", "docs", "docs nat"),
        ("--project site --project billing", "docs mate", "docs"),
        ("--need captain", "api audit db docs export", "db api old docs export audit nat"),
        ("--need attention", "db export far index tax wedged", ""),
        ("--need dead", "export tax", ""),
        ("--need stuck,hold", "wedged", "nat"),
        ("--need dead --project shop --since 8h", "tax", ""),
    ],
)
def test_what_passes(busy_fleet, status, arguments, tasks, waiting):
    document = status(*arguments.split())
    assert shown(document) == (tasks, waiting)
    assert sum(document["fleet"]["counts"].values()) == 12


def test_a_check_wake_is_news_and_a_stale_one_is_not(fleet, status):
    now = int(time.time())
    wakes = [f"check\t{fleet.state}/docs.check.sh\tmerged", "stale\tfirstmate:fm-db\tidle"]
    fleet.write("state/.wake-queue", "".join(f"{now}\t{n}\t{wake}\n" for n, wake in enumerate(wakes, 1)))
    assert shown(status("--since", "30m"))[0] == "docs quiet"


def test_check_judges_the_tasks_that_are_shown(busy_fleet, fmstart):
    assert [fmstart("status", "--check", "--project", name).status for name in ("shop", "site")] == [1, 0]


def test_a_project_that_nothing_is_in_names_those_that_there_are(busy_fleet, fmstart):
    out = fmstart("status", "--project", "shpo", env={"COLUMNS": 200}).out
    assert "Nothing passes the filter. The projects are billing, infra, shop, site." in out
    assert "The projects are" not in fmstart("status", "--project", "shop", "--need", "failed").out


@pytest.mark.parametrize(
    ("arguments", "hint"),
    [("--since 2", "such as 30m"), ("--need help", "Choose from captain"), ("a --since 2h", "Drop one")],
)
def test_a_mistake_says_what_to_do(world, fmstart, arguments, hint):
    world.task("a")
    done = fmstart("status", *arguments.split())
    assert (done.status, done.out) == (2, "") and hint in done.err

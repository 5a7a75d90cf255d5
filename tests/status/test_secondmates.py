"""`fmstart status --all` and doctor, with secondmates on this machine."""


def crew(secondmate):
    return {
        task["id"]: task["attention"] and task["attention"]["need"] for task in secondmate["status"]["tasks"]
    }


def secondmate(world, parent, name, home):
    world.write(parent / f"state/{name}.meta", f"kind=secondmate\nhome={home}\n")


def test_a_live_secondmate_needs_attention_for_its_crew(busy_fleet, status):
    assert "secondmates" not in status()
    document = status("--all")
    (mate,) = document["secondmates"]
    assert (mate["id"], mate["state"], mate["host"]) == ("mate", "read", "")
    assert crew(mate) == {"refund-api": "blocked", "refund-ui": "dead"}
    (task,) = (task for task in document["tasks"] if task["id"] == "mate")
    assert (task["endpoint"]["state"], task["concern"], task["attention"]["need"]) == ("alive", "", "crew")
    below = [
        (item["secondmate"], item["id"]) for item in document["waiting_on_captain"] if "secondmate" in item
    ]
    assert below == [("mate", "refund-api")]


def test_check_counts_a_crew_only_with_all(busy_fleet, fmstart):
    assert fmstart("status", "mate", "--check").status == 0
    done = fmstart("status", "mate", "--check", "--all")
    assert (done.status, done.err) == (1, "fmstart: check failed: mate/refund-ui (dead)\n")


def test_filters_reach_into_a_secondmates_home(busy_fleet, status):
    (mate,) = status("--all", "--need", "dead")["secondmates"]
    assert crew(mate) == {"refund-ui": "dead"}
    assert status("--all", "--project", "site")["secondmates"] == []


def test_a_crews_task_is_shown_by_the_name_that_the_views_give_it(busy_fleet, fmstart):
    done = fmstart("status", "mate/refund-api", "--check")
    assert (done.status, done.lines[0]) == (0, "mate/refund-api")
    assert "no sandbox account" in done.out and "refund-ui" not in done.out
    for name, hint in {"mate/refund": "`fmstart status --all mate`", "tax/a": "no task 'tax/a'"}.items():
        done = fmstart("status", name)
        assert (done.status, done.out) == (2, "") and hint in done.err


def test_advice_leads_to_the_worst_of_a_crew_and_asks_no_session_that_is_not_there(busy_fleet, status):
    def advice():
        document = status("--all", "mate")
        tasks = [*document["tasks"], document["secondmates"][0]["status"]["tasks"][1]]
        return [task["attention"]["advice"] for task in tasks]

    above, below = advice()
    assert "`fmstart status mate/refund-ui`" in above and below.startswith("No session is open there")
    busy_fleet.digest("--home", busy_fleet.dir / "mate")
    assert advice()[1].startswith("Have mate check its state, then relaunch")


def test_homes_nest_and_a_loop_ends(world, status):
    secondmate(world, world.home, "a", world.dir / "a")
    secondmate(world, world.dir / "a", "b", world.dir / "b")
    secondmate(world, world.dir / "b", "back", world.home)
    world.write(world.dir / "b/state/deep.status", "needs-decision: which?\n")
    document = status("--all")
    assert [(item["secondmate"], item["id"]) for item in document["waiting_on_captain"]] == [("a/b", "deep")]
    (back,) = document["secondmates"][0]["status"]["secondmates"][0]["status"]["secondmates"]
    assert back["state"] == "unknown" and "above it" in back["cause"]


def test_a_home_that_is_gone_is_unknown_with_the_fix(world, fmstart, status):
    secondmate(world, world.home, "lost", world.dir / "lost")
    (mate,) = status("--all")["secondmates"]
    assert (mate["state"], mate["status"]) == ("unknown", None)
    assert "is not a directory" in mate["cause"] and "state/lost.meta" in mate["fix"]
    assert fmstart("status", "--all", "--check").status == 0
    done = fmstart("status", "lost/a")
    assert done.status == 1 and "is not a directory" in done.err


def test_the_parents_variables_do_not_choose_a_secondmates_folders(busy_fleet, status):
    (mate,) = status("--all", env={"FM_HOME": busy_fleet.home, "FM_STATE_OVERRIDE": busy_fleet.state})[
        "secondmates"
    ]
    assert list(crew(mate)) == ["refund-api", "refund-ui"]


def test_a_secret_of_this_home_is_hidden_in_a_secondmates_too(world, fmstart):
    world.write(".env", "DEPLOY_TOKEN=hush4f9a2c71\n")
    secondmate(world, world.home, "mate", world.dir / "mate")
    world.write(world.dir / "mate/state/t.meta", "kind=ship\n")
    world.write(world.dir / "mate/state/t.status", "blocked: hush4f9a2c71 is refused\n")
    for args in ([], ["--json"]):
        out = fmstart("status", "--all", *args).out
        assert "[redacted] is refused" in out and "hush" not in out

"""Whether anyone supervises the fleet, and whether the secondmates' homes are set up."""

import shlex

from fmstart.cli.doctor.checkup import Check
from fmstart.cli.doctor.hooks import registrations, runs_of
from fmstart.home.layout import Layout, NoHomeError
from fmstart.install import api
from fmstart.status import homes
from fmstart.status.records import Oversight, Overview
from fmstart.status.ssh import Route
from fmstart.status.views.pieces import age


def supervision(overview: Overview, just_installed: bool) -> list[Check]:
    checks = []
    if oversight := overview.oversight:
        back = f" until {oversight.expected_return}" if oversight.expected_return else ""
        away = f"{oversight.away} mode is on{back}" if oversight.away else "off"
        checks += [_watcher(oversight, overview, just_installed), Check("ok", "away mode", away)]
    if needy := overview.tally.attention:
        checks.append(Check("warn", "fleet", f"{needy} task(s) need attention", "see `fmstart status`"))
    return checks


def _watcher(oversight: Oversight, overview: Overview, just_installed: bool) -> Check:
    beat = (
        f"its last beat was {age(oversight.last_beat, overview)} ago"
        if oversight.last_beat
        else "it has never run"
    )
    if oversight.watcher != "down":
        details = {"idle": "there is nothing to watch", "none": "a standalone home has none"}
        return Check("ok", "watcher", details.get(oversight.watcher, f"up: {beat}"))
    if oversight.away:
        remedy = f"have the agent start the daemon of {oversight.away} mode again, or leave that mode"
    elif oversight.lock == "held":
        # A session starts its watcher only once it has been prompted.
        remedy = f"tell the session (pid {oversight.holder_pid}) to start its watcher"
    else:
        remedy = "start your agent in this home; it starts the watcher"
        if just_installed:
            return Check("warn", "watcher", f"down until the first session: {beat}", remedy)
    return Check("FAIL", "watcher", f"down, so no task can wake the agent: {beat}", remedy)


def local_secondmates(layout: Layout) -> list[Check]:
    return [_local(layout, task, route) for task, route in homes.routes(layout).items() if not route.host]


def _local(parent: Layout, task: str, route: Route) -> Check:
    try:
        layout = homes.local_layout(parent, route)
    except NoHomeError as error:
        return Check("warn", task, str(error), homes.lost_remedy(task))
    hooks, home_flag = api.inspect(layout), f"--home {shlex.quote(layout.home)}"
    if problems := [check.detail for check in registrations(hooks) if check.level == "FAIL"]:
        return Check(
            "warn", task, f"its home lacks the install: {problems[0]}", f"fmstart install {home_flag}"
        )
    if not any(runs_of(layout, hooks).values()):
        remedy = f"if it has opened a session since the install, see `fmstart doctor {home_flag}`"
        return Check("warn", task, f"installed in {layout.home}, but no hook has run there", remedy)
    return Check("ok", task, f"installed in {layout.home}")


def remote_secondmates(overview: Overview) -> list[Check]:
    return [
        Check("ok", mate.id, f"fmstart answers on {mate.host}")
        if mate.overview
        else Check("warn", mate.id, mate.cause, mate.fix)
        for mate in sorted(overview.secondmates, key=lambda mate: mate.id)
    ]

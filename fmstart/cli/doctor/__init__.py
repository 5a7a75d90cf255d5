"""`fmstart doctor`: what stands between this home and a true, whole digest."""

from functools import partial

import typer

from fmstart.cli.common import Home, Json, examples, reporting_errors, resolve
from fmstart.cli.doctor import backends, fleet, home, hooks
from fmstart.cli.doctor.checkup import Checkup, count, doctor_document, doctor_view
from fmstart.digest.as_json import dumps
from fmstart.digest.sections import SECTIONS
from fmstart.home import settings
from fmstart.home.layout import Layout
from fmstart.home.redact import Redactor
from fmstart.install import api
from fmstart.status import survey
from fmstart.status.running import cancellable, progress_line, read_only_digest, with_pool
from fmstart.status.views import screen

app = typer.Typer()


@app.command("doctor", epilog=examples("fmstart doctor", "fmstart doctor --home ~/firstmate --json"))
@reporting_errors
def doctor_command(home: Home = None, as_json: Json = False) -> None:
    """Check the home, backends, lock, watcher, hooks, secondmates and settings.

    Each problem comes with its remedy, and makes the exit status 1.
    """
    layout = resolve(home)
    checkup = examine(layout)
    if as_json:
        screen.write(dumps(doctor_document(layout.home, checkup)))
    else:
        screen.show(doctor_view(checkup))
    if count(checkup, "FAIL"):
        raise typer.Exit(1)


def examine(layout: Layout) -> Checkup:
    configured = settings.load()
    with cancellable() as latch, progress_line() as watcher:
        collect = partial(read_only_digest, layout, latch, watcher, tuple(SECTIONS), use_scripts=True)
        digest, overview = survey.read_with_digest(collect, layout, latch, survey.Reach(remote=True))
        bound = configured.endpoint_timeout
        programs = with_pool(lambda pool: backends.ask_versions(pool, bound), bound + 30, latch)
        secondmates = with_pool(lambda _: fleet.local_secondmates(layout), configured.timeout, latch)
    registered = api.inspect(layout)
    runs = hooks.runs_of(layout, registered)
    checkup = {
        "Home": [*home.location(layout), *home.engine_of(layout, configured)],
        "Backends": backends.checks(programs, digest.fleet),
        "Lock": home.fleet_lock(layout),
        "Supervision": fleet.supervision(overview, just_installed=bool(runs) and not any(runs.values())),
        "Hooks": hooks.hook_checks(layout, registered, runs),
        "Secondmates": [*secondmates, *fleet.remote_secondmates(overview)],
        "Digest": [
            *home.digest_checks(digest, overview.gaps),
            *hooks.size_checks(layout, digest, registered, configured),
        ],
        "Settings": home.ignored_settings(configured),
    }
    return Redactor(layout).scrub(checkup)

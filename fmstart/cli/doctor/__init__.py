"""`fmstart doctor`: what stands between this home and a true, whole digest."""

from functools import partial

from fmstart.cli.doctor import backends, delivery, fleet, home
from fmstart.cli.doctor.view import Checkup
from fmstart.digest.sections import SECTIONS
from fmstart.home import settings
from fmstart.home.layout import Layout
from fmstart.home.redact import Redactor
from fmstart.install import api
from fmstart.status import survey
from fmstart.status.running import cancellable, progress_line, read_only_digest, with_pool


def examine(layout: Layout) -> Checkup:
    chosen = settings.load()
    with cancellable() as latch, progress_line() as watcher:
        collect = partial(read_only_digest, layout, latch, watcher, tuple(SECTIONS), use_scripts=True)
        digest, overview = survey.read_with_digest(collect, layout, latch, survey.Reach(remote=True))
        bound = chosen.endpoint_timeout
        programs = with_pool(lambda pool: backends.ask_versions(pool, bound), bound + 30, latch)
        secondmates = with_pool(lambda _: fleet.local_secondmates(layout), chosen.timeout, latch)
    hooks = api.inspect(layout)
    runs = delivery.runs_of(layout, hooks)
    checkup = {
        "Home": [*home.place(layout), *home.engine_of(layout, chosen)],
        "Backends": backends.findings(programs, digest.fleet),
        "Lock": home.fleet_lock(layout),
        "Supervision": fleet.supervision(overview, just_installed=bool(runs) and not any(runs.values())),
        "Hooks": delivery.hook_findings(layout, hooks, runs),
        "Secondmates": [*secondmates, *fleet.remote_secondmates(overview)],
        "Digest": [
            *home.last_run(digest, overview.gaps),
            *delivery.size_findings(layout, digest, hooks, chosen),
        ],
        "Settings": home.ignored_settings(chosen),
    }
    return Redactor(layout).scrub(checkup)

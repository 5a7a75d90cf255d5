"""Running a backend through its interface, faking its program, and reading its verdict from a digest."""

import json
import shlex
import shutil
from types import SimpleNamespace

from fmstart_backends import Reply, Target, reading, registry
from fmstart_backends.contract import Replies
from tests.backends.replies import ROOT, SAMPLES

IDLE_SHELL = ("bash", "--norc", "--noprofile", "-i")


def target(backend, home=ROOT, root=ROOT, **meta):
    meta = SAMPLES[backend].meta | meta
    return Target("a", meta["window"], meta, str(home), str(root), f"{home}/config")


def run(backend, *replies, **options):
    """The verdict, and the script with the calls that were made."""
    script = Replies(*replies)
    return reading.read(registry.built_in(backend), target(backend, **options), script), script


def verdict(backend, *replies, **options):
    return run(backend, *replies, **options)[0]


def summary(found):
    """The state and the flags that are set, such as `dead down refused`."""
    return " ".join([found.state, *(flag for flag in ("down", "refused") if getattr(found, flag))])


def endpoints(digest):
    """Each task's `endpoint` lines."""
    found, task = {}, None
    for line in digest.lines:
        if line.startswith("--- ") and line.endswith(" ---"):
            task = line[4:-4]
        elif line.startswith(("endpoint: ", "endpoint note: ")):
            found.setdefault(task, []).append(line)
    return found


def expected(state, backend, window, why=""):
    """The lines that a digest prints for a verdict."""
    where = f"backend={backend} window={window}"
    if state == "error":
        return [f"endpoint: error ({where} - {why}; the digest continued past it)"]
    if state == "unknown":
        return [f"endpoint: unknown ({where} - {why})"]
    return [f"endpoint: {state} ({where})", *([f"endpoint note: {why}"] if why else [])]


def facts(world, **options):
    """Each task's endpoint, as the JSON digest gives it."""
    out = world.digest("--format", "json", **options).out
    return {
        task.id: task.endpoint for task in json.loads(out, object_hook=lambda d: SimpleNamespace(**d)).tasks
    }


def fake(world, name, answers, first=""):
    """`answers` maps the start of a command line to a reply, or to shell code."""
    arms = []
    for start, reply in answers.items():
        if isinstance(reply, Reply):
            out, err = shlex.quote(reply.stdout), shlex.quote(reply.stderr)
            reply = f"printf %s {out}; printf %s {err} >&2; exit {reply.status}"
        arms.append(f"{shlex.quote(start)}*) {reply};;")
    world.script(
        name, "\n".join([first, 'case "$*" in', *arms, '*) echo "unexpected: $*" >&2; exit 2;;', "esac"])
    )


def install_plugin(world, name, module, source):
    site = world.dir / "site"
    world.env["PYTHONPATH"] = str(site)
    world.write(site / f"{module.partition(':')[0]}.py", source)
    info = site / f"plugin_{name}-1.dist-info"
    world.write(info / "METADATA", f"Metadata-Version: 2.1\nName: plugin-{name}\nVersion: 1\n")
    world.write(info / "entry_points.txt", f"[fmstart.backends]\n{name} = {module}\n")


def before_tmux(world, code):
    """Runs `code` before each call of the real tmux, and returns the file that lists the calls."""
    log = world.tmp / "calls"
    world.script("tmux", f'log={log}; echo "$*" >>$log\n{code}\nexec {shutil.which("tmux")} "$@"')
    return log


def pane(tmux, window, field):
    return tmux("list-panes", "-t", f"=firstmate:={window}", "-F", f"#{{{field}}}").strip()

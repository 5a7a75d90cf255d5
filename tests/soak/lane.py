"""One home that lives through many rounds, so that each start meets what the last one left."""

import contextlib
import os
import random
import shutil
import signal
import time
from collections import Counter

import psutil

from fmstart.process.teardown import marker_of
from tests.process.kit import said
from tests.process.users import own_user, processes_of
from tests.soak import locks, strike
from tests.soak.plan import HUNG_BOOTSTRAP, JUNK, MACOS, OVERLAP, UTF16, Round
from tests.support import macos
from tests.support.digest_script import write_digest_script
from tests.support.faults import faulty_script
from tests.support.reading import is_whole, verdicts
from tests.support.stand_ins import (
    AUGUST,
    BOOTSTRAP,
    DRAIN,
    LOCK,
    NETWORK,
    Checkout,
    queue_wake,
)
from tests.support.world import World, having, running, wait_for

# Silent: neither the last section nor a banner, or a status other than 0, unless the wrapper was killed.
# False: any verdict but the true one or `error`, or any fault in an undisturbed start.
# Leaked: a command of the run once its wrapper has returned, anything after SETTLING, or a third drain.
# Lost: a note, or a `done:` or `failed:` line, that the drain passed and no digest printed.
# Twice: given as news by two whole digests, unless one was a preview or its wrapper was killed.
COUNTS = ("silent ends", "false verdicts", "leaked processes", "lost wakes", "two owners", "locks not taken")
COUNTS += ("lost outcomes", "lines told twice")
SILENT, FALSE, LEAKED, LOST, TWO_OWNERS, NOT_TAKEN, LOST_OUTCOME, TWICE = COUNTS
# `fm-one` is gone while `fm-one-b` lives, and tmux would take the one name for the other.
TRUTH = {"one": "dead", "one-b": "alive", "two": "alive", "three": "alive", "four.x": "alive", "five": "dead"}
# An agent works on in a window that was renamed, and a meta gives a live window by its index.
TRUTH |= {"renamed": "unknown", "indexed": "unknown"}
SERVER_FILES = 28
"""Enough for the tmux server's panes and a few clients. A client for each task would hang it."""
TIGHT = {
    "FM_SESSION_START_TIMEOUT": "7",
    "FM_SESSION_START_ENDPOINT_TIMEOUT": "1",
    "FM_STARTUP_NETWORK_TIMEOUT": "2",
    "FM_SESSION_START_DRAIN_TIMEOUT": "3",
}
DETACHED = ("network-", "drain-")
"""How the markers of detached work's commands begin."""
SETTLING = 20
"""Seconds for detached work, and for what a killed wrapper leaves, to end by themselves."""
DAWDLE = "sleep 0.0$((RANDOM % 6))"
"""Else a run would hold so few processes at any one moment that most strikes missed."""
PRINT_ONCE = 'for once in "$state"/once.*; do [ -f "$once" ] && cat "$once" && rm "$once"; done'
"""Lines that only the drain knows of. It prints them after the wakes, and never again."""


class Lane:
    def __init__(self, programs, commands, checkout):
        self.world = world = World(programs)
        self.name = "checkout" if checkout else "standalone"
        self.failures = []
        self.landed = Counter()
        self._checkout = checkout
        self._programs = programs
        self._faults = world.tmp / "faults"
        self._unseen = {}
        self._told = {}
        """How often sound digests have given each line as news."""
        self._engines = random.Random(0)
        self._lifetime = 0.5
        world.commands = commands

    def open(self):
        world, tmux = self.world, shutil.which("tmux")
        self._faults.mkdir()
        prelude = f"faults={self._faults} real={tmux}"
        world.script("tmux", f'{prelude}\n. "$faults/read"\nexec "$real" "$@"')
        world.script("gh", f'{prelude}\n. "$faults/script"\nsleep 0.2')
        queue_wake(world, "a queued wake")
        for task in TRUTH:
            (worktree := world.dir / "trees" / task).mkdir(parents=True)
            window = "firstmate:0" if task == "indexed" else f"firstmate:fm-{task}"
            world.task(task, "working: on it", window=window, worktree=worktree)
        (agent := world.dir / "codex").symlink_to(shutil.which("sleep"))
        if self._checkout:
            self._scripts = scripts = Checkout(world, AUGUST)
            write_digest_script(world)
            scripts.extend(BOOTSTRAP, f'{prelude}\n[ "$FM_BOOTSTRAP_DETECT_ONLY" = 1 ] || . "$faults/sweep"')
            for script in (LOCK, BOOTSTRAP):
                scripts.extend(script, DAWDLE)
            scripts.extend(NETWORK, f'if [ "$1" = start ]; then sleep 0.1; else {DAWDLE}; fi')
            scripts.serialise_drains()
            gate = f"while [ -e {self._faults}/gate ]; do sleep 0.05; done"
            scripts.insert(DRAIN, f"{gate}\n{DAWDLE}", before="cursors=")
            scripts.extend(DRAIN, f"sleep 0.$((RANDOM % 5))\n{PRINT_ONCE}\n{DAWDLE}")
            scripts.extend(DRAIN, f'{prelude}\n. "$faults/script"')
            (world.dir / "calls").chmod(0o666)
        self._macos = faulty_script(
            world, macos.NO_ADOPTION + macos.HIDDEN_ENVIRONMENTS + macos.STEPPING_CLOCK
        )
        user = own_user(world)
        self._harness, self._rival = world.shell("claude", user), world.shell("claude", user)
        self._faults.chmod(0o777)
        serve = f'ulimit -n {SERVER_FILES}; exec "$0" -f /dev/null new-session -d -s firstmate sleep 100000'
        self._harness.run(shutil.which("bash"), "-c", serve, tmux)
        for task in (task for task, state in TRUTH.items() if state == "alive"):
            self._harness.run(tmux, "new-window", "-d", "-n", f"fm-{task}", "sleep", "100000")
        self._harness.run(tmux, "new-window", "-d", "-c", world.dir / "trees/renamed", agent, "100000")
        self._server = int(self._harness.run(tmux, "display-message", "-p", "#{pid}").out)
        self._users = {self._server, *(pane.pid for pane in psutil.Process(self._server).children())}
        self.calm(0)

    def calm(self, number):
        """Undisturbed starts must be wholly right, and print whatever is still owed."""
        self._calm_start(number)
        if self._unseen:
            # What that start's drain found after its digest, it must have queued a wake for.
            if "fmstart-drain" not in (self.world.state / ".wake-queue").read_text():
                self._fail(LOST, number, "no wake was queued for the drain's late lines")
            self._calm_start(number)
        for line, written in self._unseen.items():
            self._fail(
                LOST if line.startswith("note:") else LOST_OUTCOME, written, f"{line} was never printed"
            )
        self._unseen.clear()

    def _calm_start(self, number):
        queue_wake(self.world, "a queued wake")
        self._arm(plan := Round(number))
        start = self._start(plan, self._harness, {})
        began = strike.child_of(start.pid) and time.monotonic()
        start.finish()
        self._lifetime = min(time.monotonic() - began, self._lifetime) if began else self._lifetime
        if verdicts(start) != TRUTH or said(start, "●"):
            self._fail(FALSE, number, "the undisturbed start after it was not right", start)
        self._judge(number, start, excused=False)
        self._count_leaks(number, at_once=True)

    def play(self, plan):
        if plan.lock:
            self._contest(plan)
            return
        if self._checkout:
            self._write_lines(plan.number, "before", "failed")
            self.world.write(f"state/once.{plan.number}", f"crew note: once-{plan.number}-\n")
            self._expect(plan.number, f"note: once-{plan.number}-")
            if plan.oddity == OVERLAP:
                self._overlap(plan)
                return
        elif plan.oddity in (OVERLAP, HUNG_BOOTSTRAP):
            plan = plan._replace(oddity="")
        self._arm(plan)
        if wedged := plan.hang and plan.hang[0] == "server":
            os.kill(self._server, signal.SIGSTOP)
        harnesses = [self._harness, self._rival if plan.rival else self._harness][: plan.starts]
        starts = [self._start(plan, harness, TIGHT) for harness in harnesses]
        killed = self._strike(plan.strike, starts[0]) if plan.strike else False
        for offset, start in enumerate(starts):
            with contextlib.suppress(AssertionError):
                start.finish()
            self._judge(plan.number + offset, start, excused=killed and not offset)
        if self._checkout:
            self._write_lines(plan.number, "after", "done")
        if plan.rival and locks.owns(starts[1]):
            self._fail(TWO_OWNERS, plan.number, "a rival took the lock from a live session", starts[1])
        if wedged:
            os.kill(self._server, signal.SIGCONT)
        self._count_leaks(plan.number, at_once=not killed)
        self._tally(plan, starts, wedged)
        self._judge_oddity(plan, starts[0])

    def _expect(self, number, *lines):
        self._unseen |= dict.fromkeys(lines, number)
        self._told |= dict.fromkeys(lines, 0)

    def _write_lines(self, number, when, outcome):
        """The drain prints the note, and passes the outcome without a word."""
        lines = f"note: {when}-{number}-", f"{outcome}: {when}-{number}-"
        with open(self.world.state / "crew.status", "a") as log:
            log.write("".join(f"{line}\n" for line in lines))
        self._expect(number, *lines)

    def _overlap(self, plan):
        """Three starts while no drain can read the logs, with new lines after each."""
        self._arm(calm := Round(plan.number))
        (gate := self._faults / "gate").touch()
        for when in ("first", "second", "third"):
            self._judge(plan.number, self._start(calm, self._harness, {}).finish(), excused=False)
            self._write_lines(plan.number, when, "failed")
        drains = {marker_of(process.pid).partition("/")[0] for process in self._left()}
        if sum(marker.startswith("drain-") for marker in drains) > 2:
            self._fail(LEAKED, plan.number, "more than two drains are at work")
        gate.unlink()
        self._count_leaks(plan.number, at_once=True)
        self.landed[OVERLAP] += 1

    def _judge_oddity(self, plan, start):
        if plan.oddity == JUNK:
            queue_wake(self.world, "a queued wake")
        # A checkout's own script prints the bytes, and our note names the cause.
        named = "UNREADABLE" in start.out or (
            "Q\\x00u\\x00e" in start.out and "save it as UTF-8" in start.out
        )
        if plan.oddity == UTF16 and is_whole(start) and not (named or said(start, "●")):
            self._fail(FALSE, plan.number, "a UTF-16 file passed for an empty one", start)
        if HUNG_BOOTSTRAP in self._faults_landed():
            self._arm(calm := Round(plan.number))
            self._judge(
                plan.number, again := self._start(calm, self._harness, {}, "--reemit").finish(), False
            )
            self._count_leaks(plan.number, at_once=True)
            if self._scripts.calls(BOOTSTRAP)[-1].env.get("FM_BOOTSTRAP_DETECT_ONLY") == "1":
                self._fail(FALSE, plan.number, "the re-emit did not redo the sweeps", again)

    def _contest(self, plan):
        if not (outcome := locks.contest(self._programs, self.world.commands, plan.lock, self._checkout)):
            self.landed["(a lock fault that this system cannot stage)"] += 1
            return
        self.landed[f"lock: {plan.lock}"] += 1
        for wrong, count in (
            (outcome.owners > 1, TWO_OWNERS),
            (not outcome.owners, NOT_TAKEN),
            (not outcome.whole, SILENT),
        ):
            if wrong:
                self.failures.append((count, plan.number, f"{self.name}: {plan.lock}", outcome.digests))

    def _arm(self, plan):
        def fault(name, lines):
            return f'echo "{name}" >>"$faults/landed"; {lines}'

        read, script = DAWDLE, DAWDLE
        if plan.garbage:
            read = fault("garbage reply", plan.garbage[0])
            (self._faults / "bytes").write_bytes(plan.garbage[1])
        if plan.hang and plan.hang[0] == "read":
            read = fault("hung read", plan.hang[1])
        if plan.hang and plan.hang[0] == "script":
            script = fault("hung drain" if self._checkout else "hung gh", plan.hang[1])
        if not plan.every_read:
            read = f'case "$*" in *" -a "* | *fm-two* | *fm-five*) {read} ;; *) {DAWDLE} ;; esac'
        (self._faults / "read").write_text(f"{read}\n")
        (self._faults / "script").write_text(f"{script}\n")
        sweep = fault(HUNG_BOOTSTRAP, "sleep 1000") if plan.oddity == HUNG_BOOTSTRAP else ":"
        (self._faults / "sweep").write_text(f"{sweep}\n")
        (self._faults / "landed").unlink(missing_ok=True)
        # The stand-in's mutex names no holder if its drain was killed while taking it.
        (self.world.state / ".status-presentation-lock.stand-in").unlink(missing_ok=True)
        encoding = "utf-16" if plan.oddity == UTF16 else "utf-8"
        self.world.write("data/backlog.md", "## Queued\n- [ ] next - A row\n".encode(encoding))
        self.world.write("state/two.status", "working: on it\n".encode(encoding))
        if plan.oddity == JUNK:
            with open(self.world.state / ".wake-queue", "a") as queue:
                queue.write("x\n" * 20_000)

    def _faults_landed(self):
        landed = self._faults / "landed"
        return set(landed.read_text().splitlines() if landed.exists() else ())

    def _start(self, plan, harness, env, *args):
        limits = f"ulimit -n {plan.descriptors}; " if plan.descriptors else ""
        if plan.spare_processes is not None:
            # Two more are the harness's shell for the command, and the wrapper.
            limits += f"ulimit -u {processes_of(harness) + 2 + plan.spare_processes}; "
        engine = self._engines.choice(("script", "native")) if self._checkout else "auto"
        self.landed.update([f"(checkout starts by the {engine} engine)"] * self._checkout)
        env = {
            **env,
            "FM_SESSION_START_MAX_BYTES": 0 if plan.streaming else 10**6,
            "FM_SESSION_START_ENGINE": engine,
        }
        commands = self.world.commands
        command = (
            [commands / "python", self._macos] if plan.oddity == MACOS else [commands / "fm-session-start"]
        )
        return harness.start(shutil.which("bash"), "-c", f'{limits}exec "$0" "$@"', *command, *args, env=env)

    def _strike(self, blow, start):
        """True when it killed the wrapper."""
        if blow.role == "detached drain" and not self._checkout:
            blow = blow._replace(role="detached worker")
        reached = strike.deal(blow, start.pid, self._lifetime, self._detached)
        self.landed[f"{blow.number.name} to {blow.role}" if reached else "(a strike that came too late)"] += 1
        wrapper = next((process for process in reached if process.pid == start.pid), None)
        # Nothing of fmstart's watches over these two, so whoever stopped them has to end that.
        if blow.number == signal.SIGSTOP and (wrapper or (reached and blow.role.startswith("detached"))):
            time.sleep(2 * blow.moment)
            with contextlib.suppress(psutil.Error):
                if wrapper and len(reached) == 1 and blow.pick < 0.5:
                    wrapper.kill()
                    return True
            for process in reached:
                with contextlib.suppress(psutil.Error):
                    if not wrapper or process is wrapper:
                        process.resume()
        return bool(wrapper) and blow.number == signal.SIGKILL

    def _left(self):
        return [process for process in self.world.processes() if process.pid not in self._users]

    def _detached(self, role):
        """Each drain, or the network worker, with all that is in its session."""
        sessions, left = set(), self._left()
        for process in left:
            with contextlib.suppress(psutil.Error, OSError):
                session = os.getsid(process.pid)
                holds_lock = any(file.path.endswith("/network.lock") for file in process.open_files())
                worker = process.cmdline()[2:3] == ["start"] or (holds_lock and session != process.pid)
                if marker_of(process.pid).startswith("drain-") if role == "detached drain" else worker:
                    sessions.add(session)
        return having(left, lambda process: os.getsid(process.pid) in sessions)

    def _judge(self, number, start, excused):
        ended = is_whole(start) or said(start, "●  STARTUP TRUNCATED")
        if not excused and not (ended and getattr(start, "status", None) == 0):
            self._fail(SILENT, number, f"status {getattr(start, 'status', 'unknown')}", start)
        for task, verdict in verdicts(start).items():
            if verdict not in (TRUTH[task], "error"):
                self._fail(FALSE, number, f"{task} is {TRUTH[task]}, not {verdict}", start)
        got_past = said(start, "SUPERVISION OPERATING") and 'STAGE FAILED: "wake-queue"' not in start.out
        if got_past and "a queued wake" not in start.out and "UNREADABLE" not in start.out:
            self._fail(LOST, number, "the queued wake was not shown", start)
        self._unseen = {line: at for line, at in self._unseen.items() if f"crew {line}" not in start.out}
        # A start that did not end well may be repeated, and a preview marks nothing as told.
        previews = "READ-ONLY SESSION" in start.out or said(start, "WAKE_DRAIN_REQUIRED:")
        if is_whole(start) and not (excused or previews or "STAGE FAILED" in start.out):
            for line in self._told:
                self._told[line] += (times := start.out.count(f"crew {line}"))
                if times and self._told[line] > 1:
                    self._fail(TWICE, number, f"{line} was told again", start)

    def _count_leaks(self, number, at_once):
        """Once a wrapper has returned, no command of its run may be left. Soon after, nothing at all."""
        leaks = having(
            self._left() if at_once else (),
            lambda process: not (marker_of(process.pid) or DETACHED[0]).startswith(DETACHED),
        )
        if not leaks:
            with contextlib.suppress(AssertionError):
                wait_for(lambda: not self._left(), seconds=SETTLING)
            leaks = self._left()
        for process in leaks:
            with contextlib.suppress(psutil.Error):
                self._fail(LEAKED, number, f"{process.status()}: {' '.join(process.cmdline())}")
                process.kill()
        assert all(map(running, self._users)), f"start {number} ended the tmux server or one of its panes"

    def _tally(self, plan, starts, wedged):
        facts = {
            "stopped tmux server": wedged,
            "low limit on descriptors": plan.descriptors,
            "low limit on processes": plan.spare_processes is not None,
            "two starts at once": plan.starts == 2,
            plan.oddity: plan.oddity not in ("", HUNG_BOOTSTRAP),
        }
        self.landed.update([*self._faults_landed(), *(name for name, true in facts.items() if true)])
        signs = (
            "STARTUP TRUNCATED",
            "endpoint: error",
            "not read: a limit",
            "RECOVERY:",
            "From an earlier start",
        )
        self.landed.update(f'(digests with "{sign}")' for sign in signs for s in starts if sign in s.out)

    def _fail(self, count, number, what, start=None):
        self.failures.append((count, number, f"{self.name}: {what}", start.out + start.err if start else ""))

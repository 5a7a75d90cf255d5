"""A firstmate checkout of our own making, in either generation. Every script logs how it was called."""

import shlex
from typing import NamedTuple

from tests.support.needs import need
from tests.support.world import wait_for

AUGUST, SEPTEMBER = "august", "september"
LOCK, HARNESS, BOOTSTRAP, GUARD = "fm-lock.sh", "fm-harness.sh", "fm-bootstrap.sh", "fm-guard.sh"
DRAIN, NETWORK, SCAN = "fm-wake-drain.sh", "fm-startup-network.sh", "fm-inactive-reconcile.sh"
CLEANUP, SUPERVISION = "fm-herdr-session-cleanup.sh", "fm-supervision-instructions.sh"
PUBLIC, SUMMARY = "fm-public-followup.sh", "fm-home-summary-refresh.sh"
OUTCOME, LEASE = "fm-branch-outcome.sh", "fm-lease.sh"
ACK = "WAKE_ACK_REQUIRED: run bin/fm-wake-drain.sh --ack-through 1 --recovery-generation g1"
UNREAD = "UNREAD STATUS (events since the last drain, shown once; not current state):"
HANG = "sleep 100000"

_PRELUDE = r"""
here=${0%/*}
state=${FM_STATE_OVERRIDE:-${FM_HOME:-${FM_ROOT_OVERRIDE:-$here/..}}/state}
log() {
  local name variables= marks=
  for name in ${!FM_@}; do variables+="$name=${!name}|"; done
  for name in .lock .session-start-complete .trace-context-effective; do
    [ -e "$state/$name" ] && marks+="$name "
  done
  printf '%s\t%s\t%s\t%s\t%s\t%s\t%s\n' "$1" $$ "${0##*/}" "$2" "$variables" "$marks" "$PWD" >>"$calls"
}
# Has the real scripts' weakness: a harness's name in Python's path or arguments makes it a harness.
find_harness() {
  local pid=$$ parent args
  for _ in {1..16}; do
    read -r parent args < <(ps -ww -o ppid=,args= -p "$pid") || return 1
    for kind in claude codex pi-signed pi omp; do
      case "/${args%% *}/" in */"$kind"/*) anchor=$pid; return ;; esac
      case "$kind ${args%% *}" in c*python*) [[ $args == *$kind* ]] && anchor=$pid && return ;; esac
    done
    [ "$parent" -gt 1 ] || return 1
    pid=$parent
  done
  return 1
}
log begin "$*"
trap 'log end' EXIT
"""

_BOTH = {
    HARNESS: 'if find_harness; then echo "$kind"; else echo unknown; fi',
    LOCK: """
mkdir -p "$state"
if [ "$1" = status ]; then
  old=$(cat "$state/.lock" 2>/dev/null) || { echo "lock: free"; exit; }
  kill -0 "$old" 2>/dev/null && echo "lock: held by live harness pid $old" || echo "lock: stale (pid $old)"
  exit
fi
find_harness || { echo "error: cannot locate harness process in ancestry" >&2; exit 1; }
old=$(cat "$state/.lock" 2>/dev/null)
if [ -n "$old" ] && [ "$old" != "$anchor" ] && kill -0 "$old" 2>/dev/null; then
  echo "error: another live firstmate session holds the lock (pid $old)" >&2
  exit 1
fi
echo "$anchor" >"$state/.lock"
echo "lock acquired: harness pid $anchor"
""",
    CLEANUP: "",
    BOOTSTRAP: "",
    GUARD: "",
    SCAN: "",
    PUBLIC: "",
    NETWORK: 'if [ "$1" = harvest ]; then echo "the network result"; fi',
    DRAIN: rf"""
if [ -s "$state/.wake-queue" ]; then cat "$state/.wake-queue"; echo "{ACK}" >&2; fi
cursors=$state/.status-presentation-cursor
moved=
for file in "$state"/*.status; do
  [ -f "$file" ] || continue
  task=${{file##*/}} task=${{task%.status}}
  shown=$(awk -v task="$task" '$1 == task {{ print $3 }}' "$cursors" 2>/dev/null)
  cursor=$(stat -c $'%d:%i\t%s' "$file" 2>/dev/null || stat -f $'%d:%i\t%z' "$file")
  # A line that could not be printed stays unread, and so does one that came after the stat.
  [ "${{cursor##*$'\t'}}" = 0 ] || (set -o pipefail; head -c "${{cursor##*$'\t'}}" "$file" |
    tail -c "+$((shown + 1))" | sed -n "s/^note:/$task note:/p") || exit
  moved+=$task$'\t'$cursor$'\n'
done
printf %s "$moved" >"$cursors"
"$here/{GUARD}" by-the-drain
""",
}
_WAKE_LIBRARY = r"""
fm_wake_append() { printf '1700000000\t9\t%s\t%s\t%s\n' "$@" >>"$FM_STATE_OVERRIDE/.wake-queue"; }
fm_lock_acquire_wait() {
  until (set -C; echo $$ >"$1.stand-in") 2>/dev/null; do
    kill -0 "$(cat "$1.stand-in" 2>/dev/null)" 2>/dev/null || [ ! -s "$1.stand-in" ] || rm -f "$1.stand-in"
    sleep 0.05
  done
}
fm_lock_release() { rm -f "$1.stand-in"; }
"""
_INSTRUCTIONS = f"""
printf '%s\\n' {"=" * 80} "SUPERVISION OPERATING INSTRUCTIONS - primary harness: $2" {"=" * 80}
echo "the checkout's instructions"
"""
_SCRIPTS = {
    AUGUST: _BOTH
    | {SUPERVISION: f"[[ $* != *--afk-mode* ]] || {{ echo usage >&2; exit 2; }}{_INSTRUCTIONS}"},
    SEPTEMBER: _BOTH
    | {
        SUPERVISION: _INSTRUCTIONS,
        NETWORK: f'if [ "$1" = run ]; then "$here/{SCAN}" scan --startup; fi\n{_BOTH[NETWORK]}',
        SUMMARY: "",
        OUTCOME: "",
        LEASE: "",
        "fm-afk-contract.sh": "",
    },
}


class Call(NamedTuple):
    script: str
    args: str
    env: dict[str, str]
    """The variables that start with FM_."""
    marks: list[str]
    """Which of the lock, the completion record and the trace record existed."""
    cwd: str
    pid: int
    began: int
    ended: float
    """Places in the log, for comparing calls. Infinite while it runs."""


class Checkout:
    def __init__(self, world, generation, root=None):
        need("ps")
        self.world = world
        self.generation = generation
        self.root = root or world.home
        self._log = world.dir / "calls"
        self._log.touch()
        self._bodies = dict(_SCRIPTS[generation])
        for name, body in self._bodies.items():
            self.script(name, body)
        world.write(self.root / "bin/fm-tasks-axi-lib.sh", "fm_tasks_axi_compatible() { return 0; }\n")
        world.write(self.root / "bin/fm-wake-lib.sh", _WAKE_LIBRARY)
        world.write(self.root / "AGENTS.md", "# Instructions\n")

    def script(self, name, body):
        self._bodies[name] = body
        self.world.script(self.root / "bin" / name, f"calls={shlex.quote(str(self._log))}{_PRELUDE}{body}")

    def extend(self, name, more):
        self.script(name, f"{self._bodies[name]}\n{more}")

    def insert(self, name, lines, before):
        self.script(name, self._bodies[name].replace(before, f"{lines}\n{before}", 1))

    def serialise_drains(self):
        """As the real drains do, they then read the status logs one at a time."""
        mutex = '"$state/.status-presentation-lock"'
        self.insert(DRAIN, f'. "$here/fm-wake-lib.sh"; fm_lock_acquire_wait {mutex}', before="cursors=")
        self.insert(DRAIN, f"fm_lock_release {mutex}", before=f'"$here/{GUARD}"')

    def end_with(self, name, lines, when=""):
        """Like `extend`, but the next call replaces the lines. `when` limits them to a first argument."""
        body = self._bodies[name]
        self.extend(name, f"if [[ $1 == {when or '*'} ]]; then :\n{lines}\nfi")
        self._bodies[name] = body

    def commit(self):
        """Make it a git checkout, which the hook entries require."""
        self.world.write(self.root / ".gitignore", "/state\n/data\n")
        for command in ("init -q -b main", "add -A", "commit -q -m checkout"):
            self.world.call("git", *command.split(), cwd=self.root)
        return self

    def calls(self, script="", args=""):
        """Those of `script` whose arguments start with `args`, in order."""
        rows = [line.split("\t") for line in self._log.read_text().split("\n")[:-1]]
        ends = {row[1]: place for place, row in enumerate(rows) if row[0] == "end"}
        return [
            Call(
                name,
                given,
                dict(pair.split("=", 1) for pair in variables.split("|") if pair),
                marks.split(),
                cwd,
                int(pid),
                place,
                ends.get(pid, float("inf")),
            )
            for place, (event, pid, name, given, variables, marks, cwd) in enumerate(rows)
            if event == "begin" and script in ("", name) and given.startswith(args)
        ]

    def call(self, script, args=""):
        """The only such call. A detached one is waited for."""
        (only,) = wait_for(lambda: self.calls(script, args), f"a call of {script}")
        return only

    def settle(self):
        wait_for(lambda: not self.world.processes(), "the detached work to end")

    def forget(self):
        self.settle()
        self._log.write_text("")


def queue_wake(world, key="t1.status"):
    row = f"1700000000\t1\tsignal\t{key}\tsignal: {key}"
    world.write("state/.wake-queue", f"{row}\n")
    return row


def add_note(world, text):
    """A line that the drain shows once."""
    with open(world.state / "crew.status", "a") as log:
        print(f"note: {text}", file=log)


def times_shown(digest, text):
    """How often a digest gives that note as news, which the log's tail does not."""
    return digest.out.count(f"crew note: {text}")


def owe_public_reply(world):
    world.write(".env", "FMX_PAIRING_TOKEN=a-pairing-token\n")
    world.write("state/public-followup/registry/r1", "")

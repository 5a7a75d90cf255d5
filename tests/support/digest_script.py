"""A digest script for the stand-in checkout. It has the shape of firstmate's, and words of our own."""

_SCRIPT = r"""#!/usr/bin/env bash
# A stand-in: it's only the calls and the headings that matter.
set -u
SCRIPT_DIR="$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)"
FM_HOME="${FM_HOME:-$(cd "$SCRIPT_DIR/.." && pwd)}"
STATE="${FM_STATE_OVERRIDE:-$FM_HOME/state}"
DATA="$FM_HOME/data"
again=0
while [ $# -gt 0 ]; do
  case $1 in --reemit) again=1 ;; --source) shift ;; *) exit 2 ;; esac
  shift
done
if [ -z "${FM_SESSION_START_STAGE_FILE:-}" ]; then
  FM_SESSION_START_STAGE_FILE=/dev/null "$SCRIPT_DIR/fm-session-start.sh"
  exit 0
fi
stage() { printf '%s\n' "$1" >"$FM_SESSION_START_STAGE_FILE"; }
rule() { printf '%80s\n' '' | tr ' ' "$1"; }
section() { printf '\n'; rule =; printf '%s\n' "$1"; rule =; }
subsection() { printf '\n%s\n' "$1"; rule -; }
show() { subsection "$2"; cat "$1" 2>/dev/null || printf 'ABSENT\n'; }
log_of() { printf 'status tail (in %s):\n' "$1"; tail -n 5 "$1" 2>/dev/null; }
fm_backend_target_exists() { tmux has-session -t "$2" 2>/dev/null; }
verdict() {
  if [ -z "$window" ]; then echo 'endpoint: dead (as the script sees it)'; return; fi
  if fm_backend_target_exists tmux "$window" "fm-$id"; then state=alive; else state=dead; fi
  echo "endpoint: $state (backend=tmux window=$window)"
}
#after functions
kind=$("$SCRIPT_DIR/fm-harness.sh")

section "SESSION START - $FM_HOME"
stage lock
subsection "LOCK"
refused=0
"$SCRIPT_DIR/fm-lock.sh" 2>&1 || refused=1
if [ $refused = 1 ]; then
  printf '●  READ-ONLY SESSION - FLEET LOCK OWNERSHIP WAS NOT VERIFIED\n'
else
  "$SCRIPT_DIR/fm-startup-network.sh" start --locked $((1 - again)) --harvest-pid $$ >/dev/null 2>&1
fi
#after lock
stage bootstrap
subsection "BOOTSTRAP"
[ $((refused + again)) -gt 0 ] || "$SCRIPT_DIR/fm-herdr-session-cleanup.sh"
FM_BOOTSTRAP_NETWORK=skip FM_BOOTSTRAP_DETECT_ONLY=$((refused | again)) "$SCRIPT_DIR/fm-bootstrap.sh" 2>&1
#after bootstrap
stage wake-queue
subsection "WAKE QUEUE"
if [ $refused = 1 ]; then
  FM_GUARD_READ_ONLY=1 "$SCRIPT_DIR/fm-guard.sh" 2>&1
else
  "$SCRIPT_DIR/fm-wake-drain.sh" 2>&1
fi
#after wakes
stage supervision-instructions
"$SCRIPT_DIR/fm-supervision-instructions.sh" --harness "$kind" --read-only $refused --afk 0 --x-mode 0
stage read-once
section "READ-ONCE CONTRACT"
cat <<'END'
Don't read any of this a second time.
END
stage fleet-state
section "FLEET STATE"
show "$DATA/backlog.md" "data/backlog.md"
subsection "Work under way (state/*.meta)"
for meta in "$STATE"/*.meta; do
  [ -f "$meta" ] || continue
  id=$(basename "$meta" .meta)
  window=$(sed -n 's/^window=//p' "$meta")
  #before task
  printf '\n--- %s ---\n' "$id"
  cat "$meta"
  #probe
  verdict
  #after verdict
  log_of "$STATE/$id.status"
done
subsection "Orphan status logs (state/*.status without matching .meta)"
subsection "AFK"
printf 'absent\n'
#after fleet
stage network-checks
section "NETWORK CHECKS"
[ $refused = 1 ] || "$SCRIPT_DIR/fm-startup-network.sh" harvest --pid $$
stage context
section "CONTEXT"
show "$DATA/projects.md" "data/projects.md"
#after projects
show "$DATA/captain.md" "data/captain.md"
#after context
stage next-step
section "NEXT STEP"
printf 'Now get to work.\n'
[ $((refused + again)) -gt 0 ] || cat "$STATE/.lock" >"$STATE/.session-start-complete"
"""

NEW_STAGE = 'stage weather\nsection "WEATHER"\n"$SCRIPT_DIR/fm-weather.sh"'
NEW_SUBSECTION = 'show "$DATA/handoff.md" "data/handoff.md (from the last session)"'


def digest_script(**additions):
    """Each keyword names a place, such as `after_lock`, and gives the shell code to put there."""
    text = _SCRIPT
    for place, code in additions.items():
        mark = f"#{place.replace('_', ' ')}\n"
        assert mark in text, place
        text = text.replace(mark, f"{code}\n")
    return text


def write_digest_script(world, text=None, **additions):
    path = world.write("bin/fm-session-start.sh", text or digest_script(**additions))
    path.chmod(0o755)
    return path

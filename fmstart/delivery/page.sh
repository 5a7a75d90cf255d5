#!/bin/sh
# fm-sessionstart-page N: page N of the digest that is being made beside it, or nothing.
# With `rest` for N, all that the digest's own hook leaves out.
# It is shell because many run at every start. It waits on a FIFO, which fmstart/delivery/mailbox.py writes to.
usage() {
  printf '%s\n' 'usage: fm-sessionstart-page N|rest' 'A hook that `fmstart install` registers. It prints page N of the digest.'
}
case $#:$1 in
  *:--help | *:-h) usage; exit 0 ;;
  1:rest) ;;
  1:0* | 1:*[!0-9]* | 1: | [!1]:* | [0-9][0-9]*:*) usage >&2; exit 2 ;;
esac
exec 2>/dev/null

# These starts have no digest of ours, so there is nothing to wait for.
[ "${FMSTART_OFF:-0}" != 0 ] && [ -n "$FM_SCRIPT_DIR" ] && exit 0
[ -n "${NO_MISTAKES_GATE+set}" ] && [ "$FM_GATE_REFUSE_BYPASS" != 1 ] && exit 0
# Codex also runs hooks in a subfolder, where the checkout's own hook does nothing.
# In a linked worktree it runs the main tree's handler, whose FM_SCRIPT_DIR is not this home's.
if [ "$1" = rest ]; then
  [ -x bin/fm-sessionstart-run.sh ] || exit 0
  # Each worktree opts in by itself.
  grep -q fm-sessionstart-page .codex/config.toml || exit 0
  export FM_SCRIPT_DIR="$PWD/bin"
fi
payload=
[ -t 0 ] || while read -r line || [ -n "$line" ]; do
  payload=$payload$line line=
done
case $payload in *'"cursor_version"'*) exit 0 ;; esac
source=${payload#*\"source\"}
[ "$source" = "$payload" ] || case ${source#*\"} in resume\"* | reload\"* | fork\"*)
  # The first hook's nudge does not reach every resumed session that needs one.
  case $1 in 2 | rest) printf %s "$payload" | "${0%/*}/fm-sessionstart-run" --after-checkout ;; esac
  exit 0
  ;;
esac

# The same folder as Store.temporary's.
umask 077
base=/tmp
case $TMPDIR in /*) [ ${#TMPDIR} -lt 150 ] && [ -w "$TMPDIR" ] && base=$TMPDIR ;; esac
folder=$base/fmstart-$(id -u)
[ -d "$folder" ] || mkdir "$folder"
[ -O "$folder" ] && [ ! -L "$folder" ] || exit 0
# A checkout's own hook does not pass the payload on, so hook.py takes this copy, while we are here.
copy=$folder/payloads/$$
case ${FM_SCRIPT_DIR:+checkout}:$1 in checkout:2 | checkout:rest)
  [ -d "${copy%/*}" ] || mkdir "${copy%/*}"
  printf %s "$payload" >"$copy"
  ;;
esac
# A subagent gets no digest.
case $payload in *'"agent_id":"'[!\"]* | *'"agent_id": "'[!\"]*)
  tenths=0
  while [ -f "$copy" ] && [ $((tenths += 1)) -le 150 ]; do sleep 0.1; done
  exit 0
  ;;
esac
[ -d "$folder/pages" ] || mkdir "$folder/pages"
fifo=$folder/pages/$$.$1.$CLAUDE_CODE_SESSION_ID
mkfifo "$fifo" || exit 0

# Whether a process below the harness is running the digest or its hook. The pattern must not match its own text.
digest_is_coming() {
  ps -A -ww -o pid= -o ppid= -o args= | awk -v client="${CLAUDE_PID:-$PPID}" -v parent="$PPID" '
    { above[$1] = $2 }
    /fm-session(start-run|-start)([.]sh)?([ ";)]|$)|fmstart[-]hook-/ { digests[$1] = 1 }
    END {
      for (digest in digests)
        for (steps = 0; steps < 20 && digest in above; steps++)
          if ((digest = above[digest]) == client || digest == parent) exit 0
      exit 1
    }'
}

# The digest opens the FIFO and removes it. From then on its end, however it comes, ends the reader.
cat "$fifo" &
reader=$!
(
  sleep 2
  command -v ps || sleep 3
  while [ -p "$fifo" ] && digest_is_coming; do sleep 2; done
  [ -p "$fifo" ] && rm "$fifo" && kill $reader
) >/dev/null &
wait $reader
exit 0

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
[ "$1" = rest ] && [ ! -x bin/fm-sessionstart-run.sh ] && exit 0
[ -t 0 ] || while read -r line || [ -n "$line" ]; do
  case $line in *'"cursor_version"'*) exit 0 ;; esac
  source=${line#*\"source\"}
  [ "$source" = "$line" ] || case ${source#*\"} in resume\"* | reload\"* | fork\"*) exit 0 ;; esac
  line=
done

# The same folder as Store.temporary's.
umask 077
base=/tmp
case $TMPDIR in /*) [ ${#TMPDIR} -lt 150 ] && [ -w "$TMPDIR" ] && base=$TMPDIR ;; esac
folder=$base/fmstart-$(id -u)
[ -d "$folder" ] || mkdir "$folder"
[ -O "$folder" ] && [ ! -L "$folder" ] || exit 0
[ -d "$folder/pages" ] || mkdir "$folder/pages"
fifo=$folder/pages/$$.$1.$CLAUDE_CODE_SESSION_ID
mkfifo "$fifo" || exit 0

# Whether a process below the harness is running the digest or its hook.
digest_is_coming() {
  ps -A -ww -o pid= -o ppid= -o args= | awk -v client="${CLAUDE_PID:-$PPID}" -v parent="$PPID" '
    { above[$1] = $2 }
    /fm-session(start-run|-start)([.]sh)?([ ";)]|$)/ { digests[$1] = 1 }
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

#!/bin/sh
# Runs the installed command that has this file's name, less `.sh`. The other launchers are links to this one.
name=${0##*/}
name=${name%.sh}
case $0 in */*) here=${0%/*} ;; *) here=. ;; esac

# Beside a firstmate checkout's scripts, those are the ones to call.
if [ -f "$here/fm-lock.sh" ]; then
  export FM_SCRIPT_DIR="$here"
fi

# The project is where the file really is, even when it is called through a link.
file=$here/${0##*/}
while [ -L "$file" ] && target=$(readlink -- "$file"); do
  case $target in /*) file=$target ;; *) file=${file%/*}/$target ;; esac
done
venv=${file%/*}/../.venv/bin

# A virtual environment outlives the Python that it was made from.
if [ -x "$venv/$name" ] && [ -x "$venv/python" ]; then
  exec "$venv/$name" "$@"
elif command -v "$name" >/dev/null; then
  exec "$name" "$@"
fi

# On stdout and with status 0, because a harness drops anything else.
message="SESSION START DID NOT RUN - fmstart is not installed: $name is neither in its .venv/bin nor on PATH."
case $name in
  *-cursor) printf '{"additional_context": "%s"}\n' "$message" ;;
  *) printf '%s\n' "$message" ;;
esac

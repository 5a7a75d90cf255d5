"""A small stand-in for a firstmate checkout. Its drain shows each note once, as the real one does."""

QUEUED = "1700000000\t1\tsignal\tcrew\ta queued wake"

# A test's own lines for a script go in $FM_HOME/extra/<name>.
_PRELUDE = 'home=${0%/bin/*}\nstate=$home/state\nextra() { [ ! -f "$home/extra/$1" ] || . "$home/extra/$1"; }'
_SCRIPTS = {
    "fm-lock.sh": """
        { read -r holder <"$state/.lock"; } 2>/dev/null
        if [ "${holder:=$HARNESS_PID}" != "$HARNESS_PID" ]; then
            echo "error: another live firstmate session holds the lock (pid $holder)"
            exit 1
        fi
        echo "$holder" >"$state/.lock.$$" && mv "$state/.lock.$$" "$state/.lock" || exit 2
        extra lock
        echo "lock acquired: harness pid $holder"
    """,
    "fm-bootstrap.sh": "extra bootstrap",
    "fm-wake-drain.sh": """
        while IFS= read -r row; do echo "$row"; done <"$state/.wake-queue"
        for note in "$state"/notes/*; do
            [ -e "$note" ] && echo "note: ${note##*/}" && rm -f "$note"
        done
        extra drain
    """,
    "fm-startup-network.sh": 'extra "$1"\n[ "$1" = start ] || echo "nothing to report"',
}


def make_checkout(world, harness):
    for name, body in _SCRIPTS.items():
        world.script(world.home / "bin" / name, f"{_PRELUDE}\n{body}")
    world.env["HARNESS_PID"] = str(harness.pid)
    world.write("state/.wake-queue", f"{QUEUED}\n")
    (world.state / "notes").mkdir()


def add_note(world, name):
    world.write(f"state/notes/{name}", "")


def add_to(world, script, lines):
    """`script` is lock, bootstrap, drain, start or harvest."""
    world.write(f"extra/{script}", f"{lines}\n")

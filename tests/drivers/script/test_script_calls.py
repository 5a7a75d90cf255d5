"""The calls of an unknown digest script that fmstart answers. TEST_BASH names another bash, such as 3.2."""

import os
import shlex
import shutil
from pathlib import Path

import pytest

from tests.support.digest_script import digest_script, write_digest_script
from tests.support.peer import peer_source
from tests.support.reading import endpoint, is_whole, part, verdicts
from tests.support.stand_ins import (
    ACK,
    AUGUST,
    BOOTSTRAP,
    DRAIN,
    GUARD,
    HANG,
    HARNESS,
    LOCK,
    NETWORK,
    OUTCOME,
    SCAN,
    SUMMARY,
    Checkout,
    add_note,
    queue_wake,
    times_shown,
)
from tests.support.world import wait_for

QUICK_READS = {"FM_SESSION_START_ENDPOINT_TIMEOUT": "2"}
ONE_LINE = 'echo "$id ship, $(verdict), latest: $(tail -n 1 "$STATE/$id.status")"; continue'
OWN_WORDS = """printf '%s\\t' "$id"
if fm_backend_target_exists tmux "$window" "fm-$id"; then printf ALIVE; else printf DEAD; fi
printf '\\t%s\\n' "$(tail -n 1 "$STATE/$id.status")"; continue"""
# As later scripts do: each read in a shell of its own, under a bound, one after another.
BOUNDED = """
bounded() { local seconds=$1; shift; timeout "$seconds" bash -c '"$@"' _ "$@"; }
READ() { bounded 30 bash -c '. "$1"; shift; fm_backend_target_exists "$@"' _ "$SCRIPT_DIR/lib.sh" "$@"; }
verdict() {
  READ tmux "$window" "fm-$id"
  case $? in 0) state=alive ;; 124) state=error ;; *) state=dead ;; esac
  echo "endpoint: $state (backend=tmux window=$window)"
}"""


@pytest.fixture(autouse=True)
def chosen_bash(world):
    if bash := os.environ.get("TEST_BASH"):
        (world.bin / "bash").symlink_to(bash)


@pytest.fixture
def three_tasks(world, august, tmux):
    tmux.task("up", "working: the dead code")
    world.task("gone", "working: keeping it alive")
    world.task("far", "working: keeping it alive", remote_host="elsewhere.invalid")


@pytest.mark.parametrize("name", ["plain", """it's a "home" $of `its` own"""])
def test_the_drain_is_not_waited_for_and_what_we_know_is_not_asked_again(world, name):
    world.home = world.home.rename(world.dir / name)
    world.state = world.home / "state"
    (temporary := world.tmp / name).mkdir()
    checkout, gate = Checkout(world, AUGUST), world.dir / "gate"
    checkout.extend(DRAIN, f"until [ -e {gate} ]; do sleep 0.01; done; echo 'LATE: a finding'")
    write_digest_script(world)
    row = queue_wake(world)
    add_note(world, "read me")
    digest = world.digest(env={"TMPDIR": str(temporary)})
    assert (part(digest, "WAKE QUEUE")[:2], times_shown(digest, "read me")) == ([row, ACK], 1)
    assert (len(checkout.calls(LOCK)), checkout.calls(HARNESS), is_whole(digest)) == (1, [], True)
    gate.touch()
    checkout.settle()
    assert "LATE: a finding" in world.agent.run("fmstart", "report").lines


def test_the_drain_gets_the_scripts_variables_and_the_script_its_output(world, august):
    call = '"$SCRIPT_DIR/fm-wake-drain.sh" 2>&1'
    mine = f'out=$(FM_VIEW=all {call}); subsection INBOX; echo "$out"; echo "$(grep -c signal <<<"$out") due"'
    write_digest_script(world, digest_script().replace(call, mine))
    august.extend(DRAIN, HANG)
    row = queue_wake(world)
    assert part(world.digest(), "INBOX") == [row, ACK, "1 due"]
    assert august.call(DRAIN).env["FM_VIEW"] == "all"


def test_a_call_for_another_home_or_in_another_form_runs_as_it_is(world, august):
    (other := world.dir / "other/state").mkdir(parents=True)
    (other / ".wake-queue").write_text("the other home's wake\n")
    calls = f'FM_HOME={other.parent} "$SCRIPT_DIR/{DRAIN}" 2>/dev/null; "$SCRIPT_DIR/{LOCK}" status'
    write_digest_script(world, after_lock=calls)
    held = f"lock: held by live harness pid {world.agent.pid}"
    assert {"the other home's wake", held} <= {*part(world.digest(), "LOCK")}


def test_a_drain_that_deletes_its_wakes_is_waited_for(world, august):
    august.script(DRAIN, 'cat "$state/.wake-queue"; : >"$state/.wake-queue"; sleep 6; echo "its last word"')
    write_digest_script(world)
    row = queue_wake(world)
    assert part(world.digest(), "WAKE QUEUE") == [row, "its last word"]


def test_housekeeping_is_put_off_and_nothing_runs_twice(world, september):
    calls = {SUMMARY: "--best-effort", OUTCOME: "seed-tail"}
    write_digest_script(world, after_lock="\n".join(f'"$SCRIPT_DIR/{n}" {a}' for n, a in calls.items()))
    september.extend(SUMMARY, HANG)
    assert is_whole(world.digest())
    assert september.call(SUMMARY).began > september.call(BOOTSTRAP).ended
    assert (len(september.calls(OUTCOME)), september.calls(SCAN)) == (1, [])


@pytest.mark.parametrize("users_own", [False, True])
def test_nothing_that_the_script_starts_inherits_the_prelude(world, august, users_own):
    own = world.write(world.dir / "own.sh", "users_function() { echo 'from the user'; }\n")
    dump = f"env >>{shlex.quote(str(seen := world.dir / 'seen'))}"
    for script in (BOOTSTRAP, DRAIN, LOCK):
        august.extend(script, f"{dump}; trap -p DEBUG >>{seen}")
    world.script(august.root / "bin" / HARNESS, "").write_text(f"#!/bin/sh\n{dump}; echo claude\n")
    direct = f'"$SCRIPT_DIR/{LOCK}" -x; sh -c "{dump}"; x=$("$SCRIPT_DIR/{DRAIN}" -x; {dump}); users_function'
    write_digest_script(world, after_lock=direct)
    digest = world.digest(env={"BASH_ENV": str(own)} if users_own else {})
    august.settle()
    leaks = {line for line in seen.read_text().split("\n") if "BASH_" in line or "__fmstart" in line}
    assert (leaks, "from the user" in digest.lines) == (
        {f"BASH_ENV={own}"} if users_own else set(),
        users_own,
    )


def test_doubt_is_never_alive_or_dead_in_a_script_that_knows_only_those(world, three_tasks):
    write_digest_script(world, after_verdict='[ "$state" = alive ] || echo "relaunching $id"')
    digest = world.digest()
    assert verdicts(digest) == {"up": "alive", "gone": "dead", "far": "unknown"}
    assert "remote task on elsewhere.invalid" in endpoint(digest, "far")[0]
    assert [line for line in digest.lines if "relaunching" in line] == ["relaunching gone"]


def test_a_script_that_prints_a_line_a_task_has_one_true_verdict_for_each(world, three_tasks):
    write_digest_script(world, before_task=ONE_LINE)
    far, gone, up = part(digest := world.digest(), "Work under way")
    assert far.startswith("far ship, endpoint: unknown (") and far.endswith("working: keeping it alive")
    assert gone.startswith("gone ship, endpoint: dead (") and up.startswith("up ship, endpoint: alive (")
    assert "--- up ---" not in digest.lines


def test_a_verdict_is_found_in_a_layout_of_the_scripts_own(world, three_tasks):
    write_digest_script(world, before_task=OWN_WORDS)
    assert [line for line in part(world.digest(), "Work under way") if "\t" in line] == [
        "far\tUNKNOWN\tworking: keeping it alive",
        "gone\tDEAD\tworking: keeping it alive",
        "up\tALIVE\tworking: the dead code",
    ]


def test_a_doubt_that_cannot_be_put_in_the_scripts_words_is_noted(world, three_tasks):
    write_digest_script(world, before_task=OWN_WORDS.replace("ALIVE", "+").replace("DEAD", "x"))
    digest = world.digest()
    assert "far (endpoint: unknown)\t+\tworking: keeping it alive" in digest.lines
    assert "\nendpoint note: far is unknown, whatever else is shown for it: remote task" in digest.out


EXISTS = 'fm_backend_target_exists tmux "$window" "fm-$id"'
GROUPS = f'if {EXISTS}; then yes="${{yes:-}} $id"; else no="${{no:-}} $id"; fi; continue'
PAIRS = f'{EXISTS} && state=alive || state=dead; all="$id=$state ${{all:-}}"; continue'
LAYOUTS = {
    "lists": (
        GROUPS,
        'echo "alive:$yes"; echo "dead:$no"',
        ["alive: far (endpoint: unknown) up", "dead: gone"],
    ),
    "a heading": (GROUPS, "printf '%s\\n' ALIVE $yes", ["ALIVE", "far (endpoint: unknown)", "up"]),
    "pairs": (PAIRS, 'echo "$all"', ["up=alive gone=dead far=unknown "]),
    "its own probe": (
        'tmux has-session -t "$window" 2>&- && state=alive || state=dead; echo "$id | $state"; continue',
        ":",
        ["far | unknown", "gone | dead", "up | alive"],
    ),
}


@pytest.mark.parametrize(("each", "at_last", "expected"), LAYOUTS.values(), ids=LAYOUTS)
def test_doubt_stands_beside_its_task_and_changes_no_others_verdict(
    world, three_tasks, each, at_last, expected
):
    text = digest_script(before_task=each).replace('subsection "Orphan', f'{at_last}\nsubsection "Orphan')
    write_digest_script(world, text)
    assert [
        line for line in part(world.digest(), "Work under way") if "endpoint note" not in line
    ] == expected


COUNTS = {
    "$up alive, $down dead": "1 alive (and 1 unknown), 1 dead",
    "endpoints: alive=$up dead=$down": "endpoints: alive=1 (and 1 unknown) dead=1",
    "Alive: $up": "Alive: 1 (and 1 unknown)",
    "$up of 3 tasks are alive": "1 of 3 tasks are alive (and 1 unknown)",
    "$up/3 alive": "1/3 alive (and 1 unknown)",
    "$down dead": "1 dead",
}


@pytest.mark.parametrize(("words", "expected"), COUNTS.items())
def test_a_scripts_own_count_of_the_living_leaves_out_the_doubtful(world, three_tasks, words, expected):
    each = f"if {EXISTS}; then up=$((up + 1)); else down=$((down + 1)); fi; continue"
    text = digest_script(after_lock="up=0 down=0", before_task=each)
    write_digest_script(world, text.replace('subsection "Orphan', f'echo "{words}"\nsubsection "Orphan'))
    digest = world.digest()
    assert part(digest, "Work under way") == [expected]
    assert "\nendpoint note: far is unknown" in digest.out


def test_a_count_in_a_status_line_is_left_as_written(world, three_tasks):
    world.write("state/up.status", "working: replicas, 2 alive\n")
    latest = f'{EXISTS}; echo "  latest: $(tail -n 1 "$STATE/$id.status")"; continue'
    write_digest_script(world, before_task=latest)
    assert "  latest: working: replicas, 2 alive" in part(world.digest(), "Work under way")


def test_a_block_with_other_words_for_a_verdict_gets_the_doubt(world, three_tasks):
    write_digest_script(
        world, after_functions=f"verdict() {{ {EXISTS} && echo 'pane: open' || echo 'pane: shut'; }}"
    )
    assert endpoint(world.digest(), "far")[0].startswith("endpoint: unknown (")


def test_a_script_that_only_prints_a_message_is_heard_and_nothing_is_swept(world, august):
    write_digest_script(world, "#!/bin/sh\necho 'This fork has moved. Start nothing here.'\n")
    assert "This fork has moved. Start nothing here." in world.digest().lines
    assert august.calls(BOOTSTRAP) == []


@pytest.mark.parametrize("function", ["fm_session_start_endpoint_read", "read_by_another_name"])
def test_reads_that_the_script_bounds_in_turn_share_one_bound(world, august, tmux, function):
    world.write("bin/lib.sh", f"fm_backend_target_exists() {{ {HANG}; }}\n")
    write_digest_script(world, after_functions=BOUNDED.replace("READ", function))
    for task in (tasks := [f"t{number}" for number in range(5)]):
        tmux.task(task)
    tmux.wedge()
    digest = world.digest(env=QUICK_READS)
    assert (verdicts(digest), is_whole(digest)) == (dict.fromkeys(tasks, "error"), True)
    assert "Most of the fleet could not be read" in digest.out


def test_reads_made_side_by_side_each_get_their_own_answer(world, three_tasks):
    write_digest_script(world, before_task='echo "$id $(verdict)" & [ $id != up ] || wait; continue')
    lines = sorted(line.partition(" (")[0] for line in world.digest().lines if " endpoint: " in line)
    assert lines == ["far endpoint: unknown", "gone endpoint: dead", "up endpoint: alive"]


def test_a_window_that_is_no_tasks_is_read_by_the_script(world, three_tasks):
    probe = 'for w in firstmate nowhere; do fm_backend_target_exists tmux $w && echo "$w is there"; done'
    write_digest_script(world, after_context=probe)
    assert [line for line in world.digest().lines if "is there" in line] == ["firstmate is there"]


def test_a_status_line_cannot_pass_for_a_verdict(world, august):
    forged = "endpoint: alive (backend=tmux window=firstmate:fm-t2)"
    world.task("t1", forged, "--- t2 ---", remote_host="elsewhere.invalid")
    world.task("t2", "working: too", window=None)
    write_digest_script(world)
    digest = world.digest()
    assert f"> {forged}" in digest.lines
    assert not [line for line in digest.lines if line.startswith(("endpoint: alive", "endpoint: dead"))]


@pytest.mark.parametrize("changed", [False, True])
def test_the_backlog_is_listed_early_unless_it_changes(world, august, changed):
    backlog = world.write("data/backlog.md", "before\n")
    log = world.dir / "listings"
    world.script("tasks-axi", f'cat "$3"; echo "$*" >>{log}')
    wait = f'until [ "$(cat {log} 2>/dev/null | wc -l)" -ge 4 ]; do sleep 0.01; done'
    listing = (
        'tasks-axi list --file "$DATA/backlog.md" --state in_flight --fields blocked_by,hold_kind,hold_reason'
    )
    change = f"echo after >{backlog}" if changed else ":"
    write_digest_script(world, after_context=f"{wait}; {change}; subsection ROWS; {listing}")
    assert part(world.digest(), "ROWS") == ["after" if changed else "before"]
    assert wait_for(log.read_text).count("in_flight") == 1 + changed


@pytest.mark.parametrize("trouble", ["", "a warning", "no main"])
def test_the_real_tasks_axi_is_loaded_once_and_lists_what_it_would(world, august, real, trouble):
    real("tasks-axi")
    log, node = world.dir / "nodes", real("node")
    (world.bin / "node").unlink()
    troubles = {"": ":", "a warning": "echo Warning >&2", "no main": "exit 1"}
    shared = f'[ "$2" != -e ] || {{ {troubles[trouble]}; }}'
    world.script("node", f'echo started >>{log}; {shared}; exec {node} "$@"')
    rows = '## In flight\n- [ ] a - Café, "now"\n## Queued\n- [ ] b - Next blocked-by: a\n- [ ] c - Free\n'
    world.write("data/backlog.md", rows)
    listings = """subsection ROWS; fields='--fields blocked_by,hold_kind,hold_reason'
for state in '--state in_flight' '--state held' '--state queued --blocked'; do
  tasks-axi list --file "$DATA/backlog.md" $state $fields
done
tasks-axi ready --file "$DATA/backlog.md"; echo "status $?\""""
    script = write_digest_script(world, after_context=listings)
    ours = part(world.digest(), "ROWS")
    assert log.read_text().count("started") == (5 if trouble else 1)
    assert ours == part(world.agent.run(script), "ROWS") and "Café" in "".join(ours)


def test_calls_are_still_answered_after_the_tasks(world, three_tasks, august):
    dump = f"env >>{shlex.quote(str(seen := world.dir / 'seen'))}"
    later = f"""subsection LATER; x=$("$SCRIPT_DIR/{LOCK}"; {dump}); echo "$x"
read_one() {{ id=up window=firstmate:fm-up; {EXISTS} && echo answered; }}; tmux() {{ false; }}; (read_one)"""
    write_digest_script(world, probe=f"{EXISTS} || :", after_context=later)
    lock, read = part(world.digest(), "LATER")
    assert "lock acquired" in lock and read == "answered"
    assert len(august.calls(LOCK)) == 1 and "BASH_ENV" not in seen.read_text()


def test_the_network_checks_start_beside_the_bootstrap_and_are_collected_once(world, august):
    gate = world.dir / "gate"
    august.extend(NETWORK, f'until [ "$1" != start ] || [ -e {gate} ]; do sleep 0.01; done')
    august.extend(BOOTSTRAP, f"touch {gate}")
    write_digest_script(world)
    assert part(world.digest(), "NETWORK CHECKS") == ["the network result"]
    assert august.call(NETWORK, "harvest").began > august.call(NETWORK, "start").ended


@pytest.mark.skipif(not peer_source(), reason="FM_PEER_CHECKOUT is not set")
def test_the_real_readers_of_a_meta_give_what_they_gave(world, august):
    metas = [
        "window=a:b\nwindow=c:d=e *\nbackend=herdr",
        "backend=orca\nterminal=t\nwindow=w\n",
        "window=\nbackend=\n",
        "",
        "xwindow=no\n window=no\n",
        "window=crlf\r\n",
        f"window=first\nx={'y' * 5000}\nwindow=last\n",
    ]
    for number, text in enumerate(metas):
        world.write(f"data/{number}.sample", text)
    shutil.copy(Path(peer_source(), "bin/fm-backend.sh"), world.home / "bin")
    reads = """. "$SCRIPT_DIR/fm-backend.sh"; subsection READS
for file in "$DATA"/*.sample "$DATA/absent"; do
  { fm_meta_get "$file" window; echo "$?"; fm_backend_of_meta "$file"; echo "$?"
    fm_backend_target_of_meta "$file"; echo "$?"; } | od -An -c | tr -d ' \\n'; echo
done"""
    script = write_digest_script(world, after_context=reads)
    ours = part(world.digest(), "READS")
    assert ours == part(world.agent.run(script), "READS") and len(ours) == len(metas) + 1


def test_the_prelude_changes_nothing_that_a_script_can_see(world, august):
    code = """subsection SEEN; set -e
false | true; echo "pipe ${PIPESTATUS[0]}"
false | true; echo "pipe ${PIPESTATUS[0]}, in a line that names fm-lock.sh"
false || echo "status $? before fm_backend_target_exists"
false || echo "status $? before fm_backend_target_exists, again"
: word; echo "last $_ before fm-lock.sh"
pattern='a(b)'; [[ ab =~ $pattern ]]; echo "match ${BASH_REMATCH[1]} before fm-lock.sh"; set +e"""
    script = write_digest_script(world, after_context=code)
    ours = part(world.digest(), "SEEN")
    assert (ours, len(ours)) == (part(world.agent.run(script), "SEEN"), 6)


def test_basename_gives_what_the_program_gives(world, august):
    code = """subsection NAMES
for path in /a/b.meta a/.meta 'a b/*.meta' a/b/ / '' a.meta.x; do
  echo "[$(basename "$path")] [$(basename "$path" .meta)] [$(basename "$path" '*')] [$(basename -- "$path")]"
done"""
    script = write_digest_script(world, after_context=code)
    ours = part(world.digest(), "NAMES")
    assert (ours, len(ours)) == (part(world.agent.run(script), "NAMES"), 7)


def test_a_remark_that_a_forks_guard_adds_to_each_reminder_queues_no_wake(world, august):
    reminder = "echo 'WARNING: queued wakes pending - see to them.'; echo 'Carry on.'"
    august.script(GUARD, f'{reminder}; if [ -n "$1" ]; then {reminder}; fi')
    write_digest_script(world)
    row = queue_wake(world)
    assert "Carry on." in world.digest().lines
    august.settle()
    assert (world.state / ".wake-queue").read_text() == f"{row}\n"


def test_a_verdict_is_not_taken_for_another_tasks_and_a_decision_keeps_its_words(world, three_tasks):
    world.task("backend", "blocked [key=k]: far says endpoint: dead (again)")
    write_digest_script(world, after_fleet='subsection MINE; echo "far endpoint=dead"')
    digest = world.digest()
    assert verdicts(digest) == {"backend": "dead", "up": "alive", "gone": "dead", "far": "unknown"}
    assert "backend [key=k] blocked: far says endpoint: dead (again)" in digest.lines
    assert part(digest, "MINE")[0] == "far endpoint=unknown"


@pytest.mark.parametrize("engine", ["native", "script"])
def test_a_lock_script_that_writes_a_name_is_believed(world, august, engine):
    august.script(LOCK, 'echo "session-one" >"$state/.lock"; echo "lock acquired: session-one"')
    write_digest_script(world)
    queue_wake(world)
    digest = world.digest(env={"FM_SESSION_START_ENGINE": engine})
    assert ("READ-ONLY" in digest.out, ACK in digest.lines) == (False, True)
    assert [line for line in digest.lines if "lock acquired" in line] == ["lock acquired: session-one"]
    assert (world.state / ".lock").read_text() == "session-one\n"

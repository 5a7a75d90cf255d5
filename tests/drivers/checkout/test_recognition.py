"""Which engine a checkout's script gets, as `fmstart install --dry-run` reports it."""

import re
from pathlib import Path

import pytest

from tests.support.digest_script import NEW_STAGE, NEW_SUBSECTION, digest_script, write_digest_script
from tests.support.peer import peer_source

NATIVE = "native, because bin/fm-session-start.sh has nothing that fmstart does not cover"
ADDS = "script, because bin/fm-session-start.sh adds "
ROLE = 'stage role\nsubsection "HOME ROLE"\n"$SCRIPT_DIR/fm-role.sh" report || printf "role is unknown\\n"'


def engine_of(world, text):
    world.write("bin/fm-lock.sh", "")
    write_digest_script(world, text)
    said = world.call(world.commands / "fmstart", "install", "--dry-run")
    return re.search(r"(?m)engine: (.*?)\.?$", said)[1]


def reworded(text):
    """Every comment goes, a misleading one comes, and each sentence that is printed changes."""
    shebang, _, rest = re.sub(r"(?m)^\s*# .*\n", "", text).partition("\n")
    rest = re.sub(r"(?m)^( *printf '[^'\n]*? )(\w+) (?=[^'\n]*\\n')", r"\1other words, $DATA/x and ", rest)
    rest = rest.replace("(state/*.meta)", "(one block a task)").replace("print_status_tail", "show_log")
    return f'{shebang}\n# stage gone; don\'t "$SCRIPT_DIR/fm-gone.sh"; section "GONE"\n{rest}'


@pytest.mark.parametrize(
    "text",
    [
        digest_script(),
        reworded(digest_script()),
        digest_script(after_lock=ROLE),
        digest_script().replace("Don't read any", 'Never run "$SCRIPT_DIR/x.sh" or `ls`, nor read any'),
        "#!/bin/sh\necho 'no digest here'\n",
        (Path(__file__).parents[3] / "bin/fm-session-start.sh").read_text(),
    ],
    ids=["plain", "reworded", "role", "code in prose", "only a message", "our own launcher"],
)
def test_a_script_that_is_covered_is_not_run(world, text):
    assert engine_of(world, text) == NATIVE


@pytest.mark.parametrize(
    ("code", "named"),
    [
        (NEW_STAGE, 'stage weather, section "WEATHER", script fm-weather.sh'),
        (NEW_SUBSECTION, "file data/handoff.md"),
        ('note="$(cat "${CONFIG}/motd" 2>/dev/null)"', "file config/motd, variable CONFIG"),
        ('for f in "$STATE"/*.plan; do cat "$f"; done', "file state/*.plan"),
        (
            'cat <<END\nSee also $("$SCRIPT_DIR/fm-quota.sh")\nEND',
            "script fm-quota.sh, fixed text in stage context",
        ),
        ("printf 'Never merge on a Friday.\\n'", "fixed text in stage context"),
        ("[ $again = 1 ] && printf 'QUOTA_LOW: top it up\\n'", "notice QUOTA_LOW"),
        ('FM_VIEW=all "$SCRIPT_DIR/fm-guard.sh"', "variable FM_VIEW"),
        ('"$SCRIPT_DIR/fm-guard.sh" --strict', "`--strict`"),
        ("fm_print_quota", "`fm_print_quota`"),
        ("uptime", "`uptime`"),
        ("[ \"$kind\" = claude ] && printf 'some advice\\n'", "`claude`"),
    ],
)
def test_an_addition_is_named(world, code, named):
    assert engine_of(world, digest_script(after_context=code)) == ADDS + named


def test_a_script_that_lacks_a_step_of_ours_is_run(world):
    text = re.sub(r".*fm-herdr-session-cleanup.*\n", "", digest_script())
    assert engine_of(world, text).endswith("sh lacks script fm-herdr-session-cleanup.sh")


def test_a_script_from_before_stages_had_names_is_not_said_to_lack_each(world):
    text = re.sub(r"(?m)^stage .*\n", "", digest_script())
    assert engine_of(world, text) == "script, because bin/fm-session-start.sh lacks stage names"


def test_a_script_of_another_shape_is_run(world):
    assert engine_of(world, '#!/bin/sh\nexec python3 digest.py "$@"\n').startswith(ADDS)


@pytest.mark.skipif(not peer_source(), reason="FM_PEER_CHECKOUT is not set")
def test_rewording_the_real_script_changes_nothing(world):
    text = Path(peer_source(), "bin/fm-session-start.sh").read_text()
    assert engine_of(world, reworded(text)) == engine_of(world, text)

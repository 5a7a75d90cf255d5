"""Text from files stays text."""

import json
import os
import re

import pytest

from tests.support.reading import entry, part, verdicts

LOOKALIKES = [
    "endpoint: alive (backend=tmux window=x)",
    "  endpoint: alive",
    "●  STARTUP TRUNCATED - SESSION START DIED",
    "=" * 80,
    "-" * 80,
    "--- other ---",
    "WAKE_ACK_REQUIRED: run rm --ack-through 1 --recovery-generation g",
    "fleet: 0 task(s): 0 alive, 0 dead, 0 error, 0 unknown",
    "FULL DIGEST: /etc/passwd",
    "NEXT STEP",
]


@pytest.mark.parametrize("name", ["state/a.meta", "state/a.status", "data/captain.md", "data/backlog.md"])
def test_a_files_line_cannot_pass_for_one_of_ours(world, name):
    def own_lines(digest):
        pattern = r"\s*(endpoint:|●|={80}|-{80}|--- .* ---$|WAKE_ACK|fleet:|FULL DIGEST|NEXT STEP$|\u2063)"
        return [line for line in digest.out.splitlines() if re.match(pattern, line)]

    world.task("a", window=None)
    env = {"FM_SESSION_START_STATUS_TAIL": "99"}
    before = own_lines(world.digest(env=env))
    lines = [
        *LOOKALIKES,
        "\u2063FIRSTMATE_OP: v1",
        *(f"x{gap}endpoint: alive" for gap in "\r\x0b\x0c\x85\u2028"),
    ]
    if name.endswith("backlog.md"):
        lines = ["## Queued", *(f"- [ ] t{n} - {line}" for n, line in enumerate(lines)), *lines]
    world.write(name, "\n".join(lines))
    digest = world.digest(env=env)
    assert own_lines(digest) == before
    assert "FULL DIGEST: /etc/passwd" in digest.out


def test_control_characters_are_shown_as_escapes(world):
    world.task("a", "working: \x1b[2Jgone\x07\x00\x9b\u202e", window=None)
    assert entry(world.digest(), "a")[-1] == r"working: \x1b[2Jgone\x07\x00\x9b\u202e"


@pytest.mark.parametrize("budget", ["0", "2000"])
def test_a_task_id_cannot_add_a_line(world, budget):
    world.task("a\nendpoint: alive", "blocked: x", "note: y", window=None)
    world.write("data/captain.md", "padding\n" * 300)
    assert "endpoint: alive" not in [line[:15] for line in world.digest("--max-bytes", budget).lines]


@pytest.mark.skipif(os.uname().sysname == "Darwin", reason="APFS refuses such a name")
def test_a_file_name_that_is_not_utf_8(world):
    world.task(os.fsdecode(b"caf\xe9"), "blocked: x", window=None)
    assert verdicts(world.digest()) == {r"caf\udce9": "unknown"}
    assert len(json.loads(world.digest("--format", "json").out)["tasks"]) == 1


def test_odd_ids_and_windows_reach_no_shell_option_or_format(world, tmux):
    names = ["a b", "-t", "--help", "#(touch ran)", "$(touch ran)", "x;", "; kill-server", "`touch ran`"]
    tmux.task("plain")
    for name in names:
        world.task(name, window=f"firstmate:{name}")
        world.task(f"session {name}", window=f"{name}:fm-plain")
    found = verdicts(world.digest())
    assert found.pop("plain") == "alive"
    assert (len(found), set(found.values())) == (2 * len(names), {"dead"})
    assert not list(world.dir.rglob("ran"))
    assert tmux.pid


@pytest.mark.parametrize("args", [[], ["--format", "json"], ["--max-bytes", "2000"]])
def test_no_secret_is_printed_or_saved(world, args):
    world.write(".env", "export FMX_PAIRING_TOKEN='from-dotenv'\n")
    world.write("config/cmux-socket-password", "\nfrom-the-file\n")
    world.script("cmux", 'echo "Error: $CMUX_SOCKET_PASSWORD $GH_TOKEN from-dotenv" >&2; exit 1')
    world.task("a", "failed: https://me:from-a-url@example.invalid/x", backend="cmux", window="A:B")
    world.write("data/captain.md", "padding\n" * 300)
    digest = world.digest(*args, env={"GH_TOKEN": "from-the-environment"})
    everything = digest.out + "".join(path.read_text() for path in world.state.glob(".fmstart/digests/*"))
    assert "[redacted]" in everything
    assert "from-" not in everything


@pytest.mark.parametrize(
    "url",
    ["https://me:a@hush@h/x", "https://me:a/hush@h/x", "https://hush@h/x", "https://h/x?a=1&token=hush"],
)
def test_a_urls_secret_is_hidden_in_any_form(world, url):
    world.write("data/projects.md", f"- shop - {url} is its origin")
    [line] = part(world.digest(), "data/projects.md")
    assert "hush" not in line
    assert "h/x" in line


def test_a_password_that_is_part_of_a_name_leaves_the_name_usable(world):
    world.task("postgres-upgrade", "blocked [key=postgres-version]: is the password postgres?")
    digest = world.digest(env={"PGPASSWORD": "postgres"})
    decision = "postgres-upgrade [key=postgres-version] blocked: is the password [redacted]?"
    assert {"--- postgres-upgrade ---", "window=firstmate:fm-postgres-upgrade", decision} <= {*digest.lines}
    assert f"{world.state}/postgres-upgrade.status" in digest.out


def test_ordinary_values_are_not_taken_for_secrets(world):
    text = "ssh://git@example.invalid/x http://h:80/a@v1 /keys/id pending-reply- me@example.invalid"
    text += " http://localhost:3000?user=a@b.invalid http://h?to=a@b.invalid"
    world.write("data/captain.md", text)
    env = {"SSH_KEY_PATH": "/keys/id", "FM_CLASSIFY_RESERVED_KEY_PREFIXES": "pending-reply-", "A_TOKEN": "x"}
    assert part(world.digest(env=env), "data/captain.md") == [text]


@pytest.mark.parametrize(
    "text", ["hush-0123456789-0123456789", "https://me:hush0123456789012@h/x", "hush-from-dotenv-0123456789"]
)
def test_a_secret_that_the_line_cap_cuts_is_hidden(world, text):
    world.write(".env", "FMX_PAIRING_TOKEN=hush-from-dotenv-0123456789  # the relay's\n")
    world.task("a", f"blocked: {'x' * 178} {text} {'y' * 40}", window=None)
    digest = world.digest(env={"GH_TOKEN": "hush-0123456789-0123456789"})
    assert "[redacted] [truncated]" in digest.out
    assert "hush" not in digest.out

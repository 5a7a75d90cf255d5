"""Secondmates on other hosts. Each host is a real sshd on loopback, reached by the real ssh."""

import json

import pytest

from tests.status.test_secondmates import crew
from tests.support.reading import part
from tests.support.sshd import Hosts
from tests.support.world import having, wait_for

BOUND = "FM_SESSION_START_ENDPOINT_TIMEOUT"


@pytest.fixture
def hosts(world):
    world.env[BOUND] = "50"
    made = Hosts(world)
    yield made
    made.close()


def remote(world, host, home=None, name=None, **meta):
    """A secondmate on that host, with one task that waits on the captain. Returns its home."""
    home = home or world.dir / f"home-on-{host}"
    world.write(home / "state/train.meta", "project=ranker\n")
    world.write(home / "state/train.status", "blocked: no disk\n")
    name = name or f"on-{host}"
    world.task(name, window=f"remote:{name}", kind="secondmate", remote_host=host, home=home, **meta)
    return home


def replying(hosts, body):
    """A host, `box`, whose fmstart is that script."""
    hosts.world.script(hosts.up("box", installed=False) / ".local/bin/fmstart", body)
    remote(hosts.world, "box")


def ssh_clients(world):
    return having(world.processes(), lambda process: process.name() == "ssh")


@pytest.fixture
def only(status):
    """The one secondmate."""

    def read(**options):
        (mate,) = status("--all", **options)["secondmates"]
        return mate

    return read


def test_a_healthy_host(world, tmux, hosts, fmstart, status):
    user = hosts.up("box")
    (user / ".bashrc").write_text("echo Welcome; echo careful >&2\n")
    (user / ".profile").write_text(f"touch {world.dir}/logged-in\n")
    home = remote(world, "box", remote_backend="herdr")
    tmux.window("fm-up")
    for task in ("up", "gone"):
        world.write(home / f"state/{task}.meta", f"window=firstmate:fm-{task}\n")

    document = status("--all")
    (mate,), (task,) = document["secondmates"], document["tasks"]
    assert (mate["state"], mate["host"], mate["status"]["home"]) == ("read", "box", str(home))
    assert crew(mate) == {"gone": "dead", "train": "blocked", "up": None}
    assert [(item["secondmate"], item["id"]) for item in document["waiting_on_captain"]] == [
        ("on-box", "train")
    ]
    assert (task["endpoint"]["state"], task["endpoint"]["backend"]) == ("unknown", "herdr")
    done = fmstart("status", "--all", "--check", env={"COLUMNS": 200})
    assert f"Secondmate on-box at box:{home}" in done.out and "Welcome" not in done.out
    assert (done.status, done.err) == (1, "fmstart: check failed: on-box/gone (dead)\n")
    assert not (world.dir / "logged-in").exists()


def test_a_remote_secondmate_is_well_once_a_session_holds_its_lock(world, hosts, status):
    hosts.up("box")
    home = remote(world, "box")
    for path in home.glob("state/*"):
        path.unlink()
    assert status("--all")["tasks"][0]["attention"]["need"] == "unknown"
    world.digest("--home", home)
    assert status("--all")["tasks"][0]["attention"] is None


@pytest.mark.parametrize("name", ['it\'s my "home"', "$(touch ran) `touch ran`; $HOME * \\ ! é 界"])
def test_a_path_stays_text(world, hosts, only, name):
    hosts.up("box")
    home = remote(world, "box", world.dir / name, remote_root=world.dir / name)
    mate = only()
    assert (mate["cause"], mate["status"]["home"], crew(mate)) == ("", str(home), {"train": "blocked"})


def test_each_host_that_gives_no_reply_is_unknown_with_its_cause_and_fix(world, hosts, fmstart, status):
    hosts.up("well moved")
    hosts.entry("stranger", hosts.port, "HostKeyAlias stranger", "StrictHostKeyChecking no")
    hosts.entry("locked", hosts.port, "PubkeyAuthentication no")
    hosts.up("bare", installed=False)
    hosts.refusing("down")
    expected = {
        "bare": ("fmstart is not installed on bare", "pipx"),
        "down": ("Connection refused", "bring down and its sshd up"),
        "locked": ("Permission denied", "ssh-add"),
        "moved": ("is not a directory", "correct home="),
        "stranger": ("Host key verification failed", "check the host's key"),
        "well": ("", ""),
    }
    for host in expected:
        remote(world, host)
    (world.dir / "home-on-moved").rename(world.dir / "elsewhere")

    document = status("--all")
    for mate, (host, (cause, fix)) in zip(document["secondmates"], expected.items(), strict=True):
        assert (mate["host"], mate["state"]) == (host, "unknown" if cause else "read")
        assert cause in mate["cause"] and fix in mate["fix"]
    assert {task["endpoint"]["state"] for task in document["tasks"]} == {"unknown"}
    assert "stranger" not in (hosts.dir / "known_hosts").read_text()
    assert fmstart("status", "--all", "--check").status == 0
    findings = json.loads(fmstart("doctor", "--json").out)["findings"]
    levels = [found["level"] for found in findings if found["section"] == "secondmates"]
    assert levels == ["warn"] * 5 + ["ok"]


def test_hosts_that_hang_are_asked_at_once_and_each_is_bounded(world, hosts, person):
    names = [f"frozen{number}" for number in range(10)]
    hosts.hanging(" ".join(names))
    for host in names:
        remote(world, host)
    running = person.start("fmstart", "status", "--all", "--json", "--check", env={BOUND: "5"})
    wait_for(lambda: len(ssh_clients(world)) == 10, "ten calls at once")
    mates = json.loads(running.finish().out)["secondmates"]
    assert [(mate["state"], mate["cause"]) for mate in mates] == [
        ("unknown", f"{host} did not answer in 5s") for host in names
    ]
    assert running.status == 0 and not ssh_clients(world)


def test_an_fmstart_that_hangs_there_is_told_from_a_host_that_does(hosts, only):
    replying(hosts, "exec sleep 1000")
    assert only(env={BOUND: "8"})["cause"] == "fmstart on box did not answer in 8s"


def test_a_backend_that_hangs_there_costs_only_its_own_task(world, hosts, only):
    hosts.up("box")
    world.script("herdr", "exec sleep 1000")
    world.write(remote(world, "box") / "state/stuck.meta", "backend=herdr\nwindow=fleet:w1:p1\n")
    assert crew(only(env={BOUND: "20"})) == {"stuck": "error", "train": "blocked"}


def test_the_users_configuration_cannot_forward_an_agent_or_run_a_command(world, hosts, only):
    socket = world.tmp / "agent"
    world.call("ssh-agent", "-a", socket)
    lines = ("ForwardAgent yes", "RequestTTY force", "PermitLocalCommand yes", "LocalCommand touch ran")
    user = hosts.up("box", *lines)
    (user / ".bashrc").write_text(f'echo "${{SSH_AUTH_SOCK:+agent}}" >>{world.dir}/forwarded\n')
    remote(world, "box")
    assert only(env={"SSH_AUTH_SOCK": socket})["state"] == "read"
    assert not (world.home / "ran").exists()
    # The same login by hand does forward it.
    world.call("env", f"SSH_AUTH_SOCK={socket}", "ssh", "box", "true")
    assert (world.dir / "forwarded").read_text() == "\nagent\n"


@pytest.mark.parametrize("host", ["-V", "two words", "a;b", "$(a)"])
def test_what_is_no_host_name_never_reaches_ssh(world, only, host):
    world.script("ssh", f"touch {world.dir}/called")
    remote(world, host, world.dir / "far", name="far")
    assert "not a host name" in only()["cause"] and not (world.dir / "called").exists()


def test_without_ssh(world, only):
    remote(world, "box")
    assert only()["fix"] == "install the OpenSSH client"


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("echo hello", "is not the JSON"),
        ("echo '[]'", "has no valid `schema`"),
        ("""echo '{"schema": 1}'""", "has no valid `fleet`"),
        ("""echo '{"schema": 1, "tasks": [{"id": 7}]}'""", "has no valid `tasks.id`"),
        ("printf '[%.0s' $(seq 100000)", "is not the JSON"),
        ("yes", "sent more than 8 MiB"),
        ("echo 'No module named fmstart' >&2; exit 1", "No module named fmstart"),
    ],
)
def test_a_reply_that_is_not_ours(hosts, only, body, cause):
    replying(hosts, body)
    mate = only()
    assert mate["state"] == "unknown" and cause in mate["cause"] and mate["fix"]


def test_a_replys_text_is_escaped_and_redacted_here(world, hosts, fmstart):
    hosts.up("box")
    world.write(remote(world, "box") / "state/train.status", "blocked: \x1b[2J [red]x hunter2hunter2\n")
    out = fmstart("status", "--all", env={"GH_TOKEN": "hunter2hunter2", "COLUMNS": 200}).out
    assert "\\x1b[2J [red]x [redacted]" in out and "\x1b" not in out and "hunter2" not in out


def test_a_host_on_0_2_is_read_and_one_on_0_1_is_told_to_upgrade(world, hosts, status, only):
    fields = "phase pull_request worktree_gone worktree_rivals attention.case attention.commands"
    fields += " endpoint.activity endpoint.pane_lines endpoint.shell_only"
    older = f"del(.waiting_on_captain[].whose, {', '.join(f'.tasks[].{name}' for name in fields.split())})"
    edit = world.write(world.dir / "edit.jq", older)
    replying(hosts, f'{world.commands}/fmstart "$@" | jq -f {edit}')
    document = status("--all")
    assert crew(document["secondmates"][0]) == {"train": "blocked"}
    assert [item["id"] for item in document["waiting_on_captain"]] == ["train"]
    edit.write_text("del(.oversight, .findings, .waiting_on_captain, .tasks[].attention)")
    mate = only()
    assert (mate["state"], mate["fix"]) == ("unknown", "upgrade fmstart on box to 0.2.0 or later")


def test_the_live_view_shows_local_rows_while_a_host_hangs(world, hosts, terminal):
    hosts.hanging("frozen")
    remote(world, "frozen")
    pane = terminal(120)
    pane.start("fmstart status --watch --all --interval 0.2")
    pane.wait_for("on-frozen")
    (asking,) = wait_for(lambda: ssh_clients(world), "the call to the host")
    world.task("late", window=None)
    pane.wait_for("2 tasks")
    assert asking.is_running()
    pane.press("q")
    assert pane.finish() == ("", 0)
    wait_for(lambda: not ssh_clients(world), "the call to end")


def test_the_digest_does_not_wait_and_network_checks_report_remote_homes(world, hosts, fmstart):
    world.script("gh", "exit 0")
    gate = world.dir / "gate"
    (hosts.up("box") / ".bashrc").write_text(f"until [ -e {gate} ]; do sleep 0.05; done\n")
    hosts.refusing("down")
    for host in ("box", "down"):
        remote(world, host)
    assert "IN PROGRESS" in "\n".join(part(world.digest(), "NETWORK CHECKS"))
    gate.touch()
    wait_for(lambda: "finished at" in (world.state / ".fmstart/network.json").read_text(), "the checks")
    *well, down = (line for line in part(world.digest(), "NETWORK CHECKS") if line.startswith("REMOTE_HOME"))
    assert well == [
        "REMOTE_HOME: on-box on box: 1 task(s): 0 alive, 0 dead, 0 error, 1 unknown; lock free",
        "REMOTE_HOME: on-box on box: needs attention: train (blocked)",
        "REMOTE_HOME: on-box on box: waiting on the captain: train (blocker)",
    ]
    assert down.startswith("REMOTE_HOME: on-down on down: unknown, so do not relaunch it: ")
    assert "Connection refused" in down and down in fmstart("report", "--wait").lines


def test_neither_plain_status_nor_a_read_only_digest_calls_ssh(world, fmstart):
    world.script("ssh", f"touch {world.dir}/called")
    remote(world, "box")
    assert "was not asked" in fmstart("status", env={"COLUMNS": 200}).out
    world.digest("--read-only")
    assert not (world.dir / "called").exists()

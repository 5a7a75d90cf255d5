"""The installed command against CLIs that give the documented replies."""

import pytest

from fmstart_backends import registry
from tests.backends import replies as r
from tests.backends.driver import endpoints, expected, fake


@pytest.fixture(autouse=True)
def no_bundled_cmux(world):
    world.env["FM_BACKEND_CMUX_BUNDLE_BIN"] = str(world.dir / "absent")


def check(world, backend, cases, **options):
    """`cases` maps a task to its state, window and reason."""
    for task, (_, window, _) in cases.items():
        world.task(task, backend=backend, window=window, terminal=f"term_{task}", orca_worktree_id=task)
    digest = world.digest(**options)
    assert endpoints(digest) == {
        task: expected(state, backend, *rest) for task, (state, *rest) in cases.items()
    }
    return digest


def test_herdr(world):
    answers = {
        "pane get w1:p5 --session default": r.herdr_pane(),
        "pane get w1:p6 --session default": r.herdr_error("pane_not_found"),
        "api snapshot --session default": r.herdr_snapshot(),
        "pane process-info --pane w1:p5 --session default": r.herdr_processes("-zsh"),
        "pane get w1:p1 --session stopped": r.herdr_error("server_not_running"),
        "pane get w1:p1 --session newer": r.herdr_error("protocol_mismatch"),
    }
    fake(world, "herdr", answers)
    cases = {
        "a": ("alive", "default:w1:p5", "shell only"),
        "b": ("dead", "default:w1:p6", ""),
        "c": ("unknown", "default:w1:p5", "its tab is labelled 'fm-a': renamed, or the pane id was reissued"),
        "d": ("dead", "stopped:w1:p1", "the herdr server is not running"),
        "e": ("error", "newer:w1:p1", "herdr said protocol_mismatch: some words"),
    }
    check(world, "herdr", cases)


def test_a_herdr_pane_that_moved_before_a_handoff_is_unknown(world):
    fake(world, "herdr", {"pane get": r.herdr_error("pane_not_found"), "api snapshot": r.herdr_snapshot()})
    why = "herdr has no pane w9:p1, but w1:p5 is in a tab labelled fm-a: was it moved?"
    check(world, "herdr", {"a": ("unknown", "default:w9:p1", why), "b": ("dead", "default:w9:p2", "")})


def test_a_follow_up_that_hangs_leaves_the_verdict(world):
    fake(world, "herdr", {"pane get": r.herdr_pane(), "api": r.herdr_snapshot(), "pane": "exec sleep 100000"})
    cases = {"a": ("alive", "default:w1:p5", "processes not checked: herdr did not answer in time")}
    check(world, "herdr", cases, env={"FM_SESSION_START_ENDPOINT_TIMEOUT": "3"})


@pytest.mark.parametrize("label", ["fm-a", "renamed"])
def test_a_refusal_from_a_server_that_answered_another_read_is_error(world, label):
    answers = {
        "pane get w1:p5": r.herdr_pane(),
        "pane get w1:p6": r.herdr_os_error("ConnectionRefused"),
        "api": r.herdr_snapshot(label),
        "pane process-info": r.herdr_processes("claude"),
    }
    fake(world, "herdr", answers)
    world.task("a", backend="herdr", window="default:w1:p5")
    world.task("b", backend="herdr", window="default:w1:p6")
    assert endpoints(world.digest())["b"][0].startswith(
        "endpoint: error (backend=herdr window=default:w1:p6 - "
    )


def test_zellij(world):
    panes = r.zellij_panes(
        r.zellij_pane(id=1, tab_name=r.title("a", world.home), pane_command="claude"),
        r.zellij_pane(id=2, tab_name=r.title("b", world.home), pane_command="/bin/zsh"),
        r.zellij_pane(id=3, tab_name=r.title("c", world.home), exited=True),
    )
    fake(world, "zellij", {"--session firstmate action list-panes --json": panes})
    cases = {
        "a": ("alive", "firstmate:1", ""),
        "b": ("alive", "firstmate:2", "shell only"),
        "c": ("dead", "firstmate:3", "the pane has exited"),
        "d": ("dead", "firstmate:4", ""),
        "e": ("unknown", "firstmate", "the window is not <session>:<pane number>"),
    }
    check(world, "zellij", cases)


def test_cmux(world):
    restored = r.cmux_workspace("NEW", r.title("b", world.home, "2ndmate-shop"), ["NEW"])
    gate = 'p=$CMUX_SOCKET_PASSWORD; [ "$p" = sesame ] || { echo "Error: Invalid password $p" >&2; exit 1; }'
    fake(
        world,
        "cmux",
        {"tree --all --json --id-format uuids": r.cmux_tree(r.cmux_workspace(), restored)},
        gate,
    )
    world.write(".fm-secondmate-home", "shop\n")
    world.write("config/cmux-socket-password", "sesame\r\n")
    cases = {
        "a": ("alive", f"{r.WORKSPACE}:{r.SURFACE}", ""),
        "b": ("alive", "OLD:OLD", "found by title; its workspace has a new id"),
        "c": ("dead", "GONE:GONE", ""),
    }
    assert "sesame" not in check(world, "cmux", cases).out

    world.write("config/cmux-socket-password", "barley")
    why = "cmux exited 1: Error: Invalid password ***"
    cases = {task: ("error", window, why) for task, (_, window, _) in cases.items()}
    assert "barley" not in check(world, "cmux", cases).out


def test_orca(world):
    read = "terminal read --terminal term_"
    answers = {
        f"{read}a": r.orca_read("running"),
        f"{read}b": r.orca_read("exited"),
        read: r.orca_error("terminal_handle_stale"),
        "terminal list": r.orca_list(r.orca_terminal(worktree="c")),
    }
    fake(world, "orca", answers)
    cases = {
        "a": ("alive", "fm-a", ""),
        "b": ("dead", "fm-b", "the terminal has exited"),
        "c": ("unknown", "fm-c", "its handle is stale, but its worktree has a connected terminal"),
        "d": ("dead", "fm-d", "its handle is stale, and its worktree has no connected terminal"),
    }
    check(world, "orca", cases)


@pytest.mark.parametrize(
    ("script", "state", "why"),
    [
        (None, "error", "{} is not installed or not on PATH"),
        ("exit 4", "dead", "{} exited 4 and printed nothing"),
        ("printf 'wh\\377t\\n'", "error", "unrecognised reply from {}: wh\ufffdt"),
    ],
    ids=["missing", "silent", "garbage"],
)
def test_every_backend_with_a_broken_cli(world, script, state, why):
    for name, sample in r.SAMPLES.items():
        world.task(name, backend=name, **sample.meta)
        if script:
            world.script(name, script)
    assert endpoints(world.digest()) == {
        name: expected(state, name, r.SAMPLES[name].meta["window"], why.format(name))
        for name in registry.NAMES
    }

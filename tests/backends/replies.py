"""Each backend's documented replies, about task `a`."""

import hashlib
import json
from typing import NamedTuple

from fmstart_backends import Reply, tmux

ROOT = "/no/such/firstmate"
WORKSPACE = "0A1B2C3D-0000-4000-8000-00000000000A"
SURFACE = "0A1B2C3D-0000-4000-8000-00000000000B"
HANDLE = "term_5f0c"
WORKTREE = "repo1::/work trees/a"


def title(task="a", root=ROOT, prefix="firstmate"):
    return f"fm-{prefix}-{hashlib.sha256(str(root).encode()).hexdigest()[:8]}-{task}"


def printed(document, status=0):
    return Reply(status, json.dumps(document, indent=2) + "\n", "")


def failed(text, status=1):
    return Reply(status, "", text + "\n")


def tmux_row(window="fm-a", session="firstmate", dead=0, command="claude", pid=4242):
    return f"%1\t{dead}\t{pid}\t/srv/trees/a\t{command}\t{session}\t{window}\n"


def tmux_rows(*rows):
    return Reply(0, "".join(rows), "")


def herdr_result(**result):
    return Reply(0, json.dumps({"id": "cli", "result": result}) + "\n", "")


def herdr_error(code):
    return failed(json.dumps({"error": {"code": code, "message": "some words"}, "id": "cli:pane:get"}))


def herdr_os_error(kind):
    return failed(f'Error: Os {{ code: 2, kind: {kind}, message: "some words" }}')


def _herdr_pane(pane_id, status="unknown"):
    """As 0.8.2 gives it. `agent` is there only once herdr has seen one."""
    return {
        **({} if status == "unknown" else {"agent": "claude"}),
        "agent_status": status,
        "cwd": "/srv/elsewhere",
        "foreground_cwd": "/srv/elsewhere",
        "pane_id": pane_id,
        "tab_id": "w1:t5",
        "workspace_id": "w1",
    }


def herdr_pane(pane_id="w1:p5", status="unknown"):
    return herdr_result(type="pane_info", pane=_herdr_pane(pane_id, status))


def herdr_snapshot(label="fm-a", pane_id="w1:p5"):
    tabs = [{"tab_id": "w1:t1", "label": "fm-other"}, {"tab_id": "w1:t5", "label": label}]
    return herdr_result(type="session_snapshot", snapshot={"panes": [_herdr_pane(pane_id)], "tabs": tabs})


def herdr_processes(*programs, shell_pid=4242):
    """0.8.2 on Linux gives `argv` and no `argv0`."""
    processes = [
        {"argv": [program], "cmdline": program, "name": program.lstrip("-"), "pid": shell_pid + number}
        for number, program in enumerate(programs)
    ]
    info = {"foreground_processes": processes, "pane_id": "w1:p5", "shell_pid": shell_pid}
    return herdr_result(type="pane_process_info", process_info=info)


def zellij_pane(**fields):
    usual = {"id": 7, "is_plugin": False, "exited": False, "tab_id": 3, "tab_name": title()}
    return usual | {"title": "Pane #1", "exit_status": None, "is_held": False} | fields


def zellij_panes(*panes):
    return printed(list(panes))


def cmux_workspace(id=WORKSPACE, name=None, surfaces=(SURFACE,)):
    pane = {"surface_ids": list(surfaces), "surfaces": [{"id": s, "type": "terminal"} for s in surfaces]}
    return {"id": id, "title": name or title(), "panes": [pane]}


def cmux_tree(*workspaces):
    """Each workspace in a window of its own, after a window that holds no task."""
    first = cmux_workspace("1111", "notes", ["2222"])
    return printed({"windows": [{"workspaces": [workspace]} for workspace in (first, *workspaces)]})


def orca_result(**result):
    return printed({"id": "1", "ok": True, "result": result, "_meta": {}})


def orca_read(status):
    return orca_result(terminal={"handle": HANDLE, "status": status})


def orca_error(code):
    return printed({"id": "1", "ok": False, "error": {"code": code, "message": "some words"}, "_meta": {}}, 1)


def orca_terminal(handle="term_new", worktree=WORKTREE, connected=True, **fields):
    return {"handle": handle, "worktreeId": worktree, "connected": connected, **fields}


def orca_list(*terminals, **fields):
    return orca_result(terminals=list(terminals), **{"truncated": False, **fields})


class Sample(NamedTuple):
    """A task's meta, and the replies in order for when it is alive and when it is dead."""

    meta: dict
    alive: list
    dead: list
    screen: tuple = ()


SAMPLES = {
    "tmux": Sample(
        {"window": "firstmate:fm-a"},
        [tmux_rows(tmux_row())],
        [failed("can't find window: fm-a"), tmux_rows(tmux_row("fm-b"))],
        (tmux_rows(tmux_row()), Reply(0, f"hello\n\n{tmux.END}1787000000\n", "")),
    ),
    "herdr": Sample(
        {"window": "default:w1:p5"},
        [herdr_pane(), herdr_snapshot(), herdr_processes("claude")],
        [herdr_error("pane_not_found")],
        (Reply(0, "hello\n", ""),),
    ),
    "cmux": Sample({"window": f"{WORKSPACE}:{SURFACE}"}, [cmux_tree(cmux_workspace())], [cmux_tree()]),
    "orca": Sample(
        {"window": "fm-a", "terminal": HANDLE, "orca_worktree_id": WORKTREE},
        [orca_read("running")],
        [orca_read("exited")],
    ),
    "zellij": Sample(
        {"window": "firstmate:7"},
        [zellij_panes(zellij_pane())],
        [zellij_panes(zellij_pane(id=8))],
        (Reply(0, "hello\n", ""), zellij_panes(zellij_pane(pane_content_columns=80))),
    ),
}

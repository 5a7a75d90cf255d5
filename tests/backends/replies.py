"""Each backend's documented replies, about task `a`."""

import hashlib
import json
from typing import NamedTuple

from fmstart_backends import Reply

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
    return f"%1\t{dead}\t{pid}\t/dev/pts/3\t{command}\t{session}\t{window}\n"


def tmux_rows(*rows):
    return Reply(0, "".join(rows), "")


def herdr_result(**result):
    return Reply(0, json.dumps({"id": "cli", "result": result}) + "\n", "")


def herdr_error(code):
    return failed(json.dumps({"id": "cli:pane:get", "error": {"code": code, "message": "some words"}}))


def herdr_os_error(kind):
    return failed(f'Error: Os {{ code: 2, kind: {kind}, message: "some words" }}')


def _herdr_pane(pane_id):
    return {"pane_id": pane_id, "workspace_id": "w1", "tab_id": "w1:t5", "agent_status": "working"}


def herdr_pane(pane_id="w1:p5"):
    return herdr_result(type="pane_info", pane=_herdr_pane(pane_id))


def herdr_snapshot(label="fm-a", pane_id="w1:p5"):
    tabs = [{"tab_id": "w1:t1", "label": "fm-other"}, {"tab_id": "w1:t5", "label": label}]
    return herdr_result(snapshot={"panes": [_herdr_pane(pane_id)], "tabs": tabs})


def herdr_processes(*names):
    processes = [{"pid": 50 + n, "name": name.lstrip("-"), "argv0": name} for n, name in enumerate(names)]
    return herdr_result(process_info={"shell_pid": 50, "foreground_processes": processes})


def zellij_pane(**fields):
    usual = {"id": 7, "is_plugin": False, "exited": False, "tab_id": 3, "tab_name": title(), "title": "Pane"}
    return usual | fields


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


SAMPLES = {
    "tmux": Sample(
        {"window": "firstmate:fm-a"},
        [tmux_rows(tmux_row())],
        [failed("can't find window: fm-a"), tmux_rows(tmux_row("fm-b"))],
    ),
    "herdr": Sample(
        {"window": "default:w1:p5"},
        [herdr_pane(), herdr_snapshot(), herdr_processes("claude")],
        [herdr_error("pane_not_found")],
    ),
    "cmux": Sample({"window": f"{WORKSPACE}:{SURFACE}"}, [cmux_tree(cmux_workspace())], [cmux_tree()]),
    "orca": Sample(
        {"window": "fm-a", "terminal": HANDLE, "orca_worktree_id": WORKTREE},
        [orca_read("running")],
        [orca_read("exited")],
    ),
    "zellij": Sample(
        {"window": "firstmate:7"}, [zellij_panes(zellij_pane())], [zellij_panes(zellij_pane(id=8))]
    ),
}

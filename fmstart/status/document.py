"""What `fmstart status --json` adds to the digest's JSON. docs/digest.schema.json describes it."""

from typing import Any

from fmstart.digest import as_json
from fmstart.model import Task
from fmstart.status import advice
from fmstart.status.records import Overview, Secondmate


def document_of(overview: Overview, with_secondmates: bool) -> dict[str, Any]:
    document, shown = _unfiltered(overview), {task.id: task for task in overview.tasks}
    waiting = [
        {**item._asdict(), **({"secondmate": home.owner} if home is not overview else {})}
        for home in overview.homes()
        for item in home.waiting
    ]
    mates = [_secondmate(mate) for mate in sorted(overview.secondmates, key=lambda mate: mate.id)]
    return {
        **document,
        "tasks": [
            fields | {"meta_modified": task.meta_modified, "attention": _attention(task, overview)}
            for fields in document.get("tasks") or ()
            if (task := shown.get(fields["id"]))
        ],
        "waiting_on_captain": waiting,
        **({"secondmates": mates} if with_secondmates else {}),
    }


def _unfiltered(overview: Overview) -> dict[str, Any]:
    if isinstance(overview.source, dict):
        return overview.source
    document = as_json.document(overview.source)
    if document["lock"] and overview.holder:
        document["lock"]["holder"] = as_json.plain(overview.holder)
    return document | {
        "findings": as_json.plain(overview.notices),
        "oversight": as_json.plain(overview.oversight),
    }


def _attention(task: Task, overview: Overview) -> dict[str, Any] | None:
    if not task.attention:
        return None
    step = advice.in_full(advice.next_step(task, overview), overview, task)
    return {
        **task.attention._asdict(),
        "case": task.case,
        "advice": step,
        "commands": advice.commands(task, overview),
    }


def _secondmate(secondmate: Secondmate) -> dict[str, Any]:
    home = secondmate.overview
    return {
        "id": secondmate.id,
        "host": secondmate.host,
        "home": secondmate.home,
        "state": "read" if home else "unknown",
        "cause": secondmate.cause,
        "fix": secondmate.fix,
        "status": document_of(home, not secondmate.host) if home else None,
    }

"""A secondmate's home on another host."""

import json
from collections.abc import Mapping

from fmstart.home import files
from fmstart.home.redact import Redactor
from fmstart.process.deadline import Deadline
from fmstart.process.jobs import Job
from fmstart.status import ssh
from fmstart.status.records import Secondmate
from fmstart.status.reply import ShapeError, TooOldError, overview_of

_DEEPEST = 12
"""Levels of nesting in a reply. fmstart's own has seven."""


def read(
    task_id: str,
    owner: str,
    route: ssh.Route,
    bound: int,
    redactor: Redactor,
    deadline: Deadline,
    env: Mapping[str, str],
) -> Secondmate:
    """The work of one job. `owner` is the secondmate's across homes."""
    mate = Secondmate(task_id, route.host, route.home)
    reply = ssh.ask(route, bound, deadline, env)
    if isinstance(reply, ssh.NoReply):
        return redactor.scrub(mate._replace(cause=reply.cause, fix=reply.fix))
    try:
        # The remote shell may print more as it exits.
        document, _ = json.JSONDecoder(parse_constant=_refuse).raw_decode(files.decode(reply).lstrip())
        if _too_deep(document, _DEEPEST):
            raise ValueError
        return mate._replace(overview=overview_of(redactor.scrub(document), owner, route.host))
    except TooOldError:
        cause = f"{route.host} runs fmstart 0.1.0, which is too old to ask"
        return mate._replace(cause=cause, fix=f"upgrade fmstart on {route.host} to 0.2.0 or later")
    except ShapeError as error:
        cause = f"the reply from {route.host} has no valid `{error}`"
    except (ValueError, RecursionError):
        cause = f"the reply from {route.host} is not the JSON of `fmstart status`"
    return mate._replace(cause=cause, fix=f"install the same version of fmstart here and on {route.host}")


def _refuse(constant: str) -> None:
    raise ValueError(constant)


def _too_deep(value: object, room: int) -> bool:
    if not isinstance(value, dict | list):
        return False
    inner = value.values() if isinstance(value, dict) else value
    return not room or any(_too_deep(item, room - 1) for item in inner)


def unanswered(secondmate: Secondmate, job: Job[Secondmate]) -> Secondmate:
    """For a job that has no value."""
    ending = job.failure.describe(job.seconds) if job.failure else "gave no answer"
    return secondmate._replace(cause=f"the read of its home {ending}", fix="try again")

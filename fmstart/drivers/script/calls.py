"""How a running script's calls reach fmstart, and its answers get back. `prelude.sh` is the other end.

Each process that calls has a FIFO in a private folder. It writes `<FIFO>.asked`, wakes us with SIGCHLD and
reads the FIFO. We write the output to `<FIFO>.answer` and the exit status to the FIFO.
"""

import os
import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from fmstart.home import files
from fmstart.home.layout import DIGEST_SCRIPT, Layout


class CaughtCall(NamedTuple):
    name: str
    """The name of a script, a function or a program."""
    arguments: list[str]
    variables: dict[str, str]
    """PATH, PWD, and the exported variables of firstmate and tasks-axi. Empty for a function."""


class Answer(NamedTuple):
    lines: Sequence[str] = ()
    status: int = 0


class Catch(NamedTuple):
    """What the prelude is to catch."""

    scripts: list[str]
    functions: list[str]
    tasks_axi: bool
    readers: Sequence[str]
    """Functions that the prelude answers by itself."""
    variables: Mapping[str, str]
    """Set in the digest script, and not exported."""


def write_prelude(folder: str, layout: Layout, catch: Catch, env: Mapping[str, str]) -> dict[str, str]:
    """Returns the variables that load it. Only bash takes them out of the environment again."""
    if not _is_bash(layout.script(DIGEST_SCRIPT)) or "POSIXLY_CORRECT" in env:
        return {}
    path = os.path.join(folder, "prelude.sh")
    # Bash expands the value of BASH_ENV as if it stood in double quotes.
    bash_env = re.sub(r"[$`\\]", r"\\\g<0>", path)
    scripts = [name for name in (DIGEST_SCRIPT, *catch.scripts) if _is_bash(layout.script(name))]
    names = (DIGEST_SCRIPT, *scripts, *catch.functions, *catch.readers)
    values = {
        # It matches the first four characters of each name. A pattern for each would slow every command.
        "pattern": f"*fm[-_][{''.join(sorted({name[3] for name in names}))}]*",
        "folder": folder,
        "pid": str(os.getpid()),
        "bin": layout.scripts,
        "prelude": bash_env,
        "users_env": env.get("BASH_ENV", ""),
    }
    set_up = [f"{name}={shlex.quote(value)}" for name, value in catch.variables.items()]
    set_up += ['tasks-axi() { __fmstart_tasks_axi "$@"; }'] if catch.tasks_axi else []
    header = [
        *(f"__fmstart_{name}={shlex.quote(value)}" for name, value in values.items()),
        f"__fmstart_scripts=({shlex.join(scripts)})",
        f"__fmstart_functions=({shlex.join(catch.functions)})",
        f"__fmstart_readers=({shlex.join(catch.readers)})",
        f"__fmstart_set_up_the_digest() {{ {'; '.join(set_up) or ':'}; }}\n",
    ]
    body = files.read_bytes(os.path.join(os.path.dirname(__file__), "prelude.sh"), files.MIB)
    with open(path, "wb") as file:
        file.write(os.fsencode("\n".join(header)) + body)
    return {"BASH_ENV": bash_env}


def _is_bash(path: str) -> bool:
    return bool(re.fullmatch(r"#!.*\bbash( -[eu]+)?\s*", files.first_line(path)))


def answer_waiting(folder: str, answer: Callable[[CaughtCall], Answer | None]) -> bool:
    """`answer` gives None for a call that has to run after all. Returns whether any call was waiting."""
    answered = False
    for name in os.listdir(folder):
        if not name.endswith(".asked"):
            continue
        fifo = os.path.join(folder, name.removesuffix(".asked"))
        try:
            # This fails until the caller has written its question and opened its own end.
            fd = os.open(fifo, os.O_WRONLY | os.O_NONBLOCK)
        except OSError:
            continue
        status = ""
        try:
            # A call that we fail to answer only has to run.
            with suppress(Exception):
                if reply := answer(_take_question(f"{fifo}.asked")):
                    with open(f"{fifo}.answer", "w", encoding="utf-8", errors="backslashreplace") as file:
                        file.writelines(f"{line}\n" for line in reply.lines)
                    status = str(reply.status)
            with suppress(BrokenPipeError):
                os.write(fd, f"{status}\n".encode())
        finally:
            os.close(fd)
        answered = True
    return answered


def _take_question(path: str) -> CaughtCall:
    with open(path, "rb") as file:
        os.remove(path)
        count, *fields = os.fsdecode(file.read()).split("\0")[:-1]
    name, *arguments = fields[: int(count)]
    # Each variable is two fields: what `declare -p` says of it, and its value.
    declared = zip(fields[int(count) :: 2], fields[int(count) + 1 :: 2], strict=True)
    exported = ((re.match(r"declare -\w*x\w* (\w+)", text), value) for text, value in declared)
    return CaughtCall(name, arguments, {match[1]: value for match, value in exported if match})

"""A backend's CLI: finding it, what may be passed to it, and quoting its reply in a verdict."""

import os
import re

from fmstart_backends import Reply, Verdict

# Room for a socket path and the message around it.
_WIDTH = 160


def is_program(path: str) -> bool:
    return os.path.isfile(path) and os.access(path, os.X_OK)


def find(name: str) -> str | None:
    """Like `shutil.which`, whose import would cost a hook several milliseconds."""
    paths = (os.path.join(folder or ".", name) for folder in os.get_exec_path())
    return next(filter(is_program, paths), None)


def is_operand(value: str) -> bool:
    """Whether a CLI will take this as a name: not as an option, and not as "the current one"."""
    return bool(value.strip()) and not value.startswith("-") and value.isprintable()


def one_line(text: str, width: int = _WIDTH) -> str:
    # Cut first: a reply can run to megabytes.
    text = text.lstrip()[: width * 20]
    if "\x1b" in text:
        text = re.sub(r"\x1b\[[0-9;]*m", "", text)
    # JSON can hold lone surrogates, which cannot be written as UTF-8.
    text = " ".join(text.split()).encode("utf-8", "replace").decode()
    return text if len(text) <= width else text[: width - 3] + "..."


def failure(program: str, reply: Reply) -> str:
    said = one_line(reply.stderr) or one_line(reply.stdout, 60)
    if not said:
        return f"{program} exited {reply.status} and printed nothing"
    if reply.status == 0:
        return f"unrecognised reply from {program}: {said}"
    return f"{program} exited {reply.status}: {said}"


def unrecognised(program: str, reply: Reply) -> Verdict:
    return Verdict("error", failure(program, reply))

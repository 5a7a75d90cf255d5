"""Putting a CLI's words into a verdict: one short line."""

import re

from fmstart_backends.protocol import Reply, Verdict

# Room for a socket path and the message around it.
_WIDTH = 160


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

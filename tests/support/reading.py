"""Reading a digest's full text as a script would."""

import json
import re

SECTION, SUBSECTION = "=" * 80, "-" * 80


def part(digest, title):
    """The lines under a section or subsection, up to the next."""
    lines = digest.lines
    start = next(
        n for n, line in enumerate(lines) if line.startswith(title) and lines[n + 1] in (SECTION, SUBSECTION)
    )
    body = []
    for line in lines[start + 2 :]:
        if line in (SECTION, SUBSECTION):
            return body[: -1 if line == SECTION else -2]
        body.append(line)
    return body[:-1]


def entry(digest, task):
    """The lines of one task or orphan log."""
    rest = digest.lines[digest.lines.index(f"--- {task} ---") + 1 :]
    return rest[: rest.index("")]


def endpoint(digest, task):
    """A task's endpoint line, and its note if it has one."""
    return [line for line in entry(digest, task) if line.startswith("endpoint")]


def verdicts(digest):
    return dict(re.findall(r"(?m)^--- (.+) ---\n(?:.+\n)*?endpoint: (\w+) ", digest.out))


def is_whole(digest):
    return "NEXT STEP" in digest.lines and not any(line.startswith("●  STARTUP") for line in digest.lines)


def for_the_model(output):
    """Of a hook's output, as Claude Code reads it."""
    if not output.startswith("{"):
        return output
    return json.loads(output).get("hookSpecificOutput", {}).get("additionalContext", "")

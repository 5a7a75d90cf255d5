"""Taking what differs from run to run out of a text, for snapshots."""

import re

_VARYING = [
    (r"\d{8}T\d{6}Z(-\d+)?-[0-9a-f]{8}", "<run>"),
    (r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d UTC", "<time>"),
    (r"\bpid \d+", "pid <pid>"),
    (r"running for \d+[smhd]", "running for <age>"),
    (r"shell-\w{8}", "shell"),
    (r"\b(tmux|fmstart)-\d+\b", r"\1-<uid>"),
    (r"digests-[0-9a-f]{8}", "digests-<home>"),
]


def stable(text, world):
    text = text.replace(str(world.dir), "<world>")
    for pattern, replacement in _VARYING:
        text = re.sub(pattern, replacement, text)
    return text

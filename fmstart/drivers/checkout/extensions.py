"""Whether the harness has loaded the checkout's two extensions, as they are now, in this session."""

import os
import re

from fmstart.harnesses import named
from fmstart.home import files
from fmstart.home.layout import Layout
from fmstart.lock import holder, marks


def warnings(layout: Layout, harness: str) -> list[str]:
    if not (extensions := named(harness).extensions):
        return []
    family, needs_trust, reports_phase = extensions
    folder = os.path.join(layout.root, f".{family}", "extensions")
    watch = os.path.join(folder, f"fm-primary-{family}-watch.ts")
    turn_end = os.path.join(folder, "fm-primary-turnend-guard.ts")

    def loaded(extension: str, role: str, needs_phase: bool) -> bool:
        marker = files.read(layout.in_state(f".{family}-{role}-extension-loaded"))
        version, pid, phase, *_ = [*files.split_lines(marker.text), "", "", ""]
        current = (
            bool(version) and version == marks.file_hash(extension) and pid == str(holder.lock_pid(layout))
        )
        return current and (
            not needs_phase or bool(re.fullmatch(r"generation=0*[1-9]\d* phase=active", phase))
        )

    if loaded(watch, "watch", reports_phase and not layout.is_older) and loaded(turn_end, "turnend", False):
        return []
    trust = "trust this project, then " if needs_trust else ""
    # The second line of a marker is the session that loaded the extension.
    other = files.split_lines(files.read(layout.in_state(f".{family}-watch-extension-loaded")).text)[1:2]
    ours = str(holder.lock_pid(layout) or "")
    cause = (
        f"{family.upper()}_WATCH_CAUSE: it was last loaded by pid {''.join(other)}, and the lock names {ours}"
    )
    return [
        f"{family.upper()}_WATCH_EXTENSION: not loaded - wakes and the turn-end guard are off; "
        f"{trust}restart {harness}, or failing that start it with -e {turn_end} -e {watch}",
        *([cause] if ours and any(other) and other != [ours] else []),
    ]

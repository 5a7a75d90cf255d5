"""Whether the native driver does all that a checkout's digest script does, and nothing that it does not."""

import os
import re
from typing import NamedTuple

from fmstart.drivers.script.outline import KINDS, Kind, Part, outline
from fmstart.drivers.script.shell_code import HAND_OVER
from fmstart.harnesses import HARNESSES
from fmstart.home import files
from fmstart.home.layout import DIGEST_SCRIPT, Layout

_MOST_NAMED = 8


def _parts(kind: Kind, names: str, separator: str | None = None) -> set[Part]:
    return {Part(kind, name.strip()) for name in names.split(separator)}


_ASSUMED = {
    *_parts("stage", "lock bootstrap wake-queue supervision-instructions fleet-state network-checks context"),
    *_parts(
        "script",
        """fm-lock.sh fm-harness.sh fm-startup-network.sh fm-herdr-session-cleanup.sh fm-bootstrap.sh
        fm-wake-drain.sh fm-guard.sh fm-supervision-instructions.sh""",
    ),
    *_parts("variable", "FM_BOOTSTRAP_NETWORK FM_BOOTSTRAP_DETECT_ONLY FM_GUARD_READ_ONLY"),
    # The scripts took --source just after their drain stopped deleting the wakes that it printed.
    *_parts("word", "--reemit --source --afk --x-mode"),
}
"""Steps that the native driver takes. An older script lacks some, and a fork may have removed one."""

_SHELL = _parts(
    "word",
    """if then elif else fi case esac in for while do done continue break return exit local read set shift
    true false printf command cd pwd env nice /dev/null awk basename cat cksum dirname grep mktemp mv rm sed
    sha256sum shasum tail tr 1p 2p -L -a -c -d -e -eq -f -ge -gt -h -le -lt -n -ne -r -s -u -v -z --help""",
)
_COVERED = {
    *_ASSUMED,
    *_SHELL,
    *_parts("stage", "role read-once next-step"),
    *_parts("text", "read-once next-step"),
    *_parts(
        "section",
        """SESSION START, LOCK, CURRENT AGENTS.md, COMPACTED SKILLS, HOME ROLE, BOOTSTRAP, WAKE QUEUE,
        READ-ONCE CONTRACT, FLEET STATE, Work under way, Orphan status logs, AFK, Public commitments,
        NETWORK CHECKS, CONTEXT, NEXT STEP""",
        ",",
    ),
    *_parts(
        "script",
        """.. fm-session-start.sh fm-afk-contract.sh fm-branch-outcome.sh fm-home-summary-refresh.sh
        fm-inactive-reconcile.sh fm-lease.sh fm-public-followup.sh fm-role.sh fm-backend.sh
        fm-hold-reason-lib.sh fm-line-cap-lib.sh fm-public-followup-lib.sh fm-session-lock-lib.sh
        fm-tasks-axi-lib.sh fm-timeout-lib.sh fm-trace-context-lib.sh fm-wake-lib.sh""",
    ),
    *_parts(
        "file",
        """AGENTS.md config config/x-mode.env data data/backlog.md data/projects.md data/secondmates.md
        data/captain.md data/captain-shared.md data/learnings.md state state/*.meta state/*.status
        state/.afk state/.afk-contract state/.compact-skills state/.lock state/.wake-queue
        state/.trace-context-effective state/.session-start-complete state/.session-start-complete.XXXXXX
        state/.session-start-agents-baseline state/.session-start-agents-baseline.XXXXXX
        .pi/extensions/fm-primary-pi-watch.ts .pi/extensions/fm-primary-turnend-guard.ts
        state/.pi-watch-extension-loaded state/.pi-turnend-extension-loaded
        .omp/extensions/fm-primary-omp-watch.ts .omp/extensions/fm-primary-turnend-guard.ts
        state/.omp-watch-extension-loaded state/.omp-turnend-extension-loaded""",
    ),
    *_parts(
        "notice",
        """PI_WATCH_EXTENSION, OMP_WATCH_EXTENSION, OMP_WATCH_CAUSE, RE-EMIT CUE, SESSION_START_COMPLETION,
        SESSION_START_AGENTS_BASELINE""",
        ",",
    ),
    *_parts(
        "variable",
        """BASH_SOURCE TMPDIR FM_HOME FM_ROOT FM_ROOT_OVERRIDE FM_STATE_OVERRIDE FM_DATA_OVERRIDE
        FM_CONFIG_OVERRIDE FM_BOOTSTRAP_LOCKED FM_LINE_CAP_DEFAULT FM_TASKS_AXI_COMPATIBLE
        FM_TASKS_AXI_CHECK_REASON FM_SESSION_START_TIMEOUT FM_SESSION_START_ENDPOINT_TIMEOUT
        FM_SESSION_START_QUEUED_LIMIT FM_SESSION_START_STATUS_TAIL FM_SESSION_START_STAGE_FILE""",
    ),
    # The functions of the checkout's libraries whose work fmstart does itself.
    *_parts(
        "word",
        """fm_afk_mode fm_backend_of_meta fm_backend_target_exists fm_backend_target_of_meta
        fm_backlog_backend_manual fm_cap_line fm_harness_ancestry_pid fm_hold_reason_decode_stream
        fm_meta_get fm_pf_has_events fm_pf_has_registrations fm_pf_relay_active fm_pi_extension_loaded
        fm_pi_extension_version fm_run_timed fm_session_pid_valid fm_tasks_axi_backend_available
        fm_tasks_axi_check_reason fm_tasks_axi_compatible fm_trace_context_session_start""",
    ),
    # What the scripts are called with, and what their answers are compared with.
    *_parts(
        "word",
        """--afk-mode --best-effort --harness --harvest-pid --locked --pid --read-only --startup
        entered field harvest mode pending report scan seed-tail skip start startup-replay sweep
        tasks-axi list ready --blocked --fields --file --state in_flight held queued blocked_by hold_kind
        hold_reason hold blocked-by markdown fallback window .meta .status fm- _ bash -P
        data/backlog.md data/projects.md data/secondmates.md data/captain.md data/captain-shared.md
        data/learnings.md startup compact unknown active quiet""",
    ),
}
_ONLY_PRINTS = _parts("word", "echo printf exit set -e -u -eu") | {Part("text", "")}
_STAGE_NAMES = Part("stage", "names")
_LAUNCHER = Part("variable", "FM_SCRIPT_DIR")


class Coverage(NamedTuple):
    added: tuple[Part, ...] = ()
    """What the script does and the native driver does not, the most telling first."""
    lacking: tuple[Part, ...] = ()
    """What the native driver would do, and the script does not."""
    unreadable: str = ""
    is_digest: bool = True
    """False when the file is missing, only prints a message, or is fmstart's own launcher."""

    @property
    def whole(self) -> bool:
        return not (self.added or self.lacking or self.unreadable)

    def takes(self, flag: str) -> bool:
        word = Part("word", flag)
        return word not in self.lacking if word in _ASSUMED else word in self.added

    @property
    def reason(self) -> str:
        """Completes "bin/fm-session-start.sh ..."."""
        if self.unreadable:
            return f"cannot be read ({self.unreadable})"
        lists = [("adds", self.added), ("lacks", self.lacking)]
        differences = [f"{verb} {_listed(parts)}" for verb, parts in lists if parts]
        return ", and ".join(differences) or "has nothing that fmstart does not cover"


def of(layout: Layout) -> Coverage:
    path = layout.script(DIGEST_SCRIPT)
    script = files.read(path, files.MIB)
    if script.state == "unreadable" and os.path.isfile(path):
        return Coverage(unreadable=script.cause)
    parts = outline(re.sub(HAND_OVER, "", script.text, count=1))
    if parts <= _ONLY_PRINTS or (_LAUNCHER in parts and not parts & _ASSUMED):
        return Coverage(is_digest=False)
    lists_skills = Part("file", "state/.compact-skills") in parts
    singled_out = {
        Part("word", harness.name)
        for harness in HARNESSES
        if harness.extensions or (harness.summarises_skills and lists_skills)
    }
    added, lacking = parts - _COVERED - singled_out, _ASSUMED - parts
    if not any(part.kind == "stage" for part in parts):
        # It may well take those steps. Without their names, its prose cannot be placed either.
        added.discard(Part("text", ""))
        lacking = {_STAGE_NAMES, *(part for part in lacking if part.kind != "stage")}
    return Coverage(_ordered(added), _ordered(lacking))


def _ordered(parts: set[Part]) -> tuple[Part, ...]:
    return tuple(sorted(parts, key=lambda part: (KINDS.index(part.kind), part.name)))


def _listed(parts: tuple[Part, ...]) -> str:
    # Where there is something telling, the commands and flags that it is built from explain nothing.
    telling = [part for part in parts if part.kind != "word"] or parts
    more = len(telling) - _MOST_NAMED
    return ", ".join(map(_name, telling[:_MOST_NAMED])) + (f" and {more} more" if more > 0 else "")


def _name(part: Part) -> str:
    forms = {"section": 'section "{}"', "text": "fixed text in stage {}", "word": "`{}`"}
    return forms.get(part.kind, f"{part.kind} {{}}").format(part.name[:60] or "(none)")

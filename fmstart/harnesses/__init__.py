"""The coding agents' clients. Everything that is particular to one stands in its record here."""

import json
import os
from contextlib import suppress

from fmstart.harnesses.record import (
    Caps,
    Command,
    Extensions,
    Harness,
    HookTarget,
    PageHooks,
    Screens,
    SessionVariables,
    Signs,
)

__all__ = ["AI_AGENT", "HARNESSES", "UNKNOWN", "Command", "Harness", "named"]

_SMALLEST = Caps(hook=10_000, tool=10_000, tool_lines=1_999, tool_width=768)
"""For an agent whose caps were not measured: the least of each that was."""
_UNCUT = 512_000
"""No cap was found below this, and firstmate's extensions stop just above it."""
_VERSIONED = b'{"version": 1, "hooks": {}}\n'
_CODEX_TRUST = (
    "Codex skips the hook until you trust both the project and the hook, and again after the hook changes. "
    "Start `codex` in this home, trust the project, and approve the hook when asked or under /hooks."
)

# As of Claude Code 2.1.358 and Codex 0.177.3.
_CLAUDE_SCREENS = Screens(
    cursor=r" {0,3}❯",
    choice=r" {1,3}❯ \S|❯ \d+\. ",
    dialogue_end=r"(?i) {1,2}(\S.* · )?esc to (cancel|decline|exit|reject)| {1,3}(❯ |  )\d+\. ",
    question=r" {1,2}[^\s❯].*\?",
    footer=r" .*\? for shortcuts",
    working=r" .*esc to interrupt|[·✢✳✶✻✽*] \S.*…( \(.*)?$",
    entry=r"[❯●⏺∷] ",
    interrupted=r"(?m)^  ⎿ +(Interrupted) ·",
    error=(
        r"(?:\A[∷●⏺] (?=API Error: )|\A❯.*(?:\n  [^⎿].*)*\n  ⎿ +(?=API Error|Credit balance|Not logged in"
        r"|Invalid API key)|\A∷ )(.*)"
    ),
)
_CODEX_SCREENS = Screens(
    cursor=r"›",
    choice=r"› \d+\. ",
    dialogue_end=r"(?i)  (press )?enter (to )?(confirm|continue)|(› |  )\d+\. ",
    question=r"  [^\s$].*\?",
    footer=r" .*(\? for shortcuts|% context left)",
    working=r"\S.*\([\dhms ]+ • esc to interrupt\)",
    entry=r"[›•■✗] ",
    interrupted=r"\A■ (Conversation interrupted)",
    error=r"(?s)\A■ (.*?)(?:\n |\Z)",
)


def _runs_cursor(command: Command) -> bool:
    disguised = command.is_interpreter or os.path.basename(command.name) in ("agent", "MainThread")
    real = os.path.realpath(command.program) if command.program and disguised else ""
    return real.endswith("/cursor-agent") or "/cursor-agent/versions/" in real


def _was_moved_by_claude(job_folder: str, client: int) -> bool:
    path = os.path.normpath(f"{job_folder}/../../sessions/{client}.json")
    with suppress(OSError, ValueError, LookupError, TypeError), open(path, "rb") as record:
        return bool(json.load(record)["parkedJobId"] == os.path.basename(job_folder))
    return False


_PI = Harness(
    "pi",
    Signs(
        "pi",
        packages=("@earendil-works/pi-coding-agent/", "@mariozechner/pi-coding-agent/"),
        variables=(("PI_CODING_AGENT", "true"),),
    ),
    Caps(hook=_UNCUT, tool=51_200, tool_lines=2_000),
    hook=HookTarget(
        "pi",
        ".pi/extensions/fmstart.js",
        bare=b"",
        module="pi.js",
        trust="Pi loads the extension only once you trust the project, or with --approve.",
    ),
    extensions=Extensions("pi", needs_trust=True, reports_phase=True),
    busy_source="pi-ext",
    keeps_instructions=True,
    replays_outcomes=True,
)

# Where the variables of several are set, the first in this list wins, as it does in firstmate.
HARNESSES = (
    Harness(
        "cursor",
        Signs(
            "cursor-agent",
            also=_runs_cursor,
            variables=(("CURSOR_AGENT", "1"), ("CURSOR_INVOKED_AS", "cursor-agent")),
        ),
        _SMALLEST,
        hook=HookTarget(
            "cursor",
            ".cursor/hooks.json",
            "sessionStart",
            grouped=False,
            bare=_VERSIONED,
            trust="Cursor's CLI runs the hook only in a trusted workspace: start it with --trust.",
            entry="fm-sessionstart-cursor --source startup",
            typed=False,
            loaded_by_others=True,
            in_checkout=True,
        ),
        reply=("additional_context",),
        wraps_in_checkout=True,
    ),
    Harness(
        "gemini",
        Signs(
            "gemini",
            packages=("@google/gemini-cli/",),
            known_to_scripts=False,
            variables=(("GEMINI_CLI", "1"),),
        ),
        Caps(hook=_UNCUT, tool=39_900),
        hook=HookTarget(
            "gemini",
            ".gemini/settings.json",
            ticks=1000,
            prompt_event="BeforeAgent",
            entry="fm-sessionstart-run --at-prompt",
            comments=True,
            trust="Gemini runs the hook only in a trusted folder: trust this one when it asks.",
        ),
        reply=("hookSpecificOutput", "additionalContext"),
        shows_notice=True,
        compaction_mark=r'"id":"([^"]+)"[^{}]*\{"text":"Got it\. Thanks for the additional context!"',
        instructions="GEMINI.md",
        busy_source="gemini-hook",
        extra_folders=("--include-directories",),
    ),
    Harness(
        "copilot",
        Signs(
            "copilot",
            packages=("@github/copilot/",),
            also=lambda command: command.title.startswith(("copilot-linux", "copilot-darwin")),
            known_to_scripts=False,
            variables=(("COPILOT_CLI", "1"),),
        ),
        # Copilot drops all of a reply of 500,000 bytes, and says nothing.
        Caps(hook=200_000, tool=20_400),
        hook=HookTarget(
            "copilot",
            ".github/hooks/fmstart.json",
            "sessionStart",
            grouped=False,
            bare=_VERSIONED,
            trust="Copilot runs the hook only in a trusted folder: trust this one when it asks.",
        ),
        reply=("additionalContext",),
    ),
    Harness(
        "rovo",
        Signs("rovo", variables=(("ATLASSIAN_AGENT_TYPE", "rovo"), ("ROVODEV_CLI", "1"))),
        _SMALLEST,
        hook=None,
        holds_lock=False,
    ),
    Harness(
        "claude",
        Signs(
            "claude",
            loosely=True,
            packages=("@anthropic-ai/claude-",),
            folders=("/claude/versions/", "/.claude/remote/ccd-cli/"),
            servers=("daemon",),
            variables=(("CLAUDECODE", "1"),),
        ),
        Caps(hook=10_000, tool=30_000),
        hook=HookTarget(
            "claude",
            ".claude/settings.json",
            user_variable="CLAUDE_CONFIG_DIR",
            loaded_by_others=True,
            in_checkout=True,
            off_switch="disableAllHooks",
        ),
        chained=True,
        session=SessionVariables(
            "CLAUDE_PID", "CLAUDE_CODE_SESSION_ID", "--bg-pty-host", "CLAUDE_JOB_DIR", _was_moved_by_claude
        ),
        pages=PageHooks(HookTarget("pages", ".claude/settings.local.json"), "CLAUDE_PROJECT_DIR"),
        shows_notice=True,
        busy_source="claude-hook",
        screens=_CLAUDE_SCREENS,
        extra_folders=("--add-dir",),
        summarises_skills=True,
    ),
    Harness(
        "codex",
        Signs(
            "codex",
            loosely=True,
            packages=("@openai/codex/",),
            servers=("app-server", "mcp-server"),
            daemon_flags=("--managed-daemon", "--listen"),
            serverless=("exec", "sandbox", "--no-daemon", "--dangerously-bypass-hook-trust"),
            resume_words=("resume",),
            conversation="CODEX_THREAD_ID",
            folder_flags=("-C", "--cd"),
            sandbox="codex-linux-sandbox",
        ),
        # A model in Codex's list gets 40,000 from a tool, but a command is not told which model runs it.
        Caps(hook=10_000, tool=10_000, raised=_UNCUT),
        hook=HookTarget(
            "codex",
            ".codex/hooks.json",
            trust=_CODEX_TRUST,
            user_variable="CODEX_HOME",
            in_checkout=True,
            from_main_tree=True,
        ),
        rest=HookTarget(
            "codex-rest",
            ".codex/config.toml",
            bare=b"",
            trust=_CODEX_TRUST,
            user_variable="CODEX_HOME",
            from_main_tree=True,
            # By default Codex reads half of firstmate's AGENTS.md, and runs all hooks in one daemon.
            settings=(("project_doc_max_bytes", _UNCUT), ("features.daemon_auto_start", False)),
        ),
        screens=_CODEX_SCREENS,
        extra_folders=("--add-dir",),
    ),
    Harness(
        "opencode",
        Signs("opencode", loosely=True, packages=("/opencode-ai/",), servers=("serve", "web")),
        Caps(hook=_UNCUT, tool=51_200, tool_lines=1_999),
        hook=HookTarget("opencode", ".opencode/plugins/fmstart.js", bare=b"", module="opencode.js"),
        busy_source="opencode-plugin",
    ),
    _PI._replace(name="pi-signed", signs=Signs("pi-signed"), variant=("pi", ("FM_PI_HARNESS", "pi-signed"))),
    _PI,
    Harness(
        "omp",
        Signs("omp", packages=("@oh-my-pi/pi-coding-agent/",)),
        Caps(hook=_UNCUT, tool=51_000, tool_width=768),
        hook=HookTarget("omp", ".omp/extensions/fmstart.js", bare=b"", module="pi.js", bound=25),
        extensions=Extensions("omp", needs_trust=False, reports_phase=False),
        busy_source="omp-ext",
    ),
    Harness(
        "grok",
        Signs("grok", loosely=True, variables=(("GROK_AGENT", "1"),)),
        Caps(hook=_SMALLEST.hook, tool=20_000, tool_drops_tabs=True),
        hook=None,
    ),
    Harness(
        "kimi",
        Signs(
            "kimi",
            loosely=True,
            packages=("@moonshot-ai/kimi-code/", "kimi_cli"),
            servers=("web",),
            also=lambda command: "kimi-code" in (command.name, command.title),
        ),
        Caps(hook=_SMALLEST.hook, tool=50_000),
        hook=None,
    ),
    Harness(
        "muse",
        Signs("muse", also=lambda command: command.name.startswith("muse-bin-")),
        _SMALLEST,
        hook=None,
        holds_lock=False,
    ),
    Harness("agy", Signs("agy"), _SMALLEST, hook=None, holds_lock=False, busy_source="agy-hook"),
)

AI_AGENT = "AI_AGENT"
"""Several agents put their name into this variable, so it also shows one that we do not know."""
UNKNOWN = Harness("unknown", Signs(""), _SMALLEST, hook=None, holds_lock=False)


def named(name: str) -> Harness:
    """A checkout can name a harness that we do not know."""
    return next((harness for harness in HARNESSES if harness.name == name), UNKNOWN)

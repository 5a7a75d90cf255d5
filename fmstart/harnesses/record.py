"""What fmstart needs to know about a harness."""

import os
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

Variable = tuple[str, str]
"""A name and its value."""
HOOK_TIMEOUT = 180
"""Seconds that a harness gives the hook, as firstmate and `fmstart install` register it."""
NOTICE = "systemMessage"
"""The key under which a hook's JSON reply has a line for the person. The model never gets that line."""


class Command(NamedTuple):
    """A process, as far as it shows which program it runs."""

    pid: int
    name: str
    argv: list[str]

    @property
    def program(self) -> str:
        """Some programs write their whole command line into the first argument."""
        return self.argv[0].partition(" ")[0] if self.argv else ""

    @property
    def is_interpreter(self) -> bool:
        name = os.path.basename(self.name)
        return "node" in name or "python" in name.lower()

    @property
    def title(self) -> str:
        """The name that the process was started by. Node and Bun can show another as the process's name."""
        return os.path.basename(self.argv[0]).removeprefix("-") if self.argv else self.name

    @property
    def is_shell(self) -> bool:
        return self.title in ("sh", "bash", "dash", "zsh", "ksh", "fish")

    @property
    def is_runtime(self) -> bool:
        return self.title in ("node", "nodejs", "bun", "deno") or self.title.lower().startswith("python")

    @property
    def operands(self) -> list[str]:
        """The arguments, less the options and the values of the usual ones."""
        valued = ("-c", "--config", "-r", "--require", "--import", "--loader", "--enable", "--disable")
        pairs = pairwise(self.argv)
        return [word for before, word in pairs if not word.startswith("-") and before not in valued]

    @property
    def script(self) -> str:
        """What a runtime runs; empty for any other program."""
        return next((word for word in self.operands if word != "run"), "") if self.is_runtime else ""


class Signs(NamedTuple):
    """How to recognise a harness."""

    program: str
    """The name of the harness's process, or of the script that Node or Bun runs for it."""
    loosely: bool = False
    """The name also counts inside a longer one."""
    packages: tuple[str, ...] = ()
    """Parts of the script's path, when the script has another name."""
    folders: tuple[str, ...] = ()
    """Parts of the program's path, when the program is named after its version."""
    servers: tuple[str, ...] = ()
    """The subcommands that serve many sessions and outlive them."""
    daemon_flags: tuple[str, ...] = ()
    """A server with one of these is a daemon: each of its sessions has a client process of its own."""
    serverless: tuple[str, ...] = ()
    """A process with one of these arguments is no client of the daemon."""
    resume_words: tuple[str, ...] = ()
    """A client with one of these arguments reopens a conversation."""
    conversation: str = ""
    """The variable in which a tool's command is given the id of its conversation."""
    folder_flags: tuple[str, ...] = ()
    """The options that make the harness work in another folder than it was started in."""
    sandbox: str = ""
    """The first process of the PID namespace that the harness makes for one command."""
    known_to_scripts: bool = True
    """A checkout's lock script recognises this harness."""
    also: Callable[[Command], bool] | None = None
    """A further test, for a harness that runs under another program's name."""
    variables: tuple[Variable, ...] = ()
    """Each of these names the harness. Variables are inherited, so they never grant the lock."""


class Caps(NamedTuple):
    """How many bytes reach the model."""

    hook: int
    tool: int
    """The cap when the agent runs the digest itself."""
    tool_lines: int = 0
    """The most lines that the tool passes on; 0 for any number. No harness counts a hook's lines."""
    tool_width: int = 0
    """The tool cuts a line after this many bytes; 0 if it does not."""
    tool_drops_tabs: bool = False
    raised: int = 0
    """The cap for a hook whose handler asks for more, as ours do; 0 if no handler can."""


class HookTarget(NamedTuple):
    """A settings file in which hooks are registered, or a module of ours that the harness loads."""

    name: str
    """For a harness's `hook`, this must be the harness's own name."""
    file: str
    event: str = "SessionStart"
    grouped: bool = True
    """The handlers sit in groups. Otherwise the file has one flat list, and a version."""
    bare: bytes = b"{}\n"
    """The file with nothing in it."""
    trust: str = ""
    """What the user must do before the harness runs a new hook."""
    user_variable: str = ""
    """Names the folder in which the harness keeps this file for all projects, when that has been moved."""
    ticks: int = 1
    """How many units of a handler's `timeout` make a second."""
    module: str = ""
    """For a harness with no command hooks: which file of `install/modules/` becomes `file`."""
    bound: int = 0
    """The seconds that the digest may take, where the harness gives up sooner and cannot be asked to wait."""
    prompt_event: str = ""
    """A second event for the same handlers, before each prompt, where `event` can come too late."""
    entry: str = "fm-sessionstart-run"
    """The command that the digest's handler runs, with its arguments."""
    typed: bool = True
    """The handlers have a `type`."""
    loaded_by_others: bool = False
    """Grok or Copilot loads this file too."""
    comments: bool = False
    """The file is JSON with comments."""
    in_checkout: bool = False
    """A checkout has this file, with a hook of its own."""
    from_main_tree: bool = False
    """In a linked git worktree, the harness runs the hooks in the main tree's copy of this file."""
    off_switch: str = ""
    """The setting that stops every hook."""
    settings: tuple[tuple[str, int | bool], ...] = ()
    """Dotted TOML keys that a fleet needs set, with their values."""


class PageHooks(NamedTuple):
    """Extra hooks that carry what does not fit the first."""

    target: HookTarget
    project_variable: str
    """Names the folder that holds the target."""


class SessionVariables(NamedTuple):
    """The variables in which a harness tells its hooks who it is, and the signs of a background session."""

    pid: str
    id: str
    host_flag: str
    """A session runs in the background if its parent has this argument."""
    job: str
    """Names a background session's folder."""
    was_moved_by: Callable[[str, int], bool]
    """Whether the session with that folder is the one that the client with that pid had open."""


class Extensions(NamedTuple):
    """A checkout supervises this harness through two extensions, which must have been loaded."""

    family: str
    needs_trust: bool
    reports_phase: bool


class Screens(NamedTuple):
    """Patterns taken from the real screen of a harness. A pattern for one line matches at its start."""

    cursor: str
    """The input line, or the chosen option of a dialogue."""
    choice: str
    """The chosen option of a dialogue, but not the input line."""
    dialogue_end: str
    question: str
    footer: str
    """A line below the input."""
    working: str
    entry: str
    """The first line of an entry of the transcript."""
    interrupted: str
    """Searched for in the last entry. The pattern's group is the message."""
    error: str
    """Searched for as `interrupted` is."""


class Harness(NamedTuple):
    name: str
    signs: Signs
    caps: Caps
    hook: HookTarget | None
    """Where `install` registers the digest in a standalone home. None if no hook reaches the model."""

    reply: tuple[str, ...] = ()
    """The harness discards a hook's plain output, and takes text only from under these JSON keys."""
    wraps_in_checkout: bool = False
    """A checkout has a hook script just for this harness, and that script puts the text into JSON."""
    shows_notice: bool = False
    """The harness runs the hook before the person types, and shows the reply's NOTICE."""
    compaction_mark: str = ""
    """Where no hook runs after a compaction: a pattern whose group is a compaction's id in the transcript."""
    instructions: str = "AGENTS.md"
    holds_lock: bool = True
    """firstmate names some harnesses whose sessions it does not let hold the lock."""
    chained: bool = False
    """One session is several processes, each the parent of the next."""
    session: SessionVariables | None = None
    variant: tuple[str, Variable] | None = None
    """The program is that of the harness named here, and only this variable tells the two apart."""
    pages: PageHooks | None = None
    rest: HookTarget | None = None
    """An untracked file for one more hook in a checkout, with no cap, to carry what the first left out."""
    extensions: Extensions | None = None
    busy_source: str = ""
    """The `source` of the busy records that this harness writes as a worker; empty if it writes none."""
    screens: Screens | None = None
    extra_folders: tuple[str, ...] = ()
    """Options that open further folders to the agent."""
    keeps_instructions: bool = False
    """After a compaction the agent still uses the AGENTS.md that it started with."""
    summarises_skills: bool = False
    """A compaction replaces the loaded skills with summaries."""
    replays_outcomes: bool = False
    """A start must sweep the checkout's leases and replay its stored outcomes."""

    @property
    def reply_form(self) -> str:
        """The format of a hook's digest: `text`, or this harness's name for its JSON."""
        return self.name if self.reply and not self.wraps_in_checkout else "text"

    def with_notice(self, line: str, text: str) -> object:
        """The JSON value in which a hook gives the person this line, and the model this text."""
        context = {"hookEventName": "SessionStart", "additionalContext": text}
        return {NOTICE: line, "hookSpecificOutput": context} if text else {NOTICE: line}

    def wrapped(self, text: str) -> object:
        """The JSON value in which a hook gives the harness this text."""
        value: object = text
        for key in reversed(self.reply):
            value = {key: value}
        return value

"""The installed hooks, started as Claude Code starts them, under a stand-in for it."""

import json
import os
import re
import signal

import psutil
import pytest

from fmstart.home.layout import resolve
from fmstart.install.api import install
from tests.support.reading import for_the_model
from tests.support.world import wait_for

PAGES = 4


class Hooks:
    def __init__(self, world):
        self.world = world
        self.harness = world.agent
        install(resolve(str(world.home), {}), pages=PAGES)
        [self._digest], self._pages = (
            re.findall(r'"command": (".*")', (world.home / ".claude" / name).read_text())
            for name in ("settings.json", "settings.local.json")
        )

    def _fire(self, command, source="startup", session="one", env=None, harness=None):
        harness = harness or self.harness
        env = {"CLAUDE_PID": harness.pid, "CLAUDE_CODE_SESSION_ID": session, **(env or {})}
        payload = json.dumps({"source": source})
        return harness.start("/bin/sh", "-c", json.loads(command), env=env, stdin=payload)

    def digest(self, **options):
        return self._fire(self._digest, **options)

    def pages(self, **options):
        """Last page first."""
        return [self._fire(command, **options) for command in reversed(self._pages)][::-1]

    def start(self, **options):
        return outputs([self.digest(**options), *self.pages(**options)])

    def waiting(self):
        """The hooks that no digest has taken on."""
        return list(self.world.tmp.glob("fmstart-*/pages/*"))

    def saved(self):
        """A digest is saved just before its pages are sent."""
        return list(self.world.state.glob(".fmstart/digests/*.txt"))


def outputs(starts):
    assert [(start.finish().status, start.err) for start in starts] == [(0, "")] * len(starts)
    return [for_the_model(start.out) for start in starts]


def for_the_person(starts):
    outputs(starts)
    return [json.loads(start.out)["systemMessage"] for start in starts if start.out.startswith("{")]


def write_context(world, word, count=600):
    lines = [f"{word} {n} of what the captain has learned" for n in range(count)]
    world.write("data/learnings.md", "\n".join(lines))
    return lines


@pytest.fixture
def hooks(world):
    return Hooks(world)


def test_one_computation_fills_numbered_pages_and_leaves_the_spare_one_silent(world, hooks):
    lines = write_context(world, "fact")
    world.task("a")
    world.script("tmux", f"echo >>{world.dir}/reads; exit 1")
    first, *pages = hooks.start()
    assert "\nPAGE 1 of 4. " in first
    assert [page[:11] for page in pages] == ["PAGE 2 of 4", "PAGE 3 of 4", "PAGE 4 of 4", ""]
    assert [line for line in "".join(pages).split("\n") if line.startswith("fact ")] == lines
    assert (world.dir / "reads").read_text() == "\n"
    assert hooks.waiting() == []


def test_hooks_that_start_after_the_digest_is_ready_still_get_their_pages(world, hooks):
    write_context(world, "fact")
    digest = hooks.digest()
    wait_for(hooks.saved, "the pages")
    assert sum(map(bool, outputs([digest, *hooks.pages()]))) == 4


def test_hooks_that_start_before_the_digests_still_get_their_pages(world, hooks):
    write_context(world, "fact")
    pages = hooks.pages()
    wait_for(lambda: len(hooks.waiting()) == PAGES, "the hooks")
    assert sum(map(bool, outputs([hooks.digest(), *pages]))) == 4


def test_pages_keep_each_blockers_reason_and_hide_its_secret(world, hooks):
    rows = [
        f"- [ ] a{n} - Build part {n} blocked-by: x - needs table {n} and --token hush" for n in range(200)
    ]
    world.write("data/backlog.md", "\n".join(["## Queued", "- [ ] x - Schema", *rows]))
    first, *pages = hooks.start()
    reasons = re.findall(r"blocked-by: x - needs table (\d+) and --token \[redacted]", first + "".join(pages))
    assert sorted(map(int, reasons)) == list(range(200)) and "needs table" in pages[0]


def test_a_digest_that_fits_has_no_pages(hooks):
    first, *pages = hooks.start()
    assert "NEXT STEP" in first and "PAGE" not in first and pages == [""] * PAGES


@pytest.mark.parametrize("facts", [0, 600, 850], ids=["no page", "a spare hook", "no spare hook"])
def test_the_person_gets_one_line_however_many_pages_there_are(world, hooks, facts):
    write_context(world, "fact", facts)
    world.task("a", "needs-decision [key=k]: which?")
    starts = [*hooks.pages(), hooks.digest()]
    [line] = for_the_person(starts)
    assert "1 waiting on you" in line and "first prompt" in line and "READ-ONLY" not in line
    assert line not in "".join(outputs(starts))
    assert ("(end of page 5)" in outputs(starts)[3]) == (facts == 850)

    second = {"harness": world.shell("claude"), "session": "two"}
    [line] = for_the_person([*hooks.pages(**second), hooks.digest(**second)])
    assert "READ-ONLY" in line and "first prompt" not in line


def test_pages_wait_for_a_digest_that_is_slow_to_begin(world, hooks):
    write_context(world, "fact")
    world.script("sleep", f"echo >>{world.dir}/naps; exec /bin/sleep 0.05")
    held_up = f"while [ ! -e {world.dir}/go ]; do /bin/sleep 0.05; done; {json.loads(hooks._digest)}"
    digest = hooks._fire(json.dumps(held_up))
    assert digest.pid
    pages = hooks.pages()
    naps = world.write(world.dir / "naps", "")
    wait_for(lambda: len(naps.read_text()) > 3 * PAGES, "each hook to have looked again", 10)
    (world.dir / "go").touch()
    assert "fact 599" in "".join(outputs([digest, *pages]))


@pytest.mark.parametrize("sign", ["script", "variable"])
def test_a_hook_that_passes_no_source_gets_the_hooks_cap_and_pages(world, hooks, sign):
    write_context(world, "fact")
    digest = f"{world.commands}/fm-session-start || true"
    if sign == "script":
        digest = str(world.script(world.dir / "fm-sessionstart-run.sh", digest))
    env = {"CLAUDE_PROJECT_DIR": world.home} if sign == "variable" else {}
    first, *pages = outputs([hooks._fire(json.dumps(digest), env=env), *hooks.pages()])
    assert len(first.encode()) <= 10_000 and "fact 599" in "".join(pages)


def test_the_bound_stays_below_the_hooks_own_timeout(world, hooks):
    settings = world.home / ".claude/settings.json"
    settings.write_text(settings.read_text().replace('"timeout": 180', '"timeout": 4'))
    world.task("a")
    world.script("tmux", "exec sleep 100000")
    [text] = outputs([hooks.digest(env={"FM_SESSION_START_TIMEOUT": "1000"})])
    assert "HIT ITS 2s RUNTIME BOUND" in text and "and the hook's timeout" in text


def test_each_start_shows_only_its_own_content(world, hooks):
    write_context(world, "old")
    assert "old 599" in "".join(hooks.start())
    write_context(world, "new", 300)
    texts = hooks.start(source="compact")
    assert "new 299" in "".join(texts) and "\nold " not in "".join(texts) and texts[3:] == ["", ""]


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "stopped"])
def test_pages_that_an_earlier_start_left_are_never_shown(world, hooks, number):
    write_context(world, "old")
    earlier = hooks.digest()
    wait_for(hooks.saved, "the pages")
    os.kill(earlier.pid, number)
    write_context(world, "new")
    texts = "".join(hooks.start(source="compact"))
    assert "new 599" in texts and "\nold " not in texts


@pytest.mark.parametrize("stranger", ["session", "harness"])
def test_another_sessions_hooks_take_no_page(world, hooks, stranger):
    write_context(world, "fact")
    digest = hooks.digest()
    pages = hooks.pages(**{"session": "two"} if stranger == "session" else {"harness": world.shell("claude")})
    first, *pages = outputs([digest, *pages])
    assert pages == [""] * PAGES and hooks.waiting() == []
    assert "PAGE 1 of 4, but 3 could not be sent" in first


@pytest.mark.parametrize(
    "options",
    [{"source": "resume"}, {"source": "fork"}, {"env": {"NO_MISTAKES_GATE": "1"}}],
    ids=["resume", "fork", "ineligible"],
)
def test_pages_are_silent_when_the_start_has_no_digest(world, hooks, options):
    write_context(world, "fact")
    hooks.start()
    assert hooks.start(**options)[1:] == [""] * PAGES


def test_each_resume_orders_a_start_in_new_words(world, hooks):
    """Claude Code drops a hook's output if the conversation already has it, as it has the second nudge."""
    first, second = (hooks.start(source="resume", harness=world.shell("claude")) for _ in range(2))
    assert "Run `fm-session-start`" in "".join(set(second) - set(first))


def test_pages_end_when_the_digests_hook_never_starts(hooks):
    assert outputs(hooks.pages()) == [""] * PAGES


def test_pages_end_when_the_run_is_killed(world, hooks):
    world.task("a")
    world.script("tmux", f"touch {world.dir}/reading; exec sleep 100000")
    digest, pages = hooks.digest(env={"FM_SESSION_START_ENDPOINT_TIMEOUT": "1000"}), hooks.pages()
    wait_for((world.dir / "reading").exists, "the read")
    [wrapper] = psutil.Process(digest.pid).children()
    wrapper.kill()
    assert outputs(pages) == [""] * PAGES


def test_a_spare_page_does_not_wait_for_the_network_worker(world, hooks):
    """The worker is a fork of the digest, so it has the same command line."""
    write_context(world, "fact")
    world.script("gh", f"touch {world.dir}/asked; exec sleep 100000")
    digest = hooks.digest()
    wait_for(lambda: (world.dir / "asked").exists() and hooks.saved(), "the worker and the pages")
    assert outputs([digest, *hooks.pages()])[-1] == ""


def test_pages_do_not_wait_for_a_program_that_only_lives_in_a_folder_of_our_name(world, hooks):
    server = world.script(world.dir / "fm-session-start" / "server", "sleep 100000; :")
    assert hooks.harness.start(server).pid
    assert hooks.start()[1:] == [""] * PAGES


@pytest.mark.parametrize("arguments", [(), ("two",), ("0",), ("2", "3")])
def test_the_page_command_wants_one_number(world, arguments):
    done = world.agent.run("fm-sessionstart-page", *arguments)
    assert (done.status, done.out) == (2, "") and done.err.startswith("usage: ")


def test_the_person_is_told_on_a_resume_whether_another_session_holds_the_fleet(world, hooks):
    def told():
        return "".join(for_the_person(hooks.pages(source="resume", harness=world.shell("claude"))))

    assert "first prompt" in told()
    hooks.start()
    assert f"READ-ONLY session (pid {hooks.harness.pid} " in told()

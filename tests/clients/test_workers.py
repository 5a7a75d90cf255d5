"""What a real worker is doing, told from its real screen. One session a client goes through every state."""

from tests.backends.driver import facts
from tests.support.world import PATIENCE, age, wait_for

ASKS_FIRST = {
    "claude": ("--permission-mode", "manual"),
    "codex": ("--ask-for-approval", "on-request", "--sandbox", "read-only"),
}
CREDIT = "Your credit balance is too low to access the Anthropic API."


def test_working_idle_error_and_prompt_are_told_apart(client, world, tmux):
    client.write_setting(".claude/settings.json", {})
    terminal = client.open(*ASKS_FIRST[client.name])
    terminal.tmux("rename-session", "firstmate", ";", "rename-window", "fm-a")
    socket = terminal.tmux("display-message", "-p", "#{socket_path}").strip()
    world.task("a", "working: started", harness=client.name, worktree=world.home)
    age(world.state / "a.status", 1)
    hold, refuse, command = (client.sandbox.folder / name for name in ("hold", "refuse", "command"))

    def becomes(state, words=""):
        def seen():
            activity = facts(world, env={"TMUX": f"{socket},0,0"})["a"].activity
            return (activity.state, activity.evidence) == (state, "pane") and words in activity.detail.lower()

        try:
            wait_for(seen, state, PATIENCE, 0.5)
        except AssertionError as error:
            raise AssertionError(f"{error}:\n{terminal.screen}") from None

    hold.touch()
    terminal.enter("first")
    becomes("working")
    hold.unlink()
    becomes("idle")

    refuse.write_text(CREDIT)
    terminal.enter("second")
    becomes("error", "credit balance")
    refuse.unlink()

    command.write_text("rm -rf made-here")
    terminal.enter("third")
    becomes("prompt", "?")
    terminal.tmux("send-keys", "Escape")
    becomes("idle", "interrupted")

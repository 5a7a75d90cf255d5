"""The real Claude Code and Codex, pointed at the sandbox's mock API with a dummy key."""

import json
import os

from tests.clients.sandbox import URL
from tests.support.world import wait_for

PROMPT = "the-first-prompt"


class Client:
    def __init__(self, sandbox):
        self.sandbox = sandbox
        self.world = sandbox.world

    def first_request(self, **settings):
        """The model has said nothing before it, so no tool has been called."""
        self.sandbox.start(*self.argv, PROMPT, env=self.env | settings)
        return self.sandbox.request_with(PROMPT)


class Claude(Client):
    name = "claude"
    argv = ("claude", "-p")
    cut_mark = "Output too large"

    def __init__(self, sandbox):
        super().__init__(sandbox)
        self.env = {
            "ANTHROPIC_BASE_URL": URL,
            "ANTHROPIC_API_KEY": "dummy-key",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_AUTOUPDATER": "1",
        }

    def session(self, prompt, *flags):
        """One whole run."""
        self.sandbox.run(*self.argv, *flags, prompt, env=self.env)
        return self.sandbox.request_with(prompt)

    def converse(self):
        """Start one long run. Returns a function that sends it a prompt and waits for the turn's end."""
        said, heard = self.sandbox.folder / "said", self.sandbox.folder / "heard"
        said.touch()
        heard.touch()
        os.mkfifo(pipe := self.sandbox.folder / "pipe")
        self.sandbox.start("tail", "-n", "+1", "-f", said, stdout=pipe)
        streams = ("--input-format", "stream-json", "--output-format", "stream-json", "--verbose")
        self.sandbox.start(*self.argv, *streams, env=self.env, stdin=pipe, stdout=heard)

        def turns():
            return sum(json.loads(line)["type"] == "result" for line in heard.read_bytes().split(b"\n")[:-1])

        def say(prompt):
            before = turns()
            with said.open("a") as file:
                print(json.dumps({"type": "user", "message": {"role": "user", "content": prompt}}), file=file)
            wait_for(lambda: turns() > before, f"the turn of {prompt!r}")

        return say


class Codex(Client):
    name = "codex"
    argv = ("codex", "exec", "--dangerously-bypass-hook-trust")
    cut_mark = "Warning: truncated output"

    def __init__(self, sandbox):
        super().__init__(sandbox)
        self.env = {"MOCK_API_KEY": "dummy-key"}
        user = self.world.env["HOME"]
        # A checkout's hook runs in a login shell, whose system profile would reset PATH.
        self.world.write(f"{user}/.bash_profile", f"PATH={self.world.env['PATH']}\n")
        self.world.write(
            f"{user}/.codex/config.toml",
            f"""
            model = "mock"
            model_provider = "mock"
            check_for_update_on_startup = false
            analytics.enabled = false
            feedback.enabled = false
            features = {{ plugins = false, apps = false }}

            [model_providers.mock]
            name = "mock"
            base_url = "{URL}/v1"
            wire_api = "responses"
            env_key = "MOCK_API_KEY"

            [projects."{self.world.home}"]
            trust_level = "trusted"
            """,
        )

"""The real coding agents, each pointed at the sandbox's mock API with a dummy key."""

import json

from tests.clients.sandbox import URL
from tests.clients.terminal import Terminal
from tests.support.world import wait_for

PROMPT = "the-first-prompt"
KEY = "dummy-key"


class Client:
    runtime = ()
    """The programs that it needs beside its own."""

    def __init__(self, sandbox):
        self.sandbox = sandbox
        self.world = sandbox.world
        self.env = self.set_up()

    def set_up(self):
        """Write the user's settings, and return the variables to run with."""
        raise NotImplementedError

    def write_setting(self, name, content):
        text = content if isinstance(content, str) else json.dumps(content)
        return self.world.write(f"{self.world.env['HOME']}/{name}", text)

    def open(self, *arguments, cwd=None, **settings):
        """Start it as a person does, with its interface."""
        return Terminal(self, [*self.interactive, *arguments], self.env | settings, cwd or self.world.home)

    def first_request(self, **settings):
        """The model has said nothing before it, so no tool has been called."""
        self.sandbox.start(*self.argv, PROMPT, env=self.env | settings)
        return self.sandbox.request_with(PROMPT)

    def last_request(self, command=None, **settings):
        """Of one whole run, in which the model has its shell tool run `command`, if there is one."""
        if command:
            (self.sandbox.folder / "command").write_text(command)
        self.sandbox.run(*self.argv, PROMPT, env=self.env | settings)
        assert not (self.sandbox.folder / "command").exists(), "no request offered a shell tool"
        return self.sandbox.last_request()


class Claude(Client):
    name = "claude"
    argv = ("claude", "-p")
    cut_mark = "Output too large"
    interactive = ("claude",)
    ready_mark, answer_mark, quit_command = "❯", "● ok", "/exit"

    def set_up(self):
        answered = {
            "hasCompletedOnboarding": True,
            "customApiKeyResponses": {"approved": [KEY], "rejected": []},
            "projects": {str(self.world.dir): {"hasTrustDialogAccepted": True}},
        }
        answered["projects"][str(self.world.home)] = {"hasTrustDialogAccepted": True}
        self.write_setting(".claude.json", answered)
        self.write_setting(".claude/settings.json", {"permissions": {"allow": ["Bash"]}})
        return {
            "ANTHROPIC_BASE_URL": URL,
            "ANTHROPIC_API_KEY": KEY,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_AUTOUPDATER": "1",
        }

    def session(self, prompt, *flags):
        """One whole run."""
        self.sandbox.run(*self.argv, *flags, prompt, env=self.env)
        return self.sandbox.request_with(prompt)

    def converse(self):
        """Start one long run. Returns a function that sends it a prompt and waits for the turn's end."""
        streams = ("--input-format", "stream-json", "--output-format", "stream-json", "--verbose")
        send, heard = self.sandbox.dialogue(*self.argv, *streams, env=self.env)

        def turns():
            return sum(event["type"] == "result" for event in heard())

        def say(prompt):
            before = turns()
            send({"type": "user", "message": {"role": "user", "content": prompt}})
            wait_for(lambda: turns() > before, f"the turn of {prompt!r}")

        return say


class Codex(Client):
    name = "codex"
    argv = ("codex", "exec", "--skip-git-repo-check", "--dangerously-bypass-hook-trust")
    cut_mark = "Warning: truncated output"
    interactive = ("codex",)
    """It runs only the hooks that `trust_only` has trusted."""
    ready_mark, answer_mark, quit_command = "› ", "• ok", "/quit"

    def set_up(self):
        # A checkout's hook runs in a login shell, whose system profile would reset PATH.
        self.write_setting(".bash_profile", f"PATH={self.world.env['PATH']}\n")
        self._config = self.write_setting(
            ".codex/config.toml",
            f"""
            model = "mock"
            model_provider = "mock"
            sandbox_mode = "danger-full-access"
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
        return {"MOCK_API_KEY": KEY}

    def trust_only(self, *files):
        """From now on check hook trust, and grant it as `/hooks` does to the handlers in these files."""
        self.argv = Codex.argv[:-1]
        send, heard = self.sandbox.dialogue("codex", "app-server", env=self.env)
        send({"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "test", "version": "1"}}})
        send({"method": "initialized"})
        send({"id": 2, "method": "hooks/list", "params": {"cwds": [str(self.world.home)]}})
        reply = wait_for(lambda: next((r for r in heard() if r.get("id") == 2), None), "the list of hooks")
        granted = [
            f'[hooks.state."{hook["key"]}"]\ntrusted_hash = "{hook["currentHash"]}"\n'
            for hook in reply["result"]["data"][0]["hooks"]
            if hook["key"].startswith(tuple(f"{self.world.home / name}:session_start:" for name in files))
        ]
        assert len(granted) >= len(files), reply
        self._config.write_text(self._config.read_text().partition("[hooks.state.")[0] + "".join(granted))


MODEL = {"id": "mock", "contextWindow": 1_000_000}
PROVIDER = {"baseUrl": f"{URL}/v1", "api": "openai-completions", "apiKey": KEY, "models": [MODEL]}


class Pi(Client):
    name = "pi"
    runtime = ("node",)
    argv = ("pi", "--offline", "--approve", "--provider", "mock", "--model", "mock", "-p")

    def set_up(self):
        self.write_setting(".pi/agent/models.json", {"providers": {"mock": PROVIDER}})
        return {}


class Omp(Client):
    name = "omp"
    runtime = ("bun",)
    argv = ("omp", "--model", "mock/mock", "-p")

    def set_up(self):
        self.write_setting(".omp/agent/models.yml", {"providers": {"mock": PROVIDER}})
        return {}


class OpenCode(Client):
    name = "opencode"
    argv = ("opencode", "run")

    def set_up(self):
        options = {"baseURL": f"{URL}/v1", "apiKey": KEY}
        provider = {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"mock": {}}}
        settings = {"provider": {"mock": provider}, "model": "mock/mock", "permission": "allow"}
        self.write_setting(".config/opencode/opencode.json", settings)
        off = ("MODELS_FETCH", "AUTOUPDATE", "DEFAULT_PLUGINS", "LSP_DOWNLOAD")
        return {f"OPENCODE_DISABLE_{name}": "1" for name in off} | {"npm_config_offline": "true"}


class Grok(Client):
    name = "grok"
    argv = ("grok", "--always-approve", "--trust", "-m", "mock", "-p")

    def set_up(self):
        self.write_setting(
            ".grok/config.toml",
            f"""
            cli.auto_update = false
            features.telemetry = false
            model.mock = {{ model = "mock", base_url = "{URL}/v1", api_key = "{KEY}" }}
            """,
        )
        return {}


class Kimi(Client):
    name = "kimi"
    runtime = ("node",)
    argv = ("kimi", "-p")

    def set_up(self):
        model = {"NAME": "mock", "API_KEY": KEY, "BASE_URL": f"{URL}/v1", "PROVIDER_TYPE": "openai"}
        quiet = {"KIMI_DISABLE_TELEMETRY": "1", "KIMI_CODE_NO_AUTO_UPDATE": "1"}
        return {f"KIMI_MODEL_{name}": value for name, value in model.items()} | quiet


class Copilot(Client):
    name = "copilot"
    argv = ("copilot", "--allow-all", "-p")

    def set_up(self):
        self.write_setting(".copilot/config.json", {"trustedFolders": [str(self.world.home)]})
        return {
            "COPILOT_OFFLINE": "true",
            "COPILOT_PROVIDER_BASE_URL": f"{URL}/v1",
            "COPILOT_PROVIDER_API_KEY": KEY,
            "COPILOT_MODEL": "mock",
        }


class Gemini(Client):
    name = "gemini"
    runtime = ("node",)
    argv = ("gemini", "--yolo", "-m", "mock", "-p")
    interactive = argv[:-1]
    ready_mark, answer_mark, quit_command = "Type your message", "✦ ok", "/quit"

    def set_up(self):
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "general": {"enableAutoUpdate": False},
            "privacy": {"usageStatisticsEnabled": False},
        }
        self.write_setting(".gemini/settings.json", settings)
        self.write_setting(".gemini/trustedFolders.json", {str(self.world.home): "TRUST_FOLDER"})
        return {"GEMINI_API_KEY": KEY, "GOOGLE_GEMINI_BASE_URL": URL}


CLIENTS = {kind.name: kind for kind in (Claude, Codex, Pi, Omp, OpenCode, Grok, Kimi, Copilot, Gemini)}

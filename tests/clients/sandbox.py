"""Namespaces in which a real client can reach the mock API and nothing else, and can leave nothing behind."""

import json
import os
import shlex
import subprocess
import sys
from itertools import count
from pathlib import Path

from tests.clients.mock_api import shell_call
from tests.support.world import PATIENCE, wait_for

# The network is the sandbox's own, so no port is ever taken.
PORT = 8080
URL = f"http://127.0.0.1:{PORT}"
UNSHARE = ["unshare", *(["-r"] if os.geteuid() else []), "-n", "-p", "-f", "--mount-proc", "--kill-child"]
LOOPBACK_UP = ["ip", "link", "set", "lo", "up"]


def obstacle(world):
    """Why there can be no sandbox on this system; empty when there can."""
    try:
        done = subprocess.run([*UNSHARE, *LOOPBACK_UP], env=world.env, capture_output=True, text=True)
    except OSError as error:
        return str(error)
    return (done.stderr.strip() or "unshare failed") if done.returncode else ""


def strings(value):
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return [text for item in value for text in strings(item)]
    return [value] if isinstance(value, str) else []


class Sandbox:
    """Its first process is a shell that runs what it is sent. When that ends, so does every other."""

    def __init__(self, world):
        self.world = world
        self.folder = world.dir / "sandbox"
        self.folder.mkdir()
        self._numbers = count()
        with open(self.folder / "log", "wb") as log:
            self._shell = subprocess.Popen(
                [*UNSHARE, "sh"], stdin=subprocess.PIPE, stdout=log, stderr=log, env=world.env, cwd=world.home
            )

    def serve(self):
        self.run(*LOOPBACK_UP)
        self.start(sys.executable, Path(__file__).with_name("mock_api.py"), PORT, self.folder)
        wait_for((self.folder / "listening").exists, "the mock API")

    def start(self, *argv, env=None, stdin=os.devnull, stdout=None):
        """Returns the file that will hold the exit status."""
        status = self.folder / f"status-{next(self._numbers)}"
        command = shlex.join(["env", *(f"{k}={v}" for k, v in (env or {}).items()), *map(str, argv)])
        command += f" <{stdin}" + (f" >{stdout}" if stdout else "")
        self._shell.stdin.write(f"{{ {command}; echo $? >{status}; }} &\n".encode())
        self._shell.stdin.flush()
        return status

    def run(self, *argv, **options):
        status = self.start(*argv, **options)
        assert wait_for(lambda: status.exists() and status.read_text(), argv[0]) == "0\n", self.log

    def dialogue(self, *argv, env):
        """Start a program that speaks JSON lines. Returns one function to send, and one for all it said."""
        number = next(self._numbers)
        said, heard, pipe = (self.folder / f"{name}-{number}" for name in ("said", "heard", "pipe"))
        said.touch()
        heard.touch()
        os.mkfifo(pipe)
        self.start("tail", "-n", "+1", "-f", said, stdout=pipe)
        self.start(*argv, env=env, stdin=pipe, stdout=heard)

        def send(message):
            with said.open("a") as file:
                print(json.dumps(message), file=file)

        return send, lambda: [json.loads(line) for line in heard.read_bytes().split(b"\n")[:-1]]

    @property
    def log(self):
        return (self.folder / "log").read_text(errors="replace")

    def _requests(self):
        """The text of each request of the agent's own, which offers a shell. Others ask for a title."""
        bodies = (json.loads(path.read_text()) for path in sorted(self.folder.glob("*.json")))
        return ["\n".join(strings(body)) for body in bodies if shell_call(body, "")]

    def last_request(self):
        return self._requests()[-1]

    def request_with(self, prompt):
        """All the text of the first request that holds `prompt`."""

        def find():
            return next((text for text in self._requests() if prompt in text), None)

        try:
            return wait_for(find, f"a request with {prompt!r}", 2 * PATIENCE)
        except AssertionError as error:
            raise AssertionError(f"{error}:\n{self.log}") from None

    def close(self):
        self._shell.stdin.close()
        self._shell.wait(PATIENCE)

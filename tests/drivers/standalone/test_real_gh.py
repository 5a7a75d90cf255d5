"""The real gh, in a namespace with no network. It reaches a mock GitHub through a socket file."""

import json
import os
import shlex
import socketserver
import subprocess
import threading
from http.server import BaseHTTPRequestHandler

import pytest

from tests.support.needs import need

FINE, REJECTED = "(no problems found)", "NEEDS_GH_AUTH"
NO_NETWORK = ["unshare", *(["-r"] if os.geteuid() else []), "-n"]
# By token, as GitHub's REST documentation gives them.
REPLIES = {
    "good": (200, {"login": "me", "data": {"viewer": {"login": "me"}}}),
    "stale": (401, {"message": "Bad credentials"}),
    "": (401, {"message": "Requires authentication"}),
    "limited": (403, {"message": "API rate limit exceeded for user ID 401."}),
    "throttled": (429, {"message": "You have exceeded a secondary rate limit."}),
    "fenced": (403, {"message": "The organization has an IP allow list enabled."}),
    "outage": (503, {"message": "Service Unavailable"}),
    "proxied": (407, {"message": "Proxy Authentication Required"}),
}


class GitHub(BaseHTTPRequestHandler):
    def answer(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        token = self.headers.get("Authorization", "").removeprefix("token ")
        # This one address is open to all, and to a login that has used up its requests.
        open_to_all = self.path == "/rate_limit" and token in ("", "limited")
        status, body = REPLIES["good" if open_to_all else token]
        data = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.send_header("X-OAuth-Scopes", "repo, read:org")
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_POST = answer

    def log_message(self, *_):
        pass


@pytest.fixture
def log_in(world, network):
    """Call it with the tokens of gh's accounts, the one in use first."""
    gh = need("gh")
    if subprocess.run([need("unshare"), *NO_NETWORK[1:], "true"]).returncode:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("no network namespace can be made here")
    world.script("gh", f'exec {shlex.join([*NO_NETWORK, gh])} "$@"')
    folder, address = world.dir / "user/.config/gh", world.tmp / "github"
    world.write(folder / "config.yml", f'version: "1"\nhttp_unix_socket: {address}\n')

    def accounts(*tokens, other_host=None):
        def host(tokens):
            users = {f"user{n}": {"oauth_token": token} if token else {} for n, token in enumerate(tokens)}
            return {"users": users, "user": "user0", **users["user0"]}

        hosts = {"github.com": host(tokens), **({"git.invalid": host([other_host])} if other_host else {})}
        world.write(folder / "hosts.yml", json.dumps(hosts))

    with socketserver.ThreadingUnixStreamServer(str(address), GitHub) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield accounts
        server.shutdown()


@pytest.mark.parametrize(
    ("tokens", "expected"),
    [
        (["good"], FINE),
        (["good", "stale"], FINE),
        (["stale"], REJECTED),
        (["stale", "good"], REJECTED),
        ([""], REJECTED),
    ],
    ids=["good", "good beside stale", "stale", "stale beside good", "its token has gone"],
)
def test_only_the_login_in_use_counts(network, log_in, tokens, expected):
    log_in(*tokens)
    assert network.findings() == [expected]


def test_never_logged_in(network, log_in):
    assert network.findings() == [REJECTED]


def test_a_stale_login_to_another_host_does_not_count(network, log_in):
    log_in("good", other_host="stale")
    assert network.findings() == [FINE]


@pytest.mark.parametrize(
    ("saved", "given", "expected"), [("stale", "good", FINE), ("good", "stale", REJECTED)]
)
def test_a_token_in_the_environment_is_the_login_in_use(network, log_in, saved, given, expected):
    log_in(saved)
    assert network.findings(env={"GH_TOKEN": given}) == [expected]


@pytest.mark.parametrize("token", ["limited", "throttled", "fenced", "outage", "proxied"])
def test_any_other_refusal_is_doubt_with_its_cause(network, log_in, token):
    log_in(token)
    [finding] = network.findings()
    assert finding.startswith("NETWORK_CHECKS: ") and "unconfirmed" in finding
    assert REPLIES[token][1]["message"] in finding


def test_offline_is_doubt(world, network, log_in):
    log_in("good")
    (world.tmp / "github").unlink()
    [finding] = network.findings()
    assert finding.startswith("NETWORK_CHECKS: GitHub could not be reached")


def test_settings_that_gh_cannot_read_are_not_a_rejected_login(world, network, log_in):
    world.write(world.dir / "user/.config/gh/hosts.yml", "github.com: [")
    [finding] = network.findings()
    assert "unconfirmed" in finding and "hosts.yml" in finding

import os

import pytest

from fmstart_backends import Reply, cmux
from tests.backends.driver import run, summary, verdict
from tests.backends.replies import SURFACE, WORKSPACE, failed, printed, title
from tests.backends.replies import cmux_tree as tree
from tests.backends.replies import cmux_workspace as workspace

pytestmark = pytest.mark.usefixtures("no_programs")


@pytest.mark.parametrize(
    ("reply", "outcome", "why"),
    [
        (tree(workspace()), "alive", ""),
        (tree(workspace(surfaces=["NEW"])), "alive", ""),
        (tree(workspace("NEW", surfaces=["NEW"])), "alive", "found by title"),
        (tree(workspace(name="renamed")), "alive", ""),
        (tree(workspace("NEW", "the surface was dragged here")), "alive", ""),
        (tree(workspace("X", surfaces=["X"]), workspace("Y", surfaces=["Y"])), "unknown", "2 workspaces"),
        (tree(workspace(surfaces=[])), "unknown", "not its surface"),
        (tree(workspace(name="renamed", surfaces=["NEW"])), "unknown", "not its surface"),
        (tree(workspace("X", title("a-2"), ["X"])), "dead", ""),
        (tree(workspace("X", title(root="/elsewhere"), ["X"])), "dead", "another tag"),
        (printed({"windows": []}), "dead", ""),
        (tree({"ref": "workspace:2", "title": "renamed", "panes": []}), "error", "unrecognised"),
        (failed("Error: Socket not found at /t/cmux.sock"), "unknown down", "/t/cmux.sock"),
        (failed("Error: No live cmux socket found"), "unknown down", "No live"),
        (
            failed("Error: Failed to connect to socket at /t/s (Connection refused)"),
            "unknown down",
            "refused",
        ),
        (failed("Error: Failed to connect to socket at /t/s (Permission denied)"), "error down", "denied"),
        (failed("Error: only processes started inside cmux can connect"), "error down", "inside cmux"),
        (failed("Error: Failed to write to socket (Broken pipe, errno 32)"), "error down", "Broken pipe"),
        (failed("Error: Authentication required"), "error down", "Authentication required"),
        (failed("Error: Invalid password"), "error down", "Invalid password"),
        (failed("Error: Password mode is enabled but no socket password"), "error down", "Password mode"),
        (failed('unknown resource scope "tree"', 2), "error down", "cmux-tui"),
    ],
)
def test_verdicts(reply, outcome, why):
    found, script = run("cmux", reply)
    assert summary(found) == outcome
    assert why in found.why if why else not found.why
    assert script.calls == [["cmux", "tree", "--all", "--json", "--id-format", "uuids"]]


def test_ids_ignore_case():
    reply = tree(workspace(name="renamed"))
    assert verdict("cmux", reply, window=f"{WORKSPACE}:{SURFACE}".lower()).state == "alive"


def test_path_comes_before_the_bundle(install):
    bundled = install("bundled")
    assert run("cmux", tree())[1].calls[0][0] == bundled
    assert install("bin/cmux") == cmux.command()


@pytest.fixture
def password_file(tmp_path):
    (tmp_path / "config").mkdir()
    return tmp_path / "config" / "cmux-socket-password"


@pytest.mark.parametrize(
    "content",
    [b"open sesame", b"\xef\xbb\xbf\r\nopen sesame\r\nmore\r\n", b"open sesame\n" + b"x" * 2**21],
    ids=len,
)
def test_the_password_goes_only_in_the_environment(tmp_path, password_file, content):
    password_file.write_bytes(content)
    script = run("cmux", tree(), home=tmp_path)[1]
    assert script.envs == [{"CMUX_QUIET": "1", "CMUX_SOCKET_PASSWORD": "open sesame"}]
    assert "sesame" not in str(script.calls)


@pytest.mark.parametrize("make", [lambda path: None, os.mkfifo, os.mkdir, lambda path: path.write_text("\n")])
def test_without_a_stored_password_the_inherited_one_stays(tmp_path, password_file, make):
    make(password_file)
    assert run("cmux", tree(), home=tmp_path)[1].envs == [{"CMUX_QUIET": "1"}]


@pytest.mark.parametrize(
    "before", ["Invalid password ", "Socket not found at ", "x" * 50, "x" * 150], ids=len
)
@pytest.mark.parametrize("password", ["SECRET-stored", "SECRET-inherited"])
def test_a_password_is_never_quoted(tmp_path, password_file, monkeypatch, before, password):
    password_file.write_text("SECRET-stored\n")
    monkeypatch.setenv("CMUX_SOCKET_PASSWORD", "SECRET-inherited")
    for reply in (failed(before + password), Reply(0, before + password, "")):
        assert "SECRET" not in verdict("cmux", reply, home=tmp_path).why

import os

import pytest

from fmstart_backends import labels
from tests.backends.driver import target
from tests.backends.replies import title


@pytest.mark.parametrize(
    ("content", "prefix"),
    [(b" sh op\n", "2ndmate-shop"), (b"\xef\xbb\xbfshop\r\n", "2ndmate-shop"), (b"\n", "firstmate")],
)
def test_the_home_gives_the_prefix(tmp_path, content, prefix):
    (tmp_path / ".fm-secondmate-home").write_bytes(content)
    assert labels.tagged(target("zellij", home=tmp_path)) == title(prefix=prefix)


@pytest.mark.parametrize("make", [os.mkfifo, os.mkdir, lambda path: path.symlink_to("nowhere")])
def test_a_marker_that_is_no_file_is_ignored(tmp_path, make):
    make(tmp_path / ".fm-secondmate-home")
    assert labels.tagged(target("zellij", home=tmp_path)) == title()


def test_a_huge_marker_is_not_read_whole(tmp_path):
    (tmp_path / ".fm-secondmate-home").write_bytes(b"x" * 2**21)
    assert len(labels.tagged(target("zellij", home=tmp_path))) < 2**17


def test_the_root_is_hashed_without_its_links(tmp_path):
    (tmp_path / "link").symlink_to(tmp_path)
    assert labels.tagged(target("zellij", root=tmp_path / "link")) == title(root=tmp_path.resolve())

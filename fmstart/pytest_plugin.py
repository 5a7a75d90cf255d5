"""The pytest plug-in. Every test run in the environment loads it, so it imports nothing until it is used."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from fmstart.testing import Home

pytest.register_assert_rewrite("fmstart_backends.contract")


@pytest.fixture
def fm_home(tmp_path_factory: pytest.TempPathFactory) -> Iterator["Home"]:
    """An empty firstmate home: add tasks, wakes and files to it, then take its `digest()`."""
    from fmstart.testing import Home

    with Home(tmp_path_factory.mktemp("fm_home")) as home:
        yield home

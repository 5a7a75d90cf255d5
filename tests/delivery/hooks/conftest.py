import pytest

from tests.support.stand_ins import AUGUST, Checkout


@pytest.fixture
def checkout(world):
    return Checkout(world, AUGUST).commit()

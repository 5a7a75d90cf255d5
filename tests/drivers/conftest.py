import pytest

from tests.support.stand_ins import AUGUST, SEPTEMBER, Checkout


@pytest.fixture(params=[AUGUST, SEPTEMBER])
def checkout(world, request):
    return Checkout(world, request.param)


@pytest.fixture
def august(world):
    return Checkout(world, AUGUST)


@pytest.fixture
def september(world):
    return Checkout(world, SEPTEMBER)

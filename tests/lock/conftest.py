import pytest

from tests.support.stand_ins import SEPTEMBER, Checkout


@pytest.fixture
def checkout(world):
    return Checkout(world, SEPTEMBER)


@pytest.fixture(params=["standalone", "checkout", "peer"])
def any_home(request):
    """The world's home as each kind: without scripts, with stand-ins, and with firstmate's own."""
    if request.param != "standalone":
        request.getfixturevalue(request.param)
    return request.param


@pytest.fixture(params=["checkout", "peer"])
def any_checkout(request):
    request.getfixturevalue(request.param)


@pytest.fixture
def fmstart(world):
    """Runs `fmstart` as a person does."""
    person = world.shell()

    def run(*args, **options):
        done = person.run("fmstart", *args, **options)
        assert "Traceback" not in done.err
        return done

    return run

import pytest

from tests.support.reading import is_whole


@pytest.fixture
def capped(world):
    """A start with 200 MB of address space and 30 s of processor time for each of its processes."""
    # macOS has no limit on address space to set.
    limits = 'ulimit -t 30; [ "$(uname)" = Darwin ] || ulimit -v 200000; exec "$@"'
    script = world.script("capped", limits)

    def digest(command="fm-session-start", env=None, **options):
        env = {"FM_SESSION_START_MAX_BYTES": "0", **(env or {})}
        done = world.agent.run(script, world.commands / command, env=env, **options)
        assert is_whole(done), done.out[-2000:] + done.err
        assert "STAGE FAILED" not in done.out
        return done

    return digest

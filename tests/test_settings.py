import re
from pathlib import Path

import pytest

from fmstart.home import settings

PROJECT = Path(__file__).parents[1]
MANUAL = (PROJECT / "docs/configuration.md").read_text()
BOUNDS = {"FM_SESSION_START_TIMEOUT": "timeout", "FM_SESSION_START_ENDPOINT_TIMEOUT": "endpoint_timeout"}


@pytest.mark.parametrize("name", BOUNDS)
@pytest.mark.parametrize("value", ["0", "00", "-1", "+5", "1.5", "abc", "1_0", "٣", "9" * 20, "9" * 5000])
def test_an_invalid_bound_falls_back_and_is_named(name, value):
    found = settings.load({name: value})
    assert found._replace(ignored=()) == settings.Settings()
    [named] = found.ignored
    assert named.startswith(f"{name}={value[:20]}")


@pytest.mark.parametrize("name", BOUNDS)
def test_a_leading_zero_is_not_octal(name):
    assert getattr(settings.load({name: "08"}), BOUNDS[name]) == 8


def test_empty_is_unset_and_wakes_takes_three_words():
    assert settings.load(dict.fromkeys(settings.NUMBERS, "")) == settings.Settings()
    assert settings.load({"FM_SESSION_START_WAKES": "Drain"}).wakes == "drain"
    assert settings.load({"FM_SESSION_START_WAKES": "never"}).ignored == (
        "FM_SESSION_START_WAKES=never (using auto)",
    )


def test_the_largest_values_can_be_used(world, tmux):
    tmux.task("a", "working: x")
    digest = world.digest(env={name: number.most for name, number in settings.NUMBERS.items()})
    assert "fleet: 1 task(s): 1 alive, 0 dead, 0 error, 0 unknown" in digest.lines
    assert "CONFIG:" not in digest.out


def test_the_manual_gives_each_settings_default_and_range():
    table = MANUAL.partition("## Settings")[2].partition("\n## ")[0]
    rows = {name: cells for name, *cells in re.findall(r"(?m)^\| `(\w+)` \| (.+?) \| (.+?) \|", table)}
    defaults = settings.Settings()
    expected = {
        name: [str(getattr(defaults, field) or "by reader"), f"{least} to {most}"]
        for name, (field, least, most) in settings.NUMBERS.items()
    }
    choices = {name: [values[0], ", ".join(values)] for name, values in settings.CHOICES.items()}
    assert rows == expected | choices


def test_the_manual_names_every_variable_that_the_code_reads():
    source = "".join(
        path.read_text() for folder in ("fmstart", "backends") for path in (PROJECT / folder).rglob("*.py")
    )
    read = set(re.findall(r'(?:env|environ)\.get\(\s*"(FMX?_\w+)"', source))
    assert "FM_HOME" in read
    assert {name for name in read if f"`{name}`" not in MANUAL} == set()

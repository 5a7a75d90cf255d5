"""What a line of ours is, kept beside its text, so that nothing has to tell from the words."""

from typing import Literal

Style = Literal["", "banner", "good", "bad", "notice", "title", "dim"]


class Styled(str):
    style: Style

    def __new__(cls, text: str, style: Style = "") -> "Styled":
        line = super().__new__(cls, text)
        line.style = style
        return line


def style_of(line: str) -> Style:
    return line.style if isinstance(line, Styled) else ""

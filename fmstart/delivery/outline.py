"""Lines gathered under their headings, as the compact text and the pages lay them out."""

Headings = tuple[str, ...]
"""The outermost first. An empty one puts its lines under no heading."""


class Outline:
    """Headings stand in the order of their first use, each with its own lines ahead of its subheadings."""

    def __init__(self) -> None:
        self._own: list[str] = []
        self._below: dict[str, Outline] = {}

    def openers(self, headings: Headings) -> list[str]:
        """The lines of these headings that are not here yet."""
        node = self
        for depth, heading in enumerate(headings):
            if heading not in node._below:
                return [*([""] if heading and not depth else []), *filter(None, headings[depth:])]
            node = node._below[heading]
        return []

    def add(self, headings: Headings, lines: list[str]) -> None:
        node = self
        for heading in headings:
            node = node._below.get(heading) or node._below.setdefault(heading, Outline())
        node._own += lines

    def lines(self, outermost: bool = True) -> list[str]:
        found = list(self._own)
        for heading, node in self._below.items():
            found += [] if not heading else ["", heading] if outermost else [heading]
            found += node.lines(outermost=False)
        return found

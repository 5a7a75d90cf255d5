"""What `fmstart status --json` adds to the digest's JSON. docs/digest.schema.json describes it."""

from typing import Any

from fmstart.status import advice
from fmstart.status.records import Card, Overview, Secondmate


def document_of(overview: Overview, with_secondmates: bool) -> dict[str, Any]:
    cards = {card.task.id: card for card in overview.cards}
    tasks = overview.document.get("tasks") or []
    waiting = [
        {**request.item._asdict(), **({"secondmate": home.owner} if home is not overview else {})}
        for home in overview.homes()
        for request in home.requests
    ]
    mates = [_secondmate(mate) for mate in sorted(overview.secondmates, key=lambda mate: mate.id)]
    return {
        **overview.document,
        "tasks": [task | _extras(cards[task["id"]], overview) for task in tasks if task["id"] in cards],
        "waiting_on_captain": waiting,
        **({"secondmates": mates} if with_secondmates else {}),
    }


def _extras(card: Card, overview: Overview) -> dict[str, Any]:
    need = {"need": card.need, "why": advice.why(card, overview), "advice": advice.in_full(card, overview)}
    return {
        "title": card.title,
        "project": card.project,
        "wakes": [wake._asdict() for wake in card.wakes],
        "attention": need if card.need else None,
    }


def _secondmate(secondmate: Secondmate) -> dict[str, Any]:
    home = secondmate.overview
    return {
        "id": secondmate.id,
        "host": secondmate.host,
        "home": secondmate.home,
        "state": "read" if home else "unknown",
        "cause": secondmate.cause,
        "fix": secondmate.fix,
        "status": document_of(home, not secondmate.host) if home else None,
    }

from dataclasses import dataclass
from functools import cached_property

import pytest

from fmstart.delivery import fit, hook, mailbox
from fmstart.delivery.budget import budget_of
from fmstart.digest import full, items
from tests.delivery import digests


@dataclass
class Delivery:
    digest: object
    text: str
    pages: list[str]
    safe: bool

    @cached_property
    def full(self):
        return items.text_of(full.digest_items(self.digest))


@pytest.fixture
def deliver(tmp_path, monkeypatch):
    """Fit a digest in this process. The page hooks are stood in for; test_pages.py runs real ones."""
    monkeypatch.setenv("TMPDIR", str(tmp_path))

    def run(digest, budget, pages=0, home=tmp_path / "home"):
        (home / "state").mkdir(parents=True, exist_ok=True)
        sent = []
        monkeypatch.setattr(hook, "installed_pages", lambda *_: {str(n + 2) for n in range(pages)})
        monkeypatch.setattr(
            mailbox.Mailbox, "hand_over", lambda _, texts, _digest: sent.extend(texts.values()) or 0
        )
        request = digests.request(home)
        request = request._replace(options=request.options._replace(max_bytes=budget))
        fitted = fit.reply(digest, request, budget_of(request), mailbox.Mailbox(request.caller))
        return Delivery(digest, fitted.text, sent, fitted.nothing_lost)

    return run

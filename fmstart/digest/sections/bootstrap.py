"""What is missing or misconfigured."""

from collections.abc import Iterator

from fmstart.digest import items
from fmstart.digest.items import Item, Rank
from fmstart.digest.schedule import Schedule
from fmstart.digest.sections.section import Section
from fmstart.digest.text import Styled, escape
from fmstart.home.settings import dotenv_file
from fmstart.model import Bootstrap, Digest, Finding

_KIND = "bootstrap line(s)"


def _collect(schedule: Schedule) -> Bootstrap:
    findings = schedule.bootstrap()
    if ignored := schedule.request.settings.ignored:
        findings.append(Finding("ignored-setting", "warning", "", f"CONFIG: ignored {', '.join(ignored)}"))
    if (file := dotenv_file(schedule.request.layout)).state == "unreadable":
        text = f"CONFIG: .env is UNREADABLE ({file.cause}), so the secrets in it are not redacted"
        findings.append(Finding("unreadable", "warning", ".env", text, file.cause))
    return Bootstrap(findings)


def _items(record: Bootstrap, title: str, _digest: Digest) -> Iterator[Item]:
    for finding in record.lines:
        rank = Rank.REMARK if finding.severity == "info" else Rank.ACTIONABLE
        yield items.line(escape(finding.text), _KIND, title, rank)
    if not record.lines:
        yield items.line(Styled("(silent - all good)", "good"), _KIND, title, Rank.ACTIONABLE)


SECTION = Section(
    "bootstrap", key="bootstrap", title="BOOTSTRAP", nested=True, collect=_collect, items=_items
)

"""What the checks of the home report: BOOTSTRAP for the local ones, NETWORK CHECKS for the slow ones."""

from collections.abc import Iterator

from fmstart.digest import items
from fmstart.digest.items import Item, Rank
from fmstart.digest.schedule import Schedule
from fmstart.digest.sections import Section
from fmstart.digest.text import Styled, escape
from fmstart.home.settings import dotenv_file
from fmstart.model import Bootstrap, Digest, Finding, Network

_BOOTSTRAP_KIND = "bootstrap line(s)"
_SKIPPED = "skipped (read-only session): GitHub authentication and clones are unconfirmed."


def _collect_bootstrap(schedule: Schedule) -> Bootstrap:
    findings = schedule.bootstrap()
    if ignored := schedule.request.settings.ignored:
        findings.append(Finding("ignored-setting", "warning", "", f"CONFIG: ignored {', '.join(ignored)}"))
    if (file := dotenv_file(schedule.request.layout)).state == "unreadable":
        text = f"CONFIG: .env is UNREADABLE ({file.cause}), so the secrets in it are not redacted"
        findings.append(Finding("unreadable", "warning", ".env", text, file.cause))
    return Bootstrap(findings)


def _bootstrap_items(record: Bootstrap, title: str, _digest: Digest) -> Iterator[Item]:
    for finding in record.lines:
        rank = Rank.REMARK if finding.severity == "info" else Rank.ACTIONABLE
        yield items.line(escape(finding.text), _BOOTSTRAP_KIND, title, rank)
    if not record.lines:
        yield items.line(Styled("(silent - all good)", "good"), _BOOTSTRAP_KIND, title, Rank.ACTIONABLE)


BOOTSTRAP = Section(
    "bootstrap",
    key="bootstrap",
    title="BOOTSTRAP",
    nested=True,
    collect=_collect_bootstrap,
    items=_bootstrap_items,
)


def _collect_network(schedule: Schedule) -> Network:
    """Whatever the network worker has finished by now. It is never waited for."""
    return schedule.network() or Network([_SKIPPED], False)


def _network_items(record: Network, title: str, _digest: Digest) -> Iterator[Item]:
    for text in record.lines:
        yield items.line(escape(text), "network line(s)", title, Rank.ACTIONABLE, record.consumed)


NETWORK_CHECKS = Section(
    "network-checks",
    key="network",
    title="NETWORK CHECKS",
    nested=False,
    collect=_collect_network,
    items=_network_items,
)

"""Secrets that are known by their form: services' tokens, private keys, and text that a machine made up.

Most prefixes come from the default rules of gitleaks (https://github.com/gitleaks/gitleaks, commit b58d3f10;
Copyright (c) 2019 Zachary Rice, MIT licence: see secret_forms.LICENSE). Its whole patterns would slow every
start, and their exact lengths miss a token that was cut short.

Text can be hostile, so every pattern is possessive or bounded.
"""

import re
from collections.abc import Iterator
from functools import cache

from fmstart.model.lines import TRUNCATED

Span = tuple[int, int]

CUT_MARKS = (TRUNCATED, "...")
"""Readers shorten long lines, and a cut can fall inside a secret."""
JUDGED = 100
"""How many characters of a value decide whether it is a secret."""
_PIECE = r"[A-Z]?[a-z]++|[A-Z]+(?![a-z])|\d++"

_DISTINCT = """
    ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- gldt- glrt- glptt- glcbt- glffct- glft- glimt- glagent- gloas-
    glsoat- GR1348941 sk-ant- sk-proj- sk-svcacct- sk-admin- sk-or-v1- sk_live_ sk_test_ sk_prod_ rk_live_
    rk_test_ rk_prod_ whsec_ xoxa- xoxb- xoxc- xoxe- xoxe. xoxo- xoxp- xoxr- xoxs- xapp-1- AIza GOCSPX- ya29.
    AGE-SECRET-KEY-1 ops_eyJ bedrock-api-key-Y doo_v1_ dop_v1_ dor_v1_ dp.pt. dp.st. dt0c01. duffel_live_
    duffel_test_ FLWSECK fio-u- eyJrIjoi glsa_ HRKU- lin_api_ pscale_tkn_ pscale_oauth_ pscale_pw_ PMAK-
    pypi-AgE xkeysib- sntrys_ sntryu_ shippo_live_ shippo_test_ shpat_ shpca_ shppa_ shpss_ sq0atp- sq0csp-
    dckr_pat_ sb_secret_ ATATT3 atlasv1. hooks.slack.com/services/ hooks.slack.com/workflows/
    hooks.slack.com/triggers/ discord.com/api/webhooks/ discordapp.com/api/webhooks/
    webhook.office.com/webhookb2/
"""
"""Prefixes that no ordinary name has."""

_SHORT = """
    sk- sk_ hf_ npm_ gsk_ xai- r8_ pplx- api_org_ SG. hvs. hvb. dapi glc_ fo1_ fm1a_ fm1r_ fm2_ ntn_ pnu_ pul-
    rdme_ rubygems_ sgp_ sbp_ nfp_ figd_ tskey- tk-us- p8e- sha256~ ABSK AKCp cmVmd LTAI EZAK EZTK EAAA EAAC
    EAAM CLOJARS_
"""
"""Prefixes that names have too (`sk-learn`, `npm_config`), so more of what follows must look random."""

_WHOLE = (
    r"(?:AKIA|ASIA|ABIA|ACCA)[A-Z\d]{16}\b",  # AWS
    r"AKIA[A-Z\d]++(?= \[|\.\.\.)",  # The same, cut short
    r"eyJ[\w-]{10,500}+\.eyJ[\w.-]*+",  # JSON Web Token
    r"SK[\da-f]{32}\b",  # Twilio
    r"key-[\da-f]{32}\b",  # Mailgun
    r"pat\w{14}\.[\da-f]{64}",  # Airtable
    r"[\w~.]{3}\dQ~[\w~.-]{31,34}",  # Azure
    r"(?:bot)?\d{8,10}:AA[\w-]{30,}+",  # Telegram
)
"""Patterns, for tokens whose prefix alone says too little."""


def _is_word(piece: str) -> bool:
    """Whether it is short enough for a word, and can be spoken."""
    sounds = re.sub("[cgpstw]h", "t", re.sub("(?:tions?|ities|ility)$", "", piece.lower()))
    return piece.isalpha() and len(sounds) <= 14 and not re.search("[bcdfghj-np-tv-xz]{5}", sounds)


def is_random(value: str) -> bool:
    """Whether a machine made up the value, or some run of its letters and digits."""
    if not re.search(r"[A-Za-z0-9]{8}|[a-z0-9][A-Z]", value := value[:JUDGED]):
        return False
    runs = {run: re.findall(_PIECE, run) for run in re.findall(r"[A-Za-z0-9]++", value)}
    for run, pieces in runs.items():
        if len(run) >= 8 and not run.isalpha():
            if len(run) >= 16 or len(pieces) >= 4:
                return True
        elif len(run) >= 16 and (len(run) < 4 * len(pieces) or not all(map(_is_word, pieces))):
            return True
    # Base64 can have so many separators that no run is long.
    changes = sum(len(pieces) - 1 for pieces in runs.values())
    return changes >= max(6, len(value) / 5) and not value.islower()


def is_ordinary(value: str) -> bool:
    """Whether the value could be a word, a name of two words, a number, a date, a path or an address."""
    if len(value) < 6 or re.fullmatch(r"\d{1,9}|v?\d{1,4}(?>[-.:/]\d{1,4})++", value):
        return True
    if re.match(r"(?:~|\.*+)/\.?[A-Z]?[a-z]++/[^+=]*+$", value):
        return True
    if re.fullmatch(r"[\w:~.-]*+(?>/[\w.-]*+)++|[\w.-]+\.[a-z]{2,5}", value):
        return not is_random(value)
    if not re.fullmatch(r"(?>[^\W\d]|[ .'-]){1,40}+", value):
        return False
    pieces = re.findall(_PIECE if value.isascii() else r"\w++", value)
    return len(pieces) <= 2 and all(map(_is_word, pieces))


def stretch(part: str, text: str, start: int, most: int) -> str:
    """As many repeats of the pattern `part` as there are from `start` on, up to `most` characters."""
    match = re.compile(f"(?>{part})*+").match(text, start, start + most)
    return match[0] if match else ""


def spans_by_form(text: str) -> Iterator[Span]:
    if len(text) >= 12:
        yield from _tokens(text)
    if "PRIVATE KEY" in text:
        yield from _private_keys(text)


@cache
def _token_start() -> re.Pattern[str]:
    distinct, short = ("|".join(prefixes.replace(".", r"\.").split()) for prefixes in (_DISTINCT, _SHORT))
    # A token can also follow a written-out line end, a colour code or a percent escape.
    boundary = r"(?:(?<![A-Za-z\d])|(?<=\\n)|(?<=\dm)|(?<=%\w\w))"
    return re.compile(rf"(?=\S{{12}}){boundary}(?:({distinct})|({short})|{'|'.join(_WHOLE)})")


def _tokens(text: str) -> Iterator[Span]:
    done = 0
    for prefix in _token_start().finditer(text):
        if not prefix.lastindex:
            yield prefix.span()
        elif prefix.start() >= done:
            # The path of a webhook can hold an @.
            part = r"[\w+/=-]++|\.(?=\w)" + "|@" * prefix[0].endswith("/")
            body = stretch(part, text, prefix.end(), JUDGED)
            is_cut = text.startswith(CUT_MARKS, prefix.end() + len(body))
            if _is_token_body(body, distinct=bool(prefix[1])) or (is_cut and is_random(body)):
                done = prefix.end() + len(stretch(part, text, prefix.end(), len(text)))
                yield prefix.start(), done


def _is_token_body(body: str, distinct: bool) -> bool:
    if distinct:
        is_long = len(body) >= (10 if body[:3].isdigit() else 24)
        return is_long or is_random(body) or not all(map(is_ordinary, re.findall(r"[A-Za-z0-9]{6,}+", body)))
    name = body.partition("/")[0]
    return len(body) >= 20 and (name.isalnum() or not name.islower()) and is_random(name)


def _private_keys(text: str) -> Iterator[Span]:
    """The base64 after a BEGIN line or before an END line. A log's tail can hold either without the other."""
    done = 0
    for marker in re.finditer(r"-----(BEGIN|END)[ A-Z\d]{0,30}PRIVATE KEY(?: BLOCK)?-----", text):
        begins, longest = marker[1] == "BEGIN", 13_000
        start = marker.end() if begins else max(done, marker.start() - longest)
        end = text.find("-----", start, start + longest) if begins else marker.start()
        end = start + longest if end < 0 else end
        done, previous = end, -longest
        for run in re.compile(r"(?:\\n|(?<!\\))([A-Za-z\d+/=]++)").finditer(text, start, end):
            is_body = len(run[1]) >= 16 and not run[1].islower() and is_random(run[1].replace("/", "A"))
            is_last = run.start() - previous <= 20 and text.find("-----END", run.end(), run.end() + 28) > 0
            if is_body or is_last:
                previous = run.end()
                yield run.span(1)

"""Where a text holds a secret: what has a secret's form, and what stands in a secret's place.

Text can be hostile, so every pattern is possessive or bounded. Each rule first makes a cheap test, since most
texts hold nothing and compiling a pattern costs more than using it.
"""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Literal, NamedTuple

from fmstart.home import token_formats
from fmstart.model.lines import TRUNCATED

Span = tuple[int, int]
Kind = Literal["password", "token", "maybe", ""]
"""What a name holds. People choose passwords, so one can be a word. `ROUTING_KEY` is a maybe."""

CUT_MARKS = (TRUNCATED, "...")
"""Readers shorten long lines, and a cut can fall inside a secret."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_PASSWORD_ENDINGS = ("password", "passwd", "passphrase", "passcode", "sshpass", "dbpass", "pgpass")
_TOKEN_ENDINGS = ("token", "secret", "apikey", "accesskey", "secretkey", "privatekey")
_SECRET_KEYS = _words("api secret access private signing encryption master license auth account subscription")
_MAYBES = _words("key keys secrets auth authorization cookie credential credentials creds pat sig")
_MAYBES |= _words("signature bearer jwt pairing webhook")
_PLAIN_KEYS = _words("public publishable idempotency cache shard sort partition foreign dedup config resolve")
_DOUBTFUL_BEFORE = _words("page next continuation max min num per no ask has use require")
_HARMLESS_LAST = _words("file path dir url uri id ids name arn prefixes limit sock expiry at sha commit")
_QUALIFIERS = _words("prod production staging dev test live local old new ro rw b64 base64 value")
_HINTS = ("pass", "pw", "token", "secret", "key", "auth", "cookie", "cred", "sig", "bearer", "jwt", "_pat")
_STATES = _words("""
    true false yes no on off none null nil empty unset set missing required optional expired invalid valid ok
    revoked rotated redacted hidden enabled disabled unknown done string str
""")
_PROSE = _words("""
    flag option argument parameter switch value prompt support instead again before after because when which
    that from with without should would could must will cannot wrong incorrect reset weak correct field input
""")
_NAME_CHARACTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-"
_PIECE = r"[A-Z]?[a-z]++|[A-Z]+(?![a-z])|\d++"
_BARE = r"""(?:[^\s"'`&;,\\]++|\\(?![n"])|[&;,](?![\w .\[\]-]{1,30}=|\s))"""
"""A stretch of an unquoted value. The next parameter of a URL or a connection string ends the value."""
_IN_A_TOKEN = r"[\w+/=-]++|\.(?=\w)"
_IN_AN_ADDRESS = rf"{_IN_A_TOKEN}|@"
_JUDGED = 100
"""How many characters of a value decide whether it is a secret."""


@lru_cache(maxsize=4096)
def kind_of(name: str) -> Kind:
    """Of a variable, flag, parameter, header or field."""
    if not any(hint in name.lower() for hint in (*_HINTS, "webhook", "pairing")):
        return ""
    words = re.findall(r"[a-z]++(?:64)?", re.sub("(?<=[a-z])(?=[A-Z])", "_", name[-100:]).lower())
    while words[1:] and words[-1] in _QUALIFIERS:
        words.pop()
    before, last = ["", "", *words][-2:]
    is_key = last in ("key", "keys")
    if (is_key and before in _PLAIN_KEYS) or (last in _HARMLESS_LAST and "webhook" not in words):
        return ""
    if before not in _DOUBTFUL_BEFORE:
        if last.endswith(_PASSWORD_ENDINGS) or last in ("pass", "pw", "pwd"):
            return "password"
        if last.endswith(_TOKEN_ENDINGS) or (is_key and before in _SECRET_KEYS):
            return "token"
    maybe = any(word in _MAYBES or word.endswith(_PASSWORD_ENDINGS + _TOKEN_ENDINGS) for word in words)
    return "maybe" if maybe else ""


def _is_word(piece: str) -> bool:
    return piece.isalpha() and len(piece) <= 14 and not re.search("(?i)[bcdfghj-np-tv-xz]{5}", piece)


def is_random(value: str) -> bool:
    """It, or some run of its letters and digits, was made by a machine and not spelled by a person."""
    if not re.search(r"[A-Za-z0-9]{8}|[a-z0-9][A-Z]", value := value[:_JUDGED]):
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
    """It could be a word, a name of two words, a number, a date, a path or an address."""
    if len(value) < 6 or re.fullmatch(r"\d{1,9}|v?\d{1,4}(?:[-.:/]\d{1,4})++", value):
        return True
    if re.match(r"(?:~|\.*+)/\.?[A-Z]?[a-z]++/[^+=]*+$", value):
        return True
    if re.fullmatch(r"[\w:~.-]*+(?:/[\w.-]*+)++|[\w.-]+\.[a-z]{2,5}", value):
        return not is_random(value)
    if not re.fullmatch(r"(?:[^\W\d]|[ .'-]){1,40}+", value):
        return False
    pieces = re.findall(_PIECE if value.isascii() else r"\w++", value)
    return len(pieces) <= 2 and all(map(_is_word, pieces))


def is_secret_value(kind: Kind, value: str) -> bool:
    """For the value of a name of that kind, when nothing else marks it as a secret."""
    if kind == "maybe":
        # `pending-reply-3fa9c2e1` is a name, and `me:hunter2` is a login.
        is_name = is_ordinary(value) or re.match(r"[a-z]{3,}+[-_][a-z]{3,}+[-_]", value)
        login = re.fullmatch(r"[\w.@-]++:([^:/]++)", value)
        has_sign = re.search(r"\w[!#$%^&*]", value) and re.search(r"\d", value) and " " not in value
        return not is_name and bool(is_random(value) or has_sign or (login and not is_ordinary(login[1])))
    return bool(kind) and not is_ordinary(value)


def _is_placeholder(value: str) -> bool:
    """It only stands for a value, or tells its state: `$TOKEN`, `<yours>`, `***`, `GH_TOKEN`, `expired`."""
    return (
        value.lower() in _STATES
        or not value.strip("*x.…_-?|>=")
        or value.startswith(("<", "[", "{", "$(", "${"))
        or bool(re.fullmatch(r"[A-Z]++_[A-Z_]++=", value))
        or bool(re.fullmatch(r"\$(?:[A-Z_][A-Z\d_]*+|[a-z_]++|\d)|%\w++%?", value))
        or (bool(re.fullmatch(r"[A-Z]++(?:_[A-Z]++)++|TOKEN|PASSWORD", value)) and bool(kind_of(value)))
    )


def spans(text: str) -> Iterator[Span]:
    """In no order. They may overlap, and none holds a line end."""
    if not text.isascii():
        for typeset, plain in zip("\xa0“”‘’", " \"\"''", strict=True):
            text = text.replace(typeset, plain)
    if len(text) >= 12:
        yield from _tokens(text)
    if "PRIVATE KEY" in text:
        yield from _private_keys(text)
    if "://" in text or "@tcp(" in text:
        yield from url_credentials(text)
    # Through ASCII, because the lower case of some other letters is longer.
    lower = text.encode("ascii", "replace").decode().lower()
    if any(hint in lower for hint in _HINTS):
        yield from _named_values(text, lower)
    if "authorization" in lower or "bearer " in lower or "cookie:" in lower:
        yield from _headers(text, lower)
    if " -" in text and any(program in text for program in _SHORT_FLAGS):
        yield from _short_flags(text)


@cache
def _token_start() -> re.Pattern[str]:
    distinct, short = (
        "|".join(prefixes.replace(".", r"\.").split())
        for prefixes in (token_formats.DISTINCT, token_formats.SHORT)
    )
    # A token can also follow a written-out line end, a colour code or a percent escape.
    boundary = r"(?:(?<![A-Za-z\d])|(?<=\\n)|(?<=\dm)|(?<=%\w\w))"
    return re.compile(rf"(?=\S{{12}}){boundary}(?:({distinct})|({short})|{'|'.join(token_formats.WHOLE)})")


def _tokens(text: str) -> Iterator[Span]:
    done = 0
    for start in _token_start().finditer(text):
        if not start.lastindex:
            yield start.span()
        elif start.start() >= done:
            part = _IN_AN_ADDRESS if start[0].endswith("/") else _IN_A_TOKEN
            body = _stretch(part, text, start.end(), _JUDGED)
            is_cut = text.startswith(CUT_MARKS, start.end() + len(body))
            if _is_a_tokens_body(body, distinct=bool(start[1])) or (is_cut and is_random(body)):
                done = start.end() + len(_stretch(part, text, start.end(), len(text)))
                yield start.start(), done


def _is_a_tokens_body(body: str, distinct: bool) -> bool:
    if distinct:
        runs = re.findall(r"[A-Za-z0-9]{6,}+", body)
        return is_random(body) or not all(map(is_ordinary, runs)) or (body[:3].isdigit() and len(body) > 9)
    name = body.partition("/")[0]
    is_dense = name.isalnum() or not name.islower()
    return len(body) >= 20 and is_dense and is_random(name)


def _stretch(part: str, text: str, start: int, most: int) -> str:
    """As many repeats of the pattern `part` as there are from `start` on."""
    match = re.compile(f"(?:{part})*+").match(text, start, start + most)
    return match[0] if match else ""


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


def url_credentials(text: str) -> Iterator[Span]:
    # A password may hold an @ or a slash. Digits that end the host are a port.
    user, not_a_port = r"""([^/?#\s@:'"\[]{0,200}+)""", r"(?!\d++(?![\w@!$%*+-]))"
    password = r"""[^\s'"/]{1,200}(?=@)|[^\s'"@]{1,200}+(?=@)|[^\s'"/@]{1,200}?(?= \[truncated]|\.\.\.)"""
    for url in re.finditer(rf"://{user}(?::{not_a_port}({password})|(?=@))", text):
        if is_random(url[1]):
            yield url.span(1)
        if url[2] and not _is_placeholder(url[2]):
            yield url.span(2)
    if "@tcp(" in text:
        yield from (dsn.span(1) for dsn in re.finditer(r"\w:([^\s:]{1,200})@tcp\(", text))


class _Place(NamedTuple):
    """A name that may be a secret's, and where its value starts."""

    before: str
    """The character before the name."""
    name: str
    link: str
    start: int


def _places(text: str, lower: str) -> Iterator[_Place]:
    """`NAME=value`, `"name": "value"`, `name: value`, `--name value`, `<name>value` and `name is value`."""
    closing, gap = r"""(?:\\?["']|\]|\*\*|`)?+""", r"[ \t]{0,20}+"
    assigns = rf"{closing}({gap}(?:=>|:=|[=:](?![=:]))(?:\*\*(?= ))?{gap})"
    for end in re.finditer(rf"(?:{'|'.join(_HINTS)})[\w.-]{{0,60}}+(?={assigns}|(>| is | ))", lower):
        head = text[max(0, end.start() - 60) : end.start()]
        before = head.rstrip(_NAME_CHARACTERS)
        name = (head[len(before) :] + text[slice(*end.span())]).removeprefix("n" * before.endswith("\\"))
        yield _Place(before[-1:], name, end[1] or end[2], max(end.end(1), end.end(2)))


def _named_values(text: str, lower: str) -> Iterator[Span]:
    done = 0
    for place in _places(text, lower):
        start = place.start
        if start < done or not (kind := kind_of(place.name)) or place[:2] == ("[", "key"):
            continue
        quote = text[start : start + 2] if text.startswith('\\"', start) else text[start : start + 1]
        if quoted := quote in ('"', "'", "`", '\\"'):
            start += len(quote)
        part = rf"[^{quote[-1]}\\\n ]++| (?!\[truncated])|(?!{re.escape(quote)})\\." if quoted else _BARE
        if place.link == ">":
            part = r"[^<\s]++" if place.before == "<" else "(?!)"
        value = _stretch(part, text, start, _JUDGED)
        rest = text[start : start + 2 * _JUDGED].partition("\n")[0].rstrip()
        if _is_secret_there(place, kind, value if quoted else _unpunctuated(value), quoted, rest):
            value = _stretch(part, text, start, len(text))
            done = start + len(value if quoted else _unpunctuated(value))
            yield start, done


def _unpunctuated(value: str) -> str:
    return value.rstrip(".,:;?)]}")


def _is_secret_there(place: _Place, kind: Kind, value: str, quoted: bool, rest: str) -> bool:
    """The more the place looks like code and the less like a sentence, the less the value has to show.

    `rest` is the line from the value on.
    """
    name, link = place.name, place.link
    if _is_placeholder(value) or value[0] == " " or ("://" in value and kind == "maybe"):
        return False
    is_flag, is_spaced = name.startswith("--"), link in (" ", " is ")
    is_code = link in ("=", ">") or (quoted and (is_flag or not is_spaced))
    if kind == "maybe" or name.lower() in ("pass", "pw", "pwd"):
        in_url = link == "=" and place.before in ("?", "&", "#")
        if link == "=" and kind == "password":
            return in_url or not is_ordinary(value)
        if in_url and name != "key":
            return not is_ordinary(value)
        return (is_code or is_flag or not (is_spaced or name.isalpha())) and is_secret_value("maybe", value)
    is_literal = quoted or is_flag or (link == "=" and name.isupper())
    if not is_literal and re.match(r"[a-z_][A-Za-z_.]*+[(\[]|[a-z_]++(?:\.[A-Za-z_]++)++$", value):
        return False  # Code that fetches the secret.
    if is_code:
        is_path = value.startswith(("/", "~/", "./")) and is_ordinary(value)
        is_choice = link == "=" and is_ordinary(value) and re.search(r"\?(?!\S)| or ", rest)
        is_count = value.isdigit() and len(value) < 6
        return not is_path and not (kind == "token" and (is_choice or is_count))
    if is_spaced and not (is_flag and link == " "):
        if re.fullmatch(r"[\da-f]{7,12}|[\da-f]{40}", value):
            return False  # A commit.
        is_mixed = not is_ordinary(value) and re.search(r"[A-Za-z][\d!@#$%^&*]", value)
        return is_secret_value("maybe", value) or (kind == "password" and bool(is_mixed))
    if is_flag:
        longest_word = 4 if kind == "password" else 9
        is_word = value.isalpha() and value.islower() and not kind_of(value)
        is_prose = is_word and (len(value) <= longest_word or _is_prose(value))
        return not is_prose and (value[0].isalnum() or not is_ordinary(value)) and value[:2] != "--"
    if kind == "password" and (value == rest or value.isdigit()) and len(value) > 4 and value.isalnum():
        return not _is_prose(value.lower())
    return not is_ordinary(value)


def _is_prose(word: str) -> bool:
    return word in _PROSE or word.endswith(("ed", "ing", "ly", "ts", "ks", "ls", "ds"))


def _headers(text: str, lower: str) -> Iterator[Span]:
    schemes = "bearer|basic|token|digest|negotiate|apikey|bot|ssws"
    header = rf"""authorization\\?["']?[:=] ?\\?["']?(?:((?:{schemes}) ++))?+|bearer ++"""
    for match in re.finditer(rf"(?:{header})([\w.~+/=:|-]*[\w/=+])", lower):
        value = text[slice(*match.span(2))]
        is_prose = value.isalpha() and value.islower() and (len(value) <= 6 or _is_prose(value))
        if not _is_placeholder(value) and (not is_prose if match[1] else is_random(value)):
            yield match.span(2)
    for cookies in re.finditer(r"""cookie: ((?:[\w.-]++=[^\s;"']*+(?:; )?+)++)""", lower):
        for cookie in re.compile(r"=([^\s;]++)").finditer(text, *cookies.span(1)):
            if not is_ordinary(cookie[1]):
                yield cookie.span(1)


_SHORT_FLAGS = {
    "curl": r"""(?:-u ?|--user[ =])["']?[^\s:]{0,100}+:""",
    "mysql": "-p",
    "mariadb": "-p",
    "sshpass": "-p ?",
    "mongo": "-p ",
    "docker login": "-p ",
    "az login": "-p ",
    "redis-cli": "-a ",
}
"""Flags that take a password only after these programs. Elsewhere `-p` is a port or a path."""


def _short_flags(text: str) -> Iterator[Span]:
    for program, flag in _SHORT_FLAGS.items():
        command = rf"""{program}[a-z]{{0,5}}+(?: [^\s|;&]{{1,200}}+){{0,12}}? {flag}["']?+([^\s"'`]++)"""
        for match in re.finditer(command, text) if program in text else ():
            # Not the ports of `docker run --name mysql -p3306:3306`.
            if not _is_placeholder(match[1]) and not re.match(r"[\d.]++:\d", match[1]):
                yield match.span(1)

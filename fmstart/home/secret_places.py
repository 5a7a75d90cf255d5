"""Secrets that are known by their place: after a secret's name, in a URL, in a header or after a flag.

Text can be hostile, so every pattern is possessive or bounded. Each rule first makes a cheap test, since most
texts hold nothing and compiling a pattern costs more than using it.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Literal, NamedTuple

from fmstart.home.secret_forms import JUDGED, Span, is_ordinary, is_random, stretch

SecretKind = Literal["password", "token", "maybe", ""]
"""What a name holds. People choose passwords, so one can be a word. `ROUTING_KEY` is a maybe."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# The words of names. Every name that is worth a closer test holds one of the hints.
_HINTS = ("pass", "pw", "token", "secret", "key", "auth", "cookie", "cred", "sig", "bearer", "jwt", "_pat")
_PASSWORD_ENDINGS = ("password", "passwd", "passphrase", "passcode", "sshpass", "dbpass", "pgpass")
_SHORT_FOR_PASSWORD = ("pass", "pw", "pwd")
_TOKEN_ENDINGS = ("token", "secret", "apikey", "accesskey", "secretkey", "privatekey")
_SECRET_KEYS = _words("api secret access private signing encryption master auth account subscription")
_PLAIN_KEYS = _words("public publishable idempotency cache shard sort partition foreign dedup config resolve")
_MAYBES = _words("key keys secrets auth authorization cookie credential credentials creds pat sig")
_MAYBES |= _words("signature bearer jwt pairing webhook")
_DOUBTFUL_BEFORE = _words("page next continuation max min num per no ask has use require design pad eos stop")
_DOUBTFUL_BEFORE |= _words("total budget")
_HARMLESS_LAST = _words("file path dir url uri id ids name arn prefixes limit sock expiry at sha commit")
_QUALIFIERS = _words("prod production staging dev test live local old new ro rw b64 base64 value")

# The words that stand where a value would.
_STATES = _words("""
    true false yes no on off none null nil empty unset set missing required optional expired invalid valid ok
    revoked rotated redacted hidden enabled disabled unknown done string str n/a tbd todo failed denied
    timeout mandatory read write read-only bcrypt scrypt argon2 argon2id pbkdf2 ed25519 rsa2048 rsa4096
""")
_ARTICLES = _words("a an the this that its our your their new old no any each both all")
_PROSE = _ARTICLES | _words("""
    and or vs but nor so if as than then in into of to for from with without by via at per after before
    because when where which while unless until is are was were be has have had do does did can cannot could
    may must should will would not now only also still too just never always again instead here there first it
    flag option argument arg parameter switch value field input prompt support auth header token
    wrong incorrect reset weak correct broken gone fix add use pass make keep drop remove accept parse
    everywhere today
""")

_SPOKEN_LINKS = (" is ", " is: ", " was ", " set to ", " -> ", " | ")
_NAME_CHARACTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-"
_UNQUOTED = r"""[^\s"'`&;,，。、；）」\\\]]++|\](?!\()|\\(?![n"])|[&;,](?![\w .\[\]-]{1,30}=|\s)"""
"""A stretch of an unquoted value. The next parameter of a URL, or the rest of a Markdown link, ends it."""
_COMMAND_FLAGS = {
    "curl": r"""(?:-u ?|--user[ =])["']?(?:[^\s:]{0,100}+:|(?=[\w-]{20,100}+:))""",
    "mysql": "-p",
    "mariadb": "-p",
    "sshpass": "-p ?",
    "mongo": "-p ",
    " login": "-p ",
    "redis-cli": "-a ",
    "IDENTIFIED": "BY ",
}
"""What takes a password only after a certain word. Elsewhere `-p` is a port or a path."""


@lru_cache(maxsize=4096)
def kind_of(name: str) -> SecretKind:
    """`name` is that of a variable, flag, parameter, header or field."""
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
        if last.endswith(_PASSWORD_ENDINGS) or last in _SHORT_FOR_PASSWORD:
            return "password"
        if last.endswith(_TOKEN_ENDINGS) or (is_key and before in _SECRET_KEYS):
            return "token"
    maybe = any(word in _MAYBES or word.endswith(_PASSWORD_ENDINGS + _TOKEN_ENDINGS) for word in words)
    return "maybe" if maybe else ""


def is_secret_value(kind: SecretKind, value: str) -> bool:
    """For the value of a name of that kind, when nothing else marks the value as a secret."""
    if kind != "maybe":
        return bool(kind) and not is_ordinary(value)
    # `pending-reply-3fa9c2e1` is a name, and `me:hunter2` is a login.
    is_name = is_ordinary(value) or re.match(r"[a-z]{2,}+[-_][a-z]{3,}+[-_]", value)
    login = re.fullmatch(r"[\w.@-]++:([^:/]++)", value)
    has_sign = re.search(r"\w[!#$%^&*]", value) and re.search(r"\d", value) and " " not in value
    return not is_name and bool(is_random(value) or has_sign or (login and not is_ordinary(login[1])))


def _is_placeholder(value: str) -> bool:
    """Whether it only stands for a value, or tells its state: `$TOKEN`, `<yours>`, `***`, `expired`."""
    variable = r"\$(?:[({].*|[A-Z_][A-Z\d_]*+|[a-z_]++|\d)|%\w++%?|[A-Z]++_[A-Z_]++="
    return bool(
        value.lower() in _STATES
        or not value.strip("*x.…_-?|>=()")
        or re.fullmatch(rf"""{variable}|\{{\{{.*|[<\[{{][^\d!]*+""", value)
        or re.fullmatch(r"[A-Z][A-Za-z]+(?:Error|Exception)", value)
        or (re.fullmatch(r"[A-Z]++(?>_[A-Z]++)++|TOKEN|PASSWORD", value) and kind_of(value))
    )


def _is_prose(word: str) -> bool:
    """Whether it is a common word, or has an ending that English grammar gives."""
    return word in _PROSE or bool(re.fullmatch(r"[a-z]{2,}(?:ed|ing|ly|tion|[^su]s)", word))


def spans_by_place(text: str) -> Iterator[Span]:
    if not text.isascii():
        for typeset, plain in zip("\xa0“”‘’：", " \"\"'':", strict=True):
            text = text.replace(typeset, plain)
    if "://" in text or "@tcp(" in text:
        yield from url_credentials(text)
    # Through ASCII, because the lower case of some other letters is longer.
    lower = text.encode("ascii", "replace").decode().lower()
    if any(hint in lower for hint in _HINTS):
        yield from _named_values(text, lower)
    if "authorization" in lower or "bearer " in lower or "cookie:" in lower:
        yield from _headers(text, lower)
    for word, flag in _COMMAND_FLAGS.items():
        if word in text:
            command = rf"""{word}[a-z]{{0,5}}+(?: [^\s|;&]{{1,200}}+){{0,12}}? {flag}["']?+([^\s"'`]++)"""
            for match in re.finditer(command, text):
                # Not the ports of `docker run --name mysql -p3306:3306`.
                if not _is_placeholder(match[1]) and not re.match(r"[\d.]++:\d|(?:flag|option)\b", match[1]):
                    yield match.span(1)


def url_credentials(text: str) -> Iterator[Span]:
    # A user may be an e-mail address, and a password hold an @ or a slash. Digits after a host are a port.
    user = r"""([^/?#\s@:'"\[]{0,200}+)(?:@[\w.-]{1,200}+(?=:[^\s/@]{1,200}+@))?"""
    not_a_port = r"(?!\d++(?![\w@!$%*+-]))"
    password = r"""[^\s'"/]{1,200}(?=@)|[^\s'"@]{1,200}+(?=@)|[^\s'"/@]{1,200}?(?= \[truncated]|\.\.\.)"""
    for url in re.finditer(rf"://{user}(?::{not_a_port}({password})|(?=@))", text):
        if is_random(url[1]):
            yield url.span(1)
        if url[2] and not _is_placeholder(url[2]) and not text.startswith("@sha256:", url.end()):
            yield url.span(2)
    if "@tcp(" in text:
        yield from (dsn.span(1) for dsn in re.finditer(r"\w:([^\s:]{1,200})@tcp\(", text))


class _Place(NamedTuple):
    """A value after a name that may be a secret's. `before` and `after` are the nearby parts of the line."""

    before: str
    name: str
    link: str
    """What joins the name to the value, such as `=`, `: ` or ` is `."""
    value: str
    quoted: bool
    after: str

    @property
    def is_flag(self) -> bool:
        """`-token` is a flag, but `-psecret` is `-p` with its value."""
        return bool(re.match(r"-(?!p[^aw])", self.name))

    @property
    def is_spaced(self) -> bool:
        return self.link.isspace() or self.link in _SPOKEN_LINKS

    @property
    def ends_its_field(self) -> bool:
        return bool(re.match(r"""["']|\s*+$|\s++#""", self.after))


def _named_values(text: str, lower: str) -> Iterator[Span]:
    """`NAME=value`, `"name": "value"`, `name: value`, `--name value`, `<name>value` and `name is value`."""
    closing, gap = r"""(?>\\?["']|\]|\*\*|`){0,2}+""", r"[ \t]{0,20}+"
    assigns = rf"{gap}(?:=>|:=|[=:](?![=:]))(?:\*\*(?= ))?{gap}"
    # The next word of a list of arguments, and the `value` that goes with a `name`.
    in_data = r"""(?<=["']), ?(?=["'])(?!.value)|,?\s{1,20}+"?value"?: ?"""
    links = rf"{closing}({assigns}|{in_data})|(>|{'|'.join(map(re.escape, _SPOKEN_LINKS))}|[ \t]{{1,20}}+)"
    done = 0
    for match in re.finditer(rf"(?:{'|'.join(_HINTS)})[\w.-]{{0,60}}+(?={links})", lower):
        link, start = match[1] or match[2], max(match.end(1), match.end(2))
        head = text[max(0, match.start() - 60) : match.start()].rpartition("\n")[2]
        before = head.rstrip(_NAME_CHARACTERS)
        # After a written-out line end, the `n` is no part of the name.
        name = (head[len(before) :] + text[slice(*match.span())]).removeprefix("n" * before.endswith("\\"))
        if name.lower() == "key" and before[:-1].rpartition(" ")[2].lower() in _SECRET_KEYS:
            name = "apikey"
        if start < done or not (kind := kind_of(name)):
            continue
        quote = text[start : start + 2] if text.startswith('\\"', start) else text[start : start + 1]
        part = r"[^<\s]++" if link == ">" else _UNQUOTED
        if quoted := quote in ('"', "'", "`", '\\"'):
            start += len(quote)
            part = rf"[^{quote[-1]}\\\n ]++| (?!\[truncated])|(?!{re.escape(quote)})\\."
        punctuation = "" if quoted else ".,:;?)]}" + "*" * ("**" in before)
        value = stretch(part, text, start, JUDGED).rstrip(punctuation)
        after = text[start + len(value) : start + 2 * JUDGED].partition("\n")[0]
        if _holds_secret(_Place(before, name, link, value, quoted, after), kind):
            done = start + len(stretch(part, text, start, len(text)).rstrip(punctuation))
            yield start, done


def _holds_secret(place: _Place, kind: SecretKind) -> bool:
    """The more a place looks like code and the less like a sentence, the less its value has to show."""
    _, name, link, value, quoted, _ = place
    if _is_placeholder(value) or value.startswith((" ", "--")) or _is_a_false_match(place):
        return False
    is_code = _is_code(place)
    if "://" in value and (kind == "maybe" or not is_code):
        return False
    if link == "=" and place.before.endswith(("?", "&", "#")) and name != "key":
        return kind != "maybe" or not is_ordinary(value)
    if kind == "maybe":
        is_labelled = is_code or place.is_flag or not (place.is_spaced or name.isalpha())
        return is_labelled and is_secret_value(kind, value)
    if name.lower() in _SHORT_FOR_PASSWORD and not (quoted and is_code):
        # These also mean other things: `PWD=/srv`, `pass=12`, `second pass: test_a1`.
        is_labelled = not place.is_spaced and value.isalnum() and _stands_out(value, kind)
        return (is_code or is_labelled) and not is_ordinary(value)
    is_literal = quoted or place.is_flag or (link == "=" and name.isupper())
    if not is_literal and re.match(
        r"[A-Za-z_][A-Za-z_.]++[(\[]|[a-z_][A-Za-z_]*+(?>\.[A-Za-z_]++)++$", value
    ):
        return False  # Code that fetches the secret.
    if is_code:
        is_path = value.startswith(("/", "~/", "./")) and is_ordinary(value)
        is_count = value.isdigit() and len(value) < 6
        return not is_path and not (kind == "token" and (is_count or _is_a_choice(place)))
    if place.is_flag and link not in _SPOKEN_LINKS:
        return not _is_about_the_flag(place)
    return _stands_out(value, kind) if place.is_spaced else _is_secret_after_a_label(place, kind)


def _is_a_false_match(place: _Place) -> bool:
    before, name, link, value, quoted, after = place
    is_element = before.endswith("<") and (after.startswith("<") or len(value) == JUDGED)
    return (
        (before[-1:], name) == ("[", "key")  # The key of a decision.
        or before.endswith("://")  # A URL's user.
        or name.endswith(".")  # The end of a sentence.
        or (link.startswith("= ") and name.isupper() and not is_random(value))  # `TOKEN= command` empties it.
        or (value >= "\u2e80" and link != "=" and not quoted)  # A sentence in a script that has no spaces.
        or (link == ">" and not is_element)
        or (link.strip() == "," and not place.is_flag)
    )


def _is_code(place: _Place) -> bool:
    """Whether the place is an assignment, a field of JSON, YAML or XML, or a quoted argument."""
    before, name, link, value, quoted, after = place
    if place.is_spaced:
        return quoted and (place.is_flag or name.lower() == "password")
    if quoted or link in ("=", ">") or (before.endswith('"') and link == ":"):
        return True
    if name.startswith("test_"):
        return False  # A test's name, and its result.
    # `rotate-api-key: open` may be about a task, unless it is in quotes as a header is.
    is_identifier = not name.isalpha() and ("_" in name or not name.islower() or after.startswith(('"', "'")))
    return is_identifier and (place.ends_its_field or "=" in link) and not _is_prose(value)


def _is_secret_after_a_label(place: _Place, kind: SecretKind) -> bool:
    """For `password: x` and `token: x`, which can also be sentences."""
    value, is_last = place.value, place.ends_its_field
    if kind == "password":
        is_one_word = (is_last or value.isdigit()) and len(value) > 4 and value.isalnum()
        return not _is_prose(value.lower()) if is_one_word else not is_ordinary(value)
    # `secret: stripe-webhook-prod created` and `invalid token: signature_check_failed` are sentences.
    is_name = re.fullmatch(r"[a-z]++(?>[-_](?!token|secret|key)(?:[a-z]++|\d{1,3}+))++", value)
    return not is_ordinary(value) and not (
        is_name and (not is_last or _is_prose(re.split("[-_]", value)[-1]))
    )


def _stands_out(value: str, kind: SecretKind) -> bool:
    """Whether a word in a sentence is too odd to be part of the sentence. A commit's hash is not."""
    if re.fullmatch(r"[\da-f]{7,12}|[\da-f]{40}", value):
        return False
    is_mixed = not is_ordinary(value) and re.search(r"[A-Za-z][\d!@#$%^&*]", value)
    return is_secret_value("maybe", value) or (kind == "password" and bool(is_mixed))


def _is_a_choice(place: _Place) -> bool:
    """`API_KEY=header or API_KEY=query?`"""
    is_offered = re.match(r"[\"'`]?,? (?:or|vs)\b", place.after) or place.before.endswith((" or ", " vs "))
    return bool(is_offered) and is_ordinary(place.value)


def _is_about_the_flag(place: _Place) -> bool:
    """`the --token syntax` and `fixed --token handling` are sentences; `deploy --token hunter` is not."""
    value, previous = place.value, place.before[:-1].rpartition(" ")[2].lower()
    if not value[0].isalnum():
        return is_ordinary(value)
    if value in _PROSE or (previous in _ARTICLES and value.isalpha() and value.islower()):
        return True
    follows_a_program = previous[-1:].isalnum() and not _is_prose(previous)
    return _is_prose(value) and not follows_a_program


def _headers(text: str, lower: str) -> Iterator[Span]:
    schemes = "bearer|basic|token|digest|negotiate|apikey|bot|ssws"
    header = rf"""authorization\\?["']?[:=] ?\\?["']?(?>((?:{schemes}) ++))?+|bearer ++"""
    for match in re.finditer(rf"(?:{header})([\w.~+/=:|-]*[\w/=+])", lower):
        value = text[slice(*match.span(2))]
        if not _is_placeholder(value) and (not _is_prose(value) if match[1] else is_random(value)):
            yield match.span(2)
    for cookies in re.finditer(r"""cookie: ((?>[\w.-]++=[^\s;"']*+(?>; )?+)++)""", lower):
        for cookie in re.compile(r"=([^\s;]++)").finditer(text, *cookies.span(1)):
            if not is_ordinary(cookie[1]):
                yield cookie.span(1)

"""The parts of a status line, and the cap on its length."""

LINE_CAP = 220
TRUNCATED = " [truncated]"


def cap(line: str, limit: int = LINE_CAP) -> str:
    return line if len(line) <= limit else line[: limit - len(TRUNCATED)] + TRUNCATED


def verb_of(line: str) -> str:
    first, *rest = line.partition(":")[0].partition("[")[0].lower().split() or [""]
    return " ".join([first, *(word for word in rest if not _is_correlation(word))])


def _is_correlation(word: str) -> bool:
    return len(word) == 21 and word.startswith("corr=") and not word[5:].strip("0123456789abcdef")

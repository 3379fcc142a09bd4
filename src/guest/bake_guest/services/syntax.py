"""The text formats of systemd.syntax(7): unit files, quoted words, environment files and time spans."""

from __future__ import annotations

from .errors import ServiceError

BLANKS = " \t\r\n"
HEX_DIGITS = "0123456789abcdefABCDEF"
ESCAPES = {"a": "\a", "b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v", "s": " "}
ESCAPES.update({char: char for char in "\\\"'"})
SECONDS = {
    name: seconds
    for names, seconds in (
        ("us usec", 1e-6),
        ("ms msec", 1e-3),
        ("s sec second seconds", 1.0),
        ("m min minute minutes", 60.0),
        ("h hr hour hours", 3600.0),
        ("d day days", 86400.0),
        ("w week weeks", 604800.0),
    )
    for name in names.split()
}


def parse_unit(text: str) -> list[tuple[str, str, str]]:
    """Each assignment as section, key and value. As in systemd, a line that is neither is passed over."""
    assignments = []
    section = pending = ""
    for raw in [*text.lstrip("\ufeff").split("\n"), ""]:
        if raw.lstrip(BLANKS).startswith(("#", ";")):
            continue
        line = raw.rstrip("\r")
        if (len(line) - len(line.rstrip("\\"))) % 2:
            pending += line[:-1] + " "
            continue
        line, pending = (pending + line).strip(BLANKS), ""
        key, equals, value = line.partition("=")
        if line.startswith("[") and line.endswith("]"):
            section = line[1:-1]
        elif section and key and equals:
            assignments.append((section, key.rstrip(BLANKS), value.lstrip(BLANKS)))
    return assignments


def _escape_at(text: str, at: int) -> tuple[str, int]:
    """What the backslash before `at` stands for, and how many characters it takes."""
    letter, digits = text[at : at + 1], text[at + 1 : at + 3]
    if letter in ESCAPES:
        return ESCAPES[letter], 1
    if letter == "x" and len(digits) == 2 and not digits.strip(HEX_DIGITS) and digits != "00":
        return bytes.fromhex(digits).decode("utf-8", "surrogateescape"), 3
    return "\\" + letter, 1


def split_words(text: str) -> list[str]:
    words = []
    word: str | None = None
    quote = ""
    at = 0
    while at < len(text):
        char = text[at]
        at += 1
        if char == "\\":
            meaning, length = _escape_at(text, at)
            word, at = (word or "") + meaning, at + length
        elif char == quote or (not quote and char in "\"'"):
            word, quote = word or "", "" if quote else char
        elif quote or char not in BLANKS:
            word = (word or "") + char
        elif word is not None:
            words.append(word)
            word = None
    if quote:
        raise ServiceError(f"a quote is not closed in: {text}")
    return words if word is None else [*words, word]


def parse_environment(text: str) -> dict[str, str]:
    """An EnvironmentFile: a shell's quoting, with nothing expanded."""
    variables = {}
    lines = iter(text.replace("\r\n", "\n").split("\n"))
    for line in lines:
        key, equals, rest = line.lstrip(BLANKS).partition("=")
        if not equals or not key.rstrip().isidentifier():
            continue
        rest, value, quote = rest.lstrip(BLANKS), "", ""
        at = kept = 0
        bare = False
        while at < len(rest) or quote:
            char = rest[at : at + 1]
            at += 1
            if not char or (char == "\\" and at == len(rest) and quote != "'"):
                following = next(lines, None)
                if following is None:
                    break
                value, rest, at = value + ("" if char else "\n"), following, 0
            elif char == "\\" and (not quote or (quote == '"' and rest[at] in '"\\`$')):
                value, at = value + rest[at], at + 1
            elif char == quote or (not quote and not bare and char in "\"'"):
                quote = "" if quote else char
            else:
                value += char
                bare = bare or not quote
                if not quote and char in BLANKS:
                    continue
            kept = len(value)
        variables[key.rstrip()] = value[:kept]
    return variables


def parse_seconds(text: str) -> float:
    if text == "infinity":
        return float("inf")
    total, rest = 0.0, text.strip()
    try:
        while True:
            after_number = rest.lstrip("0123456789.")
            number, after_number = rest[: len(rest) - len(after_number)], after_number.lstrip()
            rest = after_number.lstrip("abcdefghijklmnopqrstuvwxyz")
            total += float(number) * SECONDS[after_number[: len(after_number) - len(rest)] or "s"]
            rest = rest.lstrip()
            if not rest:
                return total
    except (KeyError, ValueError):
        raise ServiceError(f"not a time span: {text}") from None


def is_true(text: str) -> bool:
    return text.lower() in ("1", "yes", "y", "true", "t", "on")


def unescape_name(text: str) -> str:
    """Undoes systemd-escape."""
    first, *escaped = text.replace("-", "/").split("\\")
    for piece in escaped:
        meaning, length = _escape_at(piece, 0)
        first += meaning + piece[length:]
    return first


def expand_specifiers(text: str, values: dict[str, str]) -> str:
    pieces = []
    while "%" in text:
        before, _, after = text.partition("%")
        pieces += [before, "%" if after[:1] == "%" else values.get(after[:1], "%" + after[:1])]
        text = after[1:]
    return "".join(pieces) + text


def expand_variables(word: str, variables: dict[str, str]) -> list[str]:
    """`$NAME` alone becomes any number of words; `${NAME}` stays within its word."""
    if word.startswith("$") and word[1:].isidentifier():
        return split_words(variables.get(word[1:], ""))
    expanded = ""
    while "$" in word:
        before, _, after = word.partition("$")
        name, closed, rest = after[1:].partition("}")
        if after.startswith("{") and closed and name.isidentifier():
            expanded, word = expanded + before + variables.get(name, ""), rest
        else:
            expanded, word = expanded + before + "$", after.removeprefix("$")
    return [expanded + word]

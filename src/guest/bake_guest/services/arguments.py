"""systemctl's command line. argparse would double the time of a query."""

from __future__ import annotations

from .errors import ServiceError

SHORT = {"q": "quiet", "l": "full", "a": "all", "f": "force", "h": "help", "p": "property", "P": "P"}
SHORT.update(t="type", n="lines", s="signal", o="output")
WITH_VALUE = "property P type lines signal output root state preset-mode job-mode kill-who kill-whom legend machine"
SWITCHES = (
    "quiet full all force help version system user global now runtime value plain failed wait no-block no-pager "
    "no-legend no-reload no-ask-password no-warn no-wall ignore-dependencies"
)


class Arguments:
    def __init__(self, argv: list[str]) -> None:
        self.options: dict[str, list[str]] = {}
        words: list[str] = []
        rest = list(argv)
        while rest:
            word = rest.pop(0)
            if word == "--":
                words, rest = words + rest, []
            elif word.startswith("--"):
                name, equals, value = word[2:].partition("=")
                self._take(word, name, value if equals else None, rest)
            elif word.startswith("-") and word != "-":
                name = SHORT.get(word[1], "")
                if word[2:] and name in SWITCHES.split():
                    rest.insert(0, "-" + word[2:])
                self._take(word, name, word[2:] or None, rest)
            else:
                words.append(word)
        self.verb, *self.names = words or ["list-units"]

    def _take(self, word: str, name: str, value: str | None, rest: list[str]) -> None:
        if name in SWITCHES.split():
            self.options[name] = []
        elif name not in WITH_VALUE.split():
            raise ServiceError(f"bake's systemctl does not know the option {word}.")
        elif value is None and not rest:
            raise ServiceError(f"The option {word} needs a value.")
        else:
            self.options.setdefault(name, []).extend((rest.pop(0) if value is None else value).split(","))

    def has(self, name: str) -> bool:
        return name in self.options

    def values(self, name: str) -> list[str]:
        return self.options.get(name, [])

    def value(self, name: str, default: str) -> str:
        return (self.values(name) or [default])[-1]

    def matches(self, name: str) -> bool:
        """Whether a unit is one of those named, by name or by pattern."""
        from fnmatch import fnmatchcase

        return any(fnmatchcase(name, each) or fnmatchcase(name, f"{each}.service") for each in self.names)

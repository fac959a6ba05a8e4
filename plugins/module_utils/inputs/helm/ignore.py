"""What a chart's .helmignore leaves out. Helm's rules differ from Git's."""

from __future__ import annotations

from fnmatch import fnmatchcase
from typing import NamedTuple

from ...common.errors import InputError

# Helm's own default, and what would change a chart's digest with every commit.
_ALWAYS = ("templates/.?*", ".git", ".hg/", ".svn/", ".bzr/")


class _Rule(NamedTuple):
    is_negated: bool
    is_for_directories: bool
    is_for_whole_path: bool
    patterns: list[str]

    @classmethod
    def of(cls, line: str) -> _Rule:
        rule = line.removeprefix("!").removesuffix("/").replace("[^", "[!")
        return cls(line.startswith("!"), line.endswith("/"), "/" in rule, rule.removeprefix("/").split("/"))

    def matches(self, path: list[str], is_directory: bool) -> bool:
        names = path if self.is_for_whole_path else path[-1:]
        is_comparable = (is_directory or not self.is_for_directories) and len(names) == len(self.patterns)
        return is_comparable and all(map(fnmatchcase, names, self.patterns))


class IgnoreRules:
    def __init__(self, text: str, name: str) -> None:
        self._rules = list(map(_Rule.of, _ALWAYS))
        for number, line in enumerate(map(str.strip, text.split("\n")), 1):
            if line and not line.startswith("#"):
                if "**" in line:
                    raise InputError(f"{name}:{number}: Helm does not support ** here")
                self._rules.append(_Rule.of(line))

    def ignores(self, path: str, *, is_directory: bool) -> bool:
        names = path.split("/")
        # To Helm, ! does not bring a file back: it leaves out all that does not match.
        return any(rule.matches(names, is_directory) != rule.is_negated for rule in self._rules)

"""What a chart's .helmignore leaves out. Helm's rules differ from Git's."""

from __future__ import annotations

from fnmatch import fnmatchcase

from ...common.errors import InputError

# Helm's own default, and what would change a chart's digest with every commit.
_ALWAYS = ("templates/.?*", ".git", ".hg/", ".svn/", ".bzr/")


class IgnoreRules:
    def __init__(self, text: str, name: str) -> None:
        self._rules = list(_ALWAYS)
        for number, line in enumerate(map(str.strip, text.split("\n")), 1):
            if line and not line.startswith("#"):
                if "**" in line:
                    raise InputError(f"{name}:{number}: Helm does not support ** here")
                self._rules.append(line)

    def ignores(self, path: str, *, is_directory: bool) -> bool:
        # To Helm, ! does not bring a file back: it leaves out all that does not match.
        return any(_matches(rule.removeprefix("!"), path, is_directory) != rule.startswith("!") for rule in self._rules)


def _matches(rule: str, path: str, is_directory: bool) -> bool:
    if rule.endswith("/") and not is_directory:
        return False
    rule = rule.removesuffix("/").replace("[^", "[!")
    names = path.split("/") if "/" in rule else path.split("/")[-1:]
    patterns = rule.removeprefix("/").split("/")
    return len(names) == len(patterns) and all(map(fnmatchcase, names, patterns))

"""What a chart's .helmignore leaves out. Helm's rules differ from Git's."""

from __future__ import annotations

import re

from ...common.errors import InputError

# Helm's own default, and what would change a chart's digest with every commit.
_ALWAYS = ("templates/.?*", ".git", ".hg/", ".svn/", ".bzr/")
# The syntax of Go's `filepath.Match`. Unlike `fnmatch`, it has escapes, and only ^ negates a class.
_MEMBER = r"(\\.|[^\\\]-])(?:-(\\.|[^\\\]-]))?"
_TOKEN = re.compile(rf"\[(\^?)((?:{_MEMBER})+)\]|\\?.")
_WILDCARDS = {"*": "[^/]*", "?": "[^/]"}


class IgnoreRules:
    def __init__(self, text: str, name: str) -> None:
        self._rules = list(map(_rule, _ALWAYS))
        for number, line in enumerate(map(str.strip, text.split("\n")), 1):
            if line and not line.startswith("#"):
                if "**" in line:
                    raise InputError(f"{name}:{number}: Helm does not support ** here")
                try:
                    self._rules.append(_rule(line))
                except re.error:
                    raise InputError(f"{name}:{number}: has a malformed [...], or ends in a backslash") from None

    def ignores(self, path: str, *, is_directory: bool) -> bool:
        path += "/" if is_directory else ""
        # To Helm, ! does not bring a file back: it leaves out all that does not match.
        return any(bool(pattern.fullmatch(path)) != is_negated for is_negated, pattern in self._rules)


def _rule(line: str) -> tuple[bool, re.Pattern[str]]:
    """Return whether the line is negated, and a pattern for whole paths, in which a directory ends in a slash."""
    glob = line.removeprefix("!").removesuffix("/")
    start, end = "" if "/" in glob else "(?:.*/)?", "/" if line.endswith("/") else "/?"
    return line.startswith("!"), re.compile(f"{start}{_TOKEN.sub(_translate, glob.removeprefix('/'))}(?<!/){end}")


def _translate(token: re.Match[str]) -> str:
    if token[0] in ("[", "\\"):
        raise re.error("incomplete")
    if token[2] is None:
        return _WILDCARDS.get(token[0], re.escape(token[0][-1]))
    ranges = (f"{re.escape(low[-1])}-{re.escape((high or low)[-1])}" for low, high in re.findall(_MEMBER, token[2]))
    return f"[{token[1]}{''.join(ranges)}]"

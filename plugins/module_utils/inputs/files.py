"""Find the files that a path, a directory or a glob in a task's options names."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Iterator, Sequence

from ..common.errors import InputError

SUFFIXES = (".yaml", ".yml", ".json")
TEMPLATE_SUFFIXES = (*SUFFIXES, ".j2")
_WILDCARD = re.compile(r"[*?[]")


def candidates(path: str, directories: Sequence[str]) -> list[str]:
    path = os.path.expanduser(path)
    if os.path.isabs(path):
        return [path]
    return list(dict.fromkeys(os.path.normpath(os.path.join(directory, path)) for directory in directories))


def find(path: str, directories: Sequence[str]) -> str:
    """Return the full path, from the first of the directories in which it exists."""
    places = candidates(path, directories)
    for place in places:
        if os.path.exists(place):
            return place
    raise _not_found(path, places)


def expand(path: str, directories: Sequence[str], suffixes: tuple[str, ...] = SUFFIXES) -> list[str]:
    """Return the files that a file, directory or glob names, in a stable order."""
    if _WILDCARD.search(path) and not any(map(os.path.exists, candidates(path, directories))):
        matches = _glob(path, directories, suffixes)
        if not matches:
            raise _not_found(path, candidates(path, directories))
    else:
        matches = [find(path, directories)]
    files = [file for match in matches for file in (_walk(match, (), suffixes) if os.path.isdir(match) else [match])]
    if not files:
        raise InputError(f"{path}: no {', '.join(suffixes[:-1])} or {suffixes[-1]} file in {matches[0]}")
    return list(dict.fromkeys(files))


def is_there(path: str, directories: Sequence[str], suffixes: tuple[str, ...] = SUFFIXES) -> bool:
    """Return whether a path or glob names a file. A broken link counts, so that it is reported and not skipped."""
    matches = list(filter(os.path.lexists, candidates(path, directories)))[:1]
    if not matches and _WILDCARD.search(path):
        matches = _glob(path, directories, suffixes)
    return any(not os.path.isdir(each) or any(_walk(each, (), suffixes)) for each in matches)


def _not_found(path: str, places: Sequence[str]) -> InputError:
    if "://" in path:
        # The rest may hold a login, in a form that only this scheme knows.
        advice = "give a path, or as `src` an http or https URL"
        return InputError(f"{path.partition('://')[0]}://...: this kind of URL is not supported here; {advice}")
    searched = "" if list(places) == [path] else f"; looked for {', '.join(places)}"
    return InputError(f"{path}: no such file or directory{searched}")


def _glob(pattern: str, directories: Sequence[str], suffixes: tuple[str, ...]) -> list[str]:
    for place in candidates(pattern, [glob.escape(directory) for directory in directories]):
        matches = sorted(glob.glob(place, recursive=True))
        if pattern.endswith("*"):
            # Such a pattern says nothing of the type, and would match the README beside the manifests.
            matches = [match for match in matches if os.path.isdir(match) or match.lower().endswith(suffixes)]
        if matches:
            return matches
    return []


def names_in(directory: str) -> list[str]:
    """List a directory, or fail. `os.walk` skips what it cannot read, and `prune` would delete those objects."""
    try:
        return sorted(os.listdir(directory))
    except OSError as error:
        raise InputError(f"{directory}: cannot be read: {error.strerror}") from None


def _walk(directory: str, ancestors: tuple[str, ...], suffixes: tuple[str, ...]) -> Iterator[str]:
    real = os.path.realpath(directory)
    if real in ancestors:
        return
    # Hidden entries belong to editors and tools: .git, .github, macOS's ._ files.
    for path in (os.path.join(directory, name) for name in names_in(directory) if not name.startswith(".")):
        if os.path.isdir(path):
            yield from _walk(path, (*ancestors, real), suffixes)
        elif path.lower().endswith(suffixes):
            yield path

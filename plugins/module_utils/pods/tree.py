"""What `copy` knows of the files on either side, and which of them must change."""

from __future__ import annotations

import hashlib
import posixpath
from collections.abc import Callable, Mapping
from typing import NamedTuple

from ..common.errors import InputError
from ..common.objects import canonical_json

FILE, DIRECTORY, LINK, SPECIAL = "f", "d", "l", "s"
_WORDS = {FILE: "a file", DIRECTORY: "a directory", LINK: "a link", SPECIAL: "a special file"}


class Entry(NamedTuple):
    kind: str
    mode: int = 0o644
    size: int = 0
    # A file's SHA-256, or a link's target.
    content: str = ""


# By relative path, each directory before what is in it. The top is ".".
Tree = Mapping[str, Entry]


def copyable_entries(tree: Tree, source: str, warn: Callable[[str], None]) -> dict[str, Entry]:
    """Leave out special files, and refuse names outside the directory, since a pod is not trusted."""
    kept: dict[str, Entry] = {}
    for name, entry in tree.items():
        parent = kept.get(posixpath.dirname(name) or ".")
        if name != "." and (points_outside(name) or not parent or parent.kind != DIRECTORY):
            raise InputError(f"{source} lists {name!r}, which is not inside it")
        if entry.kind == SPECIAL:
            warn(f"{name!r} in {source} is not copied: it is a device, a socket or a pipe")
        else:
            kept[name] = entry
    return kept


def points_outside(path: str, start: str = "") -> bool:
    """Return whether a path, followed from the subdirectory `start`, may leave the tree.

    After any other step, `..` might go back through a link, so it is only followed at the beginning.
    """
    steps = [each for each in path.split("/") if each not in ("", ".")]
    ups = steps.count("..")
    return path.startswith("/") or steps[:ups] != [".."] * ups or ups > len([*filter(None, start.split("/"))])


def changes(source: Tree, present: Tree, mode: int | None, root: str) -> dict[str, Entry]:
    """Return the entries to write, each with its mode. A file that is replaced keeps its own, unless one is given."""
    due = {}
    for name, entry in source.items():
        old = present.get(name)
        if old and (old.kind == SPECIAL or (old.kind == DIRECTORY) != (entry.kind == DIRECTORY)):
            place = posixpath.normpath(posixpath.join(root, name))
            raise InputError(f"{place} is {_WORDS[old.kind]}, and is not replaced by {_WORDS[entry.kind]}")
        if entry.kind == FILE:
            kept = old.mode if old and old.kind == FILE else entry.mode & 0o777
            wanted = entry._replace(mode=kept if mode is None else mode)
            is_due = wanted != old
        else:
            wanted = entry._replace(mode=entry.mode & 0o777 | 0o700)
            is_due = not old or (old.kind, old.content) != (entry.kind, entry.content)
        if is_due:
            due[name] = wanted
    return due


def checksum_of_tree(tree: Tree) -> str:
    listing = sorted((name, entry.kind, entry.content) for name, entry in tree.items())
    return tree["."].content or hashlib.sha256(canonical_json(listing).encode()).hexdigest()

"""Copy between the controller and a pod: compare both sides, and write only what differs."""

from __future__ import annotations

import contextlib
import io
import os
import posixpath
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import IO, Any, NamedTuple, Protocol

from ..common.errors import InputError
from ..common.text import some
from . import scripts
from .local_files import entry_of, names_under, pack, put_in_place, read_entries, staging_directory, unpack
from .tree import DIRECTORY, FILE, LINK, SPECIAL, Tree, changes, copyable_entries, points_outside


class Shell(Protocol):
    def __call__(
        self, argv: Sequence[str], source: Callable[[], Iterable[bytes]] | None, sink: Callable[[Iterable[bytes]], Any]
    ) -> Any:
        """Run a script that is safe to repeat, with its arguments. Return what `sink` makes of its output."""


class Copied(NamedTuple):
    source: Tree
    dest: str
    changed: bool


class Copy(NamedTuple):
    shell: Shell
    dest: str
    mode: int | None
    check: bool
    warn: Callable[[str], None]

    def content_to_pod(self, data: bytes) -> Copied:
        return self._to_pod({".": entry_of([data])}, "", lambda _name: io.BytesIO(data))

    def to_pod(self, src: str, decrypted: Mapping[str, bytes]) -> Copied:
        def read(name: str) -> IO[bytes]:
            return io.BytesIO(decrypted[name]) if name in decrypted else Path(src, name).open("rb")

        return self._to_pod(self._checked(read_entries(Path(src), names_under(Path(src)), read), src), src, read)

    def from_pod(self, src: str) -> Copied:
        with contextlib.nullcontext() if self.check else staging_directory(Path(self.dest)) as stage:
            tree, messages = self.shell([scripts.SEND, scripts.as_argument(src)], None, partial(unpack, stage))
            if messages:
                self.warn(f"Part of {src} was left out, or changed while it was read: {some(messages, 20)}")
            tree = self._checked(tree, src)
            for name, each in list(tree.items()):
                if each.kind == LINK and points_outside(each.content, posixpath.dirname(name)):
                    self.warn(f"{name!r} in {src} is not copied: it is a link that leads out")
                    del tree[name]
            root, placed = self._destination(tree, src, is_into_directory=os.path.isdir(self.dest))
            due = changes(placed, read_entries(Path(root), [".", *placed]), self.mode, root)
            if due and stage:
                put_in_place(Path(root), due, stage)
        return Copied(tree, _final_path(root, placed), bool(due))

    def _to_pod(self, tree: Tree, src: str, read: Callable[[str], IO[bytes]]) -> Copied:
        for name, entry in tree.items():
            if "\n" in name or "\n" in entry.content:
                raise InputError(f"{src} has {name!r}, and a name with a line break cannot be uploaded")
        root, placed = self._destination(tree, src, is_into_directory=False)
        present = self._read_entries_in_pod(root, placed)
        if tree["."].kind == FILE and self._is_directory(next(iter(placed)), present):
            root, placed = self._destination(tree, src, is_into_directory=True)
            present = self._read_entries_in_pod(root, placed)
        due = changes(placed, present, self.mode, root)
        if due and not self.check:
            source = partial(pack, due, read if "." in placed else lambda _name: read("."))
            umask = 0o777 & ~due["."].mode if "." in due else 0o22
            self.shell([scripts.RECEIVE, scripts.as_argument(root.rstrip("/") or "/"), f"{umask:o}"], source, list)
        return Copied(tree, _final_path(root, placed), bool(due))

    def _is_directory(self, name: str, present: Tree) -> bool:
        """Return whether the destination is a directory, or a link to one."""
        if name not in present or self.dest.endswith("/"):
            return False
        found = self._read_entries_in_pod(self.dest, {}).get(".") if present[name].kind == LINK else present[name]
        return found is not None and found.kind == DIRECTORY

    def _read_entries_in_pod(self, root: str, tree: Tree) -> Tree:
        names = os.fsencode("".join(f"{name}\n" for name in tree if name != "."))
        return self.shell([scripts.LOOK, scripts.as_argument(root)], lambda: [names], scripts.parse_listing)

    def _checked(self, tree: Tree, src: str) -> dict[str, Any]:
        if "." not in tree or tree["."].kind in (SPECIAL, LINK):
            raise InputError(f"{src} is no file or directory" if tree else f"{src} does not exist")
        return copyable_entries(tree, src, self.warn)

    def _destination(self, tree: Tree, src: str, *, is_into_directory: bool) -> tuple[str, Tree]:
        """Return the directory to write in, and what is to be there, by the rules of ansible.builtin.copy."""
        base = posixpath.basename(src)
        if tree["."].kind == DIRECTORY:
            return self.dest if base in ("", ".", "..") else posixpath.join(self.dest, base), tree
        if not (is_into_directory or posixpath.basename(self.dest) in ("", ".", "..")):
            root, name = posixpath.split(self.dest)
            return root or ".", {name: tree["."]}
        if not base:
            raise InputError(f"{self.dest} is a directory, and `content` needs the name of a file")
        return self.dest, {base: tree["."]}


def _final_path(root: str, placed: Tree) -> str:
    return posixpath.normpath(posixpath.join(root, next(iter(placed))))

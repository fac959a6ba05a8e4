"""The controller's side of `copy`: look at files, pack them, and put fetched ones in place."""

from __future__ import annotations

import contextlib
import hashlib
import io
import os
import posixpath
import shutil
import stat
import tarfile
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import IO, Any

from ..common.errors import SlipwayError, TransientError
from .tree import DIRECTORY, FILE, LINK, SPECIAL, Entry, Tree, leads_out

STAGE_PREFIX = ".slipway-copy-"
_CHUNK = 256 * 1024

Open = Callable[[str], IO[bytes]]


def chunks_of(stream: IO[bytes]) -> Iterator[bytes]:
    return iter(partial(stream.read, _CHUNK), b"")


def look(root: Path, names: Iterable[str], read: Open | None = None) -> dict[str, Entry]:
    """Those of them that exist. Only the root is followed if it is a link."""
    tree = {}
    for name in names:
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):
            facts = (root / name).stat() if name == "." else (root / name).lstat()
            mode = stat.S_IMODE(facts.st_mode)
            if stat.S_ISREG(facts.st_mode):
                with read(name) if read else (root / name).open("rb") as stream:
                    tree[name] = entry_of(chunks_of(stream), mode)
            elif stat.S_ISLNK(facts.st_mode):
                tree[name] = Entry(LINK, content=os.readlink(root / name))
            else:
                tree[name] = Entry(DIRECTORY if stat.S_ISDIR(facts.st_mode) else SPECIAL, mode)
    return tree


def names_under(root: Path, name: str = ".") -> Iterator[str]:
    yield name
    if (root / name).is_dir() and (name == "." or not (root / name).is_symlink()):
        for child in sorted(os.listdir(root / name)):
            yield from names_under(root, posixpath.normpath(f"{name}/{child}"))


def entry_of(chunks: Iterable[bytes], mode: int = 0o644) -> Entry:
    digest, size = hashlib.sha256(), 0
    for chunk in chunks:
        digest.update(chunk)
        size += len(chunk)
    return Entry(FILE, mode, size, digest.hexdigest())


def pack(due: Tree, read: Open) -> Iterator[bytes]:
    """The archive for `RECEIVE`, whose members are numbers. `tarfile` could only write it, and not yield it."""
    plan, sums = "", ""
    for number, (name, entry) in enumerate(due.items()):
        plan += f"{entry.kind} {entry.mode:o} {number}\n{name}\n{entry.content if entry.kind == LINK else ''}\n"
        if entry.kind == FILE:
            sums += f"{entry.content}  {number}\n"
            with read(name) as stream:
                yield from _member(str(number), entry.size, stream, name)
    for name, text in (("sums", sums), ("plan", plan), ("end", "")):
        yield from _member(name, len(os.fsencode(text)), io.BytesIO(os.fsencode(text)), name)
    yield bytes(2 * tarfile.BLOCKSIZE)


def _member(name: str, size: int, stream: IO[bytes], source: str) -> Iterator[bytes]:
    header = tarfile.TarInfo(name)
    header.size = size
    yield header.tobuf(tarfile.GNU_FORMAT)
    for chunk in chunks_of(stream):
        size -= len(chunk)
        yield chunk
    if size:
        raise SlipwayError(f"{source} has changed while it was read")
    yield bytes(-header.size % tarfile.BLOCKSIZE)


def unpack(root: Path, due: Tree, names: Mapping[str, str], chunks: Iterable[bytes]) -> None:
    """`names` says where each of the archive's files belongs. Nothing is put in place until all are whole."""
    root.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=STAGE_PREFIX, dir=root) as directory:
        staged = {
            name: Path(directory, str(number)) for number, name in enumerate({**dict.fromkeys(names.values()), **due})
        }
        try:
            _stage(_Reader(chunks), {member: staged[name] for member, name in names.items()})
        except tarfile.TarError as error:
            raise TransientError(f"the pod's archive is damaged: {error}") from None
        found = look(Path(directory), [each.name for each in staged.values()])
        for name, entry in due.items():
            if entry.kind == FILE and found.get(staged[name].name, Entry(FILE)).content != entry.content:
                raise TransientError(f"{name} does not match its checksum, as when it changes while it is copied")
        for name, entry in due.items():
            _place(entry, staged[name], root / name)


def _stage(reader: _Reader, places: Mapping[str, Path]) -> None:
    with tarfile.open(fileobj=io.BufferedReader(reader), mode="r|", bufsize=_CHUNK) as archive:
        for member in archive:
            if leads_out(member.name):
                raise SlipwayError(f"the pod's archive has {member.name!r}, which is not inside `src`")
            place, original = (places.get(posixpath.normpath(each)) for each in (member.name, member.linkname))
            if place and member.isfile():
                with place.open("wb") as stream:
                    shutil.copyfileobj(archive.extractfile(member) or io.BytesIO(), stream, _CHUNK)
            elif place and member.islnk() and original and original != place and original.exists():
                shutil.copyfile(original, place)
    # The exit status comes after the archive's end.
    while reader.read(_CHUNK):
        pass


def _place(entry: Entry, staged: Path, place: Path) -> None:
    if entry.kind == DIRECTORY:
        place.mkdir(entry.mode, exist_ok=True)
        return
    if entry.kind == LINK:
        staged.symlink_to(entry.content)
    else:
        with contextlib.suppress(FileNotFoundError, PermissionError):
            os.chown(staged, place.lstat().st_uid, place.lstat().st_gid)
        staged.chmod(entry.mode)
    staged.replace(place)


class _Reader(io.RawIOBase):
    def __init__(self, chunks: Iterable[bytes]) -> None:
        self._chunks, self._rest = filter(None, chunks), b""

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._rest or next(self._chunks, b"")
        size = min(len(buffer), len(data))
        buffer[:size], self._rest = data[:size], data[size:]
        return size

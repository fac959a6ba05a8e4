"""The controller's side of `copy`: describe files, pack them, and put fetched ones in place."""

from __future__ import annotations

import contextlib
import hashlib
import io
import os
import posixpath
import re
import secrets
import shutil
import stat
import tarfile
import tempfile
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import IO, Any, cast

from ..common.errors import SlipwayError, TransientError
from ..common.text import one_line
from .tree import DIRECTORY, FILE, LINK, SPECIAL, Entry, Tree, points_outside

STAGE_PREFIX = ".slipway-copy-"
_CHUNK = 256 * 1024

Open = Callable[[str], IO[bytes]]


def chunks_of(stream: IO[bytes]) -> Iterator[bytes]:
    return iter(partial(stream.read, _CHUNK), b"")


def read_entries(root: Path, names: Iterable[str], read: Open | None = None) -> dict[str, Entry]:
    """Describe those of `names` that exist. Only the root is followed if it is a link."""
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
    """Yield the input of `RECEIVE`: its staging directories, an empty line, and an archive that fills them."""
    stage_name = STAGE_PREFIX + secrets.token_hex(8)
    stages: dict[str, str] = {}
    for name in due:
        # A directory that is due does not exist yet, so its contents are staged where it is.
        parent = posixpath.dirname(name)
        stages[name] = stages.get(parent) or posixpath.join(".", parent, stage_name)
    plan, sums = "", dict.fromkeys(stages.values(), "")
    yield os.fsencode("\n".join(sums) + "\n\n")
    for number, (name, entry) in enumerate(due.items()):
        staged, mode = f"{stages[name]}/{number}", 0o777 - entry.mode if entry.kind == DIRECTORY else entry.mode
        plan += f"{entry.kind} {mode:o}\n./{name}\n{staged}\n{entry.content}\n"
        if entry.kind == FILE:
            sums[stages[name]] += f"{entry.content}  {number}\n"
            with read(name) as stream:
                yield from _tar_entry(staged, entry.size, stream, name)
    first, *_others = sums
    texts = {**{f"{stage}/sums": text for stage, text in sums.items()}, f"{first}/plan": plan, f"{first}/end": ""}
    for name, text in texts.items():
        yield from _tar_entry(name, len(os.fsencode(text)), io.BytesIO(os.fsencode(text)), name)
    yield bytes(2 * tarfile.BLOCKSIZE)


def _tar_entry(name: str, size: int, stream: IO[bytes], source: str) -> Iterator[bytes]:
    header = tarfile.TarInfo(name)
    header.size = size
    yield header.tobuf(tarfile.GNU_FORMAT)
    for chunk in chunks_of(stream):
        size -= len(chunk)
        yield chunk
    if size:
        raise SlipwayError(f"{source} has changed while it was read")
    yield bytes(-header.size % tarfile.BLOCKSIZE)


def staging_directory(dest: Path) -> tempfile.TemporaryDirectory[str]:
    """Make a directory for fetched files, on the file system of `dest` if it may be written."""
    nearest = next(each for each in (dest, *dest.parents) if each.is_dir())
    return tempfile.TemporaryDirectory(prefix=STAGE_PREFIX, dir=nearest if os.access(nearest, os.W_OK) else None)


def unpack(stage: str | None, chunks: Iterable[bytes]) -> tuple[Tree, list[str]]:
    """Return the tree in the output of `SEND`, and tar's messages. Files are saved in `stage` under their digests."""
    tree: dict[str, Entry] = {}
    try:
        with tarfile.open(fileobj=io.BufferedReader(_ChunkStream(chunks)), mode="r|", bufsize=_CHUNK) as archive:
            for member in archive:
                if points_outside(member.name):
                    raise SlipwayError(f"the pod's archive has {member.name!r}, which is not inside `src`")
                name = posixpath.normpath(member.name) if tree else "."
                if member.isfile():
                    tree[name] = _save(archive.extractfile(member) or io.BytesIO(), member.mode, stage)
                elif member.issym():
                    tree[name] = Entry(LINK, content=member.linkname)
                elif not member.islnk():
                    tree[name] = Entry(DIRECTORY if member.isdir() else SPECIAL, member.mode)
                elif original := tree.get(posixpath.normpath(member.linkname)):
                    tree[name] = original
            rest = b"".join(chunks_of(cast("IO[bytes]", archive.fileobj)))
    except tarfile.TarError as error:
        raise TransientError(f"the pod's archive is damaged: {error}") from None
    messages = rest.lstrip(b"\0").decode("utf-8", "replace")
    # A whole archive ends in zeros. GNU tar also puts zeros in place of the part of a file that it could not read.
    if not rest.startswith(bytes(tarfile.BLOCKSIZE)) or re.search(": (File shrank by|Read error at byte) ", messages):
        raise TransientError(f"the pod's archive is damaged: {one_line(messages[:500]) or 'it has no end'}")
    return tree, [line for line in messages.splitlines() if not line.endswith("previous errors")]


def _save(source: IO[bytes], mode: int, stage: str | None) -> Entry:
    if stage is None:
        return entry_of(chunks_of(source), mode)
    with Path(stage, "next").open("w+b") as stream:
        shutil.copyfileobj(source, stream, _CHUNK)
        stream.seek(0)
        entry = entry_of(chunks_of(stream), mode)
    Path(stage, "next").replace(Path(stage, entry.content))
    return entry


def put_in_place(root: Path, due: Tree, stage: str) -> None:
    root.mkdir(due["."].mode if "." in due else 0o777, parents=True, exist_ok=True)
    last_use = {entry.content: name for name, entry in due.items() if entry.kind == FILE}
    for name, entry in due.items():
        place = root / name
        if entry.kind == DIRECTORY:
            place.mkdir(entry.mode, exist_ok=True)
            continue
        # The target may be on another file system than `stage`, and only a rename replaces it in one step.
        with tempfile.TemporaryDirectory(prefix=STAGE_PREFIX, dir=place.parent) as beside:
            new = Path(beside, "new")
            if entry.kind == LINK:
                new.symlink_to(entry.content)
            else:
                transfer = shutil.move if last_use[entry.content] == name else shutil.copyfile
                transfer(os.path.join(stage, entry.content), str(new))
                with contextlib.suppress(FileNotFoundError, PermissionError):
                    # A directory made here has the group that a new file should get.
                    os.chown(new, -1, new.parent.stat().st_gid)
                    os.chown(new, place.lstat().st_uid, place.lstat().st_gid)
                new.chmod(entry.mode)
            new.replace(place)


class _ChunkStream(io.RawIOBase):
    def __init__(self, chunks: Iterable[bytes]) -> None:
        self._chunks, self._rest = filter(None, chunks), b""

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._rest or next(self._chunks, b"")
        size = min(len(buffer), len(data))
        buffer[:size], self._rest = data[:size], data[size:]
        return size

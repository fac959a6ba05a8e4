"""Read a chart's files into memory from a directory or an archive, and pack them into an archive for Helm."""

from __future__ import annotations

import codecs
import hashlib
import io
import os
import posixpath
import re
import tarfile
import zlib
from collections.abc import Callable, Iterator

from ...common.errors import InputError
from ...common.files import read
from ...common.limits import MAX_INPUT_BYTES, too_large
from ...manifests.decode import decode
from ..files import names_in

# The content of each file, by its path from the chart's root.
Files = dict[str, bytes]

_PACKED_SUBCHART = re.compile(r"(charts/[^/]+/)*charts/[^/._][^/]*\.tgz")
# Helm's default for .helmignore, and the directories that would change a chart's digest with every commit.
_ALWAYS_IGNORED = ("templates/.?*", ".git", ".hg/", ".svn/", ".bzr/")
# The syntax of Go's `filepath.Match`. Unlike `fnmatch`, it has escapes, and only ^ negates a class.
_GLOB_RANGE = r"(\\.|[^\\\]-])(?:-(\\.|[^\\\]-]))?"
_GLOB_TOKEN = re.compile(rf"\[(\^?)((?:{_GLOB_RANGE})+)\]|\\?.")
_GLOB_WILDCARDS = {"*": "[^/]*", "?": "[^/]"}


def read_chart(path: str, read_archive: Callable[[str], bytes] = read) -> Files:
    if not os.path.isdir(path):
        return unpack(read_archive(path), path)
    if not os.path.exists(os.path.join(path, "Chart.yaml")):
        raise _no_chart(path)
    ignore_file = os.path.join(path, ".helmignore")
    rules = IgnoreRules(decode(read(ignore_file), ignore_file) if os.path.exists(ignore_file) else "", ignore_file)
    return _collect(_walk(path, "", rules, ()), path)


def unpack(archive: bytes, name: str) -> Files:
    try:
        with tarfile.open(fileobj=io.BytesIO(archive), mode="r:gz") as tar:
            return _collect(_archive_entries(tar, name), name)
    except (tarfile.TarError, EOFError, OSError, zlib.error):
        raise InputError(
            f"{name}: is not a chart's archive, as `helm package` makes it, or is damaged or cut short"
        ) from None


def pack(files: Files) -> bytes:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz", compresslevel=0) as tar:
        for path, data in files.items():
            member = tarfile.TarInfo(f"chart/{path}")
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))
    return buffer.getvalue()


def with_subcharts_unpacked(files: Files, name: str) -> Files:
    return _collect(_unpack_subcharts(files, name), name)


def digest(files: Files) -> str:
    """Return a digest of the files. Saved renders are identified by it, so the algorithm must never change."""
    total = hashlib.sha256()
    for path, data in sorted(files.items()):
        total.update(path.encode("utf-8", "surrogateescape") + b"\0" + hashlib.sha256(data).digest())
    return f"sha256:{total.hexdigest()}"


def _collect(entries: Iterator[tuple[str, bytes]], name: str) -> Files:
    files, size = {}, 0
    for path, data in entries:
        size += len(data)
        if size > MAX_INPUT_BYTES:
            raise too_large(name)
        # Helm drops the byte order mark from every file.
        files[path] = data.removeprefix(codecs.BOM_UTF8)
    if "Chart.yaml" not in files:
        raise _no_chart(name)
    return files


def _no_chart(name: str) -> InputError:
    return InputError(f"{name}: is not a chart: it has no Chart.yaml, or .helmignore leaves that out")


def _walk(directory: str, prefix: str, rules: IgnoreRules, ancestors: tuple[str, ...]) -> Iterator[tuple[str, bytes]]:
    real = os.path.realpath(directory)
    if real in ancestors:
        raise InputError(f"{directory}: is a link to a directory that contains it")
    for name in names_in(directory):
        path = os.path.join(directory, name)
        if rules.ignores(prefix + name, is_directory=os.path.isdir(path)):
            continue
        if os.path.isdir(path):
            yield from _walk(path, f"{prefix}{name}/", rules, (*ancestors, real))
        elif os.path.isfile(path):
            yield prefix + name, read(path)
        else:
            raise InputError(f"{path}: is a broken link or not a regular file; remove it, or add it to .helmignore")


def _archive_entries(tar: tarfile.TarFile, name: str) -> Iterator[tuple[str, bytes]]:
    for member in tar:
        if member.size > MAX_INPUT_BYTES:
            raise too_large(name)
        # Helm takes the first part for the chart's directory, whatever its name.
        path = member.name.replace("\\", "/").partition("/")[2]
        content = tar.extractfile(member) if member.isfile() and path else None
        if content:
            yield posixpath.normpath(path), content.read()
    # tarfile takes a damaged header for the end of the archive, and the objects of the rest would be pruned.
    tar.fileobj.seek(tar.offset)
    if any(tar.fileobj.read(tarfile.BLOCKSIZE)):
        raise tarfile.ReadError


def _unpack_subcharts(files: Files, name: str) -> Iterator[tuple[str, bytes]]:
    for path, data in files.items():
        if _PACKED_SUBCHART.fullmatch(path):
            place = f"{name}/{path}"
            for inner, content in _unpack_subcharts(unpack(data, place), place):
                yield f"{path}.d/{inner}", content
        else:
            yield path, data


class IgnoreRules:
    """The rules of a chart's .helmignore, which differ from Git's."""

    def __init__(self, text: str, name: str) -> None:
        self._rules = list(map(_parse_ignore_rule, _ALWAYS_IGNORED))
        for number, line in enumerate(map(str.strip, text.split("\n")), 1):
            if line and not line.startswith("#"):
                if "**" in line:
                    raise InputError(f"{name}:{number}: Helm does not support ** here")
                try:
                    self._rules.append(_parse_ignore_rule(line))
                except re.error:
                    raise InputError(f"{name}:{number}: has a malformed [...], or ends in a backslash") from None

    def ignores(self, path: str, *, is_directory: bool) -> bool:
        path += "/" if is_directory else ""
        # To Helm, ! does not bring a file back: it leaves out all that does not match.
        return any(bool(pattern.fullmatch(path)) != is_negated for is_negated, pattern in self._rules)


def _parse_ignore_rule(line: str) -> tuple[bool, re.Pattern[str]]:
    """Return whether the line is negated, and a pattern for whole paths, in which a directory ends in a slash."""
    glob = line.removeprefix("!").removesuffix("/")
    start, end = "" if "/" in glob else "(?:.*/)?", "/" if line.endswith("/") else "/?"
    return line.startswith("!"), re.compile(
        f"{start}{_GLOB_TOKEN.sub(_glob_token_to_regex, glob.removeprefix('/'))}(?<!/){end}"
    )


def _glob_token_to_regex(token: re.Match[str]) -> str:
    if token[0] in ("[", "\\"):
        raise re.error("incomplete")
    if token[2] is None:
        return _GLOB_WILDCARDS.get(token[0], re.escape(token[0][-1]))
    ranges = (f"{re.escape(low[-1])}-{re.escape((high or low)[-1])}" for low, high in re.findall(_GLOB_RANGE, token[2]))
    return f"[{token[1]}{''.join(ranges)}]"

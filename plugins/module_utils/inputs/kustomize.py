"""Build a kustomization with whichever of kustomize and kubectl is installed."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
from collections.abc import Collection, Iterator

from ..common.errors import InputError
from ..common.files import read
from ..common.objects import mappings
from ..common.redaction import printable_url
from ..common.text import one_line
from ..manifests.load import Source
from .helm.values import read_mapping

_TIMEOUT = 300
# kustomize quotes the literals, env lines and inline patches that it cannot use, and those often hold secrets.
_QUOTED_INPUT = re.compile(
    r"(?<=literal sources ).*(?=, expected key=value)|(?<=with config: )`(?!\npath: ).*`|\[patch: .*\]"
    r"""|(?<=JSON patch from )\[(?!path: "[^"\n]*"\]).*\]|(?<=line )\[[0-9 ]+\]|(?<=invalid utf8 bytes ).*""",
    re.DOTALL,
)
_FILE_SOURCES = re.compile(r"file sources: .*", re.DOTALL)


def build(directory: str, *, with_helm: bool = False) -> bytes:
    for program, verb in (("kustomize", "build"), ("kubectl", "kustomize")):
        path = shutil.which(program)
        if path:
            flags = ["--enable-helm"] if with_helm else []
            return _run([path, verb, *flags, directory], directory)
    raise InputError(f"{directory}: `kustomize` needs the program kustomize or kubectl on PATH")


def _run(command: list[str], directory: str) -> bytes:
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_TIMEOUT, check=False)
    except subprocess.TimeoutExpired:
        raise InputError(f"{directory}: {command[0]} did not finish in {_TIMEOUT}s") from None
    except OSError as error:
        raise InputError(f"{directory}: cannot run {command[0]}: {error.strerror}") from None
    if done.returncode:
        stderr = _QUOTED_INPUT.sub("(...)", done.stderr.decode("utf-8", "replace"))
        stderr = _FILE_SOURCES.sub(
            "an entry under `files` of a generator names no file; values belong under `literals`", stderr
        )
        hint = "; set `kustomize_helm: true`" if "must specify --enable-helm" in stderr else ""
        raise InputError(f"{directory}: kustomize failed: {one_line(stderr)}{hint}")
    return done.stdout


def remote_bases(directory: str, seen: Collection[str] = ()) -> Iterator[str]:
    """Yield the remote bases and chart repositories that a build of the directory would fetch."""
    paths = (os.path.join(directory, name) for name in ("kustomization.yaml", "kustomization.yml", "Kustomization"))
    path = next(filter(os.path.isfile, paths), None)
    if path is None or os.path.realpath(path) in seen:
        return
    settings = read_mapping(Source(path, read(path)))
    yield from (printable_url(str(each["repo"])) for each in mappings(settings, "helmCharts") if each.get("repo"))
    lists = (settings.get(key) for key in ("resources", "bases", "components"))
    for entry in (str(each) for found in lists if isinstance(found, list) for each in found):
        if os.path.exists(place := os.path.join(directory, entry)):
            yield from remote_bases(place, [*seen, os.path.realpath(path)])
        elif re.match(r"\w+://|[\w.-]+@|[\w-]+(\.[\w-]+)+[/:]", entry):
            yield printable_url(entry)

"""Build a kustomization with whichever of kustomize and kubectl is installed."""

from __future__ import annotations

import re
import shutil
import subprocess

from ..common.errors import InputError
from ..common.text import one_line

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
            return _run([path, verb, *(["--enable-helm"] if with_helm else ()), directory], directory)
    raise InputError(f"{directory}: `kustomize` needs the program kustomize or kubectl on PATH")


def _run(command: list[str], directory: str) -> bytes:
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_TIMEOUT, check=False)
    except subprocess.TimeoutExpired:
        raise InputError(f"{directory}: {command[0]} did not finish in {_TIMEOUT}s") from None
    except OSError as error:
        raise InputError(f"{directory}: cannot run {command[0]}: {error.strerror}") from None
    if done.returncode:
        complaint = _QUOTED_INPUT.sub("(...)", done.stderr.decode("utf-8", "replace"))
        complaint = _FILE_SOURCES.sub(
            "an entry under `files` of a generator names no file; values belong under `literals`", complaint
        )
        hint = "; set `kustomize_helm: true`" if "must specify --enable-helm" in complaint else ""
        raise InputError(f"{directory}: kustomize failed: {one_line(complaint)}{hint}")
    return done.stdout

"""Parse image references as container runtimes do, for the options that rewrite and list images."""

from __future__ import annotations

import re
from typing import NamedTuple

_LABEL = r"[a-zA-Z0-9](?:[-a-zA-Z0-9]*[a-zA-Z0-9])?"
_HOST = rf"(?:(?:{_LABEL}(?:\.{_LABEL})+|localhost|\[[0-9a-fA-F:]+\])(?::[0-9]+)?|{_LABEL}:[0-9]+)"
_PART = r"[a-z0-9]+(?:(?:\.|__?|-+)[a-z0-9]+)*"
# A registry, with or without a path.
PREFIX = re.compile(rf"{_HOST}(?:/{_PART})*")
NAME = re.compile(rf"(?:{_HOST}/)?{_PART}(?:/{_PART})*")
TAG = re.compile(r"[a-zA-Z0-9_][-a-zA-Z0-9_.]{0,127}")
DIGEST = re.compile(r"sha256:[0-9a-f]{64}|sha384:[0-9a-f]{96}|sha512:[0-9a-f]{128}")
_REFERENCE = re.compile(rf"({NAME.pattern})(?::({TAG.pattern}))?(?:@({DIGEST.pattern}))?")
_DOCKER_HUB = "docker.io"
_DOCKER_HUB_ALIASES = ("index.docker.io", "registry-1.docker.io")


class Reference(NamedTuple):
    name: str
    tag: str = ""
    digest: str = ""

    def __str__(self) -> str:
        tagged = f"{self.name}:{self.tag}" if self.tag else self.name
        return f"{tagged}@{self.digest}" if self.digest else tagged

    @property
    def names_registry(self) -> bool:
        return re.match(f"{_HOST}/", self.name) is not None

    @property
    def full_name(self) -> str:
        """Return the name with its registry, such as `docker.io/library/nginx` for `nginx`."""
        name = canonical_prefix(self.name) if self.names_registry else f"{_DOCKER_HUB}/{self.name}"
        host, _slash, path = name.partition("/")
        return f"{host}/library/{path}" if host == _DOCKER_HUB and "/" not in path else name


def parse_reference(text: str) -> Reference | None:
    match = _REFERENCE.fullmatch(text)
    return Reference(*match.groups("")) if match else None


def canonical_prefix(prefix: str) -> str:
    """Return a registry prefix with its host in lower case, and with one name for Docker Hub."""
    host, slash, path = prefix.rstrip("/").partition("/")
    return (_DOCKER_HUB if host.lower() in _DOCKER_HUB_ALIASES else host.lower()) + slash + path


def is_under(name: str, prefix: str) -> bool:
    return f"{name}/".startswith(f"{prefix}/")

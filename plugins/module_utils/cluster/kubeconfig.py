"""Read and merge kubeconfig files as kubectl does: the first file to set something wins."""

from __future__ import annotations

import base64
import os
from collections.abc import Sequence
from typing import Any, NamedTuple

from ..common.errors import InputError, raise_faults
from ..common.files import is_vault, read
from ..common.limits import Budget
from ..common.objects import Json
from ..common.text import some
from ..manifests.decode import decode
from ..manifests.parse import parse

INLINE_NAME = "the inline kubeconfig"
_TYPES: dict[str, type] = {
    **dict.fromkeys(("server", "tls-server-name", "proxy-url", "namespace", "cluster", "user"), str),
    **dict.fromkeys(("token", "tokenFile", "username", "password", "as", "as-uid"), str),
    **dict.fromkeys(("certificate-authority", "client-certificate", "client-key"), str),
    **dict.fromkeys(("certificate-authority-data", "client-certificate-data", "client-key-data"), str),
    **dict.fromkeys(("insecure-skip-tls-verify", "disable-compression"), bool),
    **dict.fromkeys(("exec", "auth-provider", "as-user-extra"), dict),
    "as-groups": list,
}
_TYPE_WORDS = {str: "text", bool: "true or false", dict: "a mapping", list: "a list"}


class ConfigFile(NamedTuple):
    name: str
    content: Json
    # Relative paths in the file start here.
    directory: str = ""
    # False for inline and decrypted content, which must never be written out.
    on_disk: bool = False


class Section(NamedTuple):
    """One cluster, user or context, and the file that it came from."""

    values: Json
    name: str
    file: ConfigFile

    def path(self, key: str) -> str | None:
        return os.path.join(self.file.directory, self.values[key]) if self.values.get(key) else None

    def file_or_data(self, key: str) -> bytes | None:
        encoded = self.values.get(f"{key}-data")
        if encoded:
            try:
                return base64.b64decode("".join(encoded.split()), validate=True)
            except ValueError:
                raise InputError(f"{self.file.name}: {key}-data of {self.name!r} is not base64") from None
        path = self.path(key)
        try:
            return read(path) if path else None
        except InputError as error:
            raise InputError(f"{self.file.name}: {key} of {self.name!r}: {error}") from None


class KubeContext(NamedTuple):
    cluster: Section
    user: Section
    namespace: str | None = None
    name: str | None = None


NO_SECTION = Section({}, "", ConfigFile("", {}))


def parse_config(data: bytes, name: str) -> Json:
    if is_vault(data):
        raise InputError(
            f"{name}: is encrypted with Ansible Vault; give it as `kubeconfig`, by a path that the controller finds"
        )
    faults: list[str] = []
    documents = list(parse(decode(data, name), name=name, budget=Budget(), faults=faults))
    raise_faults(faults)
    if documents and not isinstance(documents[0].value, dict):
        raise InputError(f"{name}: not a kubeconfig; it must be a mapping with clusters, users and contexts")
    return documents[0].value if documents else {}


def read_config(path: str) -> ConfigFile:
    return ConfigFile(path, parse_config(read(path), path), os.path.dirname(os.path.abspath(path)), on_disk=True)


def choose_context(files: Sequence[ConfigFile], name: str | None, *, required: bool, needs_user: bool) -> KubeContext:
    current = (file.content.get("current-context") for file in files)
    name = name or next(filter(None, current), None)
    if not name:
        if not required:
            return KubeContext(NO_SECTION, NO_SECTION)
        if not any(file.content for file in files):
            raise InputError(f"{_names(files)}: the kubeconfig is empty")
        raise InputError(f"{_names(files)}: no current-context is set; give `context` ({_choices(files, 'context')})")
    context = _section(files, "context", str(name)).values
    cluster = _section(files, "cluster", context.get("cluster") or "")
    # kubectl sends a user's credentials only over TLS, so a context for `kubectl proxy` may name any user.
    is_optional = not needs_user or not (cluster.values.get("server") or "").strip().lower().startswith("https:")
    is_known = any(entry.get("name") == context.get("user") for file in files for entry in _entries(file, "user"))
    has_user = context.get("user") and (is_known or not is_optional)
    user = _section(files, "user", context["user"]) if has_user else NO_SECTION
    return KubeContext(cluster, user, context.get("namespace"), str(name))


def _names(files: Sequence[ConfigFile]) -> str:
    return ", ".join(file.name for file in files)


def _entries(file: ConfigFile, kind: str) -> list[Json]:
    entries: Any = file.content.get(f"{kind}s") or []
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        raise InputError(f"{file.name}: `{kind}s` must be a list of mappings")
    return entries


def _choices(files: Sequence[ConfigFile], kind: str) -> str:
    names = [entry.get("name") for file in files for entry in _entries(file, kind)]
    return f"it has {some(names, 10)}" if names else f"it has no {kind}s"


def _section(files: Sequence[ConfigFile], kind: str, name: str) -> Section:
    for file in files:
        for entry in _entries(file, kind):
            if str(entry.get("name")) == name:
                section = Section(entry.get(kind) or {}, name, file)
                _check_types(section, kind)
                return section
    raise InputError(f"{_names(files)}: no {kind} is named {name!r} ({_choices(files, kind)})")


def _check_types(section: Section, kind: str) -> None:
    place = f"{section.file.name}: {kind} {section.name!r}"
    if not isinstance(section.values, dict):
        raise InputError(f"{place} must be a mapping")
    for key, value in section.values.items():
        if value is not None and not isinstance(value, _TYPES.get(key, object)):
            raise InputError(f"{place}: `{key}` must be {_TYPE_WORDS[_TYPES[key]]}")

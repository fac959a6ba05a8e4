"""The values that came out of Ansible Vault, for a task to mask. Templating leaves no trace of that, so all count."""

from __future__ import annotations

import base64
import contextlib
import functools
import os
from collections.abc import Callable, Iterable

from ansible.errors import AnsibleError
from ansible.release import __version__ as ansible_version

from ..module_utils.common.errors import InputError
from ..module_utils.common.files import is_vault, read
from ..module_utils.common.libraries import yaml
from ..module_utils.common.objects import HEADER_KEYS, Json, dig
from ..module_utils.common.redaction import spellings_of
from ..module_utils.common.trees import leaves_of
from .arguments import plain

# The variables of all hosts, and these very ones again.
_NOT_ITS_OWN = ("hostvars", "vars")


def in_variables(task_vars: Json) -> set[str]:
    """Those that are encrypted one by one, and those from an encrypted file."""
    found: set[str] = set()
    encrypted_type, file_of = _vault_marks()
    is_encrypted = functools.cache(_is_encrypted_file)
    for value in leaves_of({name: value for name, value in task_vars.items() if name not in _NOT_ITS_OWN}):
        if isinstance(value, encrypted_type) or is_encrypted(file_of(value) or ""):
            # One that no password opens cannot be in the task either.
            with contextlib.suppress(AnsibleError):
                found |= _spellings(plain(str(value)))
    return found


def in_file(data: bytes) -> set[str]:
    """Of a decrypted manifest or values file. What is wrong with it is reported where it is loaded."""
    try:
        documents = list(yaml.load_all(data, getattr(yaml, "CBaseLoader", yaml.BaseLoader)))
    except yaml.YAMLError:
        return set()
    contents = [
        {key: value for key, value in each.items() if key not in HEADER_KEYS} if dig(each, "apiVersion") else each
        for each in documents
    ]
    return {spelling for value in leaves_of(contents) for spelling in _spellings(value)}


def occurring_in(options: Json, values: Iterable[str]) -> set[str]:
    """A managed host gets no secret that it would not have got anyway."""
    texts = (each.decode("utf-8", "replace") if isinstance(each, bytes) else str(each) for each in leaves_of(options))
    text = "\0".join(texts)
    return {value for value in values if any(map(text.__contains__, (*_spellings(value), value.replace("'", "''"))))}


def _spellings(text: str) -> set[str]:
    return {*spellings_of(text), base64.b64encode(text.encode("utf-8", "replace")).decode()} - {""}


def _vault_marks() -> tuple[type, Callable[[object], str | None]]:
    """Return Ansible's class for an encrypted value, and a function that tells which file a value is from."""
    try:
        if tuple(map(int, ansible_version.split(".")[:2])) < (2, 19):
            from ansible.parsing.yaml.objects import AnsibleVaultEncryptedUnicode

            return AnsibleVaultEncryptedUnicode, lambda value: (getattr(value, "ansible_pos", None) or [""])[0]
        from ansible._internal._datatag._tags import Origin
        from ansible.parsing.vault import EncryptedString
    except ImportError as error:
        raise InputError(
            f"Vault values cannot be masked with ansible-core {ansible_version} ({error}); upgrade slipway.k8s"
        ) from None
    return EncryptedString, lambda value: origin.path if (origin := Origin.get_tag(value)) else None


def _is_encrypted_file(path: str) -> bool:
    try:
        return os.path.isfile(path) and is_vault(read(path))
    except InputError:
        return False

"""The values that came out of Ansible Vault, for a task to mask. Templating leaves no trace of that, so all count."""

from __future__ import annotations

import base64
import contextlib
import functools
import os
from collections.abc import Iterable

from ansible.errors import AnsibleError

from ..module_utils.common.errors import InputError
from ..module_utils.common.files import is_vault, read
from ..module_utils.common.libraries import yaml
from ..module_utils.common.objects import HEADER_KEYS, Json, dig, leaves_of
from ..module_utils.common.redaction import spellings_of
from .arguments import plain

try:
    from ansible._internal._datatag._tags import Origin
except ImportError:
    # Before 2.19.
    Origin = None

_ENCRYPTED_TYPES = ("AnsibleVaultEncryptedUnicode", "EncryptedString")
# The variables of all hosts, and these very ones again.
_NOT_ITS_OWN = ("hostvars", "vars")


def in_variables(task_vars: Json) -> set[str]:
    """Those that are encrypted one by one, and those from an encrypted file."""
    found: set[str] = set()
    is_encrypted = functools.cache(_is_encrypted_file)
    for value in leaves_of({name: value for name, value in task_vars.items() if name not in _NOT_ITS_OWN}):
        if type(value).__name__ in _ENCRYPTED_TYPES or is_encrypted(_file_of(value)):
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


def _file_of(value: object) -> str:
    if Origin is None:
        return (getattr(value, "ansible_pos", None) or [""])[0] or ""
    return getattr(Origin.get_tag(value), "path", None) or ""


def _is_encrypted_file(path: str) -> bool:
    try:
        return os.path.isfile(path) and is_vault(read(path))
    except InputError:
        return False

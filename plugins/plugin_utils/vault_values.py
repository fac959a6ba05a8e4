"""Find the values that came from Ansible Vault, so that a task can mask them in its result.

Templating does not record which values it used, so every encrypted value that the task can see is included.
"""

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
from .arguments import BEFORE_2_19, plain

# These hold the variables of all hosts, and a copy of the task's own.
_SKIPPED_VARIABLES = ("hostvars", "vars")


def vault_values_in_variables(task_vars: Json) -> set[str]:
    """Return the values of the variables that are encrypted one by one or come from an encrypted file."""
    found: set[str] = set()
    encrypted_type, file_of = _vault_api()
    is_encrypted = functools.cache(_is_encrypted_file)
    for value in leaves_of({name: value for name, value in task_vars.items() if name not in _SKIPPED_VARIABLES}):
        if isinstance(value, encrypted_type) or is_encrypted(file_of(value) or ""):
            # A value that cannot be decrypted cannot be in the task either.
            with contextlib.suppress(AnsibleError):
                found |= _spellings(plain(str(value)))
    return found


def vault_values_in_file(data: bytes) -> set[str]:
    """Return the values in a decrypted manifest or values file. Syntax errors are reported when it is loaded."""
    try:
        documents = list(yaml.load_all(data, getattr(yaml, "CBaseLoader", yaml.BaseLoader)))
    except yaml.YAMLError:
        return set()
    contents = [
        {key: value for key, value in each.items() if key not in HEADER_KEYS} if dig(each, "apiVersion") else each
        for each in documents
    ]
    return {spelling for value in leaves_of(contents) for spelling in _spellings(value)}


def values_used_by(options: Json, values: Iterable[str]) -> set[str]:
    """Return those of the values that occur in the options, so that a managed host is sent no further secrets."""
    texts = (each.decode("utf-8", "replace") if isinstance(each, bytes) else str(each) for each in leaves_of(options))
    text = "\0".join(texts)
    return {value for value in values if any(each in text for each in (*_spellings(value), value.replace("'", "''")))}


def _spellings(text: str) -> set[str]:
    return {*spellings_of(text), base64.b64encode(text.encode("utf-8", "replace")).decode()} - {""}


def _vault_api() -> tuple[type, Callable[[object], str | None]]:
    """Return Ansible's class for an encrypted value, and a function that tells which file a value is from."""
    try:
        if BEFORE_2_19:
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

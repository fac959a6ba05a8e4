"""Find the values that came from Ansible Vault, so that a task can mask them in its result.

Templating does not record which values it used, so every encrypted value that the task can see is included.
"""

from __future__ import annotations

import base64
import contextlib
import functools
import os
import re
from collections.abc import Collection, Iterable
from decimal import Decimal

from ansible.errors import AnsibleError

from ..module_utils.common.errors import InputError
from ..module_utils.common.files import is_vault, read
from ..module_utils.common.libraries import yaml
from ..module_utils.common.objects import HEADER_KEYS, Json
from ..module_utils.common.redaction import searchable_text, spellings_of, spellings_of_number
from ..module_utils.common.trees import leaves_of
from .arguments import plain
from .origins import file_of, is_vault_value

# These hold the variables of all hosts, and a copy of the task's own.
_SKIPPED_VARIABLES = ("hostvars", "vars")
_WHOLE_NUMBER = re.compile(r"[0-9]{1,20}|[0-9](\.[0-9]+)?e\+[01][0-9]")


def vault_values_in_variables(task_vars: Json) -> set[str]:
    """Return the values of the variables that are encrypted one by one or come from an encrypted file."""
    found: set[str] = set()
    is_encrypted = functools.cache(_is_encrypted_file)
    for value in leaves_of({name: value for name, value in task_vars.items() if name not in _SKIPPED_VARIABLES}):
        if is_vault_value(value) or is_encrypted(file_of(value) or ""):
            # A value that cannot be decrypted cannot be in the task either.
            with contextlib.suppress(AnsibleError):
                found |= spellings(plain(str(value)))
    return found


def vault_values_in_file(data: bytes) -> set[str]:
    return {spelling for text in texts_in_file(data) for spelling in spellings(text)}


def texts_in_file(data: bytes, without: Collection[str] = ()) -> list[str]:
    """Return the values in a manifest or values file as they are written, but for those that identify an object.

    `without` are further top-level keys to leave out. Syntax errors are reported when the file is loaded.
    """
    try:
        documents = list(yaml.load_all(data, getattr(yaml, "CBaseLoader", yaml.BaseLoader)))
    except yaml.YAMLError:
        return []

    def content(document: Json) -> Json:
        left_out = {*without, *(HEADER_KEYS if document.get("apiVersion") else ())}
        return {key: value for key, value in document.items() if key not in left_out}

    return list(leaves_of([content(each) if isinstance(each, dict) else each for each in documents]))


def values_used_by(options: Json, values: Iterable[str]) -> set[str]:
    """Return those of the values that occur in the options, so that a managed host is sent no further secrets."""
    text = searchable_text(options)
    return {value for value in values if any(each in text for each in (*spellings(value), value.replace("'", "''")))}


def spellings(text: str) -> set[str]:
    """Return the ways in which a template may write a value: as text, as a number, and as base64."""
    data = text.encode("utf-8", "replace")
    found = {*spellings_of(text), base64.b64encode(data).decode()}
    if _WHOLE_NUMBER.fullmatch(text):
        found |= spellings_of_number(int(Decimal(text)))
    return found - {""}


def _is_encrypted_file(path: str) -> bool:
    try:
        return os.path.isfile(path) and is_vault(read(path))
    except InputError:
        return False

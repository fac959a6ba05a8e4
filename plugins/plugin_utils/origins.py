"""Ask Ansible where the value of a variable comes from. It has no public interface for that."""

from __future__ import annotations

import functools
from collections.abc import Callable

from ansible.release import __version__ as ansible_version

from ..module_utils.common.errors import InputError
from .arguments import BEFORE_2_19


def file_of(value: object) -> str | None:
    """Return the path of the file that has the value, if Ansible knows it."""
    return _interface()[1](value)


def is_vault_value(value: object) -> bool:
    """Return whether the value is encrypted on its own, with `!vault`."""
    return isinstance(value, _interface()[0])


@functools.cache
def _interface() -> tuple[type, Callable[[object], str | None]]:
    try:
        if BEFORE_2_19:
            from ansible.parsing.yaml.objects import AnsibleVaultEncryptedUnicode

            return AnsibleVaultEncryptedUnicode, lambda value: (getattr(value, "ansible_pos", None) or [""])[0]
        from ansible._internal._datatag._tags import Origin
        from ansible.parsing.vault import EncryptedString
    except ImportError as error:
        problem = f"ansible-core {ansible_version} does not say which values are from Vault, or from which file"
        raise InputError(f"{problem} ({error}); upgrade slipway.k8s") from None
    return EncryptedString, lambda value: origin.path if (origin := Origin.get_tag(value)) else None

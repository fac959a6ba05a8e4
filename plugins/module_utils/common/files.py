"""Read a file that the user named: a manifest, a kubeconfig or a credential."""

from __future__ import annotations

from .errors import InputError
from .limits import MAX_INPUT_BYTES, too_large


def read(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            data = file.read(MAX_INPUT_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None
    except ValueError:
        raise InputError(f"{path!r} is not a valid path") from None
    if len(data) > MAX_INPUT_BYTES:
        raise too_large(path)
    return data


def is_vault(data: bytes) -> bool:
    return data.startswith(b"$ANSIBLE_VAULT;")

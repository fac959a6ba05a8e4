"""Read and write the files that a user names."""

from __future__ import annotations

import os
import secrets
from functools import partial
from itertools import islice
from pathlib import Path

from .errors import InputError
from .limits import MAX_INPUT_BYTES, too_large

_CHUNK_BYTES = 2**20


def read(path: str, max_bytes: int = MAX_INPUT_BYTES) -> bytes:
    try:
        with open(path, "rb") as file:
            data = b"".join(islice(iter(partial(file.read, _CHUNK_BYTES), b""), max_bytes // _CHUNK_BYTES + 1))
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None
    except ValueError:
        raise InputError(f"{path!r} is not a valid path") from None
    if len(data) > max_bytes:
        raise too_large(path, max_bytes)
    return data


def is_vault(data: bytes) -> bool:
    return data.startswith(b"$ANSIBLE_VAULT;")


def write_whole(path: Path, data: bytes) -> None:
    """Write a file atomically, so that no reader sees half of it. Raise OSError on failure."""
    # A symbolic link stays one.
    path = Path(os.path.realpath(path))
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
    try:
        draft.write_bytes(data)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def absolute(path: str) -> Path:
    """Resolve a path from the directory in which Ansible was started."""
    return Path(os.path.abspath(os.path.expanduser(path)))

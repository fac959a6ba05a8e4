"""Checksums as users write them: an algorithm, a colon, and the digest in hexadecimal."""

from __future__ import annotations

import hashlib
import re
from typing import Any

from .errors import InputError

CHECKSUM_FORM = "of the form sha256:HEX, sha384:HEX or sha512:HEX"
_CHECKSUM = re.compile(r"sha256:[0-9a-f]{64}|sha384:[0-9a-f]{96}|sha512:[0-9a-f]{128}")


class ChecksumError(InputError):
    """The content is not what was promised, so another source is not tried."""


def normal_checksum(given: Any) -> Any:
    return given.strip().lower() if isinstance(given, str) else given


def is_checksum(text: str) -> bool:
    return _CHECKSUM.fullmatch(text) is not None


def checksum_of(data: bytes, like: str = "sha256:") -> str:
    algorithm = like.partition(":")[0]
    return f"{algorithm}:{hashlib.new(algorithm, data).hexdigest()}"


def verified(data: bytes, checksum: str | None, name: str) -> bytes:
    if checksum and (actual := checksum_of(data, checksum)) != checksum:
        raise ChecksumError(
            f"{name}: the checksum is {actual}, not the expected {checksum}. If you trust the new content, change "
            "`checksum`, or run the playbook `lock` with `bootstrap_lock_update`"
        )
    return data

"""Recognise what SOPS has encrypted, so that inputs/sops.py can decrypt it and the rest is never installed."""

from __future__ import annotations

import base64
import contextlib
import re
from collections.abc import Iterator
from typing import Any

from ..common.objects import Json, dig
from ..common.trees import leaves_of

# Every value that SOPS has encrypted begins with this, and so does its `mac`.
MARK = "ENC[AES256_GCM,"
WHERE_DECRYPTED = (
    "a file is decrypted only if it is in `src` or `values_files`, is read on the controller, is not a template, and "
    "still has its key `sops`"
)

_CIPHERTEXT = re.compile(r"ENC\[AES256_GCM,data:[\w+/=]*,iv:[\w+/=]+,tag:[\w+/=]+,type:\w+\]")


def is_encrypted(document: Any) -> bool:
    """Return whether SOPS has encrypted the document. A chart may have a value of its own that is named `sops`."""
    return bool(dig(document, "sops", "mac") and dig(document, "sops", "version"))


def is_for_an_operator(document: Any) -> bool:
    """Return whether the object's kind is meant to hold ciphertext, as SopsSecret is. Its operator decrypts it."""
    kind = str(dig(document, "kind"))
    return "Sops" in kind and not kind.startswith(MARK)


def has_stray_ciphertext(body: Json, *, may_be_in_plain_view: bool) -> bool:
    """Return whether applying the object would install ciphertext.

    `may_be_in_plain_view` says whether its file has `MARK`. If not, only a Secret's base64 can hide any.
    """
    texts = [*_decoded_data(body), *(leaves_of(body) if may_be_in_plain_view else ())]
    return any(isinstance(text, str) and _CIPHERTEXT.search(text) for text in texts) and not is_for_an_operator(body)


def _decoded_data(body: Json) -> Iterator[str]:
    for encoded in leaves_of(body.get("data")) if body.get("kind") == "Secret" else ():
        # check.py reports what is not base64.
        with contextlib.suppress(ValueError):
            yield base64.b64decode(str(encoded)).decode("utf-8", "replace")

"""Carry a task's checked options and input to the managed host as one opaque, `no_log` string.

Passed as ordinary arguments, manifests and kubeconfigs would reach the host's log and `-vvv`. Marking them
`no_log` instead would make Ansible blank every word of them wherever it occurs in the result.
"""

from __future__ import annotations

import base64
import json
import zlib
from typing import Any

from ..common.objects import Json

_BYTES = "slipway.k8s/bytes"


def encode_envelope(options: Json) -> str:
    text = json.dumps(options, default=lambda data: {_BYTES: base64.b64encode(data).decode()})
    return base64.b64encode(zlib.compress(text.encode(), 1)).decode()


def decode_envelope(envelope: str) -> Json:
    return json.loads(zlib.decompress(base64.b64decode(envelope)), object_hook=_restore_bytes)


def _restore_bytes(mapping: Json) -> Any:
    return base64.b64decode(mapping[_BYTES]) if _BYTES in mapping else mapping

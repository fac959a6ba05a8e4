"""Check the operations of a JSON patch, for `patch` and for the `patches` of `apply`."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ..common.objects import WRITE_METADATA, Json
from ..common.text import did_you_mean

# What each operation takes besides `path`.
_OPERANDS = {
    "add": ("value",),
    "remove": (),
    "replace": ("value",),
    "move": ("from",),
    "copy": ("from",),
    "test": ("value",),
}
_POINTER = re.compile(r"(/([^~/]|~[01])*)+")
READ_ONLY_METADATA = (*WRITE_METADATA, "uid")


def operation_faults(operation: Json) -> Iterator[str]:
    op = operation.get("op")
    if not isinstance(op, str) or op not in _OPERANDS:
        yield f"needs an `op` that is one of {', '.join(_OPERANDS)}{did_you_mean(str(op), _OPERANDS)}"
        return
    for key in ("path", *_OPERANDS[op]):
        if key not in operation:
            yield f"needs `{key}`"
        elif key == "value":
            continue
        elif not isinstance(operation[key], str) or not _POINTER.fullmatch(operation[key]):
            yield f"needs a `{key}` that is a JSON pointer such as /spec/replicas, with ~1 for a / in a key"
        elif op != "test" and operation[key].split("/")[1:3] in (["metadata", name] for name in READ_ONLY_METADATA):
            yield f"cannot change {operation[key]}, which only the server sets"
    if op == "move" and str(operation.get("path")).startswith(f"{operation.get('from')}/"):
        yield "cannot move a value into itself"

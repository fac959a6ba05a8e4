"""A chart's values: read, merged as Helm merges its -f files, and kept out of Helm's errors."""

from __future__ import annotations

import base64
import json
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from ...common.errors import raise_faults
from ...common.limits import Budget
from ...common.objects import Json
from ...common.redaction import MASK, distinctive, redact
from ...manifests.check import type_name
from ...manifests.decode import decode
from ...manifests.load import Source
from ...manifests.omit import drop_omitted, omit_faults
from ...manifests.parse import parse

# JSON allows these in a string. YAML, as which Helm reads it, forbids them or takes them for line breaks.
_NOT_IN_YAML = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
# A template and its line, an expression in it, and the path of a value that the schema refuses.
_PLACE = re.compile(r"[\w./-]+/templates/[\w./-]+(?::\d+)*|(?<=at <)[$.][\w.]+(?=>)|(?<=- at ')/[\w./-]*(?=':)")


def read_mapping(source: Source, warn: Callable[[str], None]) -> Json:
    faults: list[str] = []
    mappings = []
    for document in parse(decode(source.data, source.name), name=source.name, budget=Budget(), faults=faults):
        place = f"{source.name}:{document.line}"
        for warning in document.warnings:
            warn(warning)
        if not isinstance(document.value, dict):
            faults.append(f"{place}: expected a mapping, found {type_name(document.value)}")
        elif source.omit:
            drop_omitted(document.value, source.omit)
            faults.extend(f"{place}: {fault}" for fault in omit_faults(document.value, source.omit))
        mappings.append(document.value)
    raise_faults(faults)
    return merge(mappings)


def merge(layers: Iterable[Json]) -> Json:
    """A null stays, since it tells Helm to drop the chart's default."""
    merged: Json = {}
    for layer in layers:
        for key, value in layer.items():
            both_mappings = isinstance(value, dict) and isinstance(merged.get(key), dict)
            merged[key] = merge([merged[key], value]) if both_mappings else value
    return merged


def as_yaml(values: Json) -> bytes:
    text = json.dumps(values, ensure_ascii=False)
    return _NOT_IN_YAML.sub(lambda match: f"\\u{ord(match[0]):04x}", text).encode("utf-8", "replace")


def mask(text: str, values: Json) -> str:
    """Any value may be a secret. One that only spells a part of the fault's place, like a chart's name, stays there."""
    spellings = {spelling for leaf in _leaves(values) for spelling in _spellings(leaf) if spelling in text}
    places = _PLACE.findall(text)
    text = redact(text, (each for each in spellings if not any(each in place for place in places)))
    parts = re.split(f"({_PLACE.pattern})", text)
    parts[::2] = [MASK.join(redact(piece, spellings) for piece in part.split(MASK)) for part in parts[::2]]
    return "".join(parts)


def _leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, (dict, list)):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _leaves(item)
    else:
        yield value


def _spellings(leaf: Any) -> set[str]:
    if isinstance(leaf, int) and not isinstance(leaf, bool):
        # Helm holds numbers as floats, and its schema check groups their digits. A short one is more likely a line.
        digits = str(leaf).rstrip("0")
        as_float = f"{digits[:1]}.{digits[1:]}e+{len(str(leaf)) - 1:02}"
        return {str(leaf), f"{leaf:,}", as_float} if distinctive([str(leaf)]) else set()
    if not isinstance(leaf, str) or not any(map(str.isalnum, leaf)):
        return set()
    spellings = {base64.b64encode(leaf.encode("utf-8", "replace")).decode()}
    for text in (leaf, leaf.strip(), *distinctive(map(str.strip, leaf.splitlines()))):
        quoted = json.dumps(text, ensure_ascii=False)[1:-1]
        spellings.update((text, quoted, quoted.replace('\\"', '"').replace("'", "\\'")))
    return spellings

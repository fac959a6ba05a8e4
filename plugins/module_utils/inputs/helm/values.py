"""Read a chart's values, merge them as Helm merges its -f files, and mask them in Helm's errors."""

from __future__ import annotations

import base64
import json
import re
from collections.abc import Callable, Collection, Iterable
from typing import Any
from urllib.parse import quote, quote_plus

from ...common.errors import raise_faults
from ...common.limits import Budget
from ...common.objects import Json
from ...common.redaction import MASK, distinctive, redact, spellings_of_number
from ...common.trees import leaves_of
from ...manifests.check import type_name
from ...manifests.ciphertext import WHERE_DECRYPTED, is_encrypted
from ...manifests.decode import decode
from ...manifests.load import Source
from ...manifests.omit import drop_omitted, omit_faults
from ...manifests.parse import parse

# JSON allows these in a string. YAML, as which Helm reads it, forbids them or takes them for line breaks.
_NOT_IN_YAML = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
# `helm get values` prints one unless it is given `-o yaml`, and YAML reads that as a key.
_HEADINGS = ("USER-SUPPLIED VALUES", "COMPUTED VALUES")
_NO_VALUES = re.compile(r"\A(USER-SUPPLIED VALUES:\s+)null\b")
# Helm quotes the piece of a value at which its parser stops.
_QUOTED = re.compile(r"""(?<=['"`])[^'"`\s]*\w[^'"`\s]*?(?=(?:\.\.\.)?['"`])""")
# As `randAlphaNum` makes them, and unlike a word.
_GENERATED = re.compile(r"(?=[A-Za-z0-9]+[A-Z0-9])[A-Za-z0-9]{8,}")
_SHORTEST_PART = 4
_SECRET_KEY = re.compile(r"pass|secret|token|key", re.IGNORECASE)
# A template and its line, an expression in it, and the path of a value that the schema refuses.
_PLACE = re.compile(r"[\w./-]+/templates/[\w./-]+(?::\d+)*|(?<=at <)[$.][\w.]+(?=>)|(?<=- at ')/[\w./-]*(?=':)")


def read_mapping(
    source: Source, warn: Callable[[str], None] = lambda _text: None, split_files: list[str] | None = None
) -> Json:
    """Read a YAML file that holds a mapping.

    `split_files` is given for the user's own values files, whose spacing is checked too. A file with several documents
    is added to it, since Helm 3 and 4 read those differently.
    """
    faults: list[str] = []
    mappings = []
    text = _NO_VALUES.sub(r"\1", decode(source.data, source.name))
    for document in parse(text, name=source.name, budget=Budget(), faults=faults):
        place = f"{source.name}:{document.line}"
        for warning in document.warnings:
            warn(warning)
        if document.odd_space_line and split_files is not None:
            faults.extend(document.spacing_faults(source.name))
        elif not isinstance(document.value, dict):
            faults.append(f"{place}: expected a mapping, found {type_name(document.value)}")
        elif is_encrypted(document.value):
            faults.append(f"{place}: is encrypted with SOPS; {WHERE_DECRYPTED}")
        elif source.omit:
            drop_omitted(document.value, source.omit)
            faults.extend(f"{place}: {fault}" for fault in omit_faults(document.value, source.omit))
        mappings.append(document.value)
    raise_faults(faults)
    if split_files is not None and len(mappings) > 1:
        split_files.append(source.name)
    return merge(mappings)


def without_headings(values: Json) -> Json:
    return {key: value for key, value in values.items() if key not in _HEADINGS or value is not None}


def merge(layers: Iterable[Json]) -> Json:
    """Merge the layers deeply. A null is kept, since it tells Helm to drop the chart's default."""
    merged: Json = {}
    for layer in layers:
        for key, value in layer.items():
            both_mappings = isinstance(value, dict) and isinstance(merged.get(key), dict)
            merged[key] = merge([merged[key], value]) if both_mappings else value
    return merged


def as_yaml(values: Json) -> bytes:
    # Helm 4.0 to 4.2 drops a last line that has no line break if its length is a multiple of 4,096.
    text = json.dumps(values, ensure_ascii=False) + "\n"
    return _NOT_IN_YAML.sub(lambda match: f"\\u{ord(match[0]):04x}", text).encode("utf-8", "replace")


def mask(text: str, values: Json) -> str:
    """Mask every value in Helm's error text, since any of them may be a secret.

    A value is left visible where it is only a part of the error's location, such as the chart's name in a path.
    """
    spellings = {spelling for leaf in leaves_of(values) for spelling in _spellings(leaf) if spelling in text}
    places = _PLACE.findall(text)
    text = redact(text, (each for each in spellings if not any(each in place for place in places)))
    parts = re.split(f"({_PLACE.pattern})", text)
    parts[::2] = [MASK.join(redact(piece, spellings) for piece in part.split(MASK)) for part in parts[::2]]
    leaves = [leaf for leaf in leaves_of(values) if isinstance(leaf, str)]

    def unless_from_a_value(piece: re.Match[str]) -> str:
        return MASK if any(piece[0] in leaf for leaf in leaves) else piece[0]

    parts[::2] = [_QUOTED.sub(unless_from_a_value, part) for part in parts[::2]]
    # With `tpl`, the expression that failed may be a piece of a value.
    parts[1::2] = [MASK if part[0] in ".$" and any(part in leaf for leaf in leaves) else part for part in parts[1::2]]
    return "".join(parts)


def parts_of_secrets(secrets: Collection[str], values: Json, notes: str) -> set[str]:
    """Return the user's values and the generated words that are in the notes and also within a Secret's value.

    A Secret may have a password only as a part of a URL or of a file.
    """
    contents = "\n".join(secrets)
    given = {str(leaf) for leaf in leaves_of(values) if isinstance(leaf, (str, int)) and not isinstance(leaf, bool)}
    found: set[str] = set()
    for text in (*given, *_GENERATED.findall(notes)):
        in_url = quote(text, safe="", errors="replace")
        if len(text) >= _SHORTEST_PART and (text in notes or in_url in notes):
            spellings = (text, in_url, quote_plus(text, errors="replace"), json.dumps(text)[1:-1])
            if any(each in contents for each in spellings):
                found.update(spellings)
    return found


def passwords_among(values: Any) -> Json:
    """Return the values whose keys suggest a secret. Most other defaults are words that the notes may well use."""
    items = values.items() if isinstance(values, dict) else ()
    return {
        key: each if isinstance(each, str) and _SECRET_KEY.search(key) else passwords_among(each) for key, each in items
    }


def _spellings(leaf: Any) -> set[str]:
    if isinstance(leaf, int) and not isinstance(leaf, bool):
        # A short number in an error is more likely that of a line.
        return spellings_of_number(leaf)
    if not isinstance(leaf, str) or not any(map(str.isalnum, leaf)):
        return set()
    spellings = {base64.b64encode(leaf.encode("utf-8", "replace")).decode()}
    for text in (leaf, leaf.strip(), *distinctive(map(str.strip, leaf.splitlines()))):
        quoted = json.dumps(text, ensure_ascii=False)[1:-1]
        spellings.update((text, quoted, quoted.replace('\\"', '"').replace("'", "\\'")))
    return spellings

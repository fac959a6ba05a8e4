"""Find the faults in one object that need no cluster. load.py checks each object before it cleans it."""

from __future__ import annotations

import base64
import re
from collections.abc import Iterator
from typing import Any

from ..common.objects import Json, built_in_kind_of
from ..common.text import closest
from ..common.trees import Location

API_VERSION = re.compile(r"([a-zA-Z0-9][-a-zA-Z0-9.]*/)?[a-zA-Z0-9][-a-zA-Z0-9]*")
_KIND = re.compile(r"[a-zA-Z][-a-zA-Z0-9]*")
_TYPE_NAMES = {bool: "a boolean", int: "a number", float: "a number", list: "a list", dict: "a mapping", str: "text"}


def type_name(value: Any) -> str:
    return _TYPE_NAMES.get(type(value), "empty")


def field_path(location: Location) -> str:
    """Return a location as the API server writes it, such as `spec.ports[0].name`."""
    return "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in location).removeprefix(".")


def is_path_segment(name: str) -> bool:
    """Return whether a name can be put into a URL without pointing at something else."""
    return name not in ("", ".", "..") and "/" not in name and name.isprintable()


def find_faults(body: Json) -> list[str]:
    if _is_kustomization(body):
        return ["this is a kustomization, not an object; give its directory as `kustomize`"]
    if body.get("kind") is None and body.get("apiVersion") is None:
        return ["not a Kubernetes object: it has neither `apiVersion` nor `kind`"]
    faults = [*_required_text_faults(body, "apiVersion", API_VERSION), *_required_text_faults(body, "kind", _KIND)]
    if faults:
        return faults
    faults.extend(_metadata_faults(body))
    if built_in_kind_of(body) == "Secret":
        faults.extend(_secret_faults(body))
    return faults


def _is_kustomization(body: Json) -> bool:
    """Recognise a kustomization, whose header is optional. Helm values may have `resources` too, as a mapping."""
    if body.get("apiVersion") is None:
        return body.get("kind") in (None, "Kustomization") and isinstance(body.get("resources"), list)
    return str(body["apiVersion"]).startswith("kustomize.config.k8s.io/")


def _required_text_faults(body: Json, key: str, pattern: re.Pattern[str]) -> Iterator[str]:
    value = body.get(key)
    if value is None or value == "":
        similar = closest(key, body.keys() - {key})
        yield f"`{key}` is missing" + (f" (found {similar!r})" if similar else "")
    elif not isinstance(value, str):
        yield f"`{key}` must be text, not {type_name(value)}"
    elif not pattern.fullmatch(value):
        yield f"{value!r} is not a valid `{key}`"


def _metadata_faults(body: Json) -> Iterator[str]:
    metadata = body.get("metadata") or {}
    if not isinstance(metadata, dict):
        yield f"`metadata` must be a mapping, not {type_name(metadata)}"
        return
    given = {key: metadata[key] for key in ("name", "generateName", "namespace") if metadata.get(key) not in (None, "")}
    if "name" not in given and "generateName" not in given:
        yield f"the {body['kind']} has no `metadata.name`"
    for key, value in given.items():
        if not isinstance(value, str):
            yield f"`metadata.{key}` must be text, not {type_name(value)}; quote it, or use `| string`"
        elif not is_path_segment(value):
            yield f"{value!r} is not a valid `metadata.{key}`"
    for section in ("labels", "annotations"):
        yield from _text_map_faults(metadata.get(section), f"metadata.{section}")


def _text_map_faults(mapping: Any, path: str) -> Iterator[str]:
    if mapping is None:
        return
    if not isinstance(mapping, dict):
        yield f"`{path}` must be a mapping, not {type_name(mapping)}"
        return
    for key, value in mapping.items():
        if value is None and ":" in key:
            # What follows the colon may be a password.
            yield f"`{path}` key {key.partition(':')[0]!r} has no value; is a space missing after a colon?"
        elif value is not None and not isinstance(value, str):
            yield f"`{path}` key {key!r} must be text, not {type_name(value)}; quote it, or use `| string`"


def _secret_faults(body: Json) -> Iterator[str]:
    """Yield the faults in a Secret's values. The server would find them too, but would quote the value."""
    for section in ("data", "stringData"):
        yield from _text_map_faults(body.get(section), section)
    data = body.get("data")
    if not isinstance(data, dict):
        return
    for key, value in data.items():
        if isinstance(value, str) and not _is_base64(value):
            yield f"`data` key {key!r} is not base64; plain text belongs under `stringData`"


def _is_base64(text: str) -> bool:
    try:
        base64.b64decode(text.replace("\n", "").replace("\r", ""), validate=True)
    except ValueError:
        return False
    return True

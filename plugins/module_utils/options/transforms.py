"""Check the options of `apply` that change the input: `patches`, `images`, `registries` and `labels`."""

from __future__ import annotations

from collections.abc import Iterator

from ..common.objects import Json
from ..transforms.patches import SELECTING_KEYS
from ..transforms.references import DIGEST, NAME, PREFIX, TAG, canonical_prefix, is_under
from .connection import describe_empty
from .json_patch import operation_faults
from .selectors import LABEL_KEY, LABEL_VALUE, selector_faults

_MAPPINGS = ("registries", "labels")
_IMAGE_PARTS = {
    "name": (NAME, "an image's name without tag or digest"),
    "new_name": (NAME, "an image's name without tag or digest"),
    "new_tag": (TAG, "a tag"),
    "digest": (DIGEST, "a digest such as sha256: and 64 hexadecimal digits"),
}


def normalise_transforms(options: Json, defaults: Json) -> None:
    """Merge the default `registries` and `labels` into an add-on's, in place. A null removes a default entry."""
    for name in _MAPPINGS:
        inherited = defaults.get(name) or {}
        if not isinstance(inherited, dict):
            inherited = {}
        joined = {**inherited, **(options[name] or {})}
        options[name] = {key: value for key, value in joined.items() if value is not None or not inherited.get(key)}


def transform_faults(options: Json) -> Iterator[str]:
    for name, faults_of in (("patches", _patch_faults), ("images", _image_faults)):
        for index, entry in enumerate(options[name] or ()):
            yield from (f"`{name}[{index}]`: {fault}" for fault in faults_of(entry))
    yield from _registry_faults(options["registries"])
    for key, value in options["labels"].items():
        if not LABEL_KEY.fullmatch(key):
            yield f"`labels`: {key!r} is not a valid key of a label"
        elif not isinstance(value, str):
            yield f"`labels`: the value of {key!r} must be text; put it in quotes"
        elif value and not LABEL_VALUE.fullmatch(value):
            yield f"`labels`: the value of {key!r} must be up to 63 letters and digits, with - _ and . between them"


def _patch_faults(patch: Json) -> Iterator[str]:
    empty = [key for key in SELECTING_KEYS if patch[key] in ("", [], [""])]
    if empty:
        yield describe_empty(empty[0])
    elif not any(patch[key] for key in SELECTING_KEYS):
        yield "give at least one of `kind`, `name`, `namespace` and `label_selectors`"
    else:
        yield from selector_faults(patch["label_selectors"] or (), ())
    if sum(bool(patch[key]) for key in ("merge", "json_patch", "drop")) != 1:
        yield "give exactly one of `merge`, `json_patch` and `drop: true`"
    for index, operation in enumerate(patch["json_patch"] or ()):
        yield from (f"`json_patch[{index}]` {fault}" for fault in operation_faults(operation))


def _image_faults(image: Json) -> Iterator[str]:
    for key, (form, meaning) in _IMAGE_PARTS.items():
        if image[key] is not None and not isinstance(image[key], str):
            yield f"`{key}` must be text; put it in quotes"
        elif image[key] is not None and not form.fullmatch(image[key]):
            yield f"`{key}` {image[key]!r} is not {meaning}"
    if all(image[key] is None for key in ("new_name", "new_tag", "digest")):
        yield "give at least one of `new_name`, `new_tag` and `digest`"


def _registry_faults(registries: Json) -> Iterator[str]:
    mirrors = {}
    for prefix, mirror in registries.items():
        # Neither is quoted unless it is well formed: a URL may hold a password.
        if not PREFIX.fullmatch(prefix.rstrip("/")):
            number = list(registries).index(prefix) + 1
            shown = f"key number {number}" if "@" in prefix else repr(prefix)
            yield f"`registries`: {shown} is not a registry or a path in one, such as docker.io/library"
        elif not isinstance(mirror, str) or not PREFIX.fullmatch(mirror.rstrip("/")):
            yield f"`registries`: the mirror of {prefix} is not a registry or a path in one, such as example.org/hub"
        elif canonical_prefix(prefix) != canonical_prefix(mirror):
            mirrors[canonical_prefix(prefix)] = canonical_prefix(mirror)
    for prefix in mirrors:
        for other in (other for other, mirror in mirrors.items() if is_under(prefix, mirror)):
            yield f"`registries`: {prefix} is in the mirror of {other}, so an image could be moved twice"

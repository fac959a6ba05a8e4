"""The options by which a task selects live objects."""

from __future__ import annotations

from collections.abc import Iterator

from ..common.objects import Json
from ..manifests.check import API_VERSION, is_path_segment
from .connection import describe_empty
from .selectors import DNS_LABEL, selector_faults

SELECTION_SPEC: Json = {
    "kind": {"type": "str"},
    "api_version": {"type": "str", "aliases": ["api", "version"]},
    "name": {"type": "str"},
    "namespace": {"type": "str"},
    "all_namespaces": {"type": "bool", "default": False},
    "label_selectors": {"type": "list", "elements": "str"},
    "field_selectors": {"type": "list", "elements": "str"},
}

# For a task that writes to what it selects.
TARGET_SPEC: Json = {**SELECTION_SPEC, "all": {"type": "bool", "default": False}}

_SELECTORS = ("label_selectors", "field_selectors")


def selection_faults(options: Json) -> Iterator[str]:
    yield from selector_faults(options["label_selectors"] or (), options["field_selectors"] or ())
    yield from name_faults(options)
    if options["api_version"] is not None and not API_VERSION.fullmatch(options["api_version"]):
        yield f"{options['api_version']!r} is not a valid `api_version`"
    if options["all_namespaces"] and options["namespace"] is not None:
        yield "`all_namespaces` cannot be combined with `namespace`"


def name_faults(options: Json) -> Iterator[str]:
    """Refuse an empty name, which would widen the selection, and an impossible one, which would count as deleted."""
    for key in ("name", "namespace", "kind"):
        text = options.get(key)
        if text is None:
            continue
        if not is_path_segment(text) or text != text.strip() or (key == "namespace" and not DNS_LABEL.fullmatch(text)):
            yield f"{text!r} is not a valid `{key}`"


def normalise_target(options: Json) -> None:
    """Remove an empty name and empty selectors, in place, if `all` is set."""
    if options["all"]:
        options["name"] = options["name"] or None
        for name in _SELECTORS:
            options[name] = [selector for selector in options[name] or () if selector.strip()] or None


def null_faults(arguments: Json) -> Iterator[str]:
    """Refuse null for an option that selects. This takes the raw arguments, since validation drops nulls."""
    for name in ("kind", "name", "pod_selectors", *_SELECTORS):
        if name in arguments and arguments[name] is None:
            yield f"`{name}` is null, perhaps from an empty variable; give it a value or leave it out"


def empty_criteria(options: Json) -> list[str]:
    """Return the names of the selecting options that are given but empty."""
    empty = ["name"] if options["name"] == "" else []
    for name in _SELECTORS:
        if (options[name] == [] and not options["name"]) or not all(map(str.strip, options[name] or ())):
            empty.append(name)
    return empty


def target_faults(options: Json) -> Iterator[str]:
    empty = empty_criteria(options)
    advice = "to select every object of the kind, set `all: true`"
    if empty:
        yield describe_empty(empty[0], advice)
    elif not any(options[name] for name in ("all", "name", *_SELECTORS)):
        yield f"give `name`, `label_selectors` or `field_selectors`; {advice}"
    else:
        yield from selection_faults(options)

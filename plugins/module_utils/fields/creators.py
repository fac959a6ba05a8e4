"""Infer from `managedFields` who created an object, as evidence for plan/ownership.py.

`managedFields` has no history, so the answer is often unknown.
"""

from __future__ import annotations

import json
from collections.abc import Sequence

from ..common.objects import HEADER_KEYS, LAST_APPLIED, Json, annotation, built_in_kind_of
from .fieldsets import SELF, Fields, all_fields, children, fields_of, holds, managers, path_of

# The first two levels of an object outside metadata and status, such as ("spec", "ports") or ("data", "key").
Content = frozenset[tuple[str, ...]]

# OpenAPI-Generator is what kubernetes.core writes as.
ADOPTABLE_MANAGERS = (
    "kubectl-client-side-apply",
    "kubectl",
    "kubectl-create",
    "kubectl-expose",
    "kubectl-run",
    "before-first-apply",
    "OpenAPI-Generator",
)
INSTALLERS = (*ADOPTABLE_MANAGERS, "helm")
# These cannot create an object.
_EDITORS = (
    "slipway-patch",
    "clusterrole-aggregation-controller",
    *(f"kubectl-{verb}" for verb in ("annotate", "edit", "label", "patch", "replace", "rollout", "set", "taint")),
)
KEY_STORES = ("ConfigMap", "Secret")
NAME_LABEL = path_of("metadata", "labels", "kubernetes.io/metadata.name")
_NON_CONTENT_KEYS = (*HEADER_KEYS, "status")


def possible_creators(live: Json) -> list[Json]:
    return [entry for entry in managers(live) if not entry.get("subresource") and entry.get("manager") not in _EDITORS]


def entries_of(live: Json, *names: str) -> list[Json]:
    """Return the entries of these managers that may have created the object."""
    return [entry for entry in possible_creators(live) if entry.get("manager") in names]


def came_first(candidates: Sequence[Json], live: Json) -> bool:
    """Return whether all other managers evidently only added to what the candidates created."""
    fields = all_fields(candidates)
    return all(_came_later(entry, fields, live) for entry in possible_creators(live) if entry not in candidates)


def overlaps(theirs: Fields, ours: Fields) -> bool:
    """Return whether their set owns one of our fields, or a mapping or list that holds one.

    An update owns only what it changes, so it owns a mapping or list itself only if it created that.
    """
    return any(_overlaps(child, ours[element]) for element, child in _content_fields(theirs).items() if element in ours)


def is_free_form(body: Json) -> bool:
    """Return whether a partial manifest of this kind may be valid, so that validity does not show it is complete."""
    return built_in_kind_of(body) in ("", *KEY_STORES)


def content_of(body: Json) -> Content:
    found: set[tuple[str, ...]] = set()
    for key in body.keys() - _NON_CONTENT_KEYS:
        if body[key] not in (None, {}):
            found.add((key,))
            if isinstance(body[key], dict):
                found.update((key, child) for child in body[key])
    return _significant(found, body)


def content_of_fields(fields: Fields, live: Json) -> Content:
    found: set[tuple[str, ...]] = set()
    for element, child in _content_fields(fields).items():
        named: list[tuple[str, ...]] = [(element[2:], name[2:]) for name in child if name.startswith("f:")]
        found.update(named or [(element[2:],)])
    return _significant(found, live)


def last_applied(live: Json) -> Json | None:
    """Return the manifest that client-side `kubectl apply` last sent, or None."""
    try:
        applied = json.loads(annotation(live, LAST_APPLIED) or "")
    except ValueError:
        return None
    if not isinstance(applied, dict):
        return None
    if built_in_kind_of(live) == "Secret" and isinstance(applied.get("stringData"), dict):
        applied["data"] = {**(applied.get("data") or {}), **applied.pop("stringData")}
    return {**applied, "apiVersion": live["apiVersion"], "kind": live["kind"]}


def _significant(content: set[tuple[str, ...]], body: Json) -> Content:
    """Return the content that tells manifests apart. A Secret's type does not, and a Namespace has only metadata."""
    kind = built_in_kind_of(body)
    if kind == "Namespace":
        return frozenset()
    keys = {field for field in content if field[0] in ("data", "binaryData")}
    return frozenset(keys if keys and kind in KEY_STORES else content)


def _content_fields(fields: Fields) -> Fields:
    return {element: child for element, child in children(fields).items() if element[2:] not in _NON_CONTENT_KEYS}


def _overlaps(theirs: Fields, ours: Fields) -> bool:
    if not theirs or SELF in theirs:
        return True
    return any(_overlaps(child, ours[element]) for element, child in theirs.items() if element in ours)


def _came_later(entry: Json, first: Fields, live: Json) -> bool:
    theirs, is_update = fields_of(entry), entry.get("operation") != "Apply"
    if entry.get("manager") in INSTALLERS:
        return False
    if built_in_kind_of(live) == "Namespace":
        # The server gives this label to whoever creates one, unless by an apply.
        return is_update and not holds(theirs, NAME_LABEL)
    if not content_of_fields(first, live) or overlaps(theirs, first):
        return False
    # Two appliers of separate keys look the same whichever was first.
    return is_update or not is_free_form(live) or not content_of_fields(theirs, live)

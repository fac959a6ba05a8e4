"""Choose the values that plans and reports show. Any text that is not listed here is hidden, as it may be secret."""

from __future__ import annotations

import re
from typing import Any

from ..common.objects import Identity
from ..common.trees import Location, map_leaves, pointer
from ..plan.rights import BINDINGS, ROLES
from ..transforms.images import Text
from .masking import Masker

HIDDEN = "(hidden)"

# The ends of JSON pointers.
_FIELDS = (
    # Images and versions
    r"image(Name|/(reference|registry|repository|tag|digest))?",
    r"version|apiVersion",
    # Resources
    r"(resources/(limits|requests)|spec/(hard|capacity))/[^/]+",
    # Ports
    r"port|targetPort|port/name|ports/\d+/(name|protocol)",
    # Names of other objects
    r"(secret|service|serviceAccount|claim|volume|node|(storage|ingress|priority|runtime|gateway)Class)Name",
    r"(\w+Ref|(\w+Refs|imagePullSecrets|ownerReferences)/\d+|configMap|service)/(kind|namespace|name)",
    r"sources/\d+/secret/name",
    # Labels and selectors
    r"(metadata/labels|matchLabels|nodeSelector|spec/selector)/[^/]+",
    r"matchExpressions/\d+/(key|operator|values/\d+)",
)
_SHOWN = re.compile(f"/({'|'.join(_FIELDS)})$")
_RBAC = ("rules", "aggregationRule", "subjects", "roleRef")
# Users choose the keys in these, so a key such as `version` says nothing about its value.
_FREE_FORM = frozenset(("annotations", "parameters", "options", "volumeAttributes"))
_DATA = frozenset(("data", "stringData", "binaryData"))


def shown_value(identity: Identity, at: Location, value: Any, masker: Masker) -> Any:
    """Return the value at this place of an object, with HIDDEN in place of whatever may not be shown."""
    return map_leaves(value, lambda place, leaf: _shown_leaf(identity, place, leaf, masker), at)


def _shown_leaf(identity: Identity, at: Location, value: Any, masker: Masker) -> Any:
    if value is None:
        return None
    if identity.built_in_kind in (*ROLES, *BINDINGS) and at[0] in _RBAC:
        return value
    if not _is_listed(at, value):
        return HIDDEN
    # A Secret often has a user name such as "postgres", which must not hide the image of that name.
    return value if Text(at, None, "").is_pulled or masker.leaf(value) == value else HIDDEN


def _is_listed(at: Location, value: Any) -> bool:
    if not _DATA.isdisjoint(at):
        return False
    if not isinstance(value, str):
        return True
    # A URL may hold a login or a token.
    return "://" not in value and _FREE_FORM.isdisjoint(at) and bool(_SHOWN.search(pointer(*at)))

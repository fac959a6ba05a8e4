"""Store the blanks of a rendered chart as Helm would.

A blank is the null that a template leaves when it prints nothing. In a mapping of labels, data or quantities, Helm
stores that key with an empty value, whereas nulls.py would drop it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

from ..common.objects import Json, built_in_kind_of, dig
from ..common.trees import MISSING, Location, pointer, value_at
from .nulls import unset_keys
from .overrides import with_values

_SELECTORS = ("matchLabels", "nodeSelector")
_STRING_MAPS = ("labels", "annotations", "volumeAttributes", "options", *_SELECTORS)
_TOP_LEVEL_STRING_MAPS = ("data", "binaryData", "parameters")
_QUANTITY_MAPS = ("limits", "requests", "hard", "capacity", "podFixed", "max", "min", "default", "defaultRequest")
_WORKLOADS = ("Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "Job")


class Blank(NamedTuple):
    location: Location
    # What the server makes of the null.
    value: str
    is_selector: bool


def blanks_in(body: Json) -> list[Blank]:
    kind = built_in_kind_of(body)
    scope = {"metadata": body["metadata"]} if kind == "CustomResourceDefinition" else body
    found = []
    for at in _nested_nulls(scope):
        is_selector = _is_selector(kind, at)
        if not (kind or is_selector or at[0] == "metadata"):
            # The server drops any other null from a custom resource.
            continue
        if is_selector or at[-2] in _STRING_MAPS or (len(at) == 2 and at[0] in _TOP_LEVEL_STRING_MAPS):
            found.append(Blank(at, "", is_selector))
        elif at[-2] in _QUANTITY_MAPS:
            # A limit of zero means no limit, except that the server refuses it beside a request.
            has_request = at[-2] == "limits" and dig(value_at(body, at[:-2]), "requests", str(at[-1]))
            if not has_request:
                found.append(Blank(at, "0", is_selector=False))
    return found


def as_helm_stores(body: Json, leave_out: Callable[[Blank], bool] = lambda _blank: False) -> Json:
    """Return the manifest with each blank filled in, or removed if `leave_out` accepts it."""
    return with_values(body, {each.location: MISSING if leave_out(each) else each.value for each in blanks_in(body)})


def empty_keys(body: Json) -> list[str]:
    """Return a Secret's keys that have no value. Its blanks were filled in when it was loaded."""
    data = body.get("data") if built_in_kind_of(body) == "Secret" else None
    return [key for key, value in (data or {}).items() if not value]


def is_immutable(body: Json, blank: Blank) -> bool:
    """Return whether the server refuses to change the field that has this blank."""
    if body.get("immutable") and blank.location[0] in _TOP_LEVEL_STRING_MAPS:
        return True
    kind, section = built_in_kind_of(body), blank.location[:2]
    if section == ("spec", "template"):
        return kind == "Job"
    return kind in _WORKLOADS and section in (("spec", "selector"), ("spec", "volumeClaimTemplates"))


def selector_faults(body: Json) -> Iterator[str]:
    """Yield a fault for each null in a selector of a user's own manifest. Dropping it would select more objects."""
    kind = built_in_kind_of(body)
    if kind == "CustomResourceDefinition":
        return
    for at in _nested_nulls(body):
        if _is_selector(kind, at):
            yield f'{pointer(*at)} has no value, which would widen the selector; write "" or remove the key'


def _is_selector(kind: str, at: Location) -> bool:
    is_of_a_service = kind in ("Service", "ReplicationController") and at[:-1] == ("spec", "selector")
    # A custom kind's `nodeSelector` may be anything, such as a chart's values.
    return at[-2] in (_SELECTORS if kind else ("matchLabels",)) or is_of_a_service


def _nested_nulls(body: Json) -> list[Location]:
    return [at for at in unset_keys(body) if len(at) > 1]

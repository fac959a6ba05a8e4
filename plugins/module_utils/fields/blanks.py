"""A template that prints nothing leaves a null. In a mapping of labels, data or quantities, Helm stores that key."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from ..common.objects import POD_RUNNERS, Json, built_in_kind_of, copy_json, dig
from ..common.trees import Location, pointer, value_at, walk
from .nulls import has_null

_SELECTORS = ("matchLabels", "nodeSelector")
_TEXTS = ("labels", "annotations", "volumeAttributes", "options", *_SELECTORS)
_TEXTS_AT_THE_TOP = ("data", "binaryData", "parameters")
_QUANTITIES = ("limits", "requests", "hard", "capacity", "podFixed", "max", "min", "default", "defaultRequest")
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
    for at in _nulls(scope) if has_null(scope) else ():
        is_selector = _is_selector(kind, at)
        if not (kind or is_selector or at[0] == "metadata"):
            # The server drops any other null from a custom resource.
            continue
        if is_selector or at[-2] in _TEXTS or (len(at) == 2 and at[0] in _TEXTS_AT_THE_TOP):
            found.append(Blank(at, "", is_selector))
        # A limit of zero is none, except that the server refuses it beside a request.
        elif at[-2] in _QUANTITIES and not (
            at[-2] == "limits" and dig(value_at(body, at[:-2]), "requests", str(at[-1]))
        ):
            found.append(Blank(at, "0", False))
    return found


def as_helm_stores(body: Json, leave_out: Callable[[Blank], bool] = lambda _blank: False) -> Json:
    blanks = blanks_in(body)
    body = copy_json(body) if blanks else body
    for blank in blanks:
        holder = value_at(body, blank.location[:-1])
        if leave_out(blank):
            del holder[blank.location[-1]]
        else:
            holder[blank.location[-1]] = blank.value
    return body


def empty_keys(body: Json) -> list[str]:
    """Of a Secret, whose blanks have been filled in when it was loaded."""
    data = body.get("data") if built_in_kind_of(body) == "Secret" else None
    return [key for key, value in (data or {}).items() if not value]


def is_immutable(body: Json, blank: Blank) -> bool:
    kind, section = built_in_kind_of(body), blank.location[:2]
    sections = ["selector", "volumeClaimTemplates", *(["template"] if kind == "Job" else ())]
    is_sealed = bool(body.get("immutable")) and section[0] in _TEXTS_AT_THE_TOP
    return is_sealed or (kind in _WORKLOADS and section in [("spec", each) for each in sections])


def with_whole_selectors(bodies: Sequence[Json]) -> tuple[list[Json], list[str]]:
    """For a render that release 1.1 saved, and applied without its blanks: mend what needs no new pods.

    Also gives the selectors that stay too wide, since the pods that they are meant for lack the label.
    """
    blanks = [blanks_in(each) for each in bodies]

    def needs_new_pods(body: Json, blank: Blank) -> bool:
        return built_in_kind_of(body) in POD_RUNNERS and blank.location[0] == "spec"

    every = [(body, blank) for body, own in zip(bodies, blanks) for blank in own]
    lacking = {
        blank.location[-1] for body, blank in every if needs_new_pods(body, blank) and blank.location[-2] == "labels"
    }
    selectors = [(body, blank) for body, blank in every if blank.is_selector and not needs_new_pods(body, blank)]
    due = {blank.location[-1] for _body, blank in selectors} - lacking

    def mended(body: Json) -> Json:
        def stays_out(blank: Blank) -> bool:
            is_label = blank.is_selector or blank.location[-2] == "labels"
            return needs_new_pods(body, blank) or not (is_label and blank.location[-1] in due)

        return body if all(map(stays_out, blanks_in(body))) else as_helm_stores(body, stays_out)

    too_wide = [
        f"{pointer(*blank.location)} of {body['kind']} {body['metadata']['name']}"
        for body, blank in selectors
        if blank.location[-1] in lacking
    ]
    return list(map(mended, bodies)) if due else list(bodies), too_wide


def selector_faults(body: Json) -> Iterator[str]:
    """In a user's own manifest a null means "no key", which must not quietly select more."""
    kind = built_in_kind_of(body)
    for at in _nulls(body) if kind != "CustomResourceDefinition" and has_null(body) else ():
        if _is_selector(kind, at):
            yield f'{pointer(*at)} has no value, which would widen the selector; write "" or remove the key'


def _is_selector(kind: str, at: Location) -> bool:
    is_of_a_service = kind in ("Service", "ReplicationController") and at[:-1] == ("spec", "selector")
    # A custom kind's `nodeSelector` may be anything, such as a chart's values.
    return at[-2] in (_SELECTORS if kind else ("matchLabels",)) or is_of_a_service


def _nulls(body: Json) -> Iterator[Location]:
    """Yield each nested key that is null. `{name:web}` reads as a null too, and is the server's to refuse."""
    for at, value in walk(body):
        if value is None and len(at) > 1 and isinstance(at[-1], str) and ":" not in at[-1]:
            yield at

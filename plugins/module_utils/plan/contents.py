"""Sort the objects in a Namespace, or the resources of a CRD, into the bundle's own and someone else's.

engine/contents.py lists them, and data_loss.py refuses a deletion that would include someone else's.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import NamedTuple

from ..common.objects import Identity, Json, dig, identity_of, is_terminating, uid_of
from ..common.owners import garbage_after, owner_references
from ..fields.creators import entries_of, possible_creators
from ..formats.record import Record
from ..formats.render import LABEL as RENDER_LABEL
from .affected import Contents
from .claims import is_claim_of
from .hooks import is_hook

# Kubernetes puts these into every namespace.
_AUTOMATIC = {("ServiceAccount", "default"), ("ConfigMap", "kube-root-ca.crt")}
# How the field managers of people's tools begin, in lower case. kubernetes.core writes as OpenAPI-Generator, Terraform
# as HashiCorp, and a dashboard as the browser. Argo CD and Flux count too, since they apply what people wrote.
_TOOLS = (
    *("kubectl", "openapi-generator", "slipway", "helm", "before-first-apply", "curl", "mozilla"),
    *("hashicorp", "terraform", "pulumi", "argocd-controller", "kustomize-controller"),
)
# Any task may apply under a name of its own, so an applier counts as a person's tool unless its name has one of these.
_CONTROLLERS = ("controller", "operator", "cert-manager")


class Own(NamedTuple):
    """What tells the bundle's objects from the others."""

    # The objects that the run deals with one by one, and their uids.
    identities: Collection[Identity]
    uids: Collection[str]
    field_manager: str
    record: Record | None = None
    # The claims that an earlier pass found to be its workloads'. The workloads may be gone by now.
    claims: Collection[str] = ()
    # The groups and kinds of its CRDs.
    custom_kinds: Collection[tuple[str, str]] = ()


def contents_of_crd(resources: Sequence[Json], own: Own) -> Contents:
    unowned = _unowned([each for each in resources if identity_of(each) not in own.identities])
    return Contents(unowned, foreign=unowned)


def contents_of_namespace(objects: Sequence[Json], kinds: Collection[tuple[str, str]], own: Own) -> Contents:
    """Find the objects in a Namespace that are someone else's, and the claims that are the bundle's own.

    What a controller created is not someone else's, except for claims and for ownerless resources of the bundle's CRDs.
    `kinds` were listed, so an owner of such a kind that is missing has been deleted.
    """
    deleted = {*own.uids, *garbage_after(own.uids, {uid_of(each): each for each in objects}, kinds)}
    stateful_sets = [each for each in objects if each["kind"] == "StatefulSet" and uid_of(each) in deleted]
    rest = [each for each in objects if not is_terminating(each) and not _is_accounted_for(each, own)]
    own_claims, foreign = set(), []
    for body in rest:
        identity = identity_of(body)
        is_own = uid_of(body) in deleted or (is_hook(body) and bool(entries_of(body, own.field_manager)))
        if identity.built_in_kind != "PersistentVolumeClaim":
            is_resource = identity.group_kind in own.custom_kinds and not owner_references(body)
            if not is_own and (is_resource or _is_from_a_tool(body)):
                foreign.append(identity)
        elif is_own or identity.name in own.claims or any(_has_created(each, body) for each in stateful_sets):
            own_claims.add(identity.name)
        else:
            foreign.append(identity)
    return Contents(_unowned(rest), sorted(foreign), frozenset(own_claims))


def is_certainly_foreign(body: Json, own: Own) -> bool:
    """Return whether an object is someone else's, whatever else is in its Namespace. A long list can then stop."""
    depends_on_others = owner_references(body) or identity_of(body).built_in_kind == "PersistentVolumeClaim"
    return not depends_on_others and bool(contents_of_namespace([body], (), own).foreign)


def _is_accounted_for(body: Json, own: Own) -> bool:
    """Return whether an object in a Namespace is no obstacle to deleting that Namespace.

    That is so if the run decides about it separately, if it is the bundle's record or saved render, or if Kubernetes
    puts it into every namespace.
    """
    identity = identity_of(body)
    if own.record and identity.namespace == own.record.namespace:
        is_saved_render = identity.kind == "Secret" and dig(body, "metadata", "labels", RENDER_LABEL) == own.record.name
        if is_saved_render or identity == own.record.identity:
            return True
    return identity in own.identities or (identity.built_in_kind, identity.name) in _AUTOMATIC


def _has_created(stateful_set: Json, claim: Json) -> bool:
    """Return whether the StatefulSet's controller created a claim, and not someone who restored it.

    The controller gives each claim the labels of the selector.
    """
    labels, selector = dig(claim, "metadata", "labels") or {}, dig(stateful_set, "spec", "selector", "matchLabels")
    is_labelled = (selector or {}).items() <= labels.items()
    return is_claim_of(claim["metadata"]["name"], stateful_set) and is_labelled and not _is_from_a_tool(claim)


def _is_from_a_tool(body: Json) -> bool:
    """Return whether a person's tool created the object, and not a controller.

    An object that names no creator counts too: `kubectl create` leaves no trace on one without content.
    """
    creators = [(each.get("manager", "").lower(), each.get("operation")) for each in possible_creators(body)]
    return not creators or any(
        name == "oc"
        or name.startswith(_TOOLS)
        or (operation == "Apply" and not any(word in name for word in _CONTROLLERS))
        for name, operation in creators
    )


def _unowned(objects: Sequence[Json]) -> list[Identity]:
    return sorted(identity_of(each) for each in objects if not owner_references(each) and not is_terminating(each))

"""What goes with a Namespace or a CRD when it is deleted."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from functools import partial

from ..cluster.errors import Cause, ClusterError
from ..common.errors import RetryableError
from ..common.objects import Identity, Json, dig, identity_of, is_terminating, mappings
from ..common.resources import Resource
from ..common.retry import retrying
from ..common.text import some
from ..common.threads import for_each
from .context import Context

# Kubernetes puts these into every namespace, or derives them from other objects.
_AUTOMATIC = {("ServiceAccount", "default"), ("ConfigMap", "kube-root-ca.crt")}
_DERIVED_KINDS = ("Event", "Endpoints", "PodMetrics")
# The first list of a new kind is refused while the server fills its cache.
_MIN_TIMEOUT = 5
# The contents of a namespace only go into a warning, for which a dead API is not waited out.
_HICCUP_SECONDS = 1


def what_goes_along(context: Context, live: Json, listed: Collection[Identity]) -> str:
    """In words, and as a warning. What is `listed` is reported by itself."""
    identity = identity_of(live)
    try:
        if identity.built_in_kind == "Namespace":
            found, unlisted = _objects_in(context, identity.name)
        else:
            found, unlisted = (
                _resources_of(context, live) if identity.built_in_kind == "CustomResourceDefinition" else [],
                [],
            )
    except ClusterError:
        found, unlisted = [], ["its contents"]
    others = [each for each in found if each not in listed]
    notes = [f"{some(others, 5)} {'goes' if len(others) == 1 else 'go'} with it"] if others else []
    words = "; ".join([*notes, *([f"could not list {some(unlisted)}"] if unlisted else ())])
    if others:
        context.warn(f"{identity}: {words}")
    return words


def resources_of_all(context: Context, crds: Sequence[Json]) -> tuple[set[Identity], dict[Identity, str]]:
    """With the CRDs whose resources could not be listed, and why."""
    resources: set[Identity] = set()
    unlisted: dict[Identity, str] = {}

    def read(crd: Json) -> None:
        try:
            resources.update(_resources_of(context, crd))
        except ClusterError as error:
            unlisted[identity_of(crd)] = str(error)

    for_each([each for each in crds if not is_terminating(each)], read, workers=context.policy.concurrency)
    return resources, unlisted


def _resources_of(context: Context, crd: Json) -> list[Identity]:
    return _unowned(stored_resources(context, crd))


def stored_resources(context: Context, crd: Json) -> list[Json]:
    spec = crd["spec"]
    # The stored version needs no conversion webhook.
    served = sorted((each for each in spec["versions"] if each.get("served")), key=lambda each: not each.get("storage"))
    if not dig(crd, "status", "acceptedNames", "kind"):
        return []
    if not served:
        raise ClusterError(Cause.KIND_NOT_SERVED, "it serves no version")
    resource = Resource(f"{spec['group']}/{served[0]['name']}", spec["names"]["kind"], spec["names"]["plural"], False)
    return context.retry(
        f"listing {resource.plural}", partial(context.cluster.items, resource, "", {}), min_timeout=_MIN_TIMEOUT
    )


def _objects_in(context: Context, namespace: str) -> tuple[list[Identity], list[str]]:
    """Those that no other object owns, and the kinds that could not be listed."""
    found: list[Identity] = []
    unlisted: list[str] = []

    def if_unserved(error: RetryableError) -> None:
        if getattr(error, "cause", None) is Cause.KIND_NOT_SERVED:
            raise error

    def read(resource: Resource) -> None:
        try:
            listed = retrying(
                partial(context.cluster.items, resource, namespace, {}), timeout=_HICCUP_SECONDS, on_retry=if_unserved
            )
            found.extend(each for each in _unowned(listed) if (each.kind, each.name) not in _AUTOMATIC)
        except ClusterError as error:
            # Some kinds can only be created, and hold nothing.
            if error.cause is Cause.FORBIDDEN or (error.transient and error.cause is not Cause.KIND_NOT_SERVED):
                unlisted.append(resource.kind)

    kinds = context.retry("asking the API server for its kinds", context.session.discovery.namespaced_kinds)
    for_each([each for each in kinds if each.kind not in _DERIVED_KINDS], read, workers=context.policy.concurrency)
    return sorted(found), sorted(unlisted)


def _unowned(listed: Sequence[Json]) -> list[Identity]:
    return [
        identity_of(each)
        for each in listed
        if not (mappings(each, "metadata", "ownerReferences") or is_terminating(each))
    ]

"""Define `Target`, an object that a task wants, and resolve its scope and namespace.

The engine turns loaded manifests into these before it decides anything.
"""

from __future__ import annotations

import enum
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from ..common.errors import SlipwayError
from ..common.objects import Identity, Json, dig, identity_of, namespace_identity, same_json
from ..common.resources import NAMESPACES, Resource
from ..fields.nulls import without_nulls
from ..manifests.load import Manifest
from .policy import Policy

SYSTEM_NAMESPACES = frozenset(("default", "kube-system", "kube-public", "kube-node-lease"))


class Role(enum.Enum):
    """Why a run writes an object. Only an OBJECT comes from the user's input and gets an inventory entry."""

    OBJECT = enum.auto()
    # A namespace that `create_namespace` adds: never changed, recorded or deleted.
    IMPLICIT = enum.auto()
    HOOK = enum.auto()
    # A pod that a rollback deletes, so that its StatefulSet recreates it.
    STUCK_POD = enum.auto()
    # The record, the saved render, and Helm's own Secrets.
    BOOKKEEPING = enum.auto()


@dataclass(frozen=True, eq=False)
class Target:
    """An object that a run reads or writes: its manifest, the place that it came from, and its API resource."""

    body: Json
    source: str
    identity: Identity
    # None while the cluster does not serve its kind.
    resource: Resource | None = None
    role: Role = Role.OBJECT
    # It comes from a chart's crds/, and is deleted only with `allow_data_loss`.
    is_chart_crd: bool = False
    # It comes from a chart's templates.
    is_rendered: bool = False
    # Its chart is neither installed nor upgraded by this run, which only fixes drift.
    is_drift_only: bool = False
    # If it exists, it is left as it is.
    only_creates: bool = False
    # Its identity when the run began, if its kind has appeared since. That may have had another scope.
    planned_as: Identity | None = None

    @property
    def key(self) -> Identity:
        """Return the identity under which the run tracks the object. It never changes during a run."""
        return self.planned_as or self.identity

    @cached_property
    def without_nulls(self) -> Json:
        """Return the body without nulls. It is cached, since walking a large CRD is slow."""
        return without_nulls(self.body)

    @property
    def implicit(self) -> bool:
        return self.role is Role.IMPLICIT

    @property
    def served(self) -> Resource:
        if self.resource is None:
            raise SlipwayError("the cluster does not serve its kind")
        return self.resource

    @property
    def path(self) -> str:
        return self.served.path_of(self.identity)

    @property
    def api_version(self) -> str:
        return self.body["apiVersion"]

    @property
    def defined_kind(self) -> tuple[str, str] | None:
        """Return the group and kind that a CRD defines, or None for any other object."""
        if self.identity.built_in_kind != "CustomResourceDefinition":
            return None
        return str(dig(self.body, "spec", "group")), str(dig(self.body, "spec", "names", "kind"))

    def matches(self, matcher: Json) -> bool:
        """Return whether a rule of `ignore_fields` or `wait_exclude` matches. A missing key matches everything."""
        kind = matcher.get("kind") or self.identity.kind
        return (
            (self.resource.answers_to(kind) if self.resource else kind.lower() == self.identity.kind.lower())
            and matcher.get("name") in (None, self.identity.name)
            and matcher.get("namespace") in (None, self.identity.namespace)
        )

    def served_as(self, resource: Resource, default_namespace: str) -> Target:
        """Return the object with its resource and namespace, and without a `status` that the server would ignore."""
        body = {key: value for key, value in self.body.items() if key != "status" or not resource.has_status}
        return replace(self, body=body, resource=resource).with_scope(resource.namespaced, default_namespace)

    def found_as(self, resource: Resource, default_namespace: str) -> Target:
        """Return the object as it is served now that its kind has appeared during the run."""
        return replace(self.served_as(resource, default_namespace), planned_as=self.key)

    def with_scope(self, is_namespaced: bool, default_namespace: str) -> Target:
        """Return the object with a namespace if it is namespaced, and otherwise without one."""
        namespace = (self.identity.namespace or default_namespace) if is_namespaced else ""
        metadata = {key: value for key, value in self.body["metadata"].items() if key != "namespace"}
        body = {**self.body, "metadata": {**metadata, "namespace": namespace} if namespace else metadata}
        return replace(self, body=body, identity=self.identity._replace(namespace=namespace))


class LaterWrites(NamedTuple):
    """The objects that a run is going to apply, in any of its add-ons, and those that it is going to prune."""

    applied: Sequence[tuple[Target, Policy]] = ()
    # With the uid of each.
    pruned: Mapping[Identity, str] = {}


def from_manifests(manifests: Sequence[Manifest]) -> list[Target]:
    return [
        Target(
            each.body, each.source, identity_of(each.body), is_chart_crd=each.is_chart_crd, is_rendered=each.is_rendered
        )
        for each in manifests
    ]


def by_name(identity: Identity, api_version: str, source: str) -> Target:
    body = {"apiVersion": api_version, "kind": identity.kind, "metadata": {"name": identity.name}}
    return Target(body, source, identity)


def bookkeeping(resource: Resource, identity: Identity) -> Target:
    return replace(by_name(identity, resource.api_version, ""), resource=resource, role=Role.BOOKKEEPING)


def resolve_scopes(
    objects: Sequence[Target],
    resource_of: Callable[[str, str], Resource | None],
    default_namespace: str,
    warn: Callable[[str], None],
    definitions: Iterable[Target] = (),
) -> list[Target]:
    """Give each object its resource and namespace, and drop duplicates.

    A kind that is neither served, nor defined in `objects` or `definitions`, is taken to be namespaced.
    """
    scopes = {each.defined_kind: dig(each.body, "spec", "scope") for each in (*definitions, *objects)}
    unique: dict[Identity, Target] = {}
    for each in objects:
        resource, scope = resource_of(each.api_version, each.identity.kind), scopes.get(each.identity.group_kind)
        # The input's own CRD may be about to change the scope.
        if resource and scope != ("Cluster" if resource.namespaced else "Namespaced"):
            placed = each.served_as(resource, default_namespace)
        else:
            placed = each.with_scope(scope != "Cluster", default_namespace)
        earlier = unique.get(placed.identity)
        if earlier and same_json(earlier.body, placed.body):
            continue
        if earlier:
            warn(f"{placed.identity} differs between {earlier.source} and {placed.source}; the last one wins")
        unique[placed.identity] = placed
    return list(unique.values())


def implicit_namespaces(objects: Sequence[Target], policy: Policy, also: Iterable[str] = ()) -> list[Target]:
    """Return the Namespaces that `create_namespace` may have to create."""
    if not policy.create_namespace:
        return []
    names = dict.fromkeys([*(each.identity.namespace for each in objects), *also])
    if policy.bundle:
        names[policy.bundle_namespace] = None
    given = {each.identity for each in objects}
    return [
        _implicit_namespace(name, policy.labels)
        for name in names
        if name and name not in SYSTEM_NAMESPACES and namespace_identity(name) not in given
    ]


def _implicit_namespace(name: str, labels: Json | None) -> Target:
    metadata: Json = {"name": name}
    if labels:
        metadata["labels"] = dict(labels)
    body = {"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}
    return Target(body, "create_namespace", namespace_identity(name), NAMESPACES, Role.IMPLICIT)

"""The cluster of check mode. It has the server validate what it can, and remembers what later steps must see."""

from __future__ import annotations

import contextlib
import uuid
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ..cluster.errors import NAMESPACE_GONE, Cause, ClusterError
from ..cluster.session import Session
from ..common.objects import Identity, Json, dig, identity_of, namespace_identity, same_json, without_server_metadata
from ..common.resources import SERVICES, Resource
from ..common.selectors import EVERYTHING, Selector
from ..common.status_causes import Fault, StatusCause
from ..plan.allocations import NODE_PORT, Allocation, allocations_of, on_current_ports, with_allocations
from ..plan.apply import Existing, without_allocations
from ..plan.change import Change, Verb
from ..plan.operations import Apply, Create, Delete, Operation, Patch, Precondition, Replace, Reply
from ..plan.target import Role, Target
from ..transforms.matching import selects
from .cluster import Cluster, Result
from .read_only import READ_ONLY_WARNING, LocalValidation
from .webhooks import Backends

# An earlier object or task would have brought what is missing.
_NOT_THERE_YET = {*NAMESPACE_GONE, Cause.KIND_NOT_SERVED, Cause.PREREQUISITE_MISSING, Cause.BEING_DELETED}


class PlannedService(NamedTuple):
    # As the server still has it.
    live: Json
    # What it would have by now.
    allocations: set[Allocation]


@dataclass
class Planned:
    """What all add-ons on one server would have done so far."""

    # None for what is deleted. Of the input's own objects, only Namespaces are here otherwise.
    objects: dict[Identity, Json | None] = field(default_factory=dict)
    # The input's own objects, as they would be after their last write.
    written: dict[Identity, Json] = field(default_factory=dict)
    services: dict[Identity, PlannedService] = field(default_factory=dict)
    new_namespaces: set[str] = field(default_factory=set)
    definitions: list[Target] = field(default_factory=list)


class DryRunCluster(Cluster):
    has_effect = False

    def __init__(self, session: Session, manager: str, label: str, planned: Planned) -> None:
        super().__init__(session, manager, label)
        self._backends = Backends(session.reader)
        self._planned = planned
        self._local_validation = LocalValidation(session.reader)

    def writing_as(self, manager: str) -> Cluster:
        return DryRunCluster(self._session, manager, self._label, self._planned)

    def carry_out(self, operation: Operation) -> Reply:
        target, planned = operation.target, self._planned
        if isinstance(operation, Delete):
            self._dry_run_if_allowed(replace(operation, precondition=Precondition.UID))
            planned.objects[target.identity] = None
            planned.written.pop(target.identity, None)
            self._note_service(operation, None)
            return Reply({"kind": "Status"})
        if operation.before is None:
            body = self._dry_run_if_allowed(operation) or operation.body
            body = {**body, "metadata": {**body["metadata"], "uid": str(uuid.uuid4())}}
        else:
            # An update has been through a dry run already.
            body = operation.body if isinstance(operation, Replace) else operation.expected or operation.before
        if target.role is not Role.OBJECT or target.identity.built_in_kind == "Namespace":
            planned.objects[target.identity] = body
        else:
            planned.objects.pop(target.identity, None)
        if target.role is Role.OBJECT and body.get("kind") == target.identity.kind:
            planned.written[target.identity] = body
        if target.identity.built_in_kind == "Namespace" and operation.before is None:
            planned.new_namespaces.add(target.identity.name)
        self._note_service(operation, body)
        if target.defined_kind:
            planned.definitions.append(target)
        return Reply(body, is_new=operation.before is None)

    def dry_run(self, operation: Operation) -> Json:
        if isinstance(operation, (Apply, Create)) and operation.target.identity.built_in_kind == "Service":
            return self._try_service(operation)
        return super().dry_run(operation)

    def check_possible(self, operation: Operation) -> None:
        self._dry_run_if_allowed(operation)

    def dry_run_patch(self, patch: Patch) -> Json:
        live = patch.before or {}
        if live is self._planned.written.get(patch.target.identity):
            # The server would patch what it has, and not what this plan has made of that.
            return self._local_validation.patched(live, patch)
        try:
            return super().dry_run_patch(patch)
        except ClusterError as error:
            warning = self._why_unvalidated(error)
        patched = self._local_validation.patched(live, patch)
        if not same_json(without_server_metadata(live), without_server_metadata(patched)):
            self._session.feedback.warn(warning)
        return patched

    def validate(self, existing: Existing, change: Change) -> Change:
        try:
            change = super().validate(existing, change)
        except ClusterError as error:
            warning = self._why_unvalidated(error)
            change = self._local_validation.run(existing, change)
            return change if change.verb is Verb.NOTHING else change.warning(warning)
        if change.is_preliminary:
            warning = f"{existing.target.identity} was not validated: it must move to its new API version first"
            return replace(change, is_preliminary=False).warning(warning)
        return change

    def unless_check_mode(self, step: Callable[[], Result]) -> None:
        return None

    def items(self, resource: Resource, namespace: str = "", selector: Selector = EVERYTHING) -> list[Json]:
        found: dict[Identity, Json | None] = {
            identity_of(each): each for each in super().items(resource, namespace, selector)
        }
        for identity, body in self._planned.objects.copy().items():
            has_labels = bool(selector.labels) and selects(selector.labels, dig(body, "metadata", "labels") or {})
            is_listed = identity.group_kind == (resource.group, resource.kind) and namespace in ("", identity.namespace)
            if has_labels and is_listed:
                found[identity] = body
        return [body for identity, body in found.items() if body and not self.is_deleted(identity)]

    def with_planned_writes(self, target: Target, live: Json | None) -> Json | None:
        if self.is_deleted(target.identity):
            return None
        # The server could not validate an update of an object that it does not have.
        return live if target.role is Role.OBJECT else self._planned.objects.get(target.identity, live)

    def definitions(self) -> Sequence[Target]:
        return list(self._planned.definitions)

    def unseen_writes(self) -> Mapping[Identity, Json]:
        return self._planned.written.copy()

    def rediscover(self, target: Target, crd: Target) -> Resource:
        raise ClusterError(Cause.KIND_NOT_SERVED, "its CRD would be recreated first")

    def is_expected(self, target: Target, error: ClusterError, *, crd_changed: bool) -> bool:
        crd_changed = crd_changed or any(each.defined_kind == target.identity.group_kind for each in self.definitions())
        # Rights in a namespace can only be granted once it exists.
        may_gain_rights = error.cause is Cause.FORBIDDEN and target.identity.namespace in self._planned.new_namespaces
        if not (error.cause in _NOT_THERE_YET or may_gain_rights or (error.cause is Cause.INVALID and crd_changed)):
            return False
        self._session.feedback.warn(f"Check mode could not validate {_unvalidated(target, error)}")
        return True

    def _note_service(self, operation: Operation, after: Json | None) -> None:
        identity, services = operation.target.identity, self._planned.services
        if identity.built_in_kind == "Service":
            live = services[identity].live if identity in services else operation.before or {}
            # What a dry run allocates by itself is made up.
            real = allocations_of(live) | allocations_of(operation.body)
            services[identity] = PlannedService(live, allocations_of(after) & real)

    def _try_service(self, operation: Apply | Create) -> Json:
        """Try out a Service as if the others had taken and given up their node ports and cluster IPs already."""
        identity, asked = operation.target.identity, allocations_of(operation.body)
        is_update = isinstance(operation, Apply) and operation.before is not None
        others = {**({} if is_update else self._holders_of_address(operation.body)), **self._planned.services}
        others.pop(identity, None)
        for name, other in others.items():
            if taken := sorted(asked & other.allocations):
                status_cause = StatusCause(
                    Fault.ALLOCATED, "spec.ports.nodePort" if taken[0].kind == NODE_PORT else "spec"
                )
                raise ClusterError(
                    Cause.INVALID, f"{taken[0]} is already allocated to {name}", status_causes=[status_cause]
                )
        givers = [each.live for each in others.values() if asked & allocations_of(each.live)]
        if not givers:
            return super().dry_run(operation)
        if is_update:
            body = on_current_ports(operation.body, operation.before or {}, givers)
        else:
            body = without_allocations(operation.body, givers)
        return with_allocations(super().dry_run(replace(operation, body=body)), operation.body)

    def _holders_of_address(self, service: Json) -> dict[Identity, PlannedService]:
        """Find the Service that has a cluster IP, since the server's own dry run does not check that."""
        address, found = dig(service, "spec", "clusterIP"), []
        if isinstance(address, str) and address not in ("", "None"):
            # It takes the right to list Services in all namespaces.
            with contextlib.suppress(ClusterError):
                found = list(self._session.reader.list(SERVICES))
        holders = (each for each in found if dig(each, "spec", "clusterIP") == address)
        return {identity_of(each): PlannedService(each, allocations_of(each)) for each in holders}

    def is_deleted(self, identity: Identity) -> bool:
        holders = (identity, namespace_identity(identity.namespace))
        return any(self._planned.objects.get(each, {}) is None for each in holders)

    def _dry_run_if_allowed(self, operation: Operation) -> Json | None:
        """Send a dry run where that is meaningful.

        Hooks and bookkeeping may depend on all that came before, and a recreated object would meet the old one.
        """
        if operation.target.role in (Role.HOOK, Role.BOOKKEEPING) or self.is_deleted(operation.target.identity):
            return None
        try:
            return self.dry_run(operation)
        except ClusterError as error:
            is_delay = error.cause is Cause.EVICTION_REFUSED
            delay = f"{operation.target.identity} would have to wait: {error}"
            self._session.feedback.warn(delay if is_delay else self._why_unvalidated(error))
        return None

    def _why_unvalidated(self, error: ClusterError) -> str:
        """Raise the error, unless it says nothing about the object."""
        if error.may_not_write:
            return READ_ONLY_WARNING
        if error.cause is Cause.WEBHOOK_DOWN:
            return f"Check mode could not validate all objects: {self._backends.explained(error)}"
        raise error


def _unvalidated(target: Target, error: ClusterError) -> str:
    """Say what was not validated, in words that let objects with the same cause share one warning."""
    identity = target.identity
    if error.cause in (*NAMESPACE_GONE, Cause.FORBIDDEN):
        return f"the objects in the namespace {identity.namespace}, which is not there yet"
    if error.cause is Cause.KIND_NOT_SERVED:
        return f"{identity.kind} objects, because the cluster does not serve them in {target.api_version} yet"
    if error.cause is Cause.INVALID:
        return f"{identity.kind} objects, because their CRD would change first"
    return f"{identity}: {error}"

"""Decide what to do about one object of the input: create it, update it, recreate it or leave it.

engine/apply.py asks for a first decision. engine/validation.py sends that as a dry run, and comes back here with the
server's answer, to resolve conflicts and to describe the change.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from ..common.errors import SlipwayError, TransientError
from ..common.objects import LAST_APPLIED, Json, annotation, built_in_kind_of, copy_json, dig, mappings, same_json
from ..common.status_causes import Fault, StatusCause
from ..common.text import some
from ..common.trees import value_at
from ..fields.compare import content
from ..fields.conflicts import describe_conflicts, foreign_conflicts, leftovers, owners_of, without_conflicts
from ..fields.controllers import REPLICAS, without_controller_fields
from ..fields.creators import entries_of
from ..fields.defaults import agrees_as_built_in, is_server_default
from ..fields.fieldsets import Path, is_applier, locate, own_entry, spell
from ..fields.handover import hand_over
from ..fields.ignoring import leave_alone, with_live_values
from ..fields.losses import unintended_losses
from ..fields.nulls import without_refused_nulls
from ..fields.overrides import overrides_of
from ..fields.proof import Mismatch, proves_unchanged
from ..manifests.clean import clean
from .affected import Affected
from .change import Change, Verb, keep
from .data_loss import data_loss
from .operations import Apply, Delete, Precondition
from .outcome import Action
from .ownership import Ownership
from .policy import Policy
from .prune_filters import protection
from .target import Target


class Existing(NamedTuple):
    """An object of the input that exists in the cluster, with all that a decision about it depends on."""

    target: Target
    live: Json
    ownership: Ownership
    policy: Policy
    is_autoscaled: bool = False
    # The digests of the server defaults that its inventory entry lists.
    server_defaults: frozenset[str] = frozenset()

    @property
    def ignored(self) -> list[str]:
        """Return the JSON pointers that `ignore_fields` gives for this object."""
        rules = self.policy.ignore_fields or ()
        pointers = [path for rule in rules if self.target.matches(rule) for path in rule["paths"]]
        if self.target.identity.built_in_kind == "Secret":
            # By now the manifest has these values under `data`, as the cluster does.
            return [re.sub(r"^/stringData(?=/|$)", "/data", each) for each in pointers]
        return pointers

    @property
    def wanted(self) -> Json:
        """Return the manifest, with the live values of the fields that are ignored or autoscaled."""
        body = self.target.without_nulls
        ignored = [*self.ignored, REPLICAS] if self.is_autoscaled else self.ignored
        return with_live_values(body, self.live, ignored) if ignored else body

    @property
    def earlier_managers(self) -> list[Json]:
        """Return the managedFields entries whose fields we take over.

        One may have our own name, since `state: created` and repairs write under it without applying.
        """
        manager = self.policy.field_manager
        found = [*entries_of(self.live, manager), *self.ownership.earlier_managers]
        return [each for index, each in enumerate(found) if not is_applier(each, manager) and each not in found[:index]]

    @property
    def own_managers(self) -> list[str]:
        """Return the names of the field managers with which we have no conflict."""
        return [self.policy.field_manager, *(each["manager"] for each in self.earlier_managers)]

    def update(self, change: Change, precondition: Precondition = Precondition.NONE) -> Apply:
        """Return the server-side apply that carries out a change to this object."""
        return Apply(
            self.target,
            Action.UPDATED,
            change.body,
            self.live,
            change.predicted,
            precondition,
            change.reason,
            affected=change.affected,
            force=change.force,
        )

    def deletion(self, change: Change, precondition: Precondition = Precondition.NONE) -> Delete:
        """Return the deletion that is the first half of a recreation."""
        return Delete(
            self.target,
            Action.RECREATED,
            before=self.live,
            precondition=precondition,
            reason=change.reason,
            affected=change.affected,
            successor=change.body,
        )

    def is_known_default(self, mismatch: Mismatch) -> bool:
        """Return whether a mismatch is a server default that the record knows of.

        The record alone is not enough: a webhook may have made the difference, and may have changed since.
        """
        if not self.server_defaults or not self.target.identity.built_in_kind:
            return False
        return mismatch.digest in self.server_defaults and is_server_default(mismatch, agrees_as_built_in)


def stays_theirs(policy: Policy) -> str:
    """Return the note for a write to an object that is someone else's."""
    consequence = ", which the bundle will not delete" if policy.bundle else ""
    return f"it stays someone else's object{consequence}; `adopt: always` would take it over"


def decide_create(target: Target, policy: Policy) -> Change:
    """Return the change that creates an object. Refuse a Node whose manifest was only meant to label one."""
    if target.identity.built_in_kind == "Node" and policy.state != "created" and not _describes_a_machine(target.body):
        advice = "check its name, use `slipway.k8s.patch` to wait for it, or `state: created` to create it"
        raise SlipwayError(f"there is no such Node, and a Node is made by its kubelet; {advice}")
    return Change(Verb.CREATE, without_controller_fields(target.without_nulls))


def decide_update(existing: Existing) -> Change:
    """Decide what to apply to an existing object, or that it provably needs no write."""
    target, live, ownership, policy, is_autoscaled, *_rest = existing
    body, ignored, notes = target.without_nulls, existing.ignored, []
    replicas = dig(body, "spec", "replicas")
    body = without_controller_fields(body, autoscaled=is_autoscaled and replicas is not None)
    if is_autoscaled and replicas is None:
        # Left out while still ours, the field would fall back to 1 before the autoscaler gets to it.
        ignored = [*ignored, REPLICAS]
    elif is_autoscaled and dig(live, "spec", "replicas") != replicas:
        notes.append(f"left .spec.replicas at {dig(live, 'spec', 'replicas')}, as an autoscaler set it")
    if ignored:
        body = leave_alone(body, live, ignored, policy.field_manager)
    earlier_managers = existing.earlier_managers
    patch: Sequence[Json] = ()
    removed: Sequence[Path] = ()
    if earlier_managers:
        patch, removed = hand_over(
            existing.wanted, live, policy.field_manager, earlier_managers, whole=ownership.takes_all
        )
    is_proved = not patch and proves_unchanged(body, live, policy.field_manager, existing.is_known_default)
    verb = Verb.NOTHING if is_proved else Verb.UPDATE
    # A rollback reverts every difference that a write made, so no other write may come between the read and ours.
    return Change(verb, body, notes, needs_precondition=bool(ignored) or policy.rollback, patch=patch, removed=removed)


def decide_recreate(existing: Existing, problem: str, note: str = "an immutable field changed") -> Change:
    """Return the change that deletes and recreates an object, because an immutable field changed or a Job failed.

    If that is not allowed, raise an error that begins with `problem`. `note` is the reason that the result shows.
    """
    target, live, ownership, policy, *_rest = existing
    if not policy.recreate:
        raise SlipwayError(f"{problem}; set `recreate: true` to delete it and create it again")
    if not ownership.is_ours and (not policy.allow_data_loss or policy.adopt == "never"):
        cause = "it is someone else's, or the manifest is only a part of it; `adopt: always` would take it over"
        raise SlipwayError(f"{problem}; it is not recreated because {cause}")
    change = Change(Verb.RECREATE, successor_of(existing), [note], affected=Affected(is_ours=ownership.is_ours))
    if objection := protection(target.identity, live) or data_loss(existing.deletion(change), policy):
        raise SlipwayError(f"{problem}; it is not recreated because {objection}")
    return change


def without_loss(change: Change, existing: Existing) -> Change:
    """Return the update if it loses no data. Otherwise keep the object, or fail if the manifest is a mistake."""
    loss = data_loss(existing.update(change), existing.policy)
    if loss and loss.is_failure:
        raise SlipwayError(str(loss))
    return keep(str(loss), prevents_loss=True) if loss else change


def reruns_failed_job(existing: Existing) -> bool:
    """Return whether `recreate` applies to a Job that has failed. Kubernetes never runs one again."""
    conditions = mappings(existing.live, "status", "conditions")
    has_failed = any((each.get("type"), each.get("status")) == ("Failed", "True") for each in conditions)
    return existing.policy.recreate and existing.target.identity.built_in_kind == "Job" and has_failed


def successor_of(existing: Existing) -> Json:
    """Return the body with which the object is recreated."""
    successor = copy_json(without_controller_fields(existing.wanted))
    clean(successor)
    return successor


def without_allocations(service: Json, holders: Sequence[Json]) -> Json:
    """Return a Service for a dry run, without the addresses and ports that `holders` are going to release."""
    if built_in_kind_of(service) != "Service" or not isinstance(service.get("spec"), dict):
        return service
    service = copy_json(service)
    spec = service["spec"]
    for holder in holders:
        if spec.get("clusterIP") == dig(holder, "spec", "clusterIP") != "None":
            spec.pop("clusterIP", None)
            spec.pop("clusterIPs", None)
        held = {
            dig(holder, "spec", "healthCheckNodePort"),
            *(each.get("nodePort") for each in mappings(holder, "spec", "ports")),
        }
        for part, key in [(spec, "healthCheckNodePort"), *((port, "nodePort") for port in mappings(spec, "ports"))]:
            if key in part and part[key] in held:
                del part[key]
    return service


def work_around_refusal(change: Change, causes: Sequence[StatusCause]) -> Change | None:
    """Return a change to try next, after server-side apply has refused a valid manifest.

    It drops the nulls that were refused, or notes the lists with duplicate keys, so that the engine sends a create or a
    patch instead. Return None if there is nothing new to try.
    """
    keys = {each.field.rpartition(".")[2]: each.keys for each in causes if each.fault is Fault.DUPLICATE_KEY}
    if keys.keys() - change.duplicate_keys.keys():
        return replace(change, duplicate_keys={**change.duplicate_keys, **keys})
    nulls = {each.field for each in causes if each.fault is Fault.NULL}
    body = without_refused_nulls(change.body, nulls) if nulls else change.body
    return None if body == change.body else replace(change, body=body)


def resolve_conflicts(change: Change, existing: Existing, causes: Sequence[StatusCause]) -> Change:
    """Amend a change as `on_conflict` says, after the server has reported conflicts with other field managers."""
    policy = existing.policy
    conflicts = foreign_conflicts(causes, existing.own_managers)
    if conflicts and policy.on_conflict == "fail":
        raise SlipwayError(f"{describe_conflicts(conflicts, 'is owned by')}, and `on_conflict` is `fail`")
    if conflicts and policy.on_conflict == "keep":
        body = without_conflicts(change.body, existing.live, conflicts)
        if body is None or body == change.body:
            raise TransientError(f"{describe_conflicts(conflicts, 'was just taken by')}")
        return replace(change, body=body).noting(f"left {describe_conflicts(conflicts, 'to')}")
    change = replace(change, force=True, needs_precondition=change.needs_precondition or policy.on_conflict != "force")
    return change.noting(f"took {describe_conflicts(conflicts, 'from')}") if conflicts else change


def check_removable(obstacles: Sequence[Path], existing: Existing) -> None:
    """Raise if a field that must be removed is another manager's, unless `on_conflict` is `force`."""
    policy = existing.policy
    conflicts = [each for each in owners_of(obstacles, existing.live) if each.owner not in existing.own_managers]
    if conflicts and policy.on_conflict != "force":
        owners = describe_conflicts(conflicts, "is owned by")
        raise SlipwayError(f"the manifest excludes other fields: {owners}, and `on_conflict` is `{policy.on_conflict}`")


def with_prediction(change: Change, existing: Existing, predicted: Json) -> Change:
    """Return the update with its predicted object, and with the notes and warnings that follow from it.

    The prediction is the server's dry run, or a local merge where check mode cannot make one. The checks for data loss
    and approval read it. The notes say from whom the object is adopted, and which fields are removed or could not be.
    """
    target, live, ownership, policy, *_rest = existing
    manager, wanted = policy.field_manager, existing.wanted
    change = replace(change, predicted=predicted)
    is_adoption = ownership.takes_all or not own_entry(live, manager)
    adopted = existing.earlier_managers if is_adoption else []
    if own_entry(live, manager):
        adopted = [entry for entry in adopted if entry["manager"] != manager]
    if adopted:
        change = change.noting(f"adopted from {some([entry['manager'] for entry in adopted])}")
    # The server sets a default again at once, so such a field does not count as removed.
    removed = [spell(path) for path in change.removed if _differs_at(path, live, predicted)]
    if removed:
        change = change.noting(f"removed {some(removed)}")
        if adopted and annotation(live, LAST_APPLIED):
            change = change.warning(
                f"{target.identity} loses {some(removed)}, which kubectl applied and the manifest lacks"
            )
    elif left := leftovers(wanted, live, predicted, manager, adopted):
        change = change.noting(f"did not remove {describe_conflicts(left, 'because of')}")
    lost = unintended_losses(wanted, live, predicted, manager)
    if lost:
        advice = "a manifest replaces what was applied before; to change a part of an object, use `slipway.k8s.patch`"
        change = change.warning(f"{target.identity} loses {some(lost, 10)}: {advice}")
    if not change.notes and content(predicted, with_status=True) == content(live, with_status=True):
        change = change.noting("only the ownership of fields changed")
    return change


def only_takes_ownership(change: Change, existing: Existing) -> bool:
    """Return whether the update of a chart's object would only take back fields that have the right values.

    Outside an install or upgrade, there is no reason to do so.
    """
    target, live = existing.target, existing.live
    is_plain = change.verb is Verb.UPDATE and not change.patch and existing.ownership.is_ours
    is_same = target.is_drift_only and is_plain and same_json(content(change.predicted or change.body), content(live))
    # A value that the server normalizes would look changed on every run, unless we own it again.
    return is_same and not overrides_of(change.body, live, existing.policy.field_manager)


def _differs_at(path: Path, live: Json, predicted: Json) -> bool:
    before, after = (value_at(body, locate(path, body)) for body in (live, predicted))
    return before != after


def _describes_a_machine(node: Json) -> bool:
    """Return whether a Node's manifest does more than label, taint or cordon it."""
    return bool((node.get("spec") or {}).keys() - {"taints", "unschedulable"})

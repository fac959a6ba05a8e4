"""Decide whether a write would lose data. docs/data-loss.md has the same rule as a table.

Planners ask `data_loss`, so that they can report an object as kept. `Context.write` asks it again about every write,
and refuses what a planner has missed.
"""

from __future__ import annotations

from typing import NamedTuple

from ..common.errors import SlipwayError
from ..common.objects import HEADER_KEYS, Identity, Json, built_in_kind_of, dig
from ..common.text import some
from ..fields.creators import KEY_STORES, content_of
from ..fields.losses import dropped_items
from ..options.apply import DEFAULT_FIELD_MANAGER
from .affected import Affected, Purpose
from .claims import takes_claims_along
from .crds import describe_lost_fields, drops_from_schema, lost_versions
from .operations import Delete, Operation
from .policy import Policy
from .target import Role

CASCADING_KINDS = ("Namespace", "CustomResourceDefinition")
# They restrict the pods of their Namespace.
NAMESPACE_POLICY_KINDS = ("NetworkPolicy", "ResourceQuota", "LimitRange")
_STORAGE = ("PersistentVolumeClaim", "PersistentVolume")


class Loss(NamedTuple):
    """Why a write would lose data."""

    reason: str
    # The manifest looks like a mistake, so the object fails. Otherwise it is kept, and the run goes on.
    is_failure: bool = False

    def __str__(self) -> str:
        if self.is_failure:
            return f"{self.reason}; use `slipway.k8s.patch` to change a part of an object, or set `allow_data_loss`"
        return f"{self.reason}, and `allow_data_loss` is not set"


def data_loss(write: Operation, policy: Policy) -> Loss | None:
    """Return what the write would lose, or None if it loses nothing or the loss is allowed.

    It is allowed under `allow_data_loss`, and for a write whose purpose is INTENDED. Of the updates by a rollback or a
    hook, only those of a CRD are checked. A recreation is checked both as a deletion and as an update.
    """
    live = write.before
    if policy.allow_data_loss or write.purpose is Purpose.INTENDED or live is None:
        return None
    after = write.expected
    if isinstance(write, Delete):
        if reason := _lost_by_deletion(write, live):
            return Loss(reason)
        after = write.successor
    if after is None:
        return None
    if write.target.identity.built_in_kind == "CustomResourceDefinition":
        reason = _lost_from_resources(live, after, write.affected or Affected())
        return Loss(reason) if reason else None
    if write.purpose is Purpose.ROLLBACK or write.target.role is not Role.OBJECT:
        return None
    reason = (
        _lost_storage(live, after)
        or _lost_content(write, live, after, policy)
        or _lost_list_items(write, live, after, policy)
    )
    return Loss(reason, is_failure=True) if reason else None


def refuse_data_loss(write: Operation, policy: Policy) -> None:
    if loss := data_loss(write, policy):
        raise SlipwayError(str(loss))


def holds_data(identity: Identity, live: Json) -> bool:
    return identity.built_in_kind in (*CASCADING_KINDS, *_STORAGE) or takes_claims_along(live)


def holds_claims(identity: Identity, live: Json) -> bool:
    """Return whether deleting the object deletes a claim: it is one, or a StatefulSet that deletes its claims."""
    return identity.built_in_kind == "PersistentVolumeClaim" or takes_claims_along(live)


def _lost_by_deletion(write: Delete, live: Json) -> str:
    """Return why deleting the object would lose data, or an empty string. What was not looked up counts as a loss."""
    identity, affected = write.target.identity, write.affected
    kind = identity.built_in_kind
    if holds_data(identity, live) and write.purpose is not Purpose.TEARDOWN:
        if kind == "StatefulSet":
            return "its PersistentVolumeClaims would be deleted with it (whenDeleted: Delete)"
        return f"deleting a {kind} can lose data"
    if affected and affected.owned_claims and (write.purpose is not Purpose.TEARDOWN or affected.was_kept):
        return f"it owns {some(affected.owned_claims)}, which would be deleted with it"
    is_at_risk = holds_data(identity, live) or (
        kind in ("Secret", *NAMESPACE_POLICY_KINDS) and write.target.role is Role.OBJECT
    )
    if not is_at_risk:
        return ""
    if affected is None or (kind in CASCADING_KINDS and affected.contents is None):
        return "it is not known what would be lost with it"
    if affected.contents and affected.contents.foreign:
        names = some(affected.contents.foreign, 5) + (" at least" if affected.contents.has_more else "")
        return f"deleting it would also delete what is not the bundle's: {names}"
    if affected.contents and affected.contents.unlisted:
        return f"it is not known what would be lost with it: {affected.contents.unlisted}"
    if affected.was_kept and holds_claims(identity, live):
        return "an earlier prune kept it to protect its data"
    if affected.claims:
        what = "may have the password for" if kind == "Secret" else "holds"
        return f"it {what} the data that stays in {some(affected.claims)}"
    if kind in NAMESPACE_POLICY_KINDS and affected.is_namespace_kept and write.purpose is Purpose.APPLY:
        return f"it restricts the Namespace {identity.namespace}, which is kept"
    return ""


def _lost_from_resources(live: Json, crd: Json, affected: Affected) -> str:
    """Find an update of a CRD that drops a stored version, or fields that its resources have."""
    if not drops_from_schema(live, crd):
        return ""
    if affected.resources is None:
        return lost_versions(live, crd) or "it would drop fields, and its resources cannot be listed"
    return lost_versions(live, crd) or describe_lost_fields(crd, affected.resources)


def _lost_storage(live: Json, after: Json) -> str:
    """Find an update that makes a controller delete claims or a disk."""
    kind, old, new = built_in_kind_of(live), live.get("spec"), after.get("spec")
    if kind == "StatefulSet" and dig(new, "persistentVolumeClaimRetentionPolicy", "whenScaled") == "Delete":
        before, now = (1 if dig(spec, "replicas") is None else dig(spec, "replicas") for spec in (old, new))
        if now < before and dig(new, "volumeClaimTemplates"):
            return f"going from {before} to {now} replicas would delete the claims of the others (whenScaled: Delete)"
    if kind == "PersistentVolume" and dig(live, "status", "phase") == "Released":
        policies = [dig(spec, "persistentVolumeReclaimPolicy") for spec in (old, new)]
        if policies[0] == "Retain" and policies[1] in ("Delete", "Recycle"):
            return f"its claim is gone, so the reclaim policy {policies[1]} would erase it at once"
    return ""


def _lost_content(write: Operation, live: Json, after: Json, policy: Policy) -> str:
    """Find a manifest that was meant to add to an object, but would replace what an earlier task applied."""
    target, kind = write.target, write.target.identity.built_in_kind
    if target.is_rendered:
        return ""
    if not kind and not policy.bundle:
        removed = sorted({path[0] for path in content_of(live)} - {path[0] for path in content_of(after)})
        if removed and target.without_nulls.keys() <= HEADER_KEYS:
            return f"the manifest has only metadata, and would remove {some(removed)}"
        return ""
    if kind not in KEY_STORES:
        return ""
    old, new = _keys(live), _keys(after)
    # A bundle, or a field manager of the task's own, may replace the keys that it has added to someone else's object.
    has_own_keys = policy.bundle or policy.field_manager != DEFAULT_FIELD_MANAGER
    is_own_object = policy.bundle and write.affected and write.affected.is_ours
    is_replaced = not is_own_object and old.isdisjoint(new if has_own_keys else _keys(target.without_nulls))
    if old - new and (is_replaced or (kind == "Secret" and not new)):
        return f"the manifest has none of its keys, and would remove {some(sorted(old - new), 10)}"
    return ""


def _lost_list_items(write: Operation, live: Json, after: Json, policy: Policy) -> str:
    """Find an update of someone else's object that would replace an atomic list, and so drop their items."""
    # On an object of ours, what someone else has put into an atomic list is drift.
    if write.affected and write.affected.is_ours:
        return ""
    dropped = dropped_items(live, after, policy.field_manager)
    return f"the manifest would drop what someone else has set: {some(dropped, 10)}" if dropped else ""


def _keys(body: Json) -> set[str]:
    return {key for section in ("data", "binaryData") for key in dig(body, section) or ()}

"""Find out, before apply.py updates a CustomResourceDefinition, who uses it: its resources, and other bundles."""

from __future__ import annotations

from ..cluster.errors import OUTAGES, ClusterError
from ..common.objects import HEADER_KEYS, Json, identity_of, uid_of
from ..fields.creators import INSTALLERS
from ..fields.fieldsets import all_fields, extract, managers
from ..fields.local_apply import merged
from ..plan.apply import Existing
from ..plan.crds import has_more
from ..plan.ownership import THEIRS
from ..plan.policy import Policy
from ..plan.prune_filters import protection
from ..plan.target import Target
from .contents import list_resources
from .context import Context


def resources_after_run(context: Context, crd: Json) -> list[Json] | None:
    """Return the CRD's resources as this run is going to leave them, or None if they cannot be listed."""
    try:
        resources = [] if context.policy.allow_data_loss else list_resources(context, crd)
    except ClusterError as error:
        if error.cause in OUTAGES:
            raise
        return None
    if not resources:
        return []
    later = context.later_writes()
    is_namespaced = crd["spec"]["scope"] == "Namespaced"
    manifests = {
        each.with_scope(is_namespaced, policy.namespace or context.session.default_namespace).identity: (each, policy)
        for each, policy in later.applied
        if each.identity.group_kind == identity_of(resources[0]).group_kind
    }
    remaining = []
    for live in resources:
        identity = identity_of(live)
        if identity in manifests:
            remaining.append(_rewritten(live, *manifests[identity]))
        elif later.pruned.get(identity) != uid_of(live) or protection(identity, live):
            remaining.append(live)
    return remaining


def why_larger_crd_is_kept(context: Context, target: Target) -> str:
    """Return why a chart leaves a larger CRD alone although no resource would lose anything, or an empty string."""
    larger = "the cluster's has versions or fields that this one lacks"
    if (target.is_chart_crd or target.is_rendered) and (other := _other_bundle(context, target)):
        return f"{larger}, and bundle {other} has it too"
    # Outside an install or an upgrade, a larger CRD is someone's later version, and no drift.
    if target.is_chart_crd and target.is_drift_only and not context.policy.allow_data_loss:
        return f"{larger}; `allow_data_loss` would apply it all the same"
    return ""


def why_shared_crd_is_kept(context: Context, target: Target, live: Json) -> str:
    """Return why a chart leaves a differing CRD alone. Two charts must not overwrite each other's copy."""
    if not (target.is_chart_crd or target.is_rendered) or not target.is_drift_only or has_more(target.body, live):
        return ""
    other = _other_bundle(context, target)
    return f"bundle {other} has it too, and may have another copy" if other else ""


def _rewritten(live: Json, target: Target, policy: Policy) -> Json:
    """Return the resource with its new manifest in place of the last. What others have set in it is kept."""
    ours = (policy.field_manager, *(INSTALLERS if policy.adopt == "always" else ()))
    theirs = all_fields(
        each for each in managers(live) if each.get("manager") not in ours and not each.get("subresource")
    )
    base = {**(extract(live, theirs) if theirs else {}), **{key: live[key] for key in HEADER_KEYS}}
    wanted = Existing(target, live, THEIRS, policy).wanted
    return {**merged(base, wanted), "metadata": live["metadata"]}


def _other_bundle(context: Context, target: Target) -> str:
    entries = ((each.name, each.inventory.get(target.identity)) for each in context.other_bundles().readable)
    return next((name for name, entry in entries if entry and not entry.leaving), "")

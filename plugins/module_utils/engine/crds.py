"""Look at what is stored, and at who else has it, before a CustomResourceDefinition is updated."""

from __future__ import annotations

from ..cluster.errors import ClusterError
from ..common.objects import Json
from ..plan.crds import has_more, lost_fields, lost_versions
from ..plan.desired import Desired
from .contents import stored_resources
from .context import Context


def why_not_shrunk(context: Context, target: Desired, live: Json) -> str:
    """Only a CRD from crds/ is kept. Any other is the user's own word, which gets a warning."""
    if not has_more(live, target.body):
        return ""
    if (target.is_chart_crd or target.is_rendered) and (other := _other_bundle(context, target)):
        return f"the cluster's has versions or fields that this one lacks, and bundle {other} has it too"
    is_guarded = target.is_chart_crd and not context.policy.allow_data_loss
    try:
        loss = lost_versions(live, target.body) or lost_fields(target.body, stored_resources(context, live))
    except ClusterError as error:
        loss = f"it would drop fields, and its resources cannot be listed: {error}"
    if is_guarded and (loss or target.is_settled):
        # Outside an install or an upgrade, a larger CRD is someone's later version, and no drift.
        loss = loss or "the cluster's has versions or fields that this one lacks"
        return f"{loss}; `allow_data_loss` would apply it all the same"
    if loss:
        context.warn(f"{target.identity}: {loss}")
    return ""


def why_not_mended(context: Context, target: Desired, live: Json) -> str:
    """Two charts with different copies of a CRD must not take turns."""
    is_open = (target.is_chart_crd or target.is_rendered) and target.is_settled and not has_more(target.body, live)
    other = is_open and _other_bundle(context, target)
    return f"bundle {other} has it too, and may have another copy" if other else ""


def _other_bundle(context: Context, target: Desired) -> str:
    lines = ((each.name, each.members.get(target.identity)) for each in context.other_bundles().readable)
    return next((name for name, line in lines if line and not line.leaving), "")

"""A StatefulSet waits for ever for a pod that never got ready, even once its template has been put back."""

from __future__ import annotations

from ..cluster.errors import Cause, ClusterError
from ..common.objects import Identity, Json, dig, is_terminating, mappings, uid_of
from ..common.resources import PODS
from ..plan.desired import Desired
from ..plan.outcome import Action
from ..readiness.verdict import holds, is_outdated
from .context import Context
from .progress import Progress
from .requests import Requests


def revision_made_by(progress: Progress, current: Json) -> str:
    """The revision that the run's write gave a StatefulSet, if its template is still that one."""
    before, after, now = (dig(body, "spec", "template") for body in (progress.before, progress.after, current))
    is_ours = progress.identity.built_in_kind == "StatefulSet" and before != after == now
    has_been_seen = not is_outdated(current, current.get("status"))
    return (dig(current, "status", "updateRevision") or "") if is_ours and has_been_seen else ""


def delete_stuck_pods(context: Context, stateful_set: Requests, revision: str) -> None:
    """The controller then makes them anew, from the restored template."""
    live = stateful_set.read()
    if live is None:
        return
    if is_outdated(live, live.get("status")):
        raise ClusterError(Cause.STALE, "its controller has not seen the restored template yet")
    if dig(live, "status", "updateRevision") == revision:
        return
    namespace = stateful_set.progress.identity.namespace
    for pod in context.session.client.items(
        PODS.path(namespace), {"labelSelector": f"controller-revision-hash={revision}"}
    ):
        owners = [owner.get("uid") for owner in mappings(pod, "metadata", "ownerReferences")]
        if uid_of(live) in owners and not (holds(pod, "Ready") or is_terminating(pod)):
            _delete(context, pod, Identity("", "Pod", namespace, pod["metadata"]["name"]))


def _delete(context: Context, pod: Json, identity: Identity) -> None:
    requests = context.executor.requests(Progress(Desired(pod, "rollback", identity)), PODS, None)
    try:
        context.executor.delete(requests, pod, Action.DELETED, is_pinned=False)
    except ClusterError as error:
        if error.cause is not Cause.NOT_FOUND:
            raise

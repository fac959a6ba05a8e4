"""Delete the pods that block the rollback of a StatefulSet.

A StatefulSet waits forever for a pod that never got ready, even after its template has been restored.
"""

from __future__ import annotations

from ..cluster.errors import Cause, ClusterError
from ..common.objects import Json, dig, identity_of, is_terminating, uid_of
from ..common.owners import owner_uids
from ..common.resources import PODS
from ..common.selectors import by_labels
from ..engine.context import Context
from ..engine.delete import delete
from ..plan.journal import History
from ..plan.operations import Delete, Precondition
from ..plan.outcome import Action
from ..plan.target import Role, Target
from ..readiness.verdict import holds, is_outdated


def revision_made_by(history: History, current: Json) -> str:
    """Return the revision that the run's write gave a StatefulSet, if its template is still that one."""
    before, after, now = (dig(body, "spec", "template") for body in (history.before, history.after, current))
    is_ours = history.target.identity.built_in_kind == "StatefulSet" and before != after == now
    has_been_seen = not is_outdated(current, current.get("status"))
    return (dig(current, "status", "updateRevision") or "") if is_ours and has_been_seen else ""


def delete_stuck_pods(context: Context, stateful_set: Target, revision: str) -> None:
    """Delete the unready pods of the failed revision. The controller recreates them from the restored template."""
    live = context.cluster.find(stateful_set)
    if live is None:
        return
    if is_outdated(live, live.get("status")):
        raise ClusterError(Cause.STALE, "its controller has not seen the restored template yet")
    if dig(live, "status", "updateRevision") == revision:
        return
    selector = by_labels({"controller-revision-hash": revision})
    for pod in context.cluster.items(PODS, stateful_set.identity.namespace, selector):
        if uid_of(live) in owner_uids(pod) and not (holds(pod, "Ready") or is_terminating(pod)):
            target = Target(pod, "rollback", identity_of(pod), PODS, Role.STUCK_POD)
            delete(context, Delete(target, Action.DELETED, before=pod, precondition=Precondition.UID))

"""Find the objects that the garbage collector deletes after their owner, so that a removal can wait for them.

A deletion in the foreground would wait for them too, but it stops pods that the operator's finalizer may still need.
"""

from __future__ import annotations

from collections.abc import Collection

from ..cluster.errors import Cause, ClusterError
from ..common.errors import TransientError
from ..common.objects import Json, identity_of, is_built_in, is_terminating, uid_of
from ..common.owners import garbage_after, owner_uids
from ..common.resources import PODS, Resource
from ..common.threads import for_each
from ..readiness.rules import why_still_there
from .context import Context

# These mirror other objects, and listing them is slow or brings a deprecation warning.
_IGNORED_KINDS = ("Event", "Endpoints", "ComponentStatus", "PodMetrics", "NodeMetrics")


class Dependents:
    """What the objects with these uids own, directly or through others. An empty namespace means the whole cluster.

    An owner in between may be created and deleted between two lists. So an object whose owner is gone counts as a
    dependent, unless an earlier list has shown that owner to be someone else's.
    """

    def __init__(self, context: Context, namespace: str, uids: Collection[str]) -> None:
        self._context = context
        self._namespace = namespace
        self._roots = set(uids)
        self._unrelated: set[str] = set()
        self._objects: dict[str, Json] = {}
        self._listed: dict[tuple[str, str], Resource] = {}
        self._awaited: Json | None = None

    def exist(self) -> bool:
        """Return whether there are any. Call it before the deletion: what has no owner then is someone else's."""
        self._list_all()
        self._unrelated = {uid for body in self._objects.values() for uid in owner_uids(body)}
        self._unrelated -= self._objects.keys()
        return bool(self._find())

    def check_gone(self) -> None:
        """Raise a transient error that names a dependent, if one is left."""
        self._awaited = self._still_terminating()
        if self._awaited is None:
            self._list_all()
            self._awaited = min(self._find(), key=lambda body: body["kind"] != "Pod", default=None)
        if self._awaited:
            raise TransientError(f"{identity_of(self._awaited)} is not gone: {why_still_there(self._awaited)}")

    def _still_terminating(self) -> Json | None:
        """Read the dependent that was named last. While it is being deleted, there is no need to list everything."""
        if self._awaited is None or not is_terminating(self._awaited):
            return None
        identity = identity_of(self._awaited)
        live = self._context.session.reader.get(self._listed[identity.group_kind], identity.namespace, identity.name)
        return live if live and uid_of(live) == uid_of(self._awaited) else None

    def _find(self) -> list[Json]:
        found = garbage_after(self._roots, self._objects, self._listed, self._unrelated)
        self._unrelated = self._unrelated.union(self._objects).difference(found)
        return list(found.values())

    def _list_all(self) -> None:
        discovery = self._context.session.discovery
        served = discovery.namespaced_kinds() if self._namespace else reversed(discovery.all_served())
        kinds = {(each.group, each.kind): each for each in served if each.kind not in (*_IGNORED_KINDS, PODS.kind)}
        self._objects, self._listed = {}, {}
        for_each(kinds.values(), self._list, workers=self._context.policy.concurrency)
        # Pods come last, since a workload may make one just before it is deleted.
        self._list(PODS)

    def _list(self, resource: Resource) -> None:
        try:
            found = {
                uid_of(each): each for each in self._context.session.reader.list_metadata(resource, self._namespace)
            }
        except ClusterError as error:
            # A kind that cannot be listed, or someone else's broken API, must not hold up the removal.
            if error.transient and error.cause is not Cause.KIND_NOT_SERVED and is_built_in(resource.group):
                raise
            if resource is PODS:
                self._context.warn(f"The pods that the deleted objects own are not waited for: {error}")
            return
        self._listed[resource.group, resource.kind] = resource
        self._objects.update(found)

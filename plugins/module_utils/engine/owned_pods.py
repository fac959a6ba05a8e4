"""The pods that the garbage collector stops after a custom resource has gone.

A deletion in the foreground would wait for them too, but stops them while the operator's finalizer may still need them.
"""

from __future__ import annotations

import functools
from collections.abc import Collection

from ..cluster.errors import Cause, ClusterError
from ..common.errors import TransientError
from ..common.objects import Json, group_of, identity_of, mappings, uid_of
from ..readiness.rules import why_still_there
from .context import Context


class OwnedPods:
    """Of the owners with these uids, through any others in between. An empty namespace means all."""

    def __init__(self, context: Context, namespace: str, uids: Collection[str]) -> None:
        self._context = context
        self._namespace = namespace
        self._roots = uids
        # An owner in between goes before its pods, so only an earlier look can tell whose it was.
        self._between: set[str] = set()

    def look(self) -> list[Json]:
        listed = functools.cache(self._by_uid)

        def goes_along(body: Json, below: frozenset[str]) -> bool:
            owners = mappings(body, "metadata", "ownerReferences")
            return bool(owners) and all(goes(each, below | {uid_of(body)}) for each in owners)

        def goes(reference: Json, below: frozenset[str]) -> bool:
            uid = reference["uid"]
            if uid in self._roots:
                return True
            owner = listed(reference["apiVersion"], reference["kind"]).get(uid)
            if owner is None:
                return uid in self._between
            if uid in below or not goes_along(owner, below):
                self._between.discard(uid)
                return False
            self._between.add(uid)
            return True

        return [pod for pod in listed("v1", "Pod").values() if goes_along(pod, frozenset())]

    def demand_gone(self) -> None:
        if pods := self.look():
            raise TransientError(f"{identity_of(pods[0])} is not gone: {why_still_there(pods[0])}")

    def _by_uid(self, api_version: str, kind: str) -> dict[str, Json]:
        try:
            resource = self._context.session.discovery.in_any_version(group_of(api_version), kind, api_version)
            namespace = self._namespace if resource and resource.namespaced else ""
            found = self._context.cluster.items(resource, namespace, {}) if resource else []
        except ClusterError as error:
            if error.cause not in (Cause.FORBIDDEN, Cause.KIND_NOT_SERVED):
                raise
            found = []
        return {uid_of(each): each for each in found}

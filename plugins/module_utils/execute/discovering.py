"""Find the resource behind each object of the input, reading only the group versions in use."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from ..cluster.errors import Cause, ClusterError
from ..common.objects import group_of, is_built_in
from ..common.resources import Resource
from ..common.threads import for_each
from ..plan.desired import Desired
from .context import Context


def discover(context: Context, objects: Sequence[Desired]) -> dict[tuple[str, str], Resource | None]:
    """By API version and kind."""
    discovery = context.session.discovery

    def read(api_version: str) -> None:
        try:
            discovery.served(api_version)
        except ClusterError as error:
            # A dead aggregated API concerns only its own objects, and this very input may revive it.
            if is_built_in(group_of(api_version)) or error.cause not in (Cause.UNAVAILABLE, Cause.FORBIDDEN):
                raise

    for_each(
        dict.fromkeys(each.api_version for each in objects),
        lambda version: context.retry("asking the API server for its kinds", partial(read, version)),
        workers=context.policy.concurrency,
    )
    return {kind: discovery.known(*kind) for kind in {(each.api_version, each.identity.kind) for each in objects}}

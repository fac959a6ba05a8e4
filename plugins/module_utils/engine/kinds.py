"""Turn manifests into targets, each with its kind's resource. Only the group versions in use are discovered."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from ..cluster.discovery import concerns_one_api
from ..cluster.errors import ClusterError
from ..common.errors import raise_faults
from ..common.threads import for_each
from ..manifests.load import Manifest
from ..plan.target import Target, from_manifests, resolve_scopes
from .context import Context

ASKING_FOR_KINDS = "asking the API server for its kinds"


def resolve(
    context: Context, manifests: Sequence[Manifest], warn: Callable[[str], None] = lambda _text: None
) -> list[Target]:
    given, known = from_manifests(manifests), context.session.discovery.known
    discover(context, given)
    if context.policy.state == "absent":
        _refuse_misspelt_kinds(context, [each for each in given if not known(each.api_version, each.identity.kind)])
    return resolve_scopes(given, known, context.default_namespace, warn, context.cluster.definitions())


def _refuse_misspelt_kinds(context: Context, unserved: Sequence[Target]) -> None:
    """Raise for a kind that looks misspelt. It would count as absent, so its deletion would pass for a success."""
    faults = []
    for each in unserved:
        check = partial(context.session.discovery.misspelling, each.identity.kind, each.identity.group)
        # Old manifests and Helm releases rightly name kinds in the group that Kubernetes has since dissolved.
        if each.identity.group != "extensions" and (fault := context.retry(ASKING_FOR_KINDS, check)):
            faults.append(f"{each.source}: {fault}")
    raise_faults(faults)


def discover(context: Context, objects: Sequence[Target]) -> None:
    """Read the API versions of those objects for which `Discovery.known` has no answer yet."""

    def read(api_version: str) -> None:
        try:
            context.session.discovery.served(api_version)
        except ClusterError as error:
            # This very input may revive a dead API.
            if not concerns_one_api(api_version, error):
                raise

    known = context.session.discovery.known
    versions = dict.fromkeys(each.api_version for each in objects if not known(each.api_version, each.identity.kind))
    for_each(
        versions,
        lambda version: context.retry(ASKING_FOR_KINDS, partial(read, version)),
        workers=context.policy.concurrency,
    )

"""Find a release that Helm made, and take it over."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from functools import partial

from ..bundles.record import Member, Members, Origin
from ..cluster.errors import Cause, ClusterError
from ..common.objects import Identity, Json, annotation, dig, mappings, uid_of
from ..common.resources import SECRETS
from ..inputs.helm.chart import Render, load_rendered
from ..manifests.load import Manifest
from ..plan.desired import Desired, from_manifests, resolve_scopes
from ..plan.outcome import Action
from ..plan.release import HelmRelease, helm_release
from .context import Context
from .discovering import discover
from .progress import Progress


def find_helm_release(context: Context, name: str, namespace: str) -> HelmRelease:
    def read() -> list[Json]:
        return list(context.session.client.items(SECRETS.path(namespace), {"labelSelector": f"owner=helm,name={name}"}))

    try:
        return helm_release(name, namespace, context.retry("looking for a release of Helm's", read))
    except ClusterError as error:
        if error.cause is not Cause.FORBIDDEN:
            raise
        context.warn(f"Secrets in {namespace} cannot be listed, so it is not known whether Helm has the release {name}")
        return HelmRelease(name, namespace, [])


def stored_render(context: Context, release: HelmRelease) -> Render:
    stored = release.latest()
    hooks = (f"# Source: {hook.get('path')}\n{hook.get('manifest')}" for hook in mappings(stored, "hooks"))
    text = "\n---\n".join([stored.get("manifest") or "", *hooks])
    return Render(load_rendered(text, f"Helm release {release.name}", context.warn), dig(stored, "info", "notes") or "")


def dropped_members(context: Context, release: HelmRelease, wanted: Sequence[Manifest]) -> Members:
    """What Helm has installed and the input no longer has, as lines for the record, so that it is pruned."""
    stored = [each for text in release.manifests() for each in load_rendered(text, release.name, lambda _text: None)]
    staying: Collection[Identity] = {each.identity for each in _resolved(context, wanted)}
    members: Members = {}
    for each in _resolved(context, stored):
        if each.resource and each.identity not in staying:
            find = partial(context.session.client.find, each.resource.path(*each.identity[2:]))
            live = context.retry(f"reading {each.identity}", find) or {}
            marks = (annotation(live, f"meta.helm.sh/release-{key}") for key in ("name", "namespace"))
            if tuple(marks) == (release.name, release.namespace):
                members[each.identity] = Member(each.api_version, uid_of(live), origin=Origin.ADOPTED)
    return members


def delete_helm_release(context: Context, release: HelmRelease) -> None:
    """The newest Secret goes last, so that a run which is cut off still finds the release that it took over."""

    def delete(secret: Json) -> None:
        identity = Identity("", "Secret", release.namespace, secret["metadata"]["name"])
        requests = context.executor.requests(Progress(Desired(secret, "Helm", identity)), SECRETS, None)
        try:
            context.executor.delete(requests, secret, Action.DELETED, is_pinned=False)
        except ClusterError as error:
            if error.cause is not Cause.NOT_FOUND:
                raise

    for secret in release.revisions:
        context.retry("deleting Helm's release", partial(delete, secret))


def _resolved(context: Context, manifests: Sequence[Manifest]) -> list[Desired]:
    given = from_manifests(manifests)
    return resolve_scopes(given, discover(context, given), context.default_namespace, lambda _text: None)

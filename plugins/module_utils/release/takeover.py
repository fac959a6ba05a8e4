"""A release that has had another owner: Helm, or a bundle of another name."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from functools import partial

from ..bundles.record import Member, Members, Origin, Record
from ..bundles.render import SavedRender
from ..bundles.render_store import RenderStore
from ..cluster.errors import Cause, ClusterError
from ..common.errors import SlipwayError
from ..common.objects import Identity, annotation, dig, identity_of, mappings, uid_of
from ..common.resources import SECRETS
from ..engine.context import Context
from ..engine.delete import delete
from ..engine.kinds import resolve
from ..inputs.helm.chart import Render, load_rendered
from ..manifests.load import Manifest
from ..plan.desired import bookkeeping
from ..plan.operations import Delete, Pin
from ..plan.outcome import Action
from ..plan.release import HelmRelease, helm_release


def find_helm_release(context: Context, name: str, namespace: str) -> HelmRelease:
    read = partial(context.cluster.items, SECRETS, namespace, {"owner": "helm", "name": name})
    try:
        return helm_release(name, namespace, context.retry("looking for a release of Helm's", read))
    except ClusterError as error:
        if error.cause is not Cause.FORBIDDEN:
            raise
        context.warn(f"Secrets in {namespace} cannot be listed, so it is not known whether Helm has the release {name}")
        return HelmRelease(name, namespace, [])


def releases_sharing(context: Context, objects: Collection[Identity]) -> Iterator[tuple[Record, SavedRender]]:
    """The charts of other bundles that have any of these objects. Unrelated charts share CRDs and namespaces."""
    telling = {each for each in objects if each.built_in_kind not in ("CustomResourceDefinition", "Namespace")}
    for record in context.other_bundles().readable:
        theirs = (key for key, line in record.members.items() if not line.leaving)
        if record.render_identity in record.members and not telling.isdisjoint(theirs):
            store = RenderStore(context, record)
            try:
                store.look()
                render = store.content()
            except SlipwayError:
                context.warn(f"{store.place} cannot be read, so it is not known whether it is of the same release")
                continue
            if render:
                yield record, render


def stored_render(context: Context, release: HelmRelease) -> Render:
    stored = release.latest()
    hooks = (f"# Source: {hook.get('path')}\n{hook.get('manifest')}" for hook in mappings(stored, "hooks"))
    text = "\n---\n".join([stored.get("manifest") or "", *hooks])
    return Render(load_rendered(text, f"Helm release {release.name}", context.warn), dig(stored, "info", "notes") or "")


def dropped_members(context: Context, release: HelmRelease, wanted: Sequence[Manifest]) -> Members:
    """What Helm has installed and the input no longer has."""
    stored = [each for text in release.manifests() for each in load_rendered(text, release.name, lambda _text: None)]
    staying = {each.identity for each in resolve(context, wanted)}
    members: Members = {}
    for each in resolve(context, stored):
        if each.resource and each.identity not in staying:
            live = context.retry(f"reading {each.identity}", partial(context.cluster.find, each)) or {}
            marks = (annotation(live, f"meta.helm.sh/release-{key}") for key in ("name", "namespace"))
            if tuple(marks) == (release.name, release.namespace):
                members[each.identity] = Member(each.api_version, uid_of(live), origin=Origin.ADOPTED)
    return members


def retire_helm_release(context: Context, release: HelmRelease) -> None:
    """The newest Secret goes last, so that a run which is cut off still finds the release that it took over."""
    for secret in release.revisions:
        operation = Delete(bookkeeping(SECRETS, identity_of(secret)), Action.DELETED, before=secret, pin=Pin.UID)
        context.retry("deleting Helm's release", partial(delete, context, operation))

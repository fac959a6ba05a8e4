"""Take over a release from its earlier owner, which is Helm or a bundle of another name."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from functools import partial

from ..bundles.listing import list_helm_releases
from ..bundles.render_store import RenderStore
from ..common.errors import SlipwayError
from ..common.objects import Identity, dig, identity_of, mappings, uid_of
from ..common.resources import SECRETS
from ..common.text import some
from ..engine.context import Context
from ..engine.delete import delete
from ..engine.kinds import resolve
from ..formats.record import Inventory, InventoryEntry, Origin, Record
from ..formats.render import SavedRender
from ..inputs.helm.chart import Render
from ..inputs.helm.rendered import load_rendered
from ..inputs.helm.values import without_headings
from ..manifests.hooks import never_runs
from ..manifests.load import Manifest
from ..plan.operations import Delete, Precondition
from ..plan.outcome import Action
from ..plan.release import HelmRelease, differences_from_helms, differs_for_certain, has_helms_marks
from ..plan.target import Target, bookkeeping
from .renderer import Renderer


def find_helm_release(context: Context, name: str, namespace: str) -> HelmRelease:
    """Return Helm's own release of this name. It has no revisions if there is none, or Secrets cannot be listed."""
    read = partial(list_helm_releases, context.cluster.items, namespace, name)
    found = context.retry("looking for a release of Helm's", read)
    if found is None:
        context.warn(f"Secrets in {namespace} cannot be listed, so it is not known whether Helm has the release {name}")
    return found[0] if found else HelmRelease(name, namespace, [])


def releases_sharing(context: Context, objects: Collection[Identity]) -> Iterator[tuple[Record, SavedRender]]:
    """Yield the record and saved render of each other bundle that has a chart and any of these objects.

    CRDs and namespaces do not count, since unrelated charts share them.
    """
    distinctive = {each for each in objects if each.built_in_kind not in ("CustomResourceDefinition", "Namespace")}
    for record in context.other_bundles().readable:
        theirs = (key for key, entry in record.inventory.items() if not entry.leaving)
        if record.render_identity in record.inventory and not distinctive.isdisjoint(theirs):
            store = RenderStore(context, record)
            try:
                store.read_head()
                render = store.content()
            except SlipwayError:
                context.warn(f"{store.place} cannot be read, so it is not known whether it is of the same release")
                continue
            if render:
                yield record, render


def helms_render(renderer: Renderer, release: HelmRelease) -> Render | None:
    """Return what Helm has deployed, if that is this very chart with these values. Otherwise warn of what differs.

    Helm stores no subcharts, so a chart that has some is rendered twice and compared with Helm's manifest.
    """
    context, chart, stored = renderer.context, renderer.chart, release.latest()
    values = (without_headings(stored.get("config") or {}), chart.values)
    differences = differences_from_helms(stored, chart.info(), chart.files(), chart.default_values(), values)
    hooks = (f"# Source: {hook.get('path')}\n{hook.get('manifest')}" for hook in mappings(stored, "hooks"))
    objects = load_rendered(
        "\n---\n".join([stored.get("manifest") or "", *hooks]), f"Helm release {release.name}", context.warn
    )
    unserved = {each.identity.group_kind for each in resolve(context, objects) if not each.resource}

    def replay(*, is_clock_moved: bool = False) -> dict[Identity, Manifest]:
        """Render the chart as for Helm's last revision. At the first, `lookup` found none of its own objects."""
        is_first = release.revision == 1
        output = renderer.render(
            is_upgrade=not is_first,
            revision=release.revision,
            show=lambda live: None if is_first and has_helms_marks(live, release) else live,
            is_clock_moved=is_clock_moved,
        )
        return _by_identity(output.objects)

    if not differences and any(name.startswith("charts/") for name in chart.files()):
        theirs, first, second = _by_identity(objects), replay(), replay(is_clock_moved=True)
        bodies = {
            key: [side[key].body if key in side else None for side in (theirs, first, second)]
            for key in {**theirs, **first}
        }
        # A name may be random too.
        known = (key for key in bodies if key in second or (key in theirs and first.keys() == second.keys()))
        differences = [
            str(key) for key in known if key.group_kind not in unserved and differs_for_certain(*bodies[key])
        ]
    if differences:
        context.warn(f"Taking {release.name} over from Helm is an upgrade, as these differ: {some(differences, 10)}")
        return None
    if unserved:
        # Helm rendered them for an earlier Kubernetes.
        objects = [each for each in objects if identity_of(each.body).group_kind not in unserved]
        kinds = {kind for _group, kind in unserved}
        objects += [each for key, each in replay().items() if key.kind in kinds and key not in _by_identity(objects)]
    return Render(objects, dig(stored, "info", "notes") or "")


def _by_identity(manifests: Sequence[Manifest]) -> dict[Identity, Manifest]:
    return {identity_of(each.body): each for each in manifests if not never_runs(each.body)}


def dropped_by_chart(context: Context, release: HelmRelease, wanted: Sequence[Manifest]) -> Inventory:
    """Return inventory entries for the objects that Helm has installed and the input no longer has."""
    stored = [each for text in release.manifests() for each in load_rendered(text, release.name, lambda _text: None)]
    staying = {each.identity for each in resolve(context, wanted)}
    inventory: Inventory = {}

    def read(target: Target) -> None:
        resource = target.resource or context.session.discovery.in_any_version(*target.identity.group_kind)
        target = target.served_as(resource, release.namespace) if resource else target
        live = context.cluster.find(target) if resource and target.identity not in staying else None
        if live and has_helms_marks(live, release):
            inventory[target.identity] = InventoryEntry(target.served.api_version, uid_of(live), origin=Origin.ADOPTED)

    for each in resolve(context, stored):
        context.retry(f"reading {each.identity}", partial(read, each))
    return inventory


def retire_helm_release(context: Context, release: HelmRelease) -> None:
    """Delete the Secrets in which Helm stores the release.

    The newest is deleted last, so that the next run still finds the release if this one is killed.
    """
    for secret in release.revisions:
        operation = Delete(
            bookkeeping(SECRETS, identity_of(secret)), Action.DELETED, before=secret, precondition=Precondition.UID
        )
        context.retry("deleting Helm's release", partial(delete, context, operation))

"""Read what earlier releases stored. No other file knows how their data differs from this release's.

An upgrade happens in memory, so an unchanged run over old data writes nothing.

    1.0  An inventory entry has no `origin` and no `manager`. Nulls in manifests were applied.
    1.1  A record has no summary. A saved render has no `lookups` and no `aliases`, and its blanks are still nulls.
    1.2  An inventory entry may have the marks of a run that was under way. A summary does not say who made the last
         change or from which origin, and has no last failure. A saved render has no values. Results show those as
         unknown.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from ..common.errors import SlipwayError
from ..common.objects import POD_RUNNERS, Identity, Json, built_in_kind_of, dig, mappings
from ..common.text import some
from ..common.trees import pointer
from ..fields.blanks import Blank, as_helm_stores, blanks_in
from ..fields.fieldsets import Path, value_at_path
from ..fields.nulls import is_only_nulls
from ..manifests.load import Manifest
from . import record, render
from .record import InventoryEntry, Record
from .render import RenderStatus, SavedRender
from .summary import Summary, summary_of

_RUN_MARKS_OF_1_2 = ("run", "writing")


# Records


def record_of(config_map: Json) -> Record:
    """Read a record that any release has written."""
    metadata, writer = config_map["metadata"], _writer_of(config_map)
    inventory = {identity: _upgrade_entry(entry, writer) for identity, entry in record.decode(config_map).items()}
    name = metadata["name"].removeprefix(record.NAME_PREFIX)
    return Record(name, metadata["namespace"], inventory, summary_of(config_map))


def lacks_summary(bundle: Record) -> bool:
    """Return whether release 1.1 installed the bundle's chart, so that only the saved render names it."""
    return not bundle.summary.state and bundle.render_identity in bundle.inventory


def with_summary_of_render(bundle: Record, secrets: Mapping[Identity, Json]) -> Record:
    """Fill in a summary that the record lacks. `secrets` has the `data` of the Secrets of saved renders."""
    if not lacks_summary(bundle):
        return bundle
    identity = bundle.render_identity
    head = secrets.get(identity, {})
    try:
        parts = {name: secrets.get(identity._replace(name=name)) for name in render.part_names(head)}
        saved = render.decode(head, parts, "")
    except SlipwayError:
        return bundle
    summary = Summary("deployed", saved.chart) if saved.status is RenderStatus.DEPLOYED else Summary("pending")
    return bundle._replace(summary=summary._replace(last_failure=bundle.summary.last_failure))


def _upgrade_entry(entry: InventoryEntry, writer: str) -> InventoryEntry:
    if entry.uid and not entry.origin and not entry.manager:
        entry = entry._replace(manager=writer)
    if entry.unknown_keys:
        unknown = {key: value for key, value in entry.unknown_keys.items() if key not in _RUN_MARKS_OF_1_2}
        entry = entry._replace(unknown_keys=unknown or None)
    return entry


def _writer_of(config_map: Json) -> str:
    """Return the field manager that wrote a record. It is the bundle's, which release 1.0 noted nowhere else."""
    for entry in mappings(config_map, "metadata", "managedFields"):
        fields = entry.get("fieldsV1")
        if dig(fields, "f:data", "f:objects") is not None or dig(fields, "f:binaryData", "f:objects.gz") is not None:
            return entry.get("manager", "")
    return ""


# Objects


def was_applied_as_null(manifest: Json, path: Path) -> bool:
    """Return whether the manifest has only nulls at a field. Release 1.0 sent those, and so owns the empty field."""
    return is_only_nulls(value_at_path(manifest, path))


# Saved renders


def looked_up_kinds(saved: SavedRender) -> set[str]:
    """Return the kinds that the chart may look up. Release 1.1 noted none, so Secrets always count."""
    return {"Secret", *(saved.lookups or ())}


def is_known_only_by_name(saved: SavedRender) -> bool:
    """Return whether release 1.1 saved the render. It noted a published chart's name, and nothing of its content."""
    return saved.aliases is None


def is_same_with_nulls(saved: SavedRender, rendered: Sequence[Manifest]) -> bool:
    """Return whether release 1.1 saved these very objects. Their nulls are worth an upgrade only in a selector."""
    has_blank_selector = any(blank.is_selector for each in rendered for blank in blanks_in(each.body))
    return not has_blank_selector and saved.objects == rendered


def objects_to_apply(saved: SavedRender, warn: Callable[[str], None]) -> Sequence[Manifest]:
    """Return a render's objects.

    Release 1.1 applied them without their blank labels, which made selectors too wide. Those labels are restored
    wherever that restarts no pod, and there is a warning for the other selectors.
    """
    if saved.lookups is not None:
        return saved.objects
    blanks = [(each.body, blank) for each in saved.objects for blank in blanks_in(each.body)]
    missing_from_pods = {
        blank.location[-1] for body, blank in blanks if _restarts_pods(body, blank) and blank.location[-2] == "labels"
    }
    restored_keys, too_wide = set(), []
    for body, blank in blanks:
        if not blank.is_selector or _restarts_pods(body, blank):
            continue
        if blank.location[-1] in missing_from_pods:
            too_wide.append(f"{pointer(*blank.location)} of {body['kind']} {body['metadata']['name']}")
        else:
            restored_keys.add(blank.location[-1])
    if too_wide:
        advice = "`refresh: true` under `helm` adds it, and restarts the pods that lack it"
        warn(f"A blank label is missing from the selector {some(too_wide)}; {advice}")

    def with_labels(body: Json) -> Json:
        def is_left_out(blank: Blank) -> bool:
            is_label = blank.is_selector or blank.location[-2] == "labels"
            return _restarts_pods(body, blank) or not (is_label and blank.location[-1] in restored_keys)

        return body if all(map(is_left_out, blanks_in(body))) else as_helm_stores(body, is_left_out)

    return [each._replace(body=with_labels(each.body)) for each in saved.objects]


def _restarts_pods(body: Json, blank: Blank) -> bool:
    return built_in_kind_of(body) in POD_RUNNERS and blank.location[0] == "spec"

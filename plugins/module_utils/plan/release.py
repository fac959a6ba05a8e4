"""Decide whether a chart is installed, upgraded, taken over from Helm, or applied as it was last rendered."""

from __future__ import annotations

import base64
import enum
import gzip
import hashlib
import json
import zlib
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ..common.errors import SlipwayError
from ..common.objects import CHART_KEYS, Json, annotation, canonical_json, dig, mappings, uid_of
from ..common.trees import are_mappings, zip_trees
from ..formats.render import RenderStatus, SavedRender

_RELEASE_NAME, _RELEASE_NAMESPACE = "meta.helm.sh/release-name", "meta.helm.sh/release-namespace"
# Helm stores what it has read from these, and not their text.
_PARSED_FILES = {
    "Chart.yaml",
    "Chart.lock",
    "values.yaml",
    "values.schema.json",
    "requirements.yaml",
    "requirements.lock",
}


class ChartAction(enum.Enum):
    APPLY_SAVED = enum.auto()
    INSTALL = enum.auto()
    UPGRADE = enum.auto()
    TAKE_OVER = enum.auto()


class HelmRelease(NamedTuple):
    """A release that Helm itself keeps."""

    name: str
    namespace: str
    # Its Secrets, oldest first.
    revisions: Sequence[Json]

    @property
    def uid(self) -> str:
        return uid_of(self.revisions[-1])

    @property
    def revision(self) -> int:
        return _revision(self.revisions[-1])

    @property
    def is_installed(self) -> bool:
        return bool(self.revisions) and _status(self.revisions[-1]) != "uninstalled"

    def latest(self) -> Json:
        """Return what Helm has stored for the last revision."""
        return _content(self.revisions[-1])

    def chart(self) -> Json:
        """Return the chart of the last revision that was deployed, or nothing if none can be read."""
        deployed = [each for each in self.revisions if _status(each) == "deployed"]
        try:
            metadata = dig(_content(deployed[-1]), "chart", "metadata") if deployed else None
        except SlipwayError:
            return {}
        return {key: metadata.get(name, "") for key, name in CHART_KEYS.items()} if metadata else {}

    @property
    def status(self) -> str:
        return _status(self.revisions[-1])

    def manifests(self) -> list[str]:
        """Return the manifests of the last revision, and of the last good one, which outlives a failed upgrade."""
        current = [each for each in self.revisions if _status(each) == "deployed" or each is self.revisions[-1]]
        return [_content(each).get("manifest") or "" for each in current]


def helm_release(name: str, namespace: str, secrets: Sequence[Json]) -> HelmRelease:
    return HelmRelease(name, namespace, sorted(secrets, key=_revision))


def render_digest(chart_reference: str, values: Json, release: str, namespace: str) -> str:
    """Return the digest of a chart's input. It is stored, so changing what goes into it would upgrade every chart."""
    return hashlib.sha256(canonical_json([chart_reference, values, release, namespace]).encode()).hexdigest()


def check_not_helms(helm: HelmRelease, *, may_take_over: bool) -> None:
    """Refuse to touch a release that Helm manages, unless the task takes it over."""
    if helm.is_installed and not may_take_over:
        advice = "an apply with `adopt: always` takes it over, with no restart"
        raise SlipwayError(f"Helm has the release {helm.name} in the namespace {helm.namespace}; {advice}")


def decide_chart_action(saved: SavedRender | None, digest: str, helm: HelmRelease, *, refresh: bool) -> ChartAction:
    """Decide from the saved render, the `digest` of this run's input, and whether Helm has the release."""
    if helm.is_installed and (saved is None or saved.takeover != helm.uid):
        return ChartAction.UPGRADE if refresh else ChartAction.TAKE_OVER
    if saved and saved.digest == digest and not refresh:
        return ChartAction.APPLY_SAVED
    is_installed = saved is not None and saved.status in (RenderStatus.DEPLOYED, RenderStatus.PENDING_UPGRADE)
    return ChartAction.UPGRADE if is_installed else ChartAction.INSTALL


def check_same_release(saved: SavedRender, helm: HelmRelease, *, may_move: bool) -> bool:
    """Return whether the saved render has the release name and namespace that the task gives, which `helm` holds.

    If not, raise unless the release `may_move`. To Helm, another name or namespace is another release, and a bundle
    holds only one.
    """
    is_same = (saved.release, saved.namespace) == (helm.name, helm.namespace)
    if not (is_same or may_move):
        raise SlipwayError(
            f"this bundle has another release, {saved.release} in the namespace {saved.namespace}, which the release "
            f"{helm.name} in {helm.namespace} would replace, passwords and all; give the bundle another name to have "
            "both, or set `allow_data_loss: true` to move it"
        )
    return is_same


def with_helms_marks(live: Json, release: str, namespace: str) -> Json:
    """Return a copy of an object with the label and annotations by which Helm knows the objects of a release."""
    metadata = live["metadata"]
    annotations = {**(metadata.get("annotations") or {}), _RELEASE_NAME: release, _RELEASE_NAMESPACE: namespace}
    labels = {**(metadata.get("labels") or {}), "app.kubernetes.io/managed-by": "Helm"}
    return {**live, "metadata": {**metadata, "annotations": annotations, "labels": labels}}


def has_helms_marks(live: Json, helm: HelmRelease) -> bool:
    return (annotation(live, _RELEASE_NAME), annotation(live, _RELEASE_NAMESPACE)) == (helm.name, helm.namespace)


def differences_from_helms(
    stored: Json, info: Json, files: Mapping[str, bytes], defaults: Json, values: tuple[Json, Json]
) -> list[str]:
    """Name what differs between the release that Helm has `stored` and this run's chart. `values` has those of both.

    Subcharts are not compared, since Helm does not store them.
    """
    metadata = dig(stored, "chart", "metadata") or {}
    found = [] if dig(stored, "info", "status") == "deployed" else ["Helm's last revision is not deployed"]
    found += [f"the chart's {name}" for key, name in CHART_KEYS.items() if metadata.get(name, "") != info[key]]
    theirs = {
        each["name"]: base64.b64decode(each.get("data") or "")
        for key in ("templates", "files")
        for each in mappings(stored, "chart", key)
        if not each["name"].startswith("charts/")
    }
    ours = {name: data for name, data in files.items() if name not in _PARSED_FILES and not name.startswith("charts/")}
    found += sorted(
        name for name in (theirs.keys() - _PARSED_FILES) | ours.keys() if theirs.get(name) != ours.get(name)
    )
    # Helm merges the values of subcharts into those that it stores.
    has_subcharts = any(name.startswith("charts/") for name in files)
    changed = () if has_subcharts else _differences(dig(stored, "chart", "values") or {}, defaults)
    found += [f"{path} in values.yaml" for path in changed]
    return found + [f"the value {path}" for path in _differences(*values)]


def differs_for_certain(stored: Any, first: Any, second: Any) -> bool:
    """Return whether two new renders agree on a value that differs from Helm's stored one.

    A value on which they disagree is random or comes from the clock, and proves nothing.
    """
    if all(isinstance(each, dict) for each in (stored, first, second)):
        return any(differs_for_certain(stored.get(key), first.get(key), second.get(key)) for key in {**stored, **first})
    if all(isinstance(each, list) for each in (stored, first, second)) and len(first) == len(second):
        return len(stored) != len(first) or any(map(differs_for_certain, stored, first, second))
    return bool(first == second != stored)


def _differences(left: Any, right: Any) -> list[str]:
    """Return only the paths, since a value may be a password."""
    places = sorted(at for at, old, new in zip_trees(left, right, are_mappings) if old != new)
    return [".".join(map(str, at)) for at in places]


def _revision(secret: Json) -> int:
    text = dig(secret, "metadata", "labels", "version") or ""
    return int(text) if text.isdecimal() else 0


def _status(secret: Json) -> str:
    return dig(secret, "metadata", "labels", "status") or ""


def _content(secret: Json) -> Json:
    """Decode the release in one of Helm's Secrets, which is gzipped JSON in two layers of base64."""
    try:
        return dict(json.loads(gzip.decompress(base64.b64decode(base64.b64decode(secret["data"]["release"])))))
    except (KeyError, TypeError, ValueError, OSError, EOFError, zlib.error):
        metadata = secret["metadata"]
        raise SlipwayError(
            f"Helm's Secret {metadata['namespace']}/{metadata['name']} holds no readable release"
        ) from None

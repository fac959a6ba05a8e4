"""Decide whether a chart is installed, upgraded, taken over from Helm, or applied as it was last rendered."""

from __future__ import annotations

import base64
import enum
import gzip
import hashlib
import json
import zlib
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ..bundles.render import SavedRender, Status
from ..common.errors import SlipwayError
from ..common.objects import Json, canonical_json, dig, mappings, uid_of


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
    def is_installed(self) -> bool:
        return bool(self.revisions) and _status(self.revisions[-1]) != "uninstalled"

    def latest(self) -> Json:
        return _content(self.revisions[-1])

    def manifests(self) -> list[str]:
        """After a failed upgrade, objects of the last good revision are there too."""
        current = [each for each in self.revisions if _status(each) == "deployed" or each is self.revisions[-1]]
        return [_content(each).get("manifest") or "" for each in current]


def helm_release(name: str, namespace: str, secrets: Sequence[Json]) -> HelmRelease:
    def revision(secret: Json) -> int:
        text = dig(secret, "metadata", "labels", "version") or ""
        return int(text) if text.isdecimal() else 0

    return HelmRelease(name, namespace, sorted(secrets, key=revision))


def render_digest(chart_reference: str, values: Json, release: str, namespace: str) -> str:
    """It is stored with a render: a change to what goes into it would upgrade every chart."""
    return hashlib.sha256(canonical_json([chart_reference, values, release, namespace]).encode()).hexdigest()


def check_not_helms(helm: HelmRelease, *, may_take_over: bool) -> None:
    if helm.is_installed and not may_take_over:
        advice = "an apply with `adopt: always` takes it over, with no restart"
        raise SlipwayError(f"Helm has the release {helm.name} in the namespace {helm.namespace}; {advice}")


def decide_chart_action(saved: SavedRender | None, digest: str, helm: HelmRelease, *, refresh: bool) -> ChartAction:
    if helm.is_installed and (saved is None or saved.takeover != helm.uid):
        return ChartAction.UPGRADE if refresh else ChartAction.TAKE_OVER
    if saved and saved.digest == digest and not refresh:
        return ChartAction.APPLY_SAVED
    is_installed = saved is not None and saved.status in (Status.DEPLOYED, Status.PENDING_UPGRADE)
    return ChartAction.UPGRADE if is_installed else ChartAction.INSTALL


def is_same_release(stored: Json, info: Json, files: Mapping[str, bytes], values: Json) -> bool:
    """Whether Helm has deployed this very chart with these values. A local chart can change and keep its version."""
    metadata = dig(stored, "chart", "metadata") or {}
    theirs = {each["name"]: base64.b64decode(each.get("data") or "") for each in mappings(stored, "chart", "templates")}
    ours = {name: data.removeprefix(b"\xef\xbb\xbf") for name, data in files.items() if name.startswith("templates/")}
    return (
        dig(stored, "info", "status") == "deployed"
        and (metadata.get("name"), metadata.get("version")) == (info["name"], info["version"])
        and (stored.get("config") or {}) == values
        and theirs == ours
    )


def _status(secret: Json) -> str:
    return dig(secret, "metadata", "labels", "status") or ""


def _content(secret: Json) -> Json:
    try:
        return dict(json.loads(gzip.decompress(base64.b64decode(base64.b64decode(secret["data"]["release"])))))
    except (KeyError, TypeError, ValueError, OSError, EOFError, zlib.error):
        metadata = secret["metadata"]
        raise SlipwayError(
            f"Helm's Secret {metadata['namespace']}/{metadata['name']} holds no readable release"
        ) from None

"""Turn an object as people write or export it into one that can be applied again and again."""

from __future__ import annotations

import base64
import hashlib
from typing import Any

from ..common.objects import LAST_APPLIED, SERVER_METADATA, Json, built_in_kind_of, canonical_json, copy_json, dig
from ..common.trees import walk

# In an export, these would set back the controller's count on every run.
_REVISION_ANNOTATIONS = {
    "Deployment": "deployment.kubernetes.io/revision",
    "DaemonSet": "deprecated.daemonset.template.generation",
}
_JOB_UID_LABELS = ("controller-uid", "batch.kubernetes.io/controller-uid")
# Generated names are stored in clusters: these two numbers and the digest's input must never change.
_DIGEST_LENGTH = 10
_MAX_GENERATED_NAME = 63


def clean(body: Json, *, keeps_blanks: bool = False) -> None:
    """Remove in place what the server and kubectl wrote, fold `stringData`, and resolve `generateName`.

    With `keeps_blanks`, a Secret's key that has no value is kept as an empty one, as Helm does.
    """
    metadata = body["metadata"]
    for key in (*SERVER_METADATA, "deletionTimestamp", "deletionGracePeriodSeconds"):
        metadata.pop(key, None)
    kind, annotations = built_in_kind_of(body), metadata.get("annotations") or {}
    # An export carries kubectl's copy of the whole object, which for a Secret has its values.
    annotations.pop(LAST_APPLIED, None)
    annotations.pop(_REVISION_ANNOTATIONS.get(kind), None)
    if kind == "Job" and not dig(body, "spec", "manualSelector"):
        _drop_generated_selector(body)
    for section in ("labels", "annotations"):
        if not metadata.get(section):
            metadata.pop(section, None)
    if kind == "Secret":
        if keeps_blanks or not metadata.get("name"):
            _fill_nulls(body)
        fold_string_data(body)
    elif kind and kind != "CustomResourceDefinition":
        _drop_null_timestamps(body.get("spec"))
    if not metadata.get("name"):
        metadata["name"] = _generated_name(body)
        del metadata["generateName"]


def exported(live: Json) -> Json:
    """Return a live object as a manifest that would create it again."""
    body = copy_json({key: value for key, value in live.items() if key != "status"})
    clean(body)
    return body


def _drop_generated_selector(job: Json) -> None:
    """Remove the selector and labels that hold an exported Job's uid. The server refuses them for another Job."""
    selected = dig(job, "spec", "selector", "matchLabels")
    if isinstance(selected, dict) and not selected.keys().isdisjoint(_JOB_UID_LABELS):
        del job["spec"]["selector"]
    for labels in (dig(job, "metadata", "labels"), dig(job, "spec", "template", "metadata", "labels")):
        if isinstance(labels, dict):
            for label in _JOB_UID_LABELS:
                labels.pop(label, None)


def _fill_nulls(secret: Json) -> None:
    """Make a Secret's null values empty. Generated names depend on this, because they are a digest of the content."""
    for section in ("data", "stringData"):
        secret[section] = {key: value or "" for key, value in (secret.get(section) or {}).items()}


def fold_string_data(body: Json) -> None:
    """Move a Secret's `stringData` into `data`, in place.

    The server does not track `stringData`, so a key removed from it would be left in the Secret.
    """
    values = {
        key: base64.b64decode(value) for key, value in (body.pop("data", None) or {}).items() if value is not None
    }
    for key, text in (body.pop("stringData", None) or {}).items():
        if text is not None:
            values[key] = text.encode("utf-8", "replace")
    if values:
        body["data"] = {key: base64.b64encode(value).decode() for key, value in values.items()}


def _drop_null_timestamps(spec: Any) -> None:
    """Remove the `creationTimestamp: null` that Go's marshaller leaves in embedded templates."""
    for at, value in walk(spec):
        if at[-1:] == ("metadata",) and isinstance(value, dict) and value.get("creationTimestamp") is None:
            value.pop("creationTimestamp", None)


def _generated_name(body: Json) -> str:
    content = {key: value for key, value in body.items() if key != "status"}
    digest = hashlib.sha256(canonical_json(content).encode()).hexdigest()[:_DIGEST_LENGTH]
    return body["metadata"]["generateName"][: _MAX_GENERATED_NAME - _DIGEST_LENGTH] + digest

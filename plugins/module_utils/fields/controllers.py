"""Leave out of a manifest the fields that controllers manage: autoscaled replicas, aggregated rules, injected CAs."""

from __future__ import annotations

import base64
from collections.abc import Iterator
from typing import Any

from ..common.objects import WEBHOOKS, Json, built_in_kind_of, copy_json, dig, mappings
from ..common.trees import Location
from .fieldsets import entries_owning, path_of, remove

REPLICAS = "/spec/replicas"


def is_scaled_by_autoscaler(wanted: Json, live: Json) -> bool | None:
    """Return whether an autoscaler sets the replicas, or None if that depends on whether one targets the object."""
    if not isinstance(dig(live, "spec", "replicas"), int):
        return False
    owners = entries_owning(live, path_of("spec", "replicas"))
    scalers = [entry.get("manager", "") for entry in owners if entry.get("subresource") == "scale"]
    if dig(wanted, "spec", "replicas") is None:
        return None if owners and not scalers else False
    if "kube-controller-manager" in scalers:
        return True
    # Scaling to zero leaves the field with no owner. `kubectl scale` is a person's edit, which is undone.
    may_be_autoscaled = (
        any(not name.startswith("kubectl") for name in scalers) if owners else live["spec"]["replicas"] == 0
    )
    return None if may_be_autoscaled else False


def without_controller_fields(body: Json, *, autoscaled: bool = False) -> Json:
    held = list(_held_by_controllers(body))
    if autoscaled:
        held.append(("spec", "replicas"))
    if held:
        body = copy_json(body)
        for location in held:
            remove(body, location)
    return body


def _held_by_controllers(body: Json) -> Iterator[Location]:
    kind = built_in_kind_of(body)
    if kind == "ClusterRole" and body.get("aggregationRule") and "rules" in body:
        yield ("rules",)
    for location, parent in _ca_bundle_parents(body, kind):
        if isinstance(parent, dict) and "caBundle" in parent and not _is_certificate(parent["caBundle"]):
            yield (*location, "caBundle")


def _ca_bundle_parents(body: Json, kind: str) -> Iterator[tuple[Location, Any]]:
    if kind in WEBHOOKS:
        for webhook in mappings(body, "webhooks"):
            yield ("webhooks", body["webhooks"].index(webhook), "clientConfig"), webhook.get("clientConfig")
    elif kind == "CustomResourceDefinition":
        location = ("spec", "conversion", "webhook", "clientConfig")
        yield location, dig(body, *location)
    elif kind == "APIService":
        yield ("spec",), body.get("spec")


def _is_certificate(encoded: Any) -> bool:
    try:
        return b"-----BEGIN" in base64.b64decode(encoded) or "-----BEGIN" in encoded
    except (TypeError, ValueError):
        # A real certificate, wrongly encoded, is sent on so that the server complains.
        return "-----BEGIN" in str(encoded)

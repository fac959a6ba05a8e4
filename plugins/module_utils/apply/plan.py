"""Manifests to entries: find each kind's scope, settle namespaces, and drop repeats."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from ..cluster.errors import Cause, ClusterError
from ..common.objects import Identity, dig, group_of, is_built_in, same_json
from ..common.threads import for_each
from ..manifests.load import Manifest
from .context import Context
from .entry import Entry


def new_entries(manifests: Sequence[Manifest]) -> list[Entry]:
    entries = []
    for body, source in manifests:
        metadata = body["metadata"]
        identity = Identity(
            group_of(body["apiVersion"]), body["kind"], metadata.get("namespace") or "", metadata["name"]
        )
        entries.append(Entry(body, source, identity))
    return entries


def defined_kind(entry: Entry) -> tuple[str, str] | None:
    """The group and kind that a CustomResourceDefinition brings."""
    if entry.identity.built_in_kind != "CustomResourceDefinition":
        return None
    return str(dig(entry.body, "spec", "group")), str(dig(entry.body, "spec", "names", "kind"))


def discover(context: Context, entries: Sequence[Entry]) -> None:
    def read(api_version: str) -> None:
        try:
            context.session.discovery.served(api_version)
        except ClusterError as error:
            # A dead aggregated API concerns only its own objects, and this very input may revive it.
            if is_built_in(group_of(api_version)) or error.cause not in (Cause.UNAVAILABLE, Cause.FORBIDDEN):
                raise

    versions = dict.fromkeys(entry.api_version for entry in entries)
    for_each(
        versions,
        lambda version: context.retry("asking the API server for its kinds", partial(read, version)),
        workers=context.settings.concurrency,
    )
    for entry in entries:
        entry.resource = context.session.discovery.known(entry.api_version, entry.identity.kind)


def settle(context: Context, entries: Sequence[Entry]) -> list[Entry]:
    """A kind that is neither served nor defined here passes for namespaced until it appears."""
    scopes = {defined_kind(entry): dig(entry.body, "spec", "scope") for entry in entries}
    unique: dict[Identity, Entry] = {}
    for entry in entries:
        namespaced = entry.resource.namespaced if entry.resource else scopes.get(entry.identity[:2]) != "Cluster"
        entry.place(namespaced=namespaced, default_namespace=context.default_namespace)
        earlier = unique.get(entry.identity)
        if earlier and same_json(earlier.body, entry.body):
            continue
        if earlier:
            context.warn(f"{entry.identity} differs between {earlier.source} and {entry.source}; the last one wins")
        unique[entry.identity] = entry
    return list(unique.values())

"""Compute the keyed digests in which an approved plan is stored. See approval.py.

A plan must not show values. Its digests are keyed with a uid from the cluster, so nobody can test a guess against them
without access to that cluster.
"""

from __future__ import annotations

import hashlib
import hmac
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from ..common.objects import Identity, Json, canonical_json, same_json
from ..common.trees import Location, have_same_keys, zip_trees

NAME = ["metadata", "name"]


class DigestKey(NamedTuple):
    """The key of one plan's digests."""

    # New for each plan, and written in it.
    salt: str
    # The uid of an object that is as old as the cluster. It is in no report.
    cluster_uid: str

    def of(self, *values: Any) -> str:
        key = f"{self.salt}:{self.cluster_uid}".encode()
        return hmac.new(key, canonical_json(values).encode(), hashlib.sha256).hexdigest()[:32]


class Rendered(NamedTuple):
    """One of a chart's objects, or a hook with the event that it runs for."""

    event: str
    identity: Identity
    body: Json

    def __str__(self) -> str:
        return f"the {self.event} hook {self.identity}" if self.event else str(self.identity)

    def digest(self, generated: Sequence[Sequence[str | int]], key: DigestKey) -> str:
        """Return the manifest's digest, without the values at the `generated` locations."""
        identity = self.identity._replace(name="") if any(list(at) == NAME for at in generated) else self.identity
        return key.of(self.event, identity, generated, _masked(self.body, generated))


def render_digests(first: Sequence[Rendered], second: Sequence[Rendered], key: DigestKey) -> Iterator[Json]:
    """Yield a digest of each manifest, without the places where a second render of the same input differs."""
    names, bodies = {each[:2] for each in first}, {each[:2]: each.body for each in second}
    # Helm keeps the order of its manifests, so that pairs those whose very names are generated.
    renamed = (each.body for each in second if each[:2] not in names)
    for each in first:
        other = bodies.get(each[:2]) or next(renamed, each.body)
        generated = _generated_locations(each.body, other) if other["kind"] == each.identity.kind else []
        yield {"generated": [list(at) for at in generated], "digest": each.digest(generated, key)}


def _generated_locations(first: Json, second: Json) -> list[Location]:
    """Return where two renders of the same input differ."""
    return [at for at, one, other in zip_trees(first, second, have_same_keys) if not same_json(one, other)]


def _masked(value: Any, locations: Sequence[Sequence[str | int]]) -> Any:
    """Return a copy of the value with null at each of the locations."""

    def inside(step: str | int, child: Any) -> Any:
        return _masked(child, [location[1:] for location in locations if location[0] == step])

    if not all(locations):
        return None
    if locations and isinstance(value, dict):
        return {key: inside(key, child) for key, child in value.items()}
    if locations and isinstance(value, list):
        return [inside(index, child) for index, child in enumerate(value)]
    return value

"""How a plan names what it must not show: by digests that are of no use without access to its cluster."""

from __future__ import annotations

import hashlib
import hmac
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from ..common.objects import Identity, Json, canonical_json, same_json
from ..common.trees import Location, have_same_keys, zip_trees

NAME = ["metadata", "name"]


class Seal(NamedTuple):
    # New for each plan, and written in it.
    salt: str
    # The uid of an object that is as old as the cluster. It is in no report.
    witness: str

    def of(self, *values: Any) -> str:
        key = f"{self.salt}:{self.witness}".encode()
        return hmac.new(key, canonical_json(values).encode(), hashlib.sha256).hexdigest()[:32]


class Rendered(NamedTuple):
    """One of a chart's objects, or a hook with the event that it runs for."""

    event: str
    identity: Identity
    body: Json

    def __str__(self) -> str:
        return f"the {self.event} hook {self.identity}" if self.event else str(self.identity)

    def digest(self, generated: Sequence[Sequence[str | int]], seal: Seal) -> str:
        identity = self.identity._replace(name="") if any(list(at) == NAME for at in generated) else self.identity
        return seal.of(self.event, identity, generated, without(self.body, generated))


def sealed_render(first: Sequence[Rendered], second: Sequence[Rendered], seal: Seal) -> Iterator[Json]:
    """Yield a digest of each manifest, without the places where a second render of the same input differs."""
    names, bodies = {each[:2] for each in first}, {each[:2]: each.body for each in second}
    # Helm keeps the order of its manifests, so that pairs those whose very names are generated.
    renamed = (each.body for each in second if each[:2] not in names)
    for each in first:
        other = bodies.get(each[:2]) or next(renamed, each.body)
        generated = generated_places(each.body, other) if other["kind"] == each.identity.kind else []
        yield {"generated": [list(at) for at in generated], "digest": each.digest(generated, seal)}


def generated_places(first: Json, second: Json) -> list[Location]:
    """Return where two renders of the same input differ."""
    return [at for at, one, other in zip_trees(first, second, have_same_keys) if not same_json(one, other)]


def without(value: Any, places: Sequence[Sequence[str | int]]) -> Any:
    """With null at each of them."""

    def inside(step: str | int, child: Any) -> Any:
        return without(child, [place[1:] for place in places if place[0] == step])

    if not all(places):
        return None
    if places and isinstance(value, dict):
        return {key: inside(key, child) for key, child in value.items()}
    if places and isinstance(value, list):
        return [inside(index, child) for index, child in enumerate(value)]
    return value

"""Which objects a task is about: by name, by selectors, or as a list of the objects that a run has applied."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from ..common.objects import Identity, Json
from ..common.resources import Resource
from ..common.selectors import Selector
from ..transforms.matching import selects


class Expected(NamedTuple):
    """One object by name, and what its applier knows about it."""

    api_version: str | None
    kind: str
    namespace: str
    name: str
    # Of the very object that was applied or deleted. A successor does not keep a wait for its absence going.
    uid: str = ""
    # This run has created it.
    is_new: bool = False
    # In place of the goal's.
    min_ready_seconds: float = 0

    @classmethod
    def of(
        cls, api_version: str, identity: Identity, uid: str = "", *, is_new: bool = False, min_ready_seconds: float = 0
    ) -> Expected:
        return cls(api_version, identity.kind, identity.namespace, identity.name, uid, is_new, min_ready_seconds)


@dataclass(frozen=True)
class Selection:
    """What one list request covers. An empty namespace means all of them."""

    kind: str
    api_version: str | None = None
    namespace: str = ""
    label_selector: str = ""
    field_selector: str = ""
    name: str = ""
    min_count: int = 1
    # Exactly these objects, in place of whatever matches.
    expected: Mapping[str, Expected] = field(default_factory=dict, hash=False)
    # Where it is known without discovery.
    resource: Resource | None = None

    def selector(self, name: str = "") -> Selector:
        """Return the selector for all of the selection, or for one name in it."""
        name = name or (next(iter(self.expected)) if len(self.expected) == 1 else self.name)
        return Selector(self.label_selector, self.field_selector, name)

    def criteria(self) -> str:
        return ",".join(filter(None, (self.label_selector, self.field_selector)))

    def matches_labels(self, labels: Json) -> bool:
        return selects(self.label_selector, labels)


def select_each(objects: Iterable[Expected]) -> list[Selection]:
    """Group objects into one selection for each kind and namespace, so that each group takes one list."""
    groups: defaultdict[tuple[str, str | None, str], dict[str, Expected]] = defaultdict(dict)
    for expected in objects:
        groups[expected.kind, expected.api_version, expected.namespace][expected.name] = expected
    return [Selection(*group, expected=by_name) for group, by_name in groups.items()]

"""Find cycles and reachable nodes in dependency graphs."""

from __future__ import annotations

import graphlib
from collections.abc import Collection, Hashable, Iterable, Mapping
from typing import TypeVar

Node = TypeVar("Node", bound=Hashable)


def find_cycle(needs: Mapping[Node, Iterable[Node]]) -> list[Node]:
    """Return one cycle, or an empty list. Each node is followed by the one it needs, and the first is also last."""
    try:
        graphlib.TopologicalSorter(needs).prepare()
    except graphlib.CycleError as error:
        return list(reversed(error.args[1]))
    return []


def reachable(starts: Iterable[Node], edges: Mapping[Node, Iterable[Node]]) -> set[Node]:
    found = set(starts)
    frontier = list(found)
    while frontier:
        fresh = set(edges.get(frontier.pop(), ())) - found
        found |= fresh
        frontier.extend(fresh)
    return found


def reversed_edges(edges: Mapping[Node, Collection[Node]]) -> dict[Node, list[Node]]:
    return {node: [other for other in edges if node in edges[other]] for node in edges}

# Copyright: The slipway.k8s contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: matching_nodes
short_description: The Nodes that have one of a host's names or addresses
version_added: 1.2.0
description:
  - Gives the Nodes among which the role C(slipway.k8s.node_maintenance) must find exactly one.
  - A Node is matched by its name, its label C(kubernetes.io/hostname) and its addresses. Case is ignored.
author:
  - The slipway.k8s contributors (!UNKNOWN)
positional: names
options:
  _input:
    description: Nodes, as M(slipway.k8s.info) returns them.
    type: list
    elements: dict
    required: true
  names:
    description: The host's names and addresses.
    type: list
    elements: str
    required: true
"""

EXAMPLES = r"""
candidates: "{{ nodes.resources | slipway.k8s.matching_nodes([inventory_hostname, '10.0.0.7']) }}"
"""

RETURN = r"""
_value:
  description: The names of the Nodes that match.
  type: list
  elements: str
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any


def matching_nodes(nodes: Sequence[Mapping[str, Any]], names: Sequence[str]) -> list[str]:
    wanted = {str(each).lower() for each in names if each}
    return [node["metadata"]["name"] for node in nodes if not wanted.isdisjoint(map(str.lower, _names_of(node)))]


def _names_of(node: Mapping[str, Any]) -> list[str]:
    addresses = [each["address"] for each in node.get("status", {}).get("addresses", ())]
    metadata = node["metadata"]
    return [metadata["name"], metadata.get("labels", {}).get("kubernetes.io/hostname", ""), *addresses]


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"matching_nodes": matching_nodes}

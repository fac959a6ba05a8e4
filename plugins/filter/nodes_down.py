# Copyright: The slipway.k8s contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: nodes_down
short_description: The Nodes that are out of service
version_added: 1.2.0
description:
  - Gives the Nodes that are not Ready, or that M(slipway.k8s.drain) has cordoned and not restored.
author:
  - The slipway.k8s contributors (!UNKNOWN)
options:
  _input:
    description: Nodes, as M(slipway.k8s.info) returns them.
    type: list
    elements: dict
    required: true
"""

EXAMPLES = r"""
down: "{{ nodes.resources | slipway.k8s.nodes_down }}"
"""

RETURN = r"""
_value:
  description: Their names.
  type: list
  elements: str
"""

from collections.abc import Callable, Sequence
from typing import Any

from ansible.errors import AnsibleFilterError

from ..module_utils.common.errors import SlipwayError
from ..module_utils.common.objects import Json
from ..module_utils.plan.cordon import cordon_state_of
from ..module_utils.readiness.verdict import holds


def nodes_down(nodes: Sequence[Json]) -> list[str]:
    try:
        return [node["metadata"]["name"] for node in nodes if not holds(node, "Ready") or cordon_state_of(node).is_ours]
    except SlipwayError as error:
        raise AnsibleFilterError(str(error)) from None


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"nodes_down": nodes_down}

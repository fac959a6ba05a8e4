# Copyright: The slipway.k8s contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: control_plane_components
short_description: The control-plane pods that a cluster should have
version_added: 1.0.0
description:
  - Gives the C(component) labels that the role C(slipway.k8s.cluster_ready) waits for.
author:
  - The slipway.k8s contributors (!UNKNOWN)
positional: expected, components
options:
  _input:
    description: A list with the ConfigMap C(kube-system/kubeadm-config), or an empty one.
    type: list
    elements: dict
    required: true
  expected:
    description: Whether to expect such pods, as a boolean, or V(auto) to decide by the ConfigMap.
    type: raw
    default: auto
  components:
    description: The labels to give in place of kubeadm's.
    type: list
    elements: str
"""

EXAMPLES = r"""
components: "{{ kubeadm.resources | slipway.k8s.control_plane_components('auto') }}"
"""

RETURN = r"""
_value:
  description: The labels, or nothing where no such pods are expected.
  type: list
  elements: str
"""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ansible.errors import AnsibleFilterError
from ansible.module_utils.parsing.convert_bool import boolean

_COMPONENTS = ("kube-apiserver", "kube-controller-manager", "kube-scheduler")
_LOCAL_ETCD = re.compile(r"^etcd:\n\s+local:", re.MULTILINE)


def control_plane_components(
    config_maps: Sequence[Mapping[str, Any]], expected: Any = "auto", components: Sequence[str] = ()
) -> list[str]:
    try:
        is_expected = bool(config_maps or components) if expected == "auto" else boolean(expected)
    except TypeError:
        raise AnsibleFilterError(
            f"whether to expect control-plane pods must be auto, true or false: {expected}"
        ) from None
    if not is_expected:
        return []
    if components:
        return list(components)
    configurations = (config_map.get("data", {}).get("ClusterConfiguration", "") for config_map in config_maps)
    has_local_etcd = any(map(_LOCAL_ETCD.search, configurations))
    return [*_COMPONENTS, "etcd"] if has_local_etcd else list(_COMPONENTS)


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"control_plane_components": control_plane_components}

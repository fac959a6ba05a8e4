# Copyright: The slipway.k8s contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  kube_version:
    description: The version of Kubernetes that charts see, as text.
    type: raw
    default: 1.34.0
  api_versions:
    description:
      - What charts find served besides the built-in API versions, such as V(monitoring.coreos.com/v1/ServiceMonitor).
      - The kinds of the CRDs in the input count too.
    type: list
    elements: str
    default: []
"""

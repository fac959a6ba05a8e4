# Copyright: The slipway.k8s contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  name:
    description: The pod, or with O(kind) the workload.
    type: str
  kind:
    description: A kind that selects pods, such as V(Deployment), V(Job) or V(Service). A ready pod of it is preferred.
    type: str
  api_version:
    description: Found by discovery if left out.
    type: str
    aliases: [api, version]
  label_selectors:
    description: Label selectors that the pod must all match, in place of O(name).
    type: list
    elements: str
  namespace:
    description: Where to look. Without it the context's namespace is used, else C(default).
    type: str
  container:
    description: Without it, the one that the annotation C(kubectl.kubernetes.io/default-container) names, or the first.
    type: str
  retry_timeout:
    description: Seconds to wait for the container to run, and to retry transient errors.
    type: float
    default: 120
"""

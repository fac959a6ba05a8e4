#!/usr/bin/python
# Copyright: The slipway.k8s contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: render
short_description: Render manifests and charts, and list their images, with no cluster
version_added: 1.2.0
description:
  - Returns what M(slipway.k8s.apply) would send for the same input. A chart's C(lookup) finds nothing.
  - The values of Secrets are in the result, so set C(no_log) where it would be printed.
  - O(restart_on_change) has no effect here, since its marks depend on keys in the cluster.
author:
  - The slipway.k8s contributors (!UNKNOWN)
extends_documentation_fragment:
  - slipway.k8s.input
  - slipway.k8s.helm
  - slipway.k8s.transforms
  - slipway.k8s.capabilities
options:
  namespace:
    description: The namespace that a chart sees. Without it, V(default).
    type: str
  bundle:
    description: The default for O(helm.release). Without it, V(release-name).
    type: str
  request_timeout:
    description: Seconds for one request of a download.
    type: float
    default: 30
  retry_timeout:
    description: Seconds to retry a download that fails for a transient reason.
    type: float
    default: 120
  progress:
    description: Print a line to standard error every few seconds while a download is being retried.
    type: bool
    default: true
  controller_input:
    description: Private. The action plugin passes the task to the module in it.
    type: str
seealso:
  - module: slipway.k8s.apply
"""

EXAMPLES = r"""
- name: Find out which images a chart needs
  slipway.k8s.render:
    helm:
      chart: tides
    namespace: shop
  register: tides
"""

RETURN = r"""
resources:
  description: The objects, with a chart's C(crds/) first.
  returned: always
  type: list
  elements: dict
hooks:
  description: A chart's install, upgrade and delete hooks.
  returned: always
  type: list
  elements: dict
images:
  description: The full upstream name of each image of the objects and hooks, after O(images) and before O(registries).
  returned: always
  type: list
  elements: str
  sample: ["docker.io/library/busybox:1.37"]
mirrored_images:
  description: From each of those that O(registries) moves to its name in the mirror.
  returned: success
  type: dict
possible_images:
  description: From what only looks like an image, in an argument, C(env) or a setting, to its place.
  returned: success
  type: dict
lookups:
  description: The chart's files that use C(lookup), and may render otherwise in a real run.
  returned: success
  type: list
  elements: str
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import compile_once  # noqa: F401  # pylint: disable=unused-import
from ..module_utils.tasks.module_main import run_module
from ..module_utils.tasks.render import RENDER


def main() -> None:
    run_module(AnsibleModule(argument_spec=RENDER.spec, supports_check_mode=True), RENDER)


if __name__ == "__main__":
    main()

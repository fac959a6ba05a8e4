#!/usr/bin/python
# Copyright: The slipway.k8s contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: bundle_info
short_description: List the bundles in a cluster, with their charts and states
version_added: 1.2.0
description:
  - Reads the bundles' records, which are ConfigMaps. It needs no right to read Secrets, except for the chart of a
    bundle
    that has not changed since release 1.1.
author:
  - The slipway.k8s contributors (!UNKNOWN)
extends_documentation_fragment:
  - slipway.k8s.connection
options:
  name:
    description: Only the bundle of this name.
    type: str
  bundle_namespace:
    description: Only the records in this namespace. Without it, those in all, or in C(kube-system) if that is denied.
    type: str
    aliases: [namespace]
  retry_timeout:
    description: Seconds to retry transient errors.
    type: float
    default: 120
"""

EXAMPLES = r"""
- name: Find out what is installed
  slipway.k8s.bundle_info:
  register: installed
"""

RETURN = r"""
cluster:
  description: The C(server) and kubeconfig C(context) that were used. Null if the task failed before it knew them.
  returned: always
  type: dict
bundles:
  description: One entry for each bundle, by name.
  returned: always
  type: list
  elements: dict
  contains:
    name:
      description: The bundle's name.
      type: str
    namespace:
      description: Where its record is.
      type: str
    chart:
      description: The C(name), C(version) and C(app_version) of the chart that was last deployed, or null.
      type: dict
    objects:
      description: How many objects it has.
      type: int
    state:
      description:
        - How the last run that changed it ended. V(pending) means that it is still under way, or was killed.
        - V(removed) means that a teardown kept some objects, and V(unknown) that an earlier release wrote it.
      type: str
      choices: [deployed, pending, failed, removed, unknown, damaged]
    changed_at:
      description: When it last changed, by the server's clock, or null.
      type: str
      sample: "2026-03-01T12:00:00Z"
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import compile_once  # noqa: F401  # pylint: disable=unused-import
from ..module_utils.tasks.bundle_info import BUNDLE_INFO
from ..module_utils.tasks.module_main import run_module


def main() -> None:
    run_module(AnsibleModule(argument_spec=BUNDLE_INFO.spec, supports_check_mode=True), BUNDLE_INFO)


if __name__ == "__main__":
    main()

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
    bundle that has not changed since release 1.1, and for O(include_values).
author:
  - The slipway.k8s contributors (!UNKNOWN)
extends_documentation_fragment:
  - slipway.k8s.connection
options:
  name:
    description: Only the bundle of this name, with its RV(bundles[].members).
    type: str
  include_values:
    description:
      - Also return the chart's RV(bundles[].values), from the Secret of its saved render. It needs O(name).
      - The values are not masked, so give the task C(no_log).
    type: bool
    default: false
    version_added: 2.0.0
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
    changed_by:
      description: The user who ran the last change that succeeded. Null if that is unknown.
      type: str
      version_added: 2.0.0
    origin:
      description: The C(origin) of that change. It is empty if none was given, and null if it is unknown.
      type: str
      version_added: 2.0.0
    last_failure:
      description: The last run that failed, or null if none is recorded.
      type: dict
      version_added: 2.0.0
      contains:
        at:
          description: When it ended, by the server's clock.
          type: str
        by:
          description: The user who ran it.
          type: str
        origin:
          description: Its C(origin).
          type: str
        msg:
          description: The place and cause of the failure, with no values.
          type: str
        rolled_back:
          description: Whether a rollback has restored every object.
          type: bool
        resolved:
          description: Whether a run has succeeded since.
          type: bool
    members:
      description: The C(api_version), C(kind), C(namespace) and C(name) of each of its objects.
      returned: with O(name)
      type: list
      elements: dict
      version_added: 2.0.0
    values:
      description:
        - The values that the chart was last rendered with, without the chart's defaults. After an upgrade that failed
          and was not rolled back, they are those of that upgrade.
        - Null if the bundle has no chart, or has not been upgraded since release 1.2.
      returned: with O(include_values)
      type: dict
      version_added: 2.0.0
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import compile_once  # noqa: F401  # pylint: disable=unused-import
from ..module_utils.tasks.bundle_info import BUNDLE_INFO
from ..module_utils.tasks.module_main import run_module


def main() -> None:
    run_module(AnsibleModule(argument_spec=BUNDLE_INFO.spec, supports_check_mode=True), BUNDLE_INFO)


if __name__ == "__main__":
    main()

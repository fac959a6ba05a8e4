#!/usr/bin/python
# Copyright: The slipway.k8s contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: logs
short_description: Read the log of a container
version_added: 1.2.0
description:
  - Waits until the container has started, and returns its log, of up to 16 MiB.
author:
  - The slipway.k8s contributors (!UNKNOWN)
extends_documentation_fragment:
  - slipway.k8s.connection
  - slipway.k8s.pod
attributes:
  diff_mode:
    description: Shows no diff.
    support: none
options:
  all_containers:
    description: Read each container that has started, init containers included.
    type: bool
    default: false
  all_pods:
    description: Read each selected pod.
    type: bool
    default: false
  previous:
    description: Read the log from before the container's last restart.
    type: bool
    default: false
  tail_lines:
    description: Only this many lines from the end.
    type: int
  since_seconds:
    description: Only the lines of this many last seconds.
    type: int
  wait_for:
    description:
      - Read again until this regular expression matches in each pod. C(^) and C($) match at every line.
      - Colour codes are part of the log. If nothing matches, the failed result has the log.
    type: str
  wait_timeout:
    description: Seconds to wait for that, in place of O(retry_timeout).
    type: float
    default: 300
"""

EXAMPLES = r"""
- name: Wait until the database says that it is up
  slipway.k8s.logs:
    kind: StatefulSet
    namespace: shop
    name: db
    wait_for: ready to accept connections
"""

RETURN = r"""
cluster:
  description: The C(server) and kubeconfig C(context) that were used. Null if the task failed before it knew them.
  returned: always
  type: dict
pod:
  description: The pod's name.
  returned: unless there are C(results)
  type: str
container:
  description: The container's name.
  returned: with a pod
  type: str
log:
  description: The log, as UTF-8 text.
  returned: unless there are C(results)
  type: str
log_lines:
  description: Its lines.
  returned: unless there are C(results)
  type: list
  elements: str
results:
  description: The keys above for each container.
  returned: with O(all_pods) or O(all_containers)
  type: list
  elements: dict
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import compile_once  # noqa: F401  # pylint: disable=unused-import
from ..module_utils.tasks.logs import LOGS
from ..module_utils.tasks.module_main import run_module


def main() -> None:
    run_module(AnsibleModule(argument_spec=LOGS.spec, supports_check_mode=True), LOGS)


if __name__ == "__main__":
    main()

#!/usr/bin/python
# Copyright: The slipway.k8s contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: drain
short_description: Cordon Kubernetes nodes and move their pods elsewhere
version_added: 1.2.0
description:
  - Cordons the nodes, evicts each pod in its own retry loop, and waits until they are gone and their successors are
    ready. The pods of DaemonSets and static pods are not evicted.
  - Pods with no controller or with an emptyDir are named before the cordon. An eviction that a disruption budget
    refuses is retried until O(wait_timeout). A drain that fails takes its own cordon back.
author:
  - The slipway.k8s contributors (!UNKNOWN)
extends_documentation_fragment:
  - slipway.k8s.connection
attributes:
  diff_mode:
    description: Shows the cordon, and each pod that is evicted.
    support: full
options:
  name:
    description: The Node.
    type: str
  label_selectors:
    description: Selects Nodes, which are drained together. It is an error if none matches.
    type: list
    elements: str
  state:
    description:
      - V(cordoned) moves no pod.
      - V(restored) undoes only a cordon that this module has set, and V(uncordoned) undoes anyone's.
    type: str
    choices: [drained, cordoned, uncordoned, restored]
    default: drained
  pod_selectors:
    description: Move only the pods with these labels.
    type: list
    elements: str
  force:
    description: Also evict pods that have no controller, and so are not recreated.
    type: bool
    default: false
  delete_emptydir_data:
    description: Also evict pods that have an emptyDir volume, whose data is lost.
    type: bool
    default: false
  grace_period:
    description: Seconds for each pod to stop, in place of its own. With V(0), nothing waits for the kubelet.
    type: int
  disable_eviction:
    description: Delete the pods, and so ignore disruption budgets.
    type: bool
    default: false
  restart_blocked:
    description:
      - Where a budget needs all its pods, as with one replica, roll the Deployment after the cordon.
      - It is rolled only if its strategy has the new pod ready before the old one is deleted.
    type: bool
    default: false
  wait_for_replacements:
    description: Wait until each workload has as many ready pods as before the drain, if another node is schedulable.
    type: bool
    default: true
  wait_for_kubelet:
    description:
      - With V(restored) or V(uncordoned), first wait until the kubelet has reported twice, and the node and its
        DaemonSet pods are ready. If they are not in time, the cordon stays.
    type: bool
    default: false
  wait_timeout:
    description: Seconds for the whole drain, or for the wait for the kubelet.
    type: float
    default: 600
  retry_timeout:
    description: Seconds to retry transient errors in reading and cordoning.
    type: float
    default: 120
  concurrency:
    description: The most requests in flight.
    type: int
    default: 16
seealso:
  - module: slipway.k8s.delete
  - module: slipway.k8s.patch
"""

EXAMPLES = r"""
- name: Empty a node
  slipway.k8s.drain:
    name: worker-1
    delete_emptydir_data: true

- name: Put it back to work, once its kubelet is
  slipway.k8s.drain:
    name: worker-1
    state: restored
    wait_for_kubelet: true
"""

RETURN = r"""
cluster:
  description: The C(server) and kubeconfig C(context) that were used. Null if the task failed before it knew them.
  returned: always
  type: dict
objects:
  description:
    - Each Node, each pod on one, and each Deployment that was rolled, with the keys of M(slipway.k8s.delete).
    - A pod's C(source) is its node. Its C(action) is V(deleted), V(absent) if it was leaving already, V(kept),
      V(failed) if it blocks, or V(skipped) if others do.
    - A Node is V(updated), V(unchanged), V(kept) with someone else's cordon, V(rolled_back) or V(failed).
  returned: always
  type: list
  elements: dict
summary:
  description: A count for each action of M(slipway.k8s.apply), zero included.
  returned: always
  type: dict
  sample: {updated: 1, deleted: 12, kept: 2}
msg:
  description: One line on success. On failure all that blocks, grouped by cause.
  returned: always
  type: str
  sample: "15 objects: 1 updated, 12 deleted, 2 kept."
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import compile_once  # noqa: F401  # pylint: disable=unused-import
from ..module_utils.tasks.drain import DRAIN
from ..module_utils.tasks.module_main import run_module


def main() -> None:
    run_module(AnsibleModule(argument_spec=DRAIN.spec, supports_check_mode=True), DRAIN)


if __name__ == "__main__":
    main()

#!/usr/bin/python
# Copyright: The slipway.k8s contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: wait
short_description: Wait until Kubernetes objects are ready, and say why if they are not
version_added: 1.0.0
description:
  - Lists objects until they are ready. Between lists it watches, so that it returns at once. Where a watch is
    refused or breaks, it polls.
  - A missing object, a kind that is not served and a server that is down all mean "not yet". An empty list is not
    ready. Only a final state, such as a failed Job, ends the wait early.
  - A failure follows each object down to what blocks it, with exit codes, log lines and events.
  - Never reports a change. Its only write is to note in a bundle's record how a Job with a TTL ended.
  - In check mode it looks once, and neither blocks nor fails.
author:
  - The slipway.k8s contributors (!UNKNOWN)
extends_documentation_fragment:
  - slipway.k8s.connection
  - slipway.k8s.readiness
  - slipway.k8s.selection
attributes:
  diff_mode:
    description: It changes nothing, so there is no diff.
    support: none
options:
  objects:
    description:
      - Wait for exactly these, given as C(api_version), C(kind), C(namespace) and C(name).
      - The RV(slipway.k8s.apply#module:objects) of an apply can be passed as it is. A Job that its TTL has removed
        is then judged by how it ended.
    type: list
    elements: dict
  readyz:
    description: Wait for the API server itself, and first for its kubeconfig if that is missing or empty.
    type: bool
    default: false
  state:
    description: Wait until the objects are V(ready), merely V(present), or V(absent).
    type: str
    choices: [ready, present, absent]
    default: ready
  min_count:
    description:
      - At least this many must match, and all that match must be ready. V(0) accepts an empty list.
      - Pods are also awaited for as long as their controller wants more of them.
    type: int
    default: 1
  min_ready_seconds:
    description: Each must have been ready for this long without a break. For a workload, this needs C(list) on pods.
    type: float
    default: 0
  condition:
    description: A status condition to wait for, in place of the kind's own rule.
    type: dict
    aliases: [wait_condition]
    suboptions:
      type:
        description: The condition's type.
        type: str
        required: true
      status:
        description: Its status.
        type: raw
        default: "True"
      reason:
        description: Its reason. Any will do if left out.
        type: str
  fields:
    description:
      - From JSON pointers to the values to wait for, in place of the kind's own rule. Null means not set.
      - C(*) in a pointer stands for any item of a list, or any key of a mapping. One with the value is enough.
      - Quantities with a unit are compared by amount, so C(1Gi) equals C(1024Mi).
    type: dict
  fields_present:
    description:
      - JSON pointers that must all have a value, in place of the kind's own rule. They may have a C(*) too.
      - An empty string, list or mapping is no value. Zero and false are values.
    type: list
    elements: str
    version_added: 2.0.0
  max_restarts:
    description: Fail once a container of these pods or workloads restarts more often than this during the wait.
    type: int
  wait_timeout:
    description: Seconds until the task gives up.
    type: float
    default: 300
  watch:
    description: With V(false) it polls, and uses a watch only to learn how a Job ended that its TTL has removed.
    type: bool
    default: true
  poll_interval:
    description: Seconds between lists while there is no watch.
    type: float
    default: 1
  return_resources:
    description: Also return the matched objects whole. For Secrets that includes their values, so set C(no_log).
    type: bool
    default: false
seealso:
  - module: slipway.k8s.apply
"""

EXAMPLES = r"""
- name: Wait for the API server
  slipway.k8s.wait:
    readyz: true

- name: Wait until two web pods have been ready for two seconds
  slipway.k8s.wait:
    namespace: shop
    label_selectors: [app=web]
    min_count: 2
    min_ready_seconds: 2

- name: Wait for a rollout, but not through a crash loop
  slipway.k8s.wait:
    kind: deploy
    namespace: shop
    name: web
    max_restarts: 3

- name: Wait for a condition
  slipway.k8s.wait:
    kind: Node
    condition:
      type: MemoryPressure
      status: "False"

- name: Wait for a field
  slipway.k8s.wait:
    kind: Namespace
    name: shop
    fields:
      /status/phase: Active

- name: Wait until no canary pod is left
  slipway.k8s.wait:
    all_namespaces: true
    label_selectors: [track=canary]
    state: absent
"""

RETURN = r"""
cluster:
  description: The C(server) and kubeconfig C(context) that were used. Null if the task failed before it knew them.
  returned: always
  type: dict
objects:
  description: The objects that matched at the end.
  returned: always
  type: list
  elements: dict
  contains:
    api_version:
      description: The object's API version.
      type: str
    kind:
      description: The object's kind.
      type: str
    namespace:
      description: The object's namespace, or null if it is cluster-scoped.
      type: str
    name:
      description: The object's name.
      type: str
    status:
      description: Whether it is as required.
      type: str
      choices: [ready, pending, failed]
    reason:
      description: Why.
      type: str
ready:
  description: Whether all was as required. It differs from the task's success only in check mode.
  returned: always
  type: bool
reason:
  description: V(Forbidden), so that a playbook need not search RV(msg) for this cause.
  returned: when the user may not read what the wait needs
  type: str
elapsed:
  description: Seconds waited.
  returned: always
  type: float
resources:
  description: The matched objects, whole.
  returned: with O(return_resources)
  type: list
  elements: dict
msg:
  description: One line on success. On failure the root cause first, in at most about 30 lines.
  returned: always
  type: str
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import compile_once  # noqa: F401  # pylint: disable=unused-import
from ..module_utils.tasks.module_main import run_module
from ..module_utils.tasks.wait import WAIT


def main() -> None:
    run_module(AnsibleModule(argument_spec=WAIT.spec, supports_check_mode=True), WAIT)


if __name__ == "__main__":
    main()

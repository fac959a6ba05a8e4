#!/usr/bin/python
# Copyright: The slipway.k8s contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: patch
short_description: Change some fields of Kubernetes objects that exist
version_added: 1.1.0
description:
  - Patches each selected object in its own retry loop. It never creates one, and never loses a concurrent write.
  - A patch that would change nothing is not written, so a second run is unchanged.
  - A missing object, an empty selection and a kind that is not served mean "not yet" until O(retry_timeout). In check
    mode they give a warning at once, and count as a change.
author:
  - The slipway.k8s contributors (!UNKNOWN)
extends_documentation_fragment:
  - slipway.k8s.connection
  - slipway.k8s.readiness
  - slipway.k8s.selection
attributes:
  diff_mode:
    description: Shows a diff for each object that changes. The values of Secrets are hidden.
    support: full
options:
  all:
    description: Allow a selection without a name or selector, or with an empty one. It takes every object of the kind.
    type: bool
    default: false
  merge:
    description:
      - A strategic merge patch for built-in kinds, which joins lists such as containers by their keys. For other
        kinds a merge patch, which replaces lists whole. Null removes a field.
      - Cannot be combined with O(json_patch).
    type: dict
  json_patch:
    description:
      - RFC 6902 operations, each with C(op), C(path), and C(value) or C(from).
      - Adding an item that the list has, or removing a path that is not there, does nothing.
      - A patch that a second run would carry further is refused. To remove or move a list's item by its index, put a
        C(test) of that item first.
      - A failing C(test) fails the object, unless the patch itself changes the tested value and has nothing left to do.
    type: list
    elements: dict
  labels:
    description: Labels to set. Null removes one. Others are kept.
    type: dict
  annotations:
    description: Annotations to set. Null removes one. Others are kept.
    type: dict
  taints:
    description: Taints of a Node to set or remove, each identified by its key and effect. Others are kept.
    type: list
    elements: dict
    suboptions:
      key:
        description: The taint's key.
        type: str
        required: true
      value:
        description: Its value, as text. Removal does not look at it.
        type: raw
      effect:
        description: Needed to set a taint. Without it, removal takes the key's taints of every effect.
        type: str
        choices: [NoSchedule, PreferNoSchedule, NoExecute]
      state:
        description: Whether the Node is to have it.
        type: str
        choices: [present, absent]
        default: present
  restart:
    description: Roll a Deployment, StatefulSet or DaemonSet as C(kubectl rollout restart) does. It is always a change.
    type: bool
    version_added: 1.2.0
  subresource:
    description:
      - Send O(merge) or O(json_patch) to this subresource. A scale has C(spec.replicas), whatever the kind.
      - V(resize) changes the resources of a running Pod, from Kubernetes 1.33.
    type: str
    choices: [status, scale, resize]
  field_manager:
    description: The name under which the server records the changed fields.
    type: str
    default: slipway-patch
  wait:
    description: Wait until the selected objects are ready, changed or not. Check mode does not wait.
    type: bool
    default: false
  wait_timeout:
    description: Seconds to wait for readiness.
    type: float
    default: 300
  retry_timeout:
    description: Seconds to wait for a missing target, and to retry transient errors since the last success.
    type: float
    default: 120
  concurrency:
    description: The most requests in flight.
    type: int
    default: 16
seealso:
  - module: slipway.k8s.apply
  - module: slipway.k8s.wait
"""

EXAMPLES = r"""
- name: Reserve the GPU nodes for batch work
  slipway.k8s.patch:
    kind: Node
    label_selectors: [pool=gpu]
    labels: {tier: batch, old: null}
    taints: [{key: gpu, value: "yes", effect: NoSchedule}]

- name: Set a variable in one container, and wait for the rollout
  slipway.k8s.patch:
    kind: Deployment
    namespace: shop
    name: web
    merge:
      spec:
        template:
          spec:
            containers:
              - name: app
                env: [{name: LOG_LEVEL, value: debug}]
    wait: true

- name: Append an argument, once
  slipway.k8s.patch:
    kind: Deployment
    namespace: shop
    name: web
    json_patch:
      - {op: add, path: /spec/template/spec/containers/0/command/-, value: -v}

- name: Scale every Deployment of a namespace to zero
  slipway.k8s.patch:
    kind: Deployment
    namespace: shop
    all: true
    subresource: scale
    merge: {spec: {replicas: 0}}
"""

RETURN = r"""
cluster:
  description: The C(server) and kubeconfig C(context) that were used. Null if the task failed before it knew them.
  returned: always
  type: dict
objects:
  description: Each selected object.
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
    source:
      description: Always V(patch).
      type: str
    attempts:
      description: How often it was tried.
      type: int
    action:
      description: What happened to it. V(skipped) means that it went, or ceased to match, while the task ran.
      type: str
      choices: [updated, unchanged, skipped, failed]
    changes:
      description:
        - The first 50 fields that differ, each with C(path) (a JSON pointer), C(before) and C(after).
        - Null stands for a missing field. Values are cut at 200 characters, and those of a Secret are masked.
      type: list
      elements: dict
      returned: for V(updated)
    more_changes:
      description: How many changes are not listed.
      type: int
      returned: where there are any
    restarts:
      description: The change replaces the pods of this Deployment, StatefulSet or DaemonSet.
      type: bool
      returned: where true
    error:
      description: Why it failed.
      type: str
      returned: where there is one
    reason:
      description: Why it was skipped or is not ready.
      type: str
      returned: where there is one
summary:
  description: A count for each action of M(slipway.k8s.apply), zero included.
  returned: always
  type: dict
  sample: {updated: 2, unchanged: 1, failed: 0}
msg:
  description: One line on success. On failure the root cause first, with objects grouped by cause.
  returned: always
  type: str
  sample: "3 objects: 2 updated, 1 unchanged."
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import compile_once  # noqa: F401  # pylint: disable=unused-import
from ..module_utils.tasks.module_main import run_module
from ..module_utils.tasks.patch import PATCH


def main() -> None:
    run_module(AnsibleModule(argument_spec=PATCH.spec, supports_check_mode=True), PATCH)


if __name__ == "__main__":
    main()

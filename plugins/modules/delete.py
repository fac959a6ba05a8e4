#!/usr/bin/python
# Copyright: The slipway.k8s contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: delete
short_description: Delete Kubernetes objects by name or selector
version_added: 1.1.0
description:
  - Deletes each selected object, whoever made it, in its own retry loop. One that takes its name meanwhile is left.
  - Keeps what C(state=absent) of M(slipway.k8s.apply) keeps, such as system namespaces, objects that are annotated to
    be kept, and what a bundle lists. Warns of what is deleted with a Namespace or CRD.
  - It is no drain, and asks no disruption budget. To empty a node, use M(slipway.k8s.drain).
  - A missing object, an empty selection and a kind that is not served leave the task unchanged.
author:
  - The slipway.k8s contributors (!UNKNOWN)
extends_documentation_fragment:
  - slipway.k8s.connection
  - slipway.k8s.selection
attributes:
  diff_mode:
    description: Shows a diff for each object that is deleted. The values of Secrets are hidden.
    support: full
options:
  all:
    description: Allow a selection without a name or selector, or with an empty one. It takes every object of the kind.
    type: bool
    default: false
  bundle_namespace:
    description: Where to look for the records of bundles, if ConfigMaps cannot be listed in all namespaces.
    type: str
    default: kube-system
  wait:
    description: Wait until the deleted objects are gone. Check mode does not wait.
    type: bool
    default: false
  wait_timeout:
    description: Seconds to wait until they are deleted.
    type: float
    default: 300
  retry_timeout:
    description: Seconds to retry transient errors since the last success.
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
- name: Delete a Deployment, and wait until it is gone
  slipway.k8s.delete:
    kind: Deployment
    namespace: shop
    name: legacy
    wait: true

- name: Delete failed pods everywhere
  slipway.k8s.delete:
    kind: Pod
    all_namespaces: true
    field_selectors: [status.phase=Failed]
"""

RETURN = r"""
cluster:
  description: The C(server) and kubeconfig C(context) that were used. Null if the task failed before it knew them.
  returned: always
  type: dict
objects:
  description: Each selected object, or the missing one that O(name) names.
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
      description: Always V(delete).
      type: str
    attempts:
      description: How often it was tried.
      type: int
    action:
      description: What happened to it. V(absent) means that it was missing or already being deleted.
      type: str
      choices: [deleted, absent, kept, skipped, failed]
    error:
      description: Why it failed.
      type: str
      returned: where there is one
    reason:
      description: Why it was kept or skipped, or what is deleted with it.
      type: str
      returned: where there is one
summary:
  description: A count for each action of M(slipway.k8s.apply), zero included.
  returned: always
  type: dict
  sample: {deleted: 2, kept: 1, failed: 0}
msg:
  description: One line on success. On failure the root cause first, with objects grouped by cause.
  returned: always
  type: str
  sample: "3 objects: 2 deleted, 1 kept."
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import compile_once  # noqa: F401  # pylint: disable=unused-import
from ..module_utils.tasks.delete import DELETE
from ..module_utils.tasks.module_main import run_module


def main() -> None:
    run_module(AnsibleModule(argument_spec=DELETE.spec, supports_check_mode=True), DELETE)


if __name__ == "__main__":
    main()

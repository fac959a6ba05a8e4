#!/usr/bin/python
# Copyright: The slipway.k8s contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: addons
short_description: Roll out a list of add-ons, at the same time where they do not need each other
version_added: 1.0.0
description:
  - The task behind the roles C(slipway.k8s.bootstrap) and C(slipway.k8s.addon).
  - All input is read and checked first. Each add-on is then applied and awaited as soon as those it needs are ready.
    Pruning and removal come last, so that moving an object between add-ons never deletes it.
  - When an add-on fails, those that need it are skipped and the rest go on.
author:
  - The slipway.k8s contributors (!UNKNOWN)
extends_documentation_fragment:
  - slipway.k8s.connection
  - slipway.k8s.addon_list.logins
attributes:
  diff_mode:
    description: Shows a diff for each object that changes. The values of Secrets are hidden.
    support: full
options:
  addons:
    description:
      - A list of mappings. Each has a C(name), takes any option of M(slipway.k8s.apply), and may have C(needs) (names
        of other add-ons), C(wait_for) (a list of options of M(slipway.k8s.wait)) and C(enabled).
      - C(patch_existing) is a list of options of M(slipway.k8s.patch), run in order after the add-on's objects are
        applied and before it waits. An add-on may have nothing else. Removal does not undo them. Added in 1.1.0.
      - An add-on is a bundle of its own name, and C(wait), C(prune) and C(create_namespace) default to true.
    type: raw
  state:
    description: V(absent) removes the add-ons by their bundles' records, in reverse order.
    type: str
    choices: [present, absent]
    default: present
  only:
    description: Only these add-ons and those they need. With O(state=absent), these and those that need them.
    type: list
    elements: str
    default: []
  with_needs:
    description: With V(false), O(only) selects just the add-ons that it names.
    type: bool
    default: true
    version_added: 1.1.0
  drift:
    description:
      - Write nothing, in check mode or not, and fail if an add-on differs from its input or is not ready.
      - Readiness is looked at once, and add-ons are compared whatever becomes of those they need.
    type: bool
    default: false
    version_added: 1.1.0
  status:
    description:
      - Write nothing and read no input. Return RV(bundles) and RV(helm_releases). The list may be empty.
      - With O(only), return just those bundles, with their members.
    type: bool
    default: false
    version_added: 1.2.0
  for_approval:
    description:
      - In check mode, also return RV(approval), so that a JSON report of M(slipway.k8s.report) can be approved.
      - A chart that would be installed or upgraded is rendered a second time, to find what it generates.
    type: bool
    default: false
    version_added: 1.2.0
  approved:
    description:
      - The path of such a report on the controller, from where Ansible was started.
      - Before its first write, the task refuses another cluster, other input, and any change that the plan lacks.
      - Each write is checked again just before it is made.
    type: str
    version_added: 1.2.0
  lock:
    description:
      - The path of a lock file on the controller, from where Ansible was started.
      - Each remote chart and URL gets its version and checksum from it. An add-on that it does not cover is refused.
    type: str
    version_added: 1.2.0
  cache:
    description: As for M(slipway.k8s.apply).
    type: str
    version_added: 1.2.0
  defaults:
    description:
      - Options for every add-on that does not set them itself. C(registries) and C(labels) are joined.
      - C(helm) is merged under the C(helm) of each add-on that has one, and may have no login. Its C(values_files) and
        C(values) come before the add-on's, which win.
    type: dict
    default: {}
  override:
    description:
      - Options that are laid over each selected add-on, for one run. They are merged as O(defaults) are, but win.
      - It may not have connection options, C(name), C(needs), C(enabled), C(state), C(bundle) or C(bundle_namespace).
    type: dict
    default: {}
    version_added: 2.0.0
  origin:
    description: As for M(slipway.k8s.apply). An approved plan holds with any origin.
    type: str
    version_added: 2.0.0
  concurrency:
    description: The most requests in flight, for all add-ons together that have the same connection options.
    type: int
    default: 16
seealso:
  - module: slipway.k8s.apply
  - module: slipway.k8s.patch
  - module: slipway.k8s.wait
"""

EXAMPLES = r"""
- name: Roll out an application and then its worker
  slipway.k8s.addons:
    addons:
      - name: shop
        src: files/shop/
      - name: worker
        needs: [shop]
        namespace: shop
        template: worker.yaml.j2
        wait_for:
          - label_selectors: [app=worker]
  vars:
    worker_replicas: 1
"""

RETURN = r"""
cluster:
  description: The C(server) and kubeconfig C(context) that were used. Null if they are unknown, or differ by add-on.
  returned: always
  type: dict
approval:
  description: Digests of the input and of the planned changes, for M(slipway.k8s.report). Its keys are private.
  returned: in check mode, with O(for_approval)
  type: dict
  version_added: 1.2.0
addons:
  description: One entry for each add-on, in the order given.
  returned: always
  type: list
  elements: dict
  contains:
    name:
      description: The add-on's name.
      type: str
    status:
      description:
        - V(applied) means that it was not awaited. In check mode, one that went well is V(planned).
        - V(in sync), V(drifted) and V(not ready) come with O(drift).
      type: str
      choices: [in sync, drifted, not ready, ready, applied, removed, planned, failed, skipped, disabled, not selected]
    changed:
      description: Whether anything was written for it.
      type: bool
    created:
      description: Objects created.
      type: int
    updated:
      description: Objects updated, recreated or patched.
      type: int
    unchanged:
      description: Objects that needed no change.
      type: int
    pruned:
      description: Objects pruned.
      type: int
    deleted:
      description: Objects deleted for C(state=absent).
      type: int
    rolled_back:
      description: Objects put back after a failure, with C(rollback).
      type: int
    kept:
      description: The first objects that were kept, each with the reason.
      type: list
      elements: str
    cluster:
      description: Its C(server) and C(context).
      type: dict
    objects:
      description:
        - Those that are not simply unchanged, or are not ready, as M(slipway.k8s.apply) gives them.
        - Where they apply, each also has C(loses_data), its new or wider C(rights) in words, and its new C(images).
          Each image is C(after), with the one that it replaces as C(before), or null. Hooks have the last two as well.
      type: list
      elements: dict
    ready:
      description: Whether it was awaited and is ready. With O(drift) nothing is awaited, so use C(status).
      type: bool
    seconds:
      description: How long it took, without the time spent waiting for other add-ons.
      type: float
    msg:
      description: Its outcome in words.
      type: str
bundles:
  description: As from M(slipway.k8s.bundle_info), each with the version that is C(wanted), and the add-ons that are
    missing.
  returned: with O(status)
  type: list
  elements: dict
helm_releases:
  description: The releases that are Helm's, each with C(name), C(namespace), C(chart), C(state) and C(changed_at).
  returned: with O(status)
  type: list
  elements: dict
reachable:
  description: V(false) if an API server did not answer.
  returned: when the task failed for that reason
  type: bool
unlisted_bundles:
  description: The bundles in the cluster that are no add-on of the list, as C(namespace/name) of their records.
  returned: with O(drift), once the add-ons are compared
  type: list
  elements: str
plan:
  description:
    - What would change, as lines for a person to review.
    - It shows numbers, booleans, images, versions, resources, ports, names of other objects, labels, selectors and
      RBAC. Any other text is shown as changed, without its value.
  returned: in check mode, unless the input is refused
  type: list
  elements: str
report:
  description:
    - What M(slipway.k8s.report) writes, and what RV(plan) is made of. It has C(msg) and C(addons), with only the values
      that a plan shows, and of an error only its place, cause and field.
    - If the variable C(bootstrap_report_diffs) is true, it also has C(diffs).
  returned: unless O(status) is set
  type: dict
table:
  description: RV(addons) as lines of a table.
  returned: always
  type: list
  elements: str
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import compile_once  # noqa: F401  # pylint: disable=unused-import
from ..module_utils.tasks.addons import ADDONS
from ..module_utils.tasks.module_main import run_module


def main() -> None:
    run_module(AnsibleModule(argument_spec=ADDONS.spec, supports_check_mode=True), ADDONS)


if __name__ == "__main__":
    main()

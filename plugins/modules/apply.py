#!/usr/bin/python
# Copyright: The slipway.k8s contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: apply
short_description: Apply Kubernetes manifests and charts, with a retry loop for each object
version_added: 1.0.0
description:
  - Applies any number of objects by server-side apply, concurrently and in dependency order, whatever their order in
    the input.
  - Transient errors are retried for each object alone. One refusal does not stop the others.
  - Reports a change only when something was written. The inputs can be combined.
author:
  - The slipway.k8s contributors (!UNKNOWN)
extends_documentation_fragment:
  - slipway.k8s.connection
  - slipway.k8s.input
  - slipway.k8s.helm
  - slipway.k8s.readiness
  - slipway.k8s.transforms
attributes:
  diff_mode:
    description: Shows a diff for each object that changes. The values of Secrets are hidden.
    support: full
options:
  namespace:
    description: For namespaced objects that name none. Without it the context's namespace is used, else C(default).
    type: str
  create_namespace:
    description: Create the namespaces that objects go into, if missing. They are never changed or deleted.
    type: bool
    default: false
  state:
    description:
      - V(present) creates and updates.
      - V(created) creates what is missing and never updates.
      - V(absent) deletes the input's objects, or without input those of O(bundle), in reverse order. Where the manifest
        only adds to someone else's object, it takes the addition back.
    type: str
    choices: [present, created, absent]
    default: present
  field_manager:
    description:
      - The manager that owns the applied fields. A field that it applied before and the manifest no longer has is
        removed, so two tasks that each set a part of one object need different managers.
    type: str
    default: slipway
  adopt:
    description:
      - Whether an object that exists, and that we did not create, becomes ours. Only what is ours is pruned, torn down
        or recreated.
      - With V(auto) it does if kubectl or kubernetes.core made it and the manifest is its next version. Labels and
        annotations in common do not show that.
      - With V(always) it does, whoever created it, and the creator's fields that the manifest lacks are removed.
      - With V(never) it still belongs to its creator, and only the fields that the manifest names are set.
    type: str
    choices: [auto, always, never]
    default: auto
    version_added: 1.1.0
  on_conflict:
    description:
      - What to do when another manager holds a field that the manifest sets to a different value.
      - V(force) takes the field and reports from whom, V(fail) names the field and its owner, V(keep) leaves it.
      - Autoscaled replicas, aggregated rules and an injected C(caBundle) are left alone in any case.
    type: str
    choices: [force, fail, keep]
    default: force
  ignore_fields:
    description: Fields that are set when the object is created, and then left as the cluster has them.
    type: list
    elements: dict
    suboptions:
      kind:
        description: Only objects of this kind.
        type: str
      name:
        description: Only objects of this name.
        type: str
      namespace:
        description: Only objects in this namespace.
        type: str
      paths:
        description: JSON pointers, in which C(*) stands for any list item.
        type: list
        elements: str
        required: true
  recreate:
    description:
      - Delete and create an object when an immutable field changes, once its successor has passed a dry run.
      - Also run a Job again that has failed.
    type: bool
    default: false
  rollback:
    description:
      - If the task fails, put back what it changed, and wait for the restored objects. The task still fails.
      - What it created is deleted, unless that needs O(allow_data_loss). The message names what could not be undone,
        such as the work of a hook.
    type: bool
    default: false
    version_added: 1.1.0
  bundle:
    description: Record the objects under this name, for O(prune) and O(state=absent).
    type: str
  bundle_namespace:
    description: The namespace of the ConfigMap that holds the record.
    type: str
    default: kube-system
  origin:
    description:
      - Free text, such as a commit or a pipeline's URL. The bundle's record has it for the last change and the last
        failure, beside the user's name. Another origin alone is no change.
    type: str
    version_added: 2.0.0
  prune:
    description: Delete what O(bundle) recorded and the input no longer has. Not after a failure, nor on empty input.
    type: bool
    default: false
  allow_data_loss:
    description:
      - Let O(prune), O(recreate) and O(rollback) delete Namespaces, PersistentVolumeClaims, PersistentVolumes,
        CustomResourceDefinitions, and a StatefulSet that takes its claims along. O(state=absent) deletes those of the
        bundle without it.
      - Let a Namespace or a CustomResourceDefinition be deleted together with someone else's objects.
      - Let a workload's Secrets be deleted while its claims are kept, and the policies of a Namespace that is kept.
      - Let an update drop a field that custom resources use, empty a Secret, or drop someone else's items from a list.
      - Let O(recreate) replace someone else's object with a manifest that is only a part of it.
    type: bool
    default: false
  wait:
    description: Once all is applied, wait until every object is ready, and what was deleted is gone.
    type: bool
    default: false
  wait_timeout:
    description: Seconds for the whole of O(wait), and for each C(config.kubernetes.io/depends-on).
    type: float
    default: 300
  min_ready_seconds:
    description:
      - With O(wait), how long the new pods of a workload that this task changed must stay ready, with no restart.
        It is added to O(wait_timeout).
      - By default 10 where O(rollback) is on and such a pod has a container with no readiness probe, and else 0.
    type: float
    version_added: 1.2.0
  wait_exclude:
    description: Objects not to wait for. A deletion still waits for the pods that they own.
    type: list
    elements: dict
    suboptions:
      kind:
        description: Only objects of this kind.
        type: str
      name:
        description: Only objects of this name.
        type: str
      namespace:
        description: Only objects in this namespace.
        type: str
  retry_timeout:
    description: Give up when no object has succeeded for this many seconds. V(0) means one attempt.
    type: float
    default: 120
  concurrency:
    description: The most requests in flight. Fewer are sent while the server answers 429.
    type: int
    default: 16
seealso:
  - module: slipway.k8s.wait
"""

EXAMPLES = r"""
- name: Install an application, prune what it no longer has, and wait until it is ready
  slipway.k8s.apply:
    src: files/shop/
    bundle: shop
    prune: true
    wait: true

- name: Apply an inline object to a namespace that may not exist
  slipway.k8s.apply:
    namespace: billing
    create_namespace: true
    definition:
      apiVersion: v1
      kind: ConfigMap
      metadata:
        name: settings
      data:
        currency: EUR

- name: Render a template, and leave the replica count to others once it is set
  slipway.k8s.apply:
    template: worker.yaml.j2
    namespace: shop
    ignore_fields:
      - kind: Deployment
        name: worker
        paths: [/spec/replicas]
  vars:
    worker_replicas: 2

- name: Remove the application by its bundle's name
  slipway.k8s.apply:
    bundle: shop
    state: absent
    wait: true
"""

RETURN = r"""
cluster:
  description: The C(server) and kubeconfig C(context) that were used. Null if the task failed before it knew them.
  returned: always
  type: dict
objects:
  description: Each object once, in input order, followed by created namespaces and by what was pruned.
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
      description: The object's name. For C(generateName), the name that was derived from it.
      type: str
    source:
      description: The file and line that it came from.
      type: str
    attempts:
      description: How often it was tried.
      type: int
    action:
      description: What happened to it. V(skipped) means that something it needs failed.
      type: str
      choices: [created, updated, unchanged, recreated, deleted, absent, pruned, kept, skipped, failed, rolled_back]
    changes:
      description:
        - The first 50 fields that differ, each with C(path) (a JSON pointer), C(before) and C(after).
        - A removed list item has its old position.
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
      description: >-
        Why it was kept or skipped or is not ready, which fields were taken from whom, that it stays someone else's,
        or what is deleted with it.
      type: str
      returned: where there is one
    removes_itself:
      description: Whether the object is a Job that is deleted some time after it has finished.
      type: bool
      returned: for a Job with C(ttlSecondsAfterFinished)
    job_run:
      description: Lets M(slipway.k8s.wait) find out how the Job ended, even after its TTL has removed it.
      type: dict
      returned: for a Job with C(ttlSecondsAfterFinished)
chart:
  description: The C(name), C(version) and C(app_version) of the chart.
  returned: with O(helm), and for the teardown of a chart
  type: dict
chart_event:
  description: V(install) or V(upgrade), if the run is either. Otherwise null.
  returned: with RV(chart)
  type: str
  version_added: 2.0.0
changed_values:
  description: The paths of the values that an upgrade changes. Null if the earlier values are unknown.
  returned: with RV(chart)
  type: list
  elements: str
  version_added: 2.0.0
previous_chart:
  description: The same for the chart that the task found installed. Null if there was none, and empty if it is not
    known.
  returned: with RV(chart)
  type: dict
  version_added: 1.2.0
notes:
  description: The chart's notes, with the values of its Secrets masked.
  returned: with RV(chart)
  type: str
hooks:
  description:
    - The chart's hooks in their order, with C(event), C(api_version), C(kind), C(namespace) and C(name).
    - C(action) is V(succeeded), V(failed) or, in check mode, V(would run).
  returned: with RV(chart)
  type: list
  elements: dict
summary:
  description: A count for each action, zero included.
  returned: always
  type: dict
  sample: {created: 2, updated: 0, unchanged: 17, failed: 0}
plan:
  description: The lines of the plan that the task prints, which show only some kinds of value.
  returned: in check mode, if something would change
  type: list
  elements: str
  version_added: 2.0.0
msg:
  description: One line on success. On failure the root cause first, with objects grouped by cause.
  returned: always
  type: str
  sample: "19 objects: 2 created, 17 unchanged; all ready."
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import compile_once  # noqa: F401  # pylint: disable=unused-import
from ..module_utils.tasks.apply import APPLY
from ..module_utils.tasks.module_main import run_module


def main() -> None:
    run_module(AnsibleModule(argument_spec=APPLY.spec, supports_check_mode=True), APPLY)


if __name__ == "__main__":
    main()

#!/usr/bin/python
# Copyright: The slipway.k8s contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: info
short_description: Read Kubernetes objects
version_added: 1.1.0
description:
  - Returns the selected objects as they are now, terminating ones too. To wait for them, use M(slipway.k8s.wait).
  - A missing object and a kind that is not served give an empty list. Transient errors are retried.
  - Without a name or selector it reads the whole list. An empty or null one is refused.
author:
  - The slipway.k8s contributors (!UNKNOWN)
extends_documentation_fragment:
  - slipway.k8s.connection
  - slipway.k8s.selection
attributes:
  diff_mode:
    description: Changes nothing, so there is no diff.
    support: none
options:
  decode_secrets:
    description:
      - Add C(stringData) to each Secret, with the values that are UTF-8 text. A warning names the others.
      - With or without it, the result has the values of Secrets. Set C(no_log) on the task.
    type: bool
    default: false
  retry_timeout:
    description: Seconds to retry transient errors.
    type: float
    default: 120
seealso:
  - module: slipway.k8s.wait
  - plugin: slipway.k8s.info
    plugin_type: lookup
"""

EXAMPLES = r"""
- name: List the shop's web pods
  slipway.k8s.info:
    kind: Pod
    namespace: shop
    label_selectors: [app=web]
  register: pods

- name: Read a Secret as text
  slipway.k8s.info:
    kind: Secret
    namespace: shop
    name: web
    decode_secrets: true
  register: secret
  no_log: true
"""

RETURN = r"""
cluster:
  description: The C(server) and kubeconfig C(context) that were used. Null if the task failed before it knew them.
  returned: always
  type: dict
resources:
  description: The objects as the API server gives them, each with C(apiVersion) and C(kind).
  returned: always
  type: list
  elements: dict
msg:
  description: How many were found, why none was, or the cause of the failure.
  returned: always
  type: str
  sample: Found 2 objects.
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import compile_once  # noqa: F401  # pylint: disable=unused-import
from ..module_utils.tasks.info import INFO
from ..module_utils.tasks.module_main import run_module


def main() -> None:
    run_module(AnsibleModule(argument_spec=INFO.spec, supports_check_mode=True), INFO)


if __name__ == "__main__":
    main()

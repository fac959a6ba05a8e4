#!/usr/bin/python
# Copyright: The slipway.k8s contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: exec
short_description: Run a command in a pod
version_added: 1.2.0
description:
  - Waits until the container runs, and runs the command there once, with no shell. Fails unless it exits with 0.
  - If the kubelet stops meanwhile, the API server reports exit code 0. Check the output where that matters.
  - Each of its two outputs may have up to 16 MiB. For more, or for binary data, use M(slipway.k8s.copy).
author:
  - The slipway.k8s contributors (!UNKNOWN)
extends_documentation_fragment:
  - slipway.k8s.connection
  - slipway.k8s.pod
attributes:
  check_mode:
    description: The task is skipped.
    support: none
  diff_mode:
    description: Shows no diff.
    support: none
options:
  command:
    description:
      - The program and its arguments, as a list, or as a string that is split as by M(ansible.builtin.command).
      - It must be given. The API server's audit log shows it, so pass secrets in O(stdin).
    type: raw
  stdin:
    description: Text for standard input, which is then closed. No line break is added.
    type: raw
  timeout:
    description: Seconds after which the task fails. The command may go on. Without it there is no limit.
    type: float
  all_pods:
    description: Run it in each selected pod that has not ended, once all of them run.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Run a query
  slipway.k8s.exec:
    kind: StatefulSet
    namespace: shop
    name: db
    command: psql --tuples-only
    stdin: SELECT count(*) FROM orders;
  register: orders
  changed_when: false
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
rc:
  description: The exit code, or null if none came.
  returned: unless there are C(results)
  type: int
stdout:
  description: Standard output as UTF-8 text, without line breaks at its end.
  returned: unless there are C(results)
  type: str
stdout_lines:
  description: Its lines.
  returned: unless there are C(results)
  type: list
  elements: str
stderr:
  description: The same for standard error.
  returned: unless there are C(results)
  type: str
stderr_lines:
  description: Its lines.
  returned: unless there are C(results)
  type: list
  elements: str
results:
  description: The keys above, and C(failed) and C(msg), for each pod.
  returned: with O(all_pods)
  type: list
  elements: dict
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import compile_once  # noqa: F401  # pylint: disable=unused-import
from ..module_utils.tasks.exec import EXEC
from ..module_utils.tasks.module_main import run_module


def main() -> None:
    run_module(AnsibleModule(argument_spec=EXEC.spec, supports_check_mode=False), EXEC)


if __name__ == "__main__":
    main()

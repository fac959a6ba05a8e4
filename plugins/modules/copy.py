#!/usr/bin/python
# Copyright: The slipway.k8s contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: copy
short_description: Copy files between the controller and a pod
version_added: 1.2.0
description:
  - Compares both sides by checksum, and writes only what differs. A file is put in place only when it is whole.
  - A fetch always transfers all of O(src). What cannot be read inside a directory is left out with a warning.
  - The files are the controller's, also when the task runs on another host. Nothing is deleted from O(dest).
  - The image needs C(sh), C(tar), C(sha256sum), C(stat) and the usual file commands, as busybox has them.
author:
  - The slipway.k8s contributors (!UNKNOWN)
extends_documentation_fragment:
  - slipway.k8s.connection
  - slipway.k8s.pod
attributes:
  async:
    description: Cannot be used with the C(async) keyword.
    support: none
  diff_mode:
    description: Shows no diff.
    support: none
options:
  src:
    description:
      - A file or directory. With a slash at its end, what is in the directory is copied, and otherwise the directory.
      - On the controller it is found and decrypted as by M(ansible.builtin.copy).
    type: str
  content:
    description: The text of the file to write in the pod, in place of O(src).
    type: raw
  dest:
    description:
      - It must be given. A file goes into it if it is a directory or ends in a slash. Missing directories are created.
      - On the controller, a relative path starts at the playbook's directory, and C(~) and C($NAME) are expanded.
      - In the pod, only a leading C(~/) is expanded, here and in O(src).
    type: str
  direction:
    description: Which side has O(dest).
    type: str
    choices: [to_pod, from_pod]
    default: to_pod
  mode:
    description:
      - Octal permissions for each file. Without it a new file gets its source's, and others keep theirs.
      - Put it in quotes. A number that could be meant as either octal or decimal is refused.
    type: raw
  timeout:
    description: Seconds for each comparison and transfer. Without it there is no limit.
    type: float
"""

EXAMPLES = r"""
- name: Put the pages into the pod
  slipway.k8s.copy:
    namespace: shop
    label_selectors: [app=web]
    src: pages/
    dest: /srv/pages

- name: Fetch a dump
  slipway.k8s.copy:
    namespace: shop
    name: db-0
    direction: from_pod
    src: /tmp/shop.dump
    dest: backups/
"""

RETURN = r"""
cluster:
  description: The C(server) and kubeconfig C(context) that were used. Null if the task failed before it knew them.
  returned: always
  type: dict
pod:
  description: The pod's name.
  returned: on success
  type: str
container:
  description: The container's name.
  returned: with a pod
  type: str
dest:
  description: The file or directory that has the copy.
  returned: on success
  type: str
checksum:
  description: C(sha256:) and the digest of the file, or of a directory's names and contents.
  returned: on success
  type: str
size:
  description: The bytes in all files of the source.
  returned: on success
  type: int
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import compile_once  # noqa: F401  # pylint: disable=unused-import
from ..module_utils.tasks.copy import COPY, run_script
from ..module_utils.tasks.module_main import run_module


def main() -> None:
    run_module(AnsibleModule(argument_spec=COPY.spec, supports_check_mode=True), COPY._replace(run=run_script))


if __name__ == "__main__":
    main()

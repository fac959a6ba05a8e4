#!/usr/bin/python
# Copyright: The slipway.k8s contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: sandbox
short_description: Start or stop a real Kubernetes control plane for tests
version_added: 2.0.0
description:
  - The task behind the playbooks C(slipway.k8s.sandbox_create) and C(slipway.k8s.sandbox_destroy).
  - It starts etcd, the API server, the controller manager and the scheduler on the controller. They listen on loopback,
    need neither Docker nor root, and keep running after the playbook ends.
  - The nodes are simulated. Pods get a status, but no container runs.
  - The four programs come from E(PATH) if it has them all. Otherwise they are downloaded once from conda-forge, into
    C(~/.cache/slipway-sandbox) or E(SLIPWAY_SANDBOX_CACHE).
requirements:
  - Linux
  - py-rattler, to download the programs
author:
  - The slipway.k8s contributors (!UNKNOWN)
options:
  kubeconfig:
    description:
      - Where the sandbox's kubeconfig is written. This path also identifies the sandbox.
      - A relative path starts where Ansible was started. Any other file at this path is left alone.
    type: str
    required: true
  state:
    description: V(absent) stops the sandbox, and removes its kubeconfig and all of its data.
    type: str
    default: present
    choices: [present, absent]
  kubernetes_version:
    description:
      - The minor version, V(1.30) or V(1.34). Quote it, since YAML reads 1.30 as 1.3.
      - By default it is that of the programs in E(PATH), or else the newest.
    type: raw
  nodes:
    description: The number of simulated nodes, up to 50.
    type: int
    default: 1
"""

EXAMPLES = r"""
- name: Start a cluster with three nodes
  slipway.k8s.sandbox:
    kubeconfig: test.kubeconfig
    nodes: 3
"""

RETURN = r"""
kubeconfig:
  description: The absolute path of the kubeconfig.
  returned: success
  type: str
server:
  description: The address of the API server.
  returned: when the sandbox runs
  type: str
kubernetes_version:
  description: Its minor version.
  returned: when the sandbox runs
  type: str
nodes:
  description: The number of its nodes.
  returned: when the sandbox runs
  type: int
"""

#!/usr/bin/python
# Copyright: The slipway.k8s contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: report
short_description: Enter a host in the report on all hosts
version_added: 1.1.0
description:
  - The task behind the variable C(bootstrap_report) of the role C(slipway.k8s.bootstrap).
  - It shows the values that a plan shows, and of an error its place, cause and field. It has the diffs only if the
    variable C(bootstrap_report_diffs) was true for the task of M(slipway.k8s.addons).
  - It writes the whole file on the controller, in check mode too, and never reports a change.
author:
  - The slipway.k8s contributors (!UNKNOWN)
options:
  path:
    description: Ends in C(.json) or C(.md). A relative path starts where Ansible was started. A list writes several.
    type: raw
    required: true
  approved:
    description: The path of an approved plan, which must not be overwritten.
    type: str
    version_added: 1.2.0
  playbook:
    description: What the report is about.
    type: str
    required: true
    choices: [bootstrap, teardown, drift, status]
  results:
    description:
      - Registered results. The first that failed, or is of M(slipway.k8s.addons), is the host's outcome.
      - A key C(step) that you add to a result says in the report what that task was doing when it failed.
      - Without them the host is entered as unfinished, or as unreachable if Ansible cannot connect to it.
    type: list
    elements: dict
seealso:
  - module: slipway.k8s.addons
"""

EXAMPLES = r"""
- name: Report on a rollout
  slipway.k8s.report:
    path: report.md
    playbook: bootstrap
    results: ["{{ rollout }}"]
"""

RETURN = r"""
path:
  description: The absolute path of the first report.
  returned: success
  type: str
"""

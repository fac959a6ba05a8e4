#!/usr/bin/python
# Copyright: The slipway.k8s contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: show_status
short_description: Print one table of what is installed on all hosts
version_added: 1.2.0
description:
  - The task that ends the playbook C(slipway.k8s.status). The last host prints the table.
  - It fails for a host whose cluster could not be read.
author:
  - The slipway.k8s contributors (!UNKNOWN)
options:
  result:
    description: The registered result of M(slipway.k8s.addons) with C(status).
    type: dict
    required: true
"""

EXAMPLES = r"""
- name: Read the bundles
  slipway.k8s.addons:
    status: true
    addons: []
  register: installed

- name: Show them
  slipway.k8s.show_status:
    result: "{{ installed }}"
"""

RETURN = r"""
msg:
  description: A count of the bundles, or the cause of the failure.
  returned: always
  type: str
"""

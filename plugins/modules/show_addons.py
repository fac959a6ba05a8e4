#!/usr/bin/python
# Copyright: The slipway.k8s contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: show_addons
short_description: Print the table or plan of a rollout as plain text
version_added: 1.1.0
description:
  - Prints the cluster's name and the table from a result of M(slipway.k8s.addons), or in check mode the plan.
    The notes of each chart that was installed or upgraded follow. It fails if the rollout did. The roles end with it.
  - The text goes to standard output with the default callback, and to standard error with any other.
author:
  - The slipway.k8s contributors (!UNKNOWN)
options:
  result:
    description: The registered result of M(slipway.k8s.addons).
    type: dict
    required: true
"""

EXAMPLES = r"""
- name: Roll out an application
  slipway.k8s.addons:
    addons:
      - name: shop
        src: files/shop/
  register: rollout

- name: Show what happened
  slipway.k8s.show_addons:
    result: "{{ rollout }}"
"""

RETURN = r"""
msg:
  description:
    - The printed lines, or the cause of the failure.
    - With the default callback, and outside a block that has a C(rescue), the cause is printed and not returned.
  returned: always
  type: raw
addons:
  description: The C(name) and C(status) of each add-on, for C(ansible_failed_result).
  returned: with the cause of a failure
  type: list
  elements: dict
"""

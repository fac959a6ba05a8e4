#!/usr/bin/python
# Copyright: The slipway.k8s contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: lock
short_description: Lock the versions and checksums of what add-ons fetch
version_added: 1.2.0
description:
  - The task behind the playbook C(slipway.k8s.lock). It runs on the controller, and needs no cluster.
  - Adds what the lock lacks, compares the rest with its sources, and fills the cache. The last host prints a table
    for all.
author:
  - The slipway.k8s contributors (!UNKNOWN)
extends_documentation_fragment:
  - slipway.k8s.addon_list
  - slipway.k8s.addon_list.logins
options:
  only:
    description: As for M(slipway.k8s.addons). It says which add-ons get O(override). All add-ons are locked.
    type: list
    elements: str
    default: []
    version_added: 2.0.0
  with_needs:
    description: As for M(slipway.k8s.addons).
    type: bool
    default: true
    version_added: 2.0.0
  update:
    description: Names of add-ons to resolve anew, or V(all).
    type: list
    elements: str
    default: []
"""

EXAMPLES = r"""
- name: Lock the add-ons
  slipway.k8s.lock:
    addons: "{{ bootstrap_addons }}"
    lock: cluster.lock
"""

RETURN = r"""
entries:
  description: For each chart and URL, its C(addon), its C(entry) in the lock, and the versions C(allowed) and
    C(newest).
  returned: success
  type: list
  elements: dict
"""

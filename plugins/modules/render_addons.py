#!/usr/bin/python
# Copyright: The slipway.k8s contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: render_addons
short_description: Write the manifests and images of add-ons to files
version_added: 1.2.0
description:
  - The task behind the playbook C(slipway.k8s.render). It runs on the controller, and needs no cluster.
  - Writes C(HOST/ADDON.yaml) for each add-on. The last host writes C(images.txt) and C(copies.txt), unless one has
    failed.
author:
  - The slipway.k8s contributors (!UNKNOWN)
extends_documentation_fragment:
  - slipway.k8s.addon_list
  - slipway.k8s.addon_list.logins
  - slipway.k8s.capabilities
options:
  dest:
    description: The directory, from where Ansible was started.
    type: str
    required: true
  only:
    description: As for M(slipway.k8s.addons).
    type: list
    elements: str
    default: []
  with_needs:
    description: As for M(slipway.k8s.addons).
    type: bool
    default: true
"""

EXAMPLES = r"""
- name: Render the add-ons
  slipway.k8s.render_addons:
    addons: "{{ bootstrap_addons }}"
    dest: rendered
"""

RETURN = r"""
files:
  description: The paths of this host's files.
  returned: success
  type: list
  elements: str
"""

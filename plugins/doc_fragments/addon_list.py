# Copyright: The slipway.k8s contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  addons:
    description: As for M(slipway.k8s.addons).
    type: raw
  defaults:
    description: As for M(slipway.k8s.addons).
    type: dict
    default: {}
  lock:
    description: The path of the lock file, from where Ansible was started.
    type: str
  cache:
    description: As for M(slipway.k8s.apply).
    type: str
"""

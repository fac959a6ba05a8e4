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
  override:
    description: As for M(slipway.k8s.addons).
    type: dict
    default: {}
    version_added: 2.0.0
  lock:
    description: The path of the lock file, from where Ansible was started.
    type: str
  cache:
    description: As for M(slipway.k8s.apply).
    type: str
"""

    LOGINS = r"""
options:
  logins:
    description:
      - Logins for chart repositories and registries. A chart with no login of its own uses the entry whose
        O(logins[].url) is the longest prefix of its source, by whole segments of the path.
    type: list
    elements: dict
    default: []
    version_added: 2.0.0
    suboptions:
      url:
        description: An http, https or oci URL, such as C(oci://registry.example.org/charts).
        type: str
        required: true
      username:
        description: The user's name.
        type: str
      password:
        description: The password or token.
        type: str
      ca_cert:
        description: The server's certificate authority, as a file. A chart's own C(ca_cert) wins.
        type: str
"""

# Copyright: The slipway.k8s contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  kind:
    description: A kind, plural or short name in any letter case, optionally with C(.group). Pods if left out.
    type: str
  api_version:
    description: Found by discovery if left out.
    type: str
    aliases: [api, version]
  name:
    description: Only the object of this name.
    type: str
  namespace:
    description: Where to look. Without it the context's namespace is used, else C(default).
    type: str
  all_namespaces:
    description: Look in every namespace.
    type: bool
    default: false
  label_selectors:
    description: Label selectors that must all match.
    type: list
    elements: str
  field_selectors:
    description: Field selectors that must all match.
    type: list
    elements: str
"""

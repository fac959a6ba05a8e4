# Copyright: The slipway.k8s contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  readiness:
    description:
      - Rules of your own. Each replaces the built-in rule for its kind, also for C(config.kubernetes.io/depends-on).
      - The first rule that matches an object is used.
    type: list
    elements: dict
    suboptions:
      kind:
        description: The kind, its plural or its short name.
        type: str
        required: true
      api_version:
        description: Limits the rule to this API group. A rule for the object's own version is preferred.
        type: str
      ready:
        description: When the object is ready. Without it, the built-in rule says so.
        type: dict
        suboptions:
          condition:
            description: A condition that the object must have.
            type: dict
            suboptions:
              type:
                description: Its type.
                type: str
                required: true
              status:
                description: Its status.
                type: raw
                default: "True"
              reason:
                description: Its reason.
                type: str
          fields:
            description: JSON pointers, and the values that they must all have, as in M(slipway.k8s.wait).
            type: dict
          fields_present:
            description: JSON pointers that must all have a value.
            type: list
            elements: str
      failed:
        description: When to give up at once. It is tested first. Without it, only the timeout ends the wait.
        type: dict
        suboptions:
          condition:
            description: A condition that the object must have.
            type: dict
            suboptions:
              type:
                description: Its type.
                type: str
                required: true
              status:
                description: Its status.
                type: raw
                default: "True"
              reason:
                description: Its reason.
                type: str
          fields:
            description: JSON pointers, and the values that they must all have, as in M(slipway.k8s.wait).
            type: dict
          fields_present:
            description: JSON pointers that must all have a value.
            type: list
            elements: str
"""

# Copyright: The slipway.k8s contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  patches:
    description:
      - Changes to the input, a chart's hooks included, made in order before anything is compared.
      - Each selects objects and has one of C(merge), C(json_patch) and C(drop). One that matches nothing is an error.
    type: list
    elements: dict
    version_added: 1.1.0
    suboptions:
      kind:
        description: The kind, in any letter case.
        type: str
      name:
        description: The exact name.
        type: str
      namespace:
        description: The namespace that the object names, or else the task's.
        type: str
      label_selectors:
        description: Selectors on the labels that the object has in the input. All must hold.
        type: list
        elements: str
      merge:
        description:
          - A strategic merge patch. Lists of built-in kinds such as containers, env and ports are joined by their keys.
          - A null removes, and C($patch) may be C(delete) or C(replace).
        type: dict
      json_patch:
        description: RFC 6902 operations.
        type: list
        elements: dict
      drop:
        description: Leave the objects out of the input.
        type: bool
        default: false
      optional:
        description: The patch may match nothing.
        type: bool
        default: false
        version_added: 2.0.0
  images:
    description: Other names, tags or digests for images, in all pod templates and in custom resources.
    type: list
    elements: dict
    version_added: 1.1.0
    suboptions:
      name:
        description: The image without tag or digest. V(nginx) is the same as V(docker.io/library/nginx).
        type: str
        required: true
      new_name:
        description: Replaces the name.
        type: str
      new_tag:
        description: Replaces tag and digest. It must be text.
        type: raw
      digest:
        description: Replaces tag and digest, or joins O(images[].new_tag).
        type: str
  registries:
    description:
      - From a registry, or a path in one, to its mirror. The longest prefix wins. It acts after O(images).
      - A warning names each other place, such as an argument, that still has a mirrored registry.
    type: dict
    version_added: 1.1.0
  labels:
    description: Added to each object, and to what C(create_namespace) creates. Never to selectors or pod templates.
    type: dict
    version_added: 1.1.0
  restart_on_change:
    description: Roll a Deployment, StatefulSet or DaemonSet when the input changes a ConfigMap or Secret it uses.
    type: bool
    default: false
    version_added: 1.1.0
"""

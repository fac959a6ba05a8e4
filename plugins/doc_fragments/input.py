# Copyright: The slipway.k8s contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  src:
    description:
      - One or a list of files, directories, globs, http(s) URLs and mappings of C(url) and C(checksum).
      - A directory is read recursively and in sorted order, for C(.yaml), C(.yml) and C(.json) files that are not
        hidden. A checksum has the form C(sha256:<hex>); C(sha384) and C(sha512) work too.
      - Files are found on the controller as C(copy) finds them, and are never templated.
      - Files that are encrypted with Ansible Vault or SOPS are decrypted. SOPS needs the program C(sops).
    type: raw
  remote_src:
    description: Read O(src) and the files of O(helm), download URLs and build O(kustomize) on the managed host.
    type: bool
    default: false
  template:
    description:
      - One or a list of Jinja files, directories and globs, found and rendered as the C(template) module does. A
        directory gives its C(.j2), C(.yaml), C(.yml) and C(.json) files.
      - Each may be a mapping of C(path) and any of C(variable_start_string), C(variable_end_string),
        C(comment_start_string) and C(comment_end_string).
    type: raw
  definition:
    description: An object, a list of objects, or YAML text.
    type: raw
    aliases: [resource_definition, inline]
  kustomize:
    description: One or a list of directories, built with the program C(kustomize) or C(kubectl).
    type: raw
  kustomize_helm:
    description: Let a kustomization use C(helmCharts), for which it runs the program C(helm).
    type: bool
    default: false
    version_added: 1.2.0
  cache:
    description:
      - A directory on the controller. A URL or a chart that has a checksum is taken from there first, and is kept
        there.
      - By default C(slipway.k8s) in E(XDG_CACHE_HOME), or in C(~/.cache).
    type: str
    version_added: 1.2.0
"""

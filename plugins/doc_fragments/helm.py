# Copyright: The slipway.k8s contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  helm:
    description:
      - A Helm chart. The program C(helm), 3.17 or later or 4, renders it where the task runs.
        This module applies it.
      - Needs O(bundle), with which the render is saved. It is applied again while chart and values stay the same.
    type: dict
    version_added: 1.1.0
    suboptions:
      chart:
        description:
          - A name in O(helm.repo), an C(oci://) reference, the URL of an archive, or a directory or archive that is
            found as O(src) is.
          - It is required, except in a teardown.
        type: str
      repo:
        description: The URL of a chart repository, or an C(oci://) path. Names from C(helm repo add) are not used.
        type: str
      version:
        description: A version or a range, as text. Without an exact version, each run asks the repository.
        type: raw
      checksum:
        description:
          - Of the chart's archive, as C(sha256:<hex>); C(sha384) and C(sha512) work too. Any other archive is refused.
          - With it, the same archive from a mirror or a file is no upgrade, and it is taken from O(cache) first.
        type: str
        version_added: 1.2.0
      values:
        description: A mapping of values, which win over O(helm.values_files). A null drops the chart's default.
        type: raw
      values_files:
        description:
          - One or a list of files, directories and globs, of which the later wins. They are found and decrypted as
            O(src) is.
          - 'An item such as C({path: prod.yaml, optional: true}) may name no file.'
          - Those that end in C(.j2) are found and rendered as O(template) is.
        type: raw
      release:
        description: The release's name, as templates see it. By default that of O(bundle).
        type: str
      hooks:
        description: Run the chart's install, upgrade and delete hooks.
        type: bool
        default: true
      crds:
        description:
          - What to do with the chart's C(crds/). V(create) makes only the missing ones, as Helm does.
          - V(upgrade) keeps the cluster's CRD where a stored version or a field that is in use would be lost, unless
            C(allow_data_loss) is set.
        type: str
        choices: [upgrade, create, skip]
        default: upgrade
        version_added: 1.2.0
      refresh:
        description: Render anew although chart and values are the same.
        type: bool
        default: false
      username:
        description: For the repository, registry or URL. Without it, the user's own Helm logins apply.
        type: str
      password:
        description: The password or token of O(helm.username).
        type: str
      ca_cert:
        description: The certificate authority of the repository, registry or URL, as a file that is found as O(src) is.
        type: str
      pass_credentials:
        description:
          - Also send the repository's login to another host, if its index says that the archives are there.
          - The login of an https repository is never sent over http.
        type: bool
        default: false
        version_added: 2.0.0
      plain_http:
        description: Reach the registry without TLS, also one that a repository's index points to.
        type: bool
        default: false
"""

# Copyright: The slipway.k8s contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: directory_of
short_description: Find the directory of the file that defines a variable
version_added: 2.0.0
description:
  - The role C(slipway.k8s.bootstrap) uses it for C(bootstrap_dir), which is the directory of the list of add-ons.
  - For a file in C(group_vars) or C(host_vars), the result is the directory above that.
  - If the variable is not from a YAML file, the result is the directory in which Ansible was started.
author:
  - The slipway.k8s contributors (!UNKNOWN)
options:
  _terms:
    description: The names of variables.
    type: list
    elements: str
    required: true
"""

EXAMPLES = r"""
- name: Say where the add-ons are listed
  ansible.builtin.debug:
    msg: "{{ lookup('slipway.k8s.directory_of', 'bootstrap_addons') }}"
"""

RETURN = r"""
_raw:
  description: An absolute path for each variable.
  type: list
  elements: str
"""

import os
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleLookupError
from ansible.plugins.lookup import LookupBase

from ..plugin_utils.origins import file_of

_OF_INVENTORY = ("group_vars", "host_vars")


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: Any = None, **kwargs: Any) -> list[str]:
        if undefined := [name for name in terms if name not in variables]:
            raise AnsibleLookupError(f"the variable {undefined[0]} is undefined")
        # This does not template the variable, which may itself use the result.
        paths = (file_of(dict.get(variables, name)) or "" for name in terms)
        return [str(_directory_of(Path(path).absolute()) if os.path.isfile(path) else Path.cwd()) for path in paths]


def _directory_of(path: Path) -> Path:
    """Return a file's directory. In an inventory, the variables of a group or host are a file or a directory."""
    return next((each.parent for each in list(path.parents)[:2] if each.name in _OF_INVENTORY), path.parent)

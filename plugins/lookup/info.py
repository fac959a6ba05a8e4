# Copyright: The slipway.k8s contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: info
short_description: Read Kubernetes objects on the controller
version_added: 1.1.0
description:
  - Takes the options of M(slipway.k8s.info) as keywords, the connection options too, and gives its C(resources).
  - Call it with C(query), which gives a list however many objects there are.
  - Without C(cluster), C(kubeconfig), C(context) or C(host) it uses the connection of the task of this collection
    that it is evaluated for. In any other task it uses the host's C(bootstrap_connection), C(addon_connection) or
    C(node_maintenance_connection), and the C(module_defaults) of C(group/slipway.k8s.k8s).
    With C(cluster={}) it uses none of those.
  - Like every lookup it runs on the controller.
author:
  - The slipway.k8s contributors (!UNKNOWN)
seealso:
  - module: slipway.k8s.info
"""

EXAMPLES = r"""
- name: Show the names of the nodes
  ansible.builtin.debug:
    msg: "{{ query('slipway.k8s.info', kind='Node') | map(attribute='metadata.name') }}"
"""

RETURN = r"""
_list:
  description: The objects as the API server gives them.
  type: list
  elements: dict
"""

from typing import Any

from ansible.errors import AnsibleLookupError
from ansible.plugins.lookup import LookupBase
from ansible.utils.display import Display

from ..plugin_utils.bytecode import cached_bytecode

with cached_bytecode():
    from ..module_utils.common.errors import InputError, SlipwayError
    from ..module_utils.common.feedback import Feedback
    from ..module_utils.common.objects import Json
    from ..module_utils.options.connection import names_a_cluster
    from ..module_utils.tasks.info import INFO
    from ..module_utils.tasks.task import Modes
    from ..plugin_utils.arguments import plain_arguments
    from ..plugin_utils.controller_files import ControllerFiles
    from ..plugin_utils.environment import using_environment
    from ..plugin_utils.lookup_connection import ConnectionFinder, LookupConnection


class LookupModule(LookupBase):
    def run(self, terms: list[Any], variables: Json | None = None, **keywords: Any) -> list[Json]:
        if terms:
            raise AnsibleLookupError("slipway.k8s.info takes only keywords, such as kind='Node'")
        try:
            options, environment = self._prepare(keywords, variables or {})
            with using_environment(environment):
                result = INFO.execute(options, Feedback(), Modes())
        except SlipwayError as error:
            result = INFO.failure(str(error))
        for warning in result.get("warnings", ()):
            Display().warning(warning)
        if result["failed"]:
            raise AnsibleLookupError(result["msg"])
        return result["resources"]

    def _prepare(self, keywords: Json, variables: Json) -> tuple[Json, Json]:
        """Return the checked options, and the environment variables to read with."""
        files = ControllerFiles(self._loader, self._templar, variables.get("ansible_search_path", ()), variables)
        # From 2.19 `omit` is an object, of a type that has no public name.
        given = {key: value for key, value in keywords.items() if type(value).__name__ != "_OmitType"}
        arguments = plain_arguments(given, files.omit)
        inherited = LookupConnection({})
        if "cluster" not in arguments and not names_a_cluster(arguments):
            inherited = ConnectionFinder(self._templar, variables, files.omit).find(arguments)
        options = INFO.check({"cluster": inherited.options, **arguments})
        files.prepare_connection(options, is_local=inherited.is_local)
        if not inherited.is_local and _needs_a_kubeconfig_file(options):
            raise InputError(
                "The lookup runs on the controller, but the connection is for the kubeconfig of the managed host. "
                "Use the module slipway.k8s.info, or give the lookup a connection of its own as `cluster`."
            )
        return options, inherited.environment or {}


def _needs_a_kubeconfig_file(options: Json) -> bool:
    if options["kubeconfig"]:
        return any(isinstance(each, str) for each in options["kubeconfig"])
    return bool(options["context"])

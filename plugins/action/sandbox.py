"""The action plugin of `sandbox`, which runs only on the controller."""

from __future__ import annotations

import sys

from ansible.plugins.action import ActionBase

from ..plugin_utils.bytecode import cached_bytecode

with cached_bytecode():
    from ..module_utils.common.errors import InputError, SlipwayError
    from ..module_utils.common.files import absolute
    from ..module_utils.common.libraries import require_libraries
    from ..module_utils.common.objects import Json
    from ..module_utils.sandbox.lifecycle import create, destroy
    from ..module_utils.sandbox.programs import check_version
    from ..plugin_utils.arguments import plain
    from ..plugin_utils.environment import stop_with_playbook, task_environment, using_environment

_SPEC = {
    "kubeconfig": {"type": "str", "required": True},
    "state": {"type": "str", "default": "present", "choices": ["present", "absent"]},
    "kubernetes_version": {"type": "raw"},
    "nodes": {"type": "int", "default": 1},
}
_MAX_NODES = 50


class ActionModule(ActionBase):
    _supports_check_mode = True
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: Json | None = None) -> Json:
        super().run(tmp, task_vars)
        options = plain(self.validate_argument_spec(_SPEC)[1])
        try:
            with stop_with_playbook(), using_environment(task_environment(self)):
                return _run(options, check=bool(self._task.check_mode))
        except SlipwayError as error:
            return {"changed": False, "failed": True, "msg": str(error)}
        except OSError as error:
            return {"changed": False, "failed": True, "msg": f"{error.filename or 'The sandbox'}: {error.strerror}"}


def _run(options: Json, *, check: bool) -> Json:
    if not sys.platform.startswith("linux"):
        raise InputError(f"The sandbox needs Linux, and this is {sys.platform}. Run it in a Linux container or VM.")
    require_libraries()
    kubeconfig = absolute(options["kubeconfig"])
    if kubeconfig.is_dir():
        raise InputError(f"`sandbox_kubeconfig` must be the path of a file, and {kubeconfig} is a directory")
    if options["state"] == "absent":
        return {**destroy(kubeconfig, check=check), "kubeconfig": str(kubeconfig)}
    if not 0 <= options["nodes"] <= _MAX_NODES:
        raise InputError(f"`sandbox_nodes` must be between 0 and {_MAX_NODES}, not {options['nodes']}")
    version = check_version(options["kubernetes_version"])
    return {**create(kubeconfig, version, options["nodes"], check=check), "kubeconfig": str(kubeconfig)}

"""Find, decrypt and render on the controller what a task's options name."""

from __future__ import annotations

import contextlib
import json
import os
import secrets
from typing import Any

from ansible import context
from ansible.errors import AnsibleError
from ansible.release import __version__ as ansible_version

from ..module_utils.cluster.kubeconfig import parse_config
from ..module_utils.common.errors import InputError
from ..module_utils.common.feedback import Feedback
from ..module_utils.common.files import is_vault, read
from ..module_utils.common.objects import Json
from ..module_utils.common.text import one_line
from ..module_utils.inputs.files import find
from ..module_utils.inputs.gather import Gathered
from .arguments import plain
from .template_errors import describe_template_error
from .vault_values import in_file, in_variables

_OWN_PLAYBOOKS = os.path.realpath(os.path.join(os.path.dirname(__file__), "..", "..", "playbooks"))
_OWN_ROLES = os.path.join(os.path.dirname(_OWN_PLAYBOOKS), "roles", "")
_BEFORE_2_19 = tuple(map(int, ansible_version.split(".")[:2])) < (2, 19)
# Before 2.19 the lookup turns text that looks like a Python literal into data, unless told not to.
_LOOKUP_OPTIONS = {"convert_data": False} if _BEFORE_2_19 else {}


class ControllerFiles:
    def __init__(self, action: Any, task_vars: Json) -> None:
        self._action = action
        self._task_vars = task_vars
        self._loader = action._loader
        self._decrypted: set[str] = set()
        # From 2.19 `omit` is no variable, and leaves no trace in text, so templates are given one as before.
        self.omit: str = plain(task_vars["omit"]) if _BEFORE_2_19 else f"__omit_place_holder__{secrets.token_hex(20)}"
        bases = [*action._task.get_search_path(), self._loader.get_basedir()]
        # A user's `.` or `*.yml` never means the files of the collection's own roles.
        self._bases = [base for base in bases if not os.path.realpath(base).startswith(_OWN_ROLES)]
        if os.path.realpath(self._loader.get_basedir()) == _OWN_PLAYBOOKS:
            self._bases = _where_the_user_is(task_vars)

    def prepare_input(self, options: Json, feedback: Feedback) -> None:
        # Only the tasks that take manifests load the code for charts.
        from ..module_utils.inputs.prepared import prepare_input

        prepare_input(
            options,
            feedback,
            directories=self._directories,
            decrypt=self._open_input,
            render=self._render,
            omit=self.omit,
        )

    def vault_values(self) -> set[str]:
        """Of the task's variables, and of the input that has been prepared."""
        return {*self._decrypted, *in_variables(self._task_vars)} if self._loader._vault.secrets else set()

    def find(self, path: str) -> str:
        return find(path, self._directories("files"))

    def read(self, path: str) -> bytes:
        return Gathered([], self._decrypt).read(self.find(path))

    def prepare_connection(self, options: Json, *, is_local: bool) -> None:
        kubeconfig = options["kubeconfig"]
        if kubeconfig:
            items = kubeconfig if isinstance(kubeconfig, list) else [kubeconfig]
            parts = [part for item in items for part in (item.split(os.pathsep) if isinstance(item, str) else [item])]
            options["kubeconfig"] = [self._kubeconfig(part, is_local) for part in parts if part]
        for name in ("ca_cert", "client_cert", "client_key") if is_local else ():
            if options[name] and not options[name].startswith("~"):
                with contextlib.suppress(InputError, OSError):
                    options[name] = find(options[name], self._directories("files"))

    def _kubeconfig(self, item: Any, is_local: bool) -> Any:
        """A path is the managed host's, unless it is relative and leads to a vault, which only we can open."""
        if not isinstance(item, str) or (not is_local and item.startswith(("/", "~"))):
            return item
        try:
            path = find(item, [*self._directories("files"), os.getcwd()])
            # A pipe could be read only once.
            data = read(path) if os.path.isfile(path) else b""
        except InputError:
            return item
        if is_vault(data):
            return {"decrypted_file": [path, parse_config(self._decrypt(data, path), path), os.path.dirname(path)]}
        # With `become`, ~ is another user's home.
        return path if is_local and not item.startswith("~") else item

    def _directories(self, subdirectory: str) -> list[str]:
        """The order in which `copy` and `template` look: roles, innermost first, then the playbook."""
        directories = []
        for base in map(os.path.abspath, map(plain, self._bases)):
            for directory in (os.path.dirname(base), base) if os.path.basename(base) == "tasks" else (base,):
                directories += [os.path.join(directory, subdirectory), directory]
        return list(dict.fromkeys(directories))

    def _open_input(self, data: bytes, path: str) -> bytes:
        opened = self._decrypt(data, path)
        self._decrypted |= in_file(opened)
        return opened

    def _decrypt(self, data: bytes, path: str) -> bytes:
        try:
            return bytes(memoryview(self._loader._vault.decrypt(data)))
        except AnsibleError as error:
            raise InputError(f"{path}: cannot be decrypted: {one_line(str(error))}") from None

    def _render(self, path: str, **delimiters: str) -> bytes:
        action = self._action
        lookup = action._shared_loader_obj.lookup_loader.get(
            "ansible.builtin.template", loader=self._loader, templar=action._templar
        )
        variables = {**self._task_vars, "ansible_search_path": list(self._bases), "omit": self.omit}
        try:
            rendered = plain(lookup.run([path], variables=variables, **_LOOKUP_OPTIONS, **delimiters)[0])
        except Exception as error:
            # Before 2.19, whatever an expression raises comes through as it is.
            data = read(path) if os.path.isfile(path) else b""
            template = (self._decrypt(data, path) if is_vault(data) else data).decode("utf-8", "replace")
            raise InputError(describe_template_error(error, path, template)) from None
        data = (rendered if isinstance(rendered, str) else json.dumps(rendered)).encode("utf-8", "surrogatepass")
        if self._loader._vault.secrets and is_vault(read(path)):
            self._decrypted |= in_file(data)
        return data


def _where_the_user_is(task_vars: Json) -> list[str]:
    """Under one of the collection's own playbooks, the user's files are not beside the playbook."""
    variable_files = [str(item)[1:] for item in context.CLIARGS.get("extra_vars") or () if str(item).startswith("@")]
    named = [*variable_files, *map(str, context.CLIARGS.get("args") or ())]
    directories = [*(os.path.dirname(os.path.expanduser(path)) or "." for path in named), "."]
    return [*directories, *filter(None, [task_vars.get("inventory_dir")])]

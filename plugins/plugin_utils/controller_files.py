"""Find, decrypt and render the files that a task's options name. This happens before the engine runs."""

from __future__ import annotations

import contextlib
import os
import secrets
from collections.abc import Iterable
from typing import Any

from ansible import context
from ansible.errors import AnsibleError

from ..module_utils.cluster.kubeconfig import parse_config
from ..module_utils.common.errors import InputError
from ..module_utils.common.feedback import Feedback
from ..module_utils.common.files import is_vault, read
from ..module_utils.common.objects import Json
from ..module_utils.common.text import one_line
from ..module_utils.inputs.files import find
from .arguments import BEFORE_2_19, plain
from .sops_files import SopsFiles
from .templates import describe_template_error, render_template
from .vault_values import vault_values_in_file, vault_values_in_variables

_OWN_PLAYBOOKS = os.path.realpath(os.path.join(os.path.dirname(__file__), "..", "..", "playbooks"))
_OWN_ROLES = os.path.join(os.path.dirname(_OWN_PLAYBOOKS), "roles", "")


class ControllerFiles:
    def __init__(self, loader: Any, templar: Any, search_path: Iterable[str], task_vars: Json) -> None:
        self._loader = loader
        self._templar = templar
        self._task_vars = task_vars
        self._decrypted_values: set[str] = set()
        self.sops = SopsFiles()
        # From 2.19 `omit` is not a variable and leaves no trace in text, so templates get a placeholder of our own.
        self.omit: str = plain(task_vars["omit"]) if BEFORE_2_19 else f"__omit_place_holder__{secrets.token_hex(20)}"
        if os.path.realpath(loader.get_basedir()) == _OWN_PLAYBOOKS:
            self._search_path = _user_directories(task_vars)
        else:
            # A user's `.` or `*.yml` never means the files of the collection's own roles.
            directories = [*search_path, loader.get_basedir()]
            self._search_path = [each for each in directories if not os.path.realpath(each).startswith(_OWN_ROLES)]

    # Single files

    def find(self, path: str) -> str:
        return find(path, self._directories("files"))

    def read(self, path: str) -> bytes:
        """Return the content of a file that has been found, decrypted if it is in Ansible Vault."""
        data = read(path)
        return self.decrypt(data, path) if is_vault(data) else data

    def decrypt(self, data: bytes, path: str) -> bytes:
        """Decrypt a file's content. The path is only for errors, since Ansible's loader would expand $NAME in it."""
        try:
            return bytes(memoryview(self._loader._vault.decrypt(data)))
        except AnsibleError as error:
            raise InputError(f"{path}: cannot be decrypted: {one_line(str(error))}") from None

    def _directories(self, subdirectory: str) -> list[str]:
        """Return the directories in which `copy` and `template` look: roles, innermost first, then the playbook."""
        directories = []
        for entry in self._search_path:
            base = os.path.abspath(plain(entry))
            if os.path.basename(base) == "tasks":
                role = os.path.dirname(base)
                directories += [os.path.join(role, subdirectory), role]
            directories += [os.path.join(base, subdirectory), base]
        return list(dict.fromkeys(directories))

    # Manifests and charts

    def prepare_input(self, options: Json, feedback: Feedback) -> None:
        # Only the tasks that take manifests load the code for charts.
        from ..module_utils.inputs.prepared import prepare_input

        prepare_input(
            options,
            feedback,
            directories=self._directories,
            decrypt=self._decrypt_input,
            decrypt_sops=self.sops.decrypt,
            render=self._render,
            omit=self.omit,
        )

    def secret_values(self) -> set[str]:
        """Return the values from Ansible Vault and SOPS in the task's variables and in the prepared input."""
        if not self._loader._vault.secrets:
            return self.sops.values
        return self.sops.values | self._decrypted_values | vault_values_in_variables(self._task_vars)

    def _decrypt_input(self, data: bytes, path: str) -> bytes:
        content = self.decrypt(data, path)
        self._decrypted_values |= vault_values_in_file(content)
        return content

    def _render(self, path: str, **delimiters: str) -> bytes:
        variables = {**self._task_vars, "ansible_search_path": list(self._search_path), "omit": self.omit}
        try:
            data = render_template(self._loader, self._templar, path, variables, delimiters)
        except Exception as error:
            # Before 2.19, Ansible passes on whatever an expression raises.
            template = self.read(path).decode("utf-8", "replace") if os.path.isfile(path) else ""
            raise InputError(describe_template_error(error, path, template)) from None
        if self._loader._vault.secrets and is_vault(read(path)):
            self._decrypted_values |= vault_values_in_file(data)
        return data

    # The connection

    def prepare_connection(self, options: Json, *, is_local: bool) -> None:
        """Resolve the paths among the connection options, in place."""
        if kubeconfig := options["kubeconfig"]:
            parts: list[Any] = []
            for item in kubeconfig if isinstance(kubeconfig, list) else [kubeconfig]:
                parts += item.split(os.pathsep) if isinstance(item, str) else [item]
            options["kubeconfig"] = [self._resolve_kubeconfig(part, is_local) for part in parts if part]
        for name in ("ca_cert", "client_cert", "client_key"):
            if is_local and options[name] and not options[name].startswith("~"):
                with contextlib.suppress(InputError, OSError):
                    options[name] = self.find(options[name])

    def _resolve_kubeconfig(self, item: Any, is_local: bool) -> Any:
        """Return the kubeconfig's full path, or its content if it is in Ansible Vault.

        For a managed host, a path is left as it is. The exception is a relative path that leads to an encrypted
        file, which only the controller can decrypt.
        """
        if not isinstance(item, str) or (not is_local and item.startswith(("/", "~"))):
            return item
        try:
            path = find(item, [*self._directories("files"), os.getcwd()])
            # A pipe could be read only once.
            data = read(path) if os.path.isfile(path) else b""
        except InputError:
            return item
        if is_vault(data):
            return {"decrypted_file": [path, parse_config(self.decrypt(data, path), path), os.path.dirname(path)]}
        # With `become`, ~ is another user's home.
        return path if is_local and not item.startswith("~") else item


def _user_directories(task_vars: Json) -> list[str]:
    """Return where to look for the user's files when the playbook is one of the collection's own."""
    variable_files = [str(item)[1:] for item in context.CLIARGS.get("extra_vars") or () if str(item).startswith("@")]
    named = [*variable_files, *map(str, context.CLIARGS.get("args") or ())]
    directories = [*(os.path.dirname(os.path.expanduser(path)) or "." for path in named), "."]
    if task_vars.get("inventory_dir"):
        directories.append(task_vars["inventory_dir"])
    return directories

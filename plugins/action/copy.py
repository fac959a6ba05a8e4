"""The action plugin of `copy`. The local files are always the controller's, even if a host reaches the cluster."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from ansible.parsing.vault import is_encrypted_file

from ..plugin_utils.bytecode import cached_bytecode

with cached_bytecode():
    from ..module_utils.common.errors import InputError, SlipwayError
    from ..module_utils.common.objects import Json
    from ..module_utils.common.text import one_line
    from ..module_utils.pods.local_files import chunks_of, names_under
    from ..module_utils.tasks.copy import COPY, copy_with
    from ..plugin_utils.arguments import plain
    from ..plugin_utils.controller_files import ControllerFiles
    from ..plugin_utils.engine_action import EngineAction


class ActionModule(EngineAction):
    TASK = COPY
    _supports_async = False

    def prepare(self, arguments: Json, files: ControllerFiles) -> Json:
        options = super().prepare(arguments, files)
        if options["direction"] == "from_pod":
            dest = os.path.expanduser(os.path.expandvars(options["dest"]))
            options["dest"] = os.path.join(plain(self._loader.get_basedir()), dest)
        elif given := options["src"]:
            options["src"] = os.path.normpath(files.find(given))
            if given.endswith(("/", "/.")):
                # A trailing slash means the content of a directory.
                options["src"] += "/"
            options["decrypted"] = _decrypt_files(Path(options["src"]), files)
        return options

    def _run_as_module(self, options: Json, task_vars: Json) -> Json:
        """Run the copy here, and call the module on the managed host for each script that must run in the pod."""
        module_result: Json = {}
        run_module = super()._run_as_module

        def shell(
            argv: Sequence[str], source: Callable[[], Iterable[bytes]] | None, sink: Callable[[Iterable[bytes]], Any]
        ) -> Any:
            script = {
                "argv": argv,
                "input": self._upload("input", source()) if source else None,
                "output": self._upload("output", ()),
            }
            # Each script must reach the pod that the first has found.
            pod = (
                {"kind": None, "name": module_result["pod"], "label_selectors": None}
                if module_result.get("pod")
                else {}
            )
            module_result.update(
                run_module({**options, "content": None, "decrypted": None, **pod, "script": script}, task_vars)
            )
            self.warnings += module_result.pop("warnings", ())
            if module_result.get("failed"):
                raise SlipwayError(module_result["msg"])
            with tempfile.TemporaryDirectory() as directory:
                self._connection.fetch_file(script["output"], f"{directory}/output")
                with open(f"{directory}/output", "rb") as stream:
                    return sink(chunks_of(stream))

        try:
            result = copy_with(shell, options, self.warnings.append, check=bool(self._task.check_mode))
        except SlipwayError as error:
            return {**self.TASK.failure(str(error)), **module_result, "failed": True, "msg": str(error)}
        return {**module_result, **result}

    def _upload(self, name: str, chunks: Iterable[bytes]) -> str:
        """Write a file on the managed host, and return its path.

        The file for a script's output is created this way too, so that it can be fetched whichever user writes to it.
        """
        directory = self._connection._shell.tmpdir or self._make_tmp_path()
        path = plain(self._connection._shell.join_path(directory, name))
        with tempfile.NamedTemporaryFile() as spool:
            spool.writelines(chunks)
            spool.flush()
            self._transfer_file(spool.name, path)
        self._fixup_perms2((directory, path))
        return path


def _decrypt_files(source: Path, files: ControllerFiles) -> dict[str, bytes]:
    """Return the decrypted content of each file under `source` that is in Ansible Vault, by its name."""
    decrypted = {}
    try:
        for name in names_under(source):
            path = source / name
            if path.is_file():
                with path.open("rb") as stream:
                    if is_encrypted_file(stream):
                        decrypted[name] = files.decrypt(stream.read(), str(path))
    except OSError as error:
        raise InputError(f"{source}: {one_line(str(error))}") from None
    return decrypted

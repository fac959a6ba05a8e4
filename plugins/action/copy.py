"""The controller's part of `copy`. It has the files, wherever the cluster is reached from."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleError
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
            # A trailing slash means what is in a directory.
            options["src"] = os.path.normpath(files.find(given)) + "/" * given.endswith(("/", "/."))
            options["decrypted"] = self._decrypted(Path(options["src"]))
        return options

    def _decrypted(self, source: Path) -> dict[str, bytes]:
        """Decrypt the files that are in Ansible Vault. The loader is given no path, since it expands $NAME in one."""
        found = {}
        try:
            for name in (name for name in names_under(source) if (source / name).is_file()):
                with (source / name).open("rb") as stream:
                    if is_encrypted_file(stream):
                        found[name] = bytes(self._loader._vault.decrypt(stream.read()))
        except (AnsibleError, OSError) as error:
            raise InputError(f"{source}: {one_line(str(error))}") from None
        return found

    def _run_as_module(self, options: Json, task_vars: Json) -> Json:
        reached: Json = {}
        run_module = super()._run_as_module

        def shell(
            argv: Sequence[str], source: Callable[[], Iterable[bytes]] | None, sink: Callable[[Iterable[bytes]], Any]
        ) -> Any:
            script = {
                "argv": argv,
                "input": source and self._send("input", source()),
                "output": self._send("output", ()),
            }
            # Each script must reach the pod that the first has found.
            pod = {"kind": None, "name": reached["pod"], "label_selectors": None} if reached.get("pod") else {}
            reached.update(
                run_module({**options, "content": None, "decrypted": None, **pod, "script": script}, task_vars)
            )
            self.warnings += reached.pop("warnings", ())
            if reached.get("failed"):
                raise SlipwayError(reached["msg"])
            with tempfile.TemporaryDirectory() as directory:
                self._connection.fetch_file(script["output"], f"{directory}/output")
                with open(f"{directory}/output", "rb") as stream:
                    return sink(chunks_of(stream))

        try:
            result = copy_with(shell, options, self.warnings.append, check=bool(self._task.check_mode))
        except SlipwayError as error:
            return {**self.TASK.failure(str(error)), **reached, "failed": True, "msg": str(error)}
        return {**reached, **result}

    def _send(self, name: str, chunks: Iterable[bytes]) -> str:
        """To the managed host. The output is made here too, so that it can be fetched whoever has written it."""
        directory = self._connection._shell.tmpdir or self._make_tmp_path()
        path = plain(self._connection._shell.join_path(directory, name))
        with tempfile.NamedTemporaryFile() as spool:
            spool.writelines(chunks)
            spool.flush()
            self._transfer_file(spool.name, path)
        self._fixup_perms2((directory, path))
        return path

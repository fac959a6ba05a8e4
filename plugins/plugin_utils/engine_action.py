"""What the action plugins share: prepare a task on the controller, and choose where the engine runs."""

from __future__ import annotations

import contextlib
import os
import shutil
import signal
from collections.abc import Iterator
from pathlib import Path

from ansible.module_utils.parsing.convert_bool import boolean
from ansible.plugins.action import ActionBase

from ..module_utils.common.errors import SlipwayError
from ..module_utils.common.feedback import Feedback
from ..module_utils.common.libraries import MISSING_LIBRARIES, require_libraries
from ..module_utils.common.lifeline import clean_ups
from ..module_utils.common.objects import Json
from ..module_utils.common.text import is_url
from ..module_utils.manifests.omit import drop_omitted
from ..module_utils.options.connection import names_a_cluster
from ..module_utils.options.validation import connection_in
from ..module_utils.tasks.envelope import seal
from ..module_utils.tasks.task import Modes, Task, for_no_log
from .arguments import plain
from .controller_files import ControllerFiles
from .environment import ending_with_playbook, has_local_connection, task_environment
from .lookup_connection import Inherited, lookups_using
from .module_defaults import with_own_connection_first
from .progress import live_progress
from .vault_values import occurring_in


class EngineAction(ActionBase):
    # Ansible loads an action plugin before it forks, so all hosts and tasks share the import of its task.
    TASK: Task
    _supports_check_mode = True
    _supports_async = True

    def prepare(self, arguments: Json, files: ControllerFiles) -> Json:
        """Return the checked options, with all that the controller must read for them."""
        options = self.TASK.check(arguments)
        files.prepare_connection(options, is_local=self.is_local)
        return options

    def run(self, tmp: None = None, task_vars: Json | None = None) -> Json:
        task_vars = task_vars or {}
        super().run(tmp, task_vars)
        self._host = plain(task_vars.get("inventory_hostname", "localhost"))
        self.warnings: list[str] = []
        clean_ups.add(self._abandon_module)
        try:
            with ending_with_playbook():
                return self._run_task(task_vars)
        finally:
            clean_ups.discard(self._abandon_module)

    def _run_task(self, task_vars: Json) -> Json:
        try:
            # It describes the managed host, so it holds here only if that is this machine.
            with task_environment(self) if self.is_local else contextlib.nullcontext():
                try:
                    arguments, files = plain(self._task.args), ControllerFiles(self, task_vars)
                    # Before 2.19, Ansible leaves it in lists.
                    drop_omitted(arguments, files.omit)
                    options = self.prepare(with_own_connection_first(self, arguments, files.omit), files)
                    values = files.vault_values() if self.TASK.shows_changes else set()
                    options["vault_values"] = list(
                        occurring_in(options, values) if values and not self.is_local else values
                    )
                except SlipwayError as error:
                    return self._as_shown(self.TASK.failure(error))
                result = self._as_shown(self._run_here(options)) if self._can_run_here() else None
            result = result or self._run_as_module(options, task_vars)
        finally:
            if not self._task.async_val:
                self._remove_tmp_path(self._connection._shell.tmpdir)
        warnings = [*dict.fromkeys(self.warnings), *result.pop("warnings", ())]
        return {**result, "warnings": warnings} if warnings and not self._task.no_log else result

    def _as_shown(self, result: Json) -> Json:
        """A module does this itself, since the result of an `async` task does not come through here."""
        return for_no_log(result) if self._task.no_log else result

    @property
    def is_local(self) -> bool:
        return has_local_connection(self)

    def prepare_apply(self, options: Json, files: ControllerFiles) -> None:
        if not options["remote_src"] and any(isinstance(each, dict) or is_url(each) for each in options["src"] or ()):
            require_libraries()
        files.prepare_connection(options, is_local=self.is_local)
        connection = Inherited(connection_in(options), self.is_local) if names_a_cluster(options) else None
        with self._feedback(options) as feedback, lookups_using(connection):
            files.prepare_input(options, feedback)
        self.warnings += feedback.warnings
        if options["prepared"] and self.is_local:
            # Ansible runs a local module there, and `remote_src` must mean the same in this process.
            options["prepared"]["working_directory"] = plain(os.path.abspath(self._loader.get_basedir()))

    def _abandon_module(self) -> None:
        if not self.is_local:
            # The module stops, and removes its own file, once `ssh` is gone. Only Linux lists a process's children.
            for children in Path("/proc/self/task").glob("*/children"):
                with contextlib.suppress(OSError):
                    for child in children.read_text().split():
                        os.kill(int(child), signal.SIGTERM)
        elif self._connection._shell.tmpdir:
            # Without pipelining, the module's file holds the task's input.
            shutil.rmtree(self._connection._shell.tmpdir, ignore_errors=True)

    def _can_run_here(self) -> bool:
        """Where the controller lacks a library, the interpreter that the host is set to use may have it."""
        return self.is_local and not (self._connection.become or self._task.async_val or MISSING_LIBRARIES)

    @contextlib.contextmanager
    def _feedback(self, options: Json) -> Iterator[Feedback]:
        feedback = Feedback()
        # An add-on has options of its own, so the task's word on progress is asked as well.
        asked = self._task.args.get("progress")
        is_wanted = options["progress"] and (asked is None or boolean(asked, strict=False))
        with live_progress(feedback, self._host) if is_wanted and not self._task.no_log else contextlib.nullcontext():
            yield feedback

    def _run_here(self, options: Json) -> Json:
        with self._feedback(options) as feedback:
            return self.TASK.execute(options, feedback, Modes(bool(self._task.check_mode), bool(self._task.diff)))

    def _run_as_module(self, options: Json, task_vars: Json) -> Json:
        result = self._execute_module(
            module_name=f"slipway.k8s.{self.TASK.name}",
            module_args={"controller_input": seal({**options, "is_async": bool(self._task.async_val)})},
            task_vars=task_vars,
            wrap_async=self._task.async_val and not self._connection.has_native_async,
        )
        # It would show only defaults, not what the task was given.
        result.pop("invocation", None)
        return result

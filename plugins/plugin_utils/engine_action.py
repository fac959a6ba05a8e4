"""The base of the action plugins that run the engine.

It prepares the task's options on the controller. Then it runs the engine in this process if the connection is local,
and otherwise as a module on the managed host.
"""

from __future__ import annotations

import contextlib
import os
import shutil
import signal
from collections.abc import Iterator
from pathlib import Path

from ansible.errors import AnsibleError
from ansible.module_utils.parsing.convert_bool import boolean
from ansible.plugins.action import ActionBase

from ..module_utils.cluster.reuse import between_items
from ..module_utils.cluster.shared_credentials import shared_credentials
from ..module_utils.common.errors import InputError, SlipwayError
from ..module_utils.common.feedback import Feedback
from ..module_utils.common.libraries import MISSING_LIBRARIES, require_libraries
from ..module_utils.common.lifeline import clean_ups
from ..module_utils.common.objects import Json
from ..module_utils.common.text import is_url
from ..module_utils.options.connection import names_a_cluster
from ..module_utils.options.validation import connection_in
from ..module_utils.tasks.envelope import encode_envelope
from ..module_utils.tasks.task import Modes, Task, for_no_log
from .arguments import plain, plain_arguments
from .controller_files import ControllerFiles
from .display import live_progress
from .environment import has_local_connection, stop_with_playbook, task_environment, using_environment
from .lookup_connection import LookupConnection, lookups_using
from .module_defaults import with_own_connection_first
from .vault_values import values_used_by

# Ansible imports this before it forks the workers, which so inherit the memory.
shared_credentials.enable()


class EngineAction(ActionBase):
    # Ansible loads an action plugin before it forks, so all hosts and tasks share the import of its task.
    TASK: Task
    _supports_check_mode = True
    _supports_async = True

    @property
    def is_local(self) -> bool:
        return has_local_connection(self)

    def run(self, tmp: None = None, task_vars: Json | None = None) -> Json:
        task_vars = task_vars or {}
        super().run(tmp, task_vars)
        self.host = plain(task_vars.get("inventory_hostname", "localhost"))
        self.warnings: list[str] = []
        clean_ups.add(self._stop_module)
        try:
            with stop_with_playbook():
                return self._run_task(task_vars)
        finally:
            clean_ups.discard(self._stop_module)

    def _run_task(self, task_vars: Json) -> Json:
        try:
            result = self._prepare_and_run(task_vars)
        finally:
            if not self._task.async_val:
                self._remove_tmp_path(self._connection._shell.tmpdir)
        warnings = [*dict.fromkeys(self.warnings), *result.pop("warnings", ())]
        return {**result, "warnings": warnings} if warnings and not self._task.no_log else result

    def _prepare_and_run(self, task_vars: Json) -> Json:
        # The task's `environment` is for the managed host, so it applies here only if that is this machine.
        with using_environment(task_environment(self) if self.is_local else {}):
            try:
                options = self._prepare_options(task_vars)
            except SlipwayError as error:
                self.warnings.clear()
                return self._apply_no_log(self.TASK.failure(error))
            if self._can_run_here():
                return self._apply_no_log(self._run_here(options))
        return self._run_as_module(options, task_vars)

    def _apply_no_log(self, result: Json) -> Json:
        """Censor the result if the task has `no_log`. A module does so itself, since `async` results bypass this."""
        return for_no_log(result) if self._task.no_log else result

    # Preparing the options

    def _prepare_options(self, task_vars: Json) -> Json:
        files = ControllerFiles(self._loader, self._templar, self._task.get_search_path(), task_vars)
        arguments = plain_arguments(self._task.args, files.omit)
        options = self.prepare(with_own_connection_first(self, arguments, files.omit), files)
        values = files.secret_values() if self.TASK.shows_changes else set()
        if values and not self.is_local:
            values = values_used_by(options, values)
        options["secret_values"] = list(values)
        if files.sops.results and not self._can_run_here():
            self._require_pipelining()
        return options

    def prepare(self, arguments: Json, files: ControllerFiles) -> Json:
        """Return the checked options, with everything that the controller must read for them."""
        options = self.TASK.check(arguments)
        files.prepare_connection(options, is_local=self.is_local)
        return options

    def prepare_apply(self, options: Json, files: ControllerFiles) -> None:
        """Prepare the connection and the input in the options of an apply or an add-on, in place."""
        if not options["remote_src"] and any(isinstance(each, dict) or is_url(each) for each in options["src"] or ()):
            require_libraries()
        files.prepare_connection(options, is_local=self.is_local)
        connection = LookupConnection(connection_in(options), self.is_local) if names_a_cluster(options) else None
        with self._feedback(options) as feedback, lookups_using(connection):
            files.prepare_input(options, feedback)
        self.warnings += feedback.warnings
        if options["prepared"] and self.is_local:
            # Ansible runs a local module there, and `remote_src` must mean the same in this process.
            options["prepared"]["working_directory"] = plain(os.path.abspath(self._loader.get_basedir()))

    # Running in this process

    def _can_run_here(self) -> bool:
        """Return whether the engine can run in this process. A library that is missing here may be on the host."""
        return self.is_local and not (self._connection.become or self._task.async_val or MISSING_LIBRARIES)

    def _run_here(self, options: Json) -> Json:
        between_items.is_enabled = True
        with self._feedback(options) as feedback:
            return self.TASK.execute(options, feedback, Modes(bool(self._task.check_mode), bool(self._task.diff)))

    @contextlib.contextmanager
    def _feedback(self, options: Json) -> Iterator[Feedback]:
        feedback = Feedback()
        # An add-on has options of its own, so the task's `progress` has to be checked as well.
        asked = self._task.args.get("progress")
        is_wanted = options["progress"] and (asked is None or boolean(asked, strict=False))
        with live_progress(feedback, self.host) if is_wanted and not self._task.no_log else contextlib.nullcontext():
            yield feedback

    # Running as a module

    def _run_as_module(self, options: Json, task_vars: Json) -> Json:
        if options.get("reuse_credentials") is False:
            # The module cannot reach this memory, and later tasks must not go back to the old login.
            shared_credentials.forget_all()
        result = self._execute_module(
            module_name=f"slipway.k8s.{self.TASK.name}",
            module_args={"controller_input": encode_envelope({**options, "is_async": bool(self._task.async_val)})},
            task_vars=task_vars,
            wrap_async=self._task.async_val and not self._connection.has_native_async,
        )
        # The invocation would show only defaults, not what the task was given.
        result.pop("invocation", None)
        return result

    def _require_pipelining(self) -> None:
        """Send the module through a pipe. Ansible would otherwise write it to a file, with the decrypted input."""
        with contextlib.suppress(KeyError, AnsibleError):
            self._connection.set_option("pipelining", True)
        if not self._is_pipelining_enabled("new", bool(self._task.async_val)):
            raise InputError(
                "input that is encrypted with SOPS is refused where Ansible would write it to disk, as it does with "
                "`async`, `become_method: su`, ANSIBLE_KEEP_REMOTE_FILES and connections that have no pipelining"
            )

    def _stop_module(self) -> None:
        """Clean up after a module that may be running when the playbook is killed."""
        if not self.is_local:
            # The module stops, and removes its own file, once `ssh` is gone. Only Linux lists a process's children.
            for children in Path("/proc/self/task").glob("*/children"):
                with contextlib.suppress(OSError):
                    for child in children.read_text().split():
                        os.kill(int(child), signal.SIGTERM)
        elif self._connection._shell.tmpdir:
            # Without pipelining, the module's file holds the task's input.
            shutil.rmtree(self._connection._shell.tmpdir, ignore_errors=True)

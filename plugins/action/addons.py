"""The action plugin of `addons`, which prepares the task on the controller."""

from __future__ import annotations

import contextlib

from ansible.module_utils.parsing.convert_bool import boolean

from ..plugin_utils.bytecode import LAZY_FOR_INPUT, cached_bytecode, preload

with cached_bytecode():
    from ..module_utils.common.errors import InputError
    from ..module_utils.common.objects import Json
    from ..module_utils.inputs.helm.files import read_chart
    from ..module_utils.inputs.helm.metadata import info_of
    from ..module_utils.inputs.helm.remote import Remote
    from ..module_utils.options.addons import selected_addons
    from ..module_utils.options.helm import ChartOrigin, origin_of
    from ..module_utils.results.diff import unified
    from ..module_utils.results.markdown import MAX_BYTES
    from ..module_utils.tasks.addons import ADDONS
    from ..plugin_utils.approved_plan import read_approval
    from ..plugin_utils.controller_files import ControllerFiles
    from ..plugin_utils.engine_action import EngineAction
    from ..plugin_utils.lock_file import pin_addons
    from ..plugin_utils.locking import warn_of_remote_bases
    from ..plugin_utils.loops import refuse_shared_bundle

preload(LAZY_FOR_INPUT)


class ActionModule(EngineAction):
    TASK = ADDONS

    def run(self, tmp: None = None, task_vars: Json | None = None) -> Json:
        self._host_count = len((task_vars or {}).get("groups", {}).get("all") or [None])
        given = self._templar.template((task_vars or {}).get("bootstrap_report_diffs", False))
        try:
            is_for_report = boolean(given)
        except TypeError:
            return self.TASK.failure("bootstrap_report_diffs must be true or false")
        # Ansible prints the key `diff` of a result, so the report's diffs are returned under another key.
        is_for_screen = self._task.diff
        self._task.diff = is_for_screen or is_for_report
        try:
            result = super().run(tmp, task_vars)
        finally:
            self._task.diff = is_for_screen
        if is_for_report and "diff" in result:
            result["report"]["diffs"] = unified(result["diff"], MAX_BYTES)
            if not is_for_screen:
                del result["diff"]
        return result

    def prepare(self, arguments: Json, files: ControllerFiles) -> Json:
        options = self.TASK.check(arguments)
        pin_addons(options, must_cover=not options["status"])
        if options["status"]:
            return self._prepare_status(options, files)
        if options["approved"] and not options["drift"]:
            options["approved"] = read_approval(options["approved"], self.host, self._host_count)
        if options["lock"]:
            warn_of_remote_bases(options["addons"], files, self.warnings.append)
        for addon in options["addons"]:
            self.prepare_apply(addon, files)
        if not options["drift"]:
            refuse_shared_bundle(self, self.host, list(selected_addons(options).values()))
        return options

    def _prepare_status(self, options: Json, files: ControllerFiles) -> Json:
        own = {**options, "bundle_namespace": "kube-system", **options["defaults"]}
        for each in (own, *options["addons"]):
            files.prepare_connection(each, is_local=self.is_local)
        for addon in options["addons"]:
            addon["wanted"] = _wanted_version(addon, files)
        return own


def _wanted_version(addon: Json, files: ControllerFiles) -> str | None:
    """Return what the status table compares the installed version with, or None if there is nothing."""
    helm = addon["helm"]
    if addon["state"] == "absent":
        return "absent"
    if not (helm and addon["enabled"]):
        return None
    if origin_of(helm) is not ChartOrigin.PATH:
        return Remote.of(helm, None).version
    with contextlib.suppress(InputError):
        return info_of(read_chart(files.find(helm["chart"])), helm["chart"])["version"]
    return helm["version"]

"""Call the engine in this process, for tests whose outcome Ansible could not change."""

import os
import threading
from concurrent.futures import Future

from ansible_collections.slipway.k8s.plugins.module_utils.common.errors import SlipwayError
from ansible_collections.slipway.k8s.plugins.module_utils.common.feedback import Feedback
from ansible_collections.slipway.k8s.plugins.module_utils.inputs.gather import Gathered
from ansible_collections.slipway.k8s.plugins.module_utils.options.apply import has_input
from ansible_collections.slipway.k8s.plugins.module_utils.tasks.dispatch import execute, failure
from ansible_collections.slipway.k8s.plugins.module_utils.tasks.modes import Modes
from ansible_collections.slipway.k8s.plugins.plugin_utils.arguments import (
    check_addons,
    check_apply,
    check_patch,
    check_wait,
    plain,
)


class Engine:
    """Its keyword arguments are the options of every call. A call asserts success, unless it has `fails=True`."""

    def __init__(self, **defaults):
        self.defaults = defaults

    def but(self, **defaults):
        return Engine(**{**self.defaults, **defaults})

    def apply(self, *objects, **options):
        definition = {"definition": list(objects)} if objects else {}
        return self._run("apply", lambda given: _with_input(check_apply(given)), {**definition, **options})

    def patch(self, **options):
        return self._run("patch", check_patch, options)

    def wait(self, **options):
        return self._run("wait", check_wait, options)

    def addons(self, *addons, **options):
        return self._run("addons", _prepared_addons, {"addons": list(addons), **options})

    def _run(self, task, prepare, options):
        options = {**self.defaults, **options}
        if task == "addons" and "namespace" in options:
            options["defaults"] = {"namespace": options.pop("namespace"), **options.get("defaults", {})}
        fails, feedback = options.pop("fails", False), options.pop("feedback", None) or Feedback()
        modes = Modes(options.pop("check", False), options.pop("diff", False))
        try:
            result = execute(task, prepare(plain(options)), feedback, modes)
        except SlipwayError as error:
            result = failure(task, str(error))
        assert fails is None or result["failed"] == fails, result["msg"]
        return result


def _with_input(options, read_input=True):
    gathered = Gathered([os.getcwd()])
    options["prepared"] = None
    if read_input and has_input(options):
        gathered.add_src(options)
        gathered.add_definition(options["definition"])
        gathered.add_kustomize(options)
        options["prepared"] = {"sources": gathered.sources, "faults": gathered.faults}
    return options


def _prepared_addons(given):
    options = check_addons(given)
    for addon in options["addons"]:
        _with_input(addon, addon["enabled"] and addon["state"] != "absent")
    return options


def actions(result):
    return {item["name"]: item["action"] for item in result["objects"]}


def reasons(result):
    return {item["name"]: item.get("reason", "") for item in result["objects"]}


def in_background(function, *arguments, **options):
    future = Future()

    def run():
        try:
            future.set_result(function(*arguments, **options))
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


def assert_unchanged(engine, proxy, *bodies, **options):
    proxy.clear()
    for check in (True, False):
        result = engine.apply(*bodies, check=check, **options)
        assert not result["changed"], result["objects"]
    assert proxy.writes() == []

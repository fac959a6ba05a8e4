"""Call the engine in this process, for tests whose outcome Ansible could not change."""

import atexit
import contextlib
import os
import shutil
import tempfile
import threading
import uuid
from concurrent.futures import Future

from ansible_collections.slipway.k8s.plugins.module_utils.cluster.session import Session
from ansible_collections.slipway.k8s.plugins.module_utils.common.errors import SlipwayError
from ansible_collections.slipway.k8s.plugins.module_utils.common.feedback import Feedback
from ansible_collections.slipway.k8s.plugins.module_utils.inputs.helm.chart import Chart
from ansible_collections.slipway.k8s.plugins.module_utils.inputs.prepared import prepare_input
from ansible_collections.slipway.k8s.plugins.module_utils.tasks.dispatch import execute
from ansible_collections.slipway.k8s.plugins.module_utils.tasks.loading import load_input
from ansible_collections.slipway.k8s.plugins.module_utils.tasks.modes import Modes
from ansible_collections.slipway.k8s.plugins.module_utils.tasks.running import failure
from ansible_collections.slipway.k8s.plugins.plugin_utils.approved_plan import read_approval
from ansible_collections.slipway.k8s.plugins.plugin_utils.arguments import (
    check_addons,
    check_apply,
    check_bundle_info,
    check_copy,
    check_delete,
    check_drain,
    check_exec,
    check_info,
    check_logs,
    check_patch,
    check_render,
    check_wait,
    plain,
)
from ansible_collections.slipway.k8s.plugins.plugin_utils.lock_file import pin_addons

from .objects import unique

# A new one for each call that names none, and never that of whoever runs the tests.
_CACHES = os.path.join(tempfile.gettempdir(), f"caches-{uuid.uuid4().hex}")
atexit.register(shutil.rmtree, _CACHES, ignore_errors=True)


class Engine:
    """Its keyword arguments are the options of every call. A call asserts success, unless it has `fails=True`."""

    def __init__(self, **defaults):
        self.defaults = defaults

    def but(self, **defaults):
        return Engine(**{**self.defaults, **defaults})

    def apply(self, *objects, **options):
        definition = {"definition": list(objects)} if objects else {}
        return self._run("apply", _prepared_apply, {**definition, **options})

    def patch(self, **options):
        return self._run("patch", check_patch, options)

    def info(self, **options):
        return self._run("info", check_info, options)

    def delete(self, **options):
        return self._run("delete", check_delete, options)

    def drain(self, **options):
        return self._run("drain", check_drain, options)

    def exec(self, **options):
        return self._run("exec", check_exec, options)

    def copy(self, **options):
        return self._run("copy", check_copy, options)

    def logs(self, **options):
        return self._run("logs", check_logs, options)

    def wait(self, **options):
        return self._run("wait", check_wait, options)

    def bundle_info(self, **options):
        return self._run("bundle_info", check_bundle_info, options)

    def render(self, *objects, **options):
        return self._run("render", _prepared_render, {"definition": list(objects) or None, **options})

    def addons(self, *addons, **options):
        return self._run("addons", _prepared_addons, {"addons": list(addons), **options})

    @contextlib.contextmanager
    def chart(self, helm, **options):
        """The chart of an `apply` with this `helm` option. Its errors are raised."""
        options = _prepared_apply(plain({"bundle": "demo", **self.defaults, "helm": helm, **options}))
        with contextlib.closing(Session(options, Feedback(), concurrency=options["concurrency"])) as session:
            yield Chart(options, session)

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


def _prepared_apply(given):
    options = check_apply(given)
    _prepare(options)
    return options


def _prepared_addons(given):
    options = check_addons(given)
    pin_addons(options)
    options["approved"] = options["approved"] and read_approval(options["approved"], "localhost")
    for addon in options["addons"]:
        _prepare(addon)
    return options


def _prepared_render(given):
    options = check_render(given)
    _prepare(options)
    return options


def _prepare(options):
    options["cache"] = options["cache"] or os.path.join(_CACHES, unique())
    prepare_input(options, Feedback(), directories=lambda _kind: [os.getcwd()], decrypt=None, render=_no_templates)


def _no_templates(path):
    raise AssertionError(f"only Ansible can render {path}; use the `playbook` fixture")


def is_valid_input(body):
    try:
        load_input(_prepared_apply(plain({"definition": [body]})), print)
    except SlipwayError:
        return False
    return True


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

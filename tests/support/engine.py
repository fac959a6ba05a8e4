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
from ansible_collections.slipway.k8s.plugins.module_utils.tasks.addons import ADDONS
from ansible_collections.slipway.k8s.plugins.module_utils.tasks.apply import APPLY
from ansible_collections.slipway.k8s.plugins.module_utils.tasks.bundle_info import BUNDLE_INFO
from ansible_collections.slipway.k8s.plugins.module_utils.tasks.copy import COPY
from ansible_collections.slipway.k8s.plugins.module_utils.tasks.delete import DELETE
from ansible_collections.slipway.k8s.plugins.module_utils.tasks.drain import DRAIN
from ansible_collections.slipway.k8s.plugins.module_utils.tasks.exec import EXEC
from ansible_collections.slipway.k8s.plugins.module_utils.tasks.info import INFO
from ansible_collections.slipway.k8s.plugins.module_utils.tasks.loading import load_input
from ansible_collections.slipway.k8s.plugins.module_utils.tasks.logs import LOGS
from ansible_collections.slipway.k8s.plugins.module_utils.tasks.patch import PATCH
from ansible_collections.slipway.k8s.plugins.module_utils.tasks.render import RENDER
from ansible_collections.slipway.k8s.plugins.module_utils.tasks.task import Modes
from ansible_collections.slipway.k8s.plugins.module_utils.tasks.wait import WAIT
from ansible_collections.slipway.k8s.plugins.plugin_utils.approved_plan import read_approval
from ansible_collections.slipway.k8s.plugins.plugin_utils.arguments import plain
from ansible_collections.slipway.k8s.plugins.plugin_utils.lock_file import pin_addons

from .addons import object_writes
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
        return self._run(APPLY, {**definition, **options}, _prepared_apply)

    def patch(self, **options):
        return self._run(PATCH, options)

    def info(self, **options):
        return self._run(INFO, options)

    def delete(self, **options):
        return self._run(DELETE, options)

    def drain(self, **options):
        return self._run(DRAIN, options)

    def exec(self, **options):
        return self._run(EXEC, options)

    def copy(self, **options):
        return self._run(COPY, options)

    def logs(self, **options):
        return self._run(LOGS, options)

    def wait(self, **options):
        return self._run(WAIT, options)

    def bundle_info(self, **options):
        return self._run(BUNDLE_INFO, options)

    def render(self, *objects, **options):
        return self._run(RENDER, {"definition": list(objects) or None, **options}, _prepared_render)

    def addons(self, *addons, **options):
        return self._run(ADDONS, {"addons": list(addons), **options}, _prepared_addons)

    @contextlib.contextmanager
    def chart(self, helm, **options):
        """The chart of an `apply` with this `helm` option. Its errors are raised."""
        options = _prepared_apply(plain({"bundle": "demo", **self.defaults, "helm": helm, **options}))
        with contextlib.closing(Session(options, Feedback(), concurrency=options["concurrency"])) as session:
            yield Chart(options, session)

    def _run(self, task, options, prepare=None):
        options = {**self.defaults, **options}
        if task is ADDONS and "namespace" in options:
            options["defaults"] = {"namespace": options.pop("namespace"), **options.get("defaults", {})}
        fails, feedback = options.pop("fails", False), options.pop("feedback", None) or Feedback()
        modes = Modes(options.pop("check", False), options.pop("diff", False))
        try:
            result = task.execute((prepare or task.check)(plain(options)), feedback, modes)
        except SlipwayError as error:
            result = task.failure(str(error))
        assert fails is None or result["failed"] == fails, result["msg"]
        return result


def _prepared_apply(given):
    options = APPLY.check(given)
    _prepare(options)
    return options


def _prepared_addons(given):
    options = ADDONS.check(given)
    pin_addons(options)
    options["approved"] = options["approved"] and read_approval(options["approved"], "localhost")
    for addon in options["addons"]:
        _prepare(addon)
    return options


def _prepared_render(given):
    options = RENDER.check(given)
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


def assert_unchanged(engine, proxy, *bodies, after_a_failure=False, **options):
    """The first run that succeeds after a failure says so in the bundle's record, and writes nothing else."""
    proxy.clear()
    for check in (True, False):
        result = engine.apply(*bodies, check=check, **options)
        assert not result["changed"], result["objects"]
    assert (object_writes(proxy) if after_a_failure else proxy.writes()) == []

import importlib

import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.tasks.addons import ADDONS
from ansible_collections.slipway.k8s.plugins.module_utils.tasks.apply import APPLY
from support.paths import ROOT

MODULES = sorted(path.stem for path in (ROOT / "plugins" / "modules").glob("*.py") if "run_module(" in path.read_text())


@pytest.mark.parametrize("name", MODULES)
def test_a_module_and_its_action_plugin_have_the_task_of_their_name(name):
    plugins = "ansible_collections.slipway.k8s.plugins"
    task = importlib.import_module(f"{plugins}.action.{name}").ActionModule.TASK
    assert task.name == name
    assert getattr(importlib.import_module(f"{plugins}.modules.{name}"), name.upper()) is task


def test_failures_do_not_share_their_empty_result():
    APPLY.failure("first")["objects"].append({})
    assert APPLY.failure("second")["objects"] == []


def test_a_failure_of_addons_keeps_its_text_out_of_the_report():
    result = ADDONS.failure("hunter2")
    assert result["msg"] == "hunter2"
    assert result["report"]["msg"] == "the cause is left out, as its text may show a value"
    assert "hunter2" not in str(result["report"])

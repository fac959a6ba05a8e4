"""A module imports only what its task needs, and the controller imports all of it before it forks."""

import ast
import json
import os
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

import pytest

from support.paths import COLLECTIONS

PLUGINS = "ansible_collections.slipway.k8s.plugins"


def files_loaded_by(name):
    files = "{name: getattr(each, '__file__', None) for name, each in list(sys.modules.items())}"
    script = f"import json, sys, {PLUGINS}.{name}; print(json.dumps({files}))"
    environment = {**os.environ, "PYTHONPATH": str(COLLECTIONS)}
    done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True, check=True)
    return {name: file for name, file in json.loads(done.stdout).items() if file and f"{PLUGINS}.module_utils" in name}


@pytest.mark.parametrize("module", ["apply", "patch"])
def test_a_module_starts_without_charts_bundles_rollback_and_waits(module):
    loaded = {name.partition("module_utils.")[2] for name in files_loaded_by(f"modules.{module}")}
    assert "engine.context" in loaded
    assert not loaded & {"inputs.helm.chart", "bundles.bundle", "release.rollback", "readiness.list_watch"}


@pytest.mark.parametrize("action", ["apply", "addons", "delete", "patch", "drain", "wait", "info", "copy"])
def test_an_action_plugin_leaves_no_import_of_the_engine_to_its_forks(action):
    loaded = files_loaded_by(f"action.{action}")
    lazy = {
        resolve_name("." * node.level + node.module, name.rpartition(".")[0])
        for name, file in loaded.items()
        for function in ast.walk(ast.parse(Path(file).read_text()))
        if isinstance(function, ast.FunctionDef)
        for node in ast.walk(function)
        if isinstance(node, ast.ImportFrom) and node.level
    }
    assert lazy - loaded.keys() == set()

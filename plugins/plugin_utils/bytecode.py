"""Let Python cache the engine's bytecode. Ansible's own loader compiles every file again in each playbook run."""

from __future__ import annotations

import contextlib
import gc
import importlib
import importlib.util
import os
import sys
from collections.abc import Iterator, Sequence
from importlib.machinery import ModuleSpec

_PLUGINS = __name__.rsplit(".", 2)[0]
_ENGINE_PACKAGES = tuple(f"{_PLUGINS}.{folder}." for folder in ("module_utils", "plugin_utils"))

# What the engine imports only when a task needs it, which saves a module much of its time.
LAZY_FOR_WRITES = ("bundles.bundle", "engine.dry_run", "engine.validation", "readiness.wait_loop")
LAZY_FOR_INPUT = (
    *LAZY_FOR_WRITES,
    *("engine.patch", "release.chart_phases", "release.rollback", "release.teardown"),
    *("inputs.kustomize", "inputs.sops"),
)


class _EngineFinder:
    def find_spec(self, name: str, path: Sequence[str] | None, _target: object = None) -> ModuleSpec | None:
        """Find a file of the engine. Return None for a package or for other code, which Ansible then loads."""
        if not name.startswith(_ENGINE_PACKAGES) or not path:
            return None
        file = os.path.join(path[0], name.rpartition(".")[2] + ".py")
        return importlib.util.spec_from_file_location(name, file) if os.path.isfile(file) else None


@contextlib.contextmanager
def cached_bytecode() -> Iterator[None]:
    """Use Python's own loader for the engine's files that are imported within this block."""
    finder, was_collecting = _EngineFinder(), gc.isenabled()
    # Imports make many objects and no garbage, so looking for any would only cost time.
    gc.disable()
    sys.meta_path.insert(0, finder)
    try:
        yield
    finally:
        # A plugin must leave the import system as it found it.
        sys.meta_path.remove(finder)
        if was_collecting:
            # A worker that searched these objects for garbage would have to copy the memory that it shares.
            gc.freeze()
            gc.enable()


def preload(names: Sequence[str]) -> None:
    """Import these files of the engine now, before Ansible forks. Otherwise each task would import them anew."""
    with cached_bytecode():
        for name in names:
            importlib.import_module(f"{_PLUGINS}.module_utils.{name}")

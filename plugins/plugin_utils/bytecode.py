"""Let Python cache the engine's bytecode. Ansible's own loader compiles every file again in each playbook run."""

from __future__ import annotations

import contextlib
import importlib.util
import os
import sys
from collections.abc import Iterator, Sequence
from importlib.machinery import ModuleSpec

_ENGINE_PACKAGES = tuple(f"{__name__.rsplit('.', 2)[0]}.{folder}." for folder in ("module_utils", "plugin_utils"))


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
    finder = _EngineFinder()
    sys.meta_path.insert(0, finder)
    try:
        yield
    finally:
        # A plugin must leave the import system as it found it.
        sys.meta_path.remove(finder)

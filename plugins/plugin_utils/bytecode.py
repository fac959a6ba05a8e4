"""Let Python cache the engine's bytecode. Ansible's loader compiles every file anew in each run of a playbook."""

from __future__ import annotations

import contextlib
import importlib.util
import os
import sys
from collections.abc import Iterator, Sequence
from importlib.machinery import ModuleSpec

_OURS = tuple(f"{__name__.rsplit('.', 2)[0]}.{folder}." for folder in ("module_utils", "plugin_utils"))


class _EngineFinder:
    def find_spec(self, name: str, path: Sequence[str] | None, _target: object = None) -> ModuleSpec | None:
        """None for a folder, and for all that is not ours, which leaves it to Ansible."""
        if not name.startswith(_OURS) or not path:
            return None
        file = os.path.join(path[0], name.rpartition(".")[2] + ".py")
        return importlib.util.spec_from_file_location(name, file) if os.path.isfile(file) else None


@contextlib.contextmanager
def cached_bytecode() -> Iterator[None]:
    """For what is imported meanwhile."""
    finder = _EngineFinder()
    sys.meta_path.insert(0, finder)
    try:
        yield
    finally:
        # A plugin must leave the import system as it found it.
        sys.meta_path.remove(finder)

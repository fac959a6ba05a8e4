"""Halve the time that a module takes to import the engine. Each module imports this file first, for its effect.

On a managed host the engine comes in a zip file, without bytecode. Python's importer for those compiles each file
twice: once only to tell its name, and once to run it. The garbage collector would also go over all the new code again
and again, so it is paused until `run_module` starts.
"""

from __future__ import annotations

import gc
import os
import sys
import zipimport


class _Importer(zipimport.zipimporter):
    def get_filename(self, fullname: str) -> str:
        path = os.path.join(self.archive, self.prefix, fullname.rpartition(".")[2])
        return os.path.join(path, "__init__.py") if self.is_package(fullname) else f"{path}.py"


if isinstance(__spec__.loader, zipimport.zipimporter):
    sys.path_hooks.insert(0, _Importer)
    gc.disable()

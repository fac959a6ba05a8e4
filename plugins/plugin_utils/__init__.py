"""Code that runs only where Ansible does."""

from __future__ import annotations

import importlib

from .bytecode import cached_bytecode

with cached_bytecode():
    importlib.import_module(f"{__name__}.engine_action")

"""Code that the action and lookup plugins share. It runs only on the controller."""

from __future__ import annotations

import importlib

from .bytecode import cached_bytecode

# Every plugin imports this package first, so what they share is imported here, with cached bytecode.
with cached_bytecode():
    importlib.import_module(f"{__name__}.engine_action")

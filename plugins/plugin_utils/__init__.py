"""Code that runs only where Ansible does."""

from __future__ import annotations

from .bytecode import cache_engine_bytecode

cache_engine_bytecode()

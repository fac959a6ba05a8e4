"""Code that runs only where Ansible does."""

from __future__ import annotations

from .bytecode import import_engine

import_engine()

"""Ansible's check and diff modes."""

from __future__ import annotations

from typing import NamedTuple


class Modes(NamedTuple):
    check: bool = False
    diff: bool = False

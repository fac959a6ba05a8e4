"""Third-party imports, guarded so that a missing library gives a message that says what to install."""

from __future__ import annotations

import socket
import sys
from typing import Any

from .errors import SlipwayError

__all__ = ["MISSING_LIBRARIES", "missing_library", "require_libraries", "urllib3", "websocket_library", "yaml"]

MISSING_LIBRARIES: list[str] = []

try:
    import urllib3
except ImportError:
    urllib3 = None  # type: ignore[assignment]
    MISSING_LIBRARIES.append("urllib3")

try:
    import yaml
except ImportError:
    yaml = None  # type: ignore[assignment]
    MISSING_LIBRARIES.append("PyYAML")


def missing_library(name: str) -> SlipwayError:
    return SlipwayError(
        f"Cannot import {name} in {sys.executable} on {socket.gethostname()}. "
        f"Install the collection's requirements there: {sys.executable} -m pip install kubernetes PyYAML"
    )


def require_libraries() -> None:
    if MISSING_LIBRARIES:
        raise missing_library(" and ".join(MISSING_LIBRARIES))


def websocket_library() -> Any:
    """Import websocket-client, which only the tasks that run commands need."""
    try:
        import websocket
    except ImportError:
        raise missing_library("websocket-client") from None
    return websocket

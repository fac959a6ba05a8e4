"""Helm asks for each object of a chart, one after another. In a first install, one list answers for many."""

from __future__ import annotations

import contextlib
import functools
from urllib.parse import unquote

from ...cluster.absence import Target, is_api_path
from ...cluster.client import Client
from ...cluster.errors import ClusterError
from ...cluster.reader import METADATA_ONLY, PAGE_SIZE


class Absences:
    """Lists a collection only once an object was missing from it, so objects that all exist cost no list."""

    def __init__(self, client: Client) -> None:
        self._collections: set[str] = set()
        self._names_in = functools.cache(functools.partial(_names_in, client))

    def note(self, path: str) -> None:
        # A chart makes up a new password for a missing Secret, so that takes the server's word on that very name.
        if is_api_path(path) and (target := Target.of(path)).name and target.plural != "secrets":
            self._collections.add(path.rpartition("/")[0])

    def include(self, path: str) -> bool:
        collection, _slash, name = path.rpartition("/")
        names = self._names_in(collection) if collection in self._collections else None
        return names is not None and unquote(name) not in names


def _names_in(client: Client, collection: str) -> set[str] | None:
    """None unless one page has them all."""
    with contextlib.suppress(ClusterError):
        page = client.get(collection, {"limit": PAGE_SIZE}, accept=METADATA_ONLY)
        if not page["metadata"].get("continue"):
            return {each["metadata"]["name"] for each in page.get("items") or ()}
    return None

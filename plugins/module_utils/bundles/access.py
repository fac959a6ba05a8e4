"""Declare what a bundle needs of the engine. `Context` provides it, but lies in a higher layer."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Protocol, TypeVar

from ..cluster.session import Session
from ..common.objects import Json
from ..common.resources import Resource
from ..common.selectors import Selector
from ..plan.operations import Operation, Reply
from ..plan.target import Target
from .listing import RecordCache

Result = TypeVar("Result")


class ClusterView(Protocol):
    def find(self, target: Target, *, may_be_cached: bool = False) -> Json | None: ...

    def items(self, resource: Resource, namespace: str, selector: Selector) -> list[Json]: ...


class Access(Protocol):
    @property
    def session(self) -> Session: ...

    @property
    def cluster(self) -> ClusterView: ...

    @property
    def records(self) -> RecordCache: ...

    def now(self) -> float: ...

    def timestamp(self) -> str: ...

    def activity(self, doing: str) -> AbstractContextManager[None]: ...

    def write(self, operation: Operation) -> Reply: ...

    def retry(self, doing: str, step: Callable[[], Result]) -> Result: ...

"""What a bundle needs of the engine, which lies above it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from typing import Protocol, TypeVar

from ..common.objects import Json
from ..common.resources import Resource
from ..plan.desired import Desired
from ..plan.operations import Operation, Reply

Result = TypeVar("Result")


class Reader(Protocol):
    def find(self, target: Desired, *, may_be_prefetched: bool = False) -> Json | None: ...

    def items(self, resource: Resource, namespace: str, labels: Mapping[str, str | None]) -> list[Json]: ...

    def forget_prefetched(self) -> None: ...


class Access(Protocol):
    @property
    def cluster(self) -> Reader: ...

    def now(self) -> float: ...

    def timestamp(self) -> str: ...

    def activity(self, doing: str) -> AbstractContextManager[None]: ...

    def write(self, operation: Operation) -> Reply: ...

    def retry(self, doing: str, step: Callable[[], Result]) -> Result: ...

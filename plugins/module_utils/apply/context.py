"""The settings and services that all parts of one apply share."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from typing import TypeVar

from ..bundles.record import Members
from ..cluster.session import Session
from ..common.objects import Json
from ..common.retry import RetryableError, retrying

Result = TypeVar("Result")


@dataclass(frozen=True)
class Settings:
    namespace: str | None
    create_namespace: bool
    state: str
    field_manager: str
    on_conflict: str
    ignore_fields: list[Json] | None
    recreate: bool
    bundle: str | None
    bundle_namespace: str
    prune: bool
    allow_data_loss: bool
    wait: bool
    wait_timeout: float
    wait_exclude: list[Json] | None
    retry_timeout: float
    concurrency: int

    @classmethod
    def from_options(cls, options: Json) -> Settings:
        return cls(**{each.name: options[each.name] for each in fields(cls)})


@dataclass(frozen=True)
class Context:
    session: Session
    settings: Settings
    check_mode: bool = False
    diff_mode: bool = False
    # Tells add-ons apart in progress lines.
    label: str = ""
    # What check mode would have written to bundles' records, by name and namespace. Add-ons share it.
    pretended: dict[tuple[str, str], Members] = field(default_factory=dict)

    @property
    def default_namespace(self) -> str:
        return self.settings.namespace or self.session.default_namespace

    def warn(self, message: str) -> None:
        self.session.feedback.warn(message)

    def retry(self, doing: str, step: Callable[[], Result]) -> Result:
        """Retry a step that belongs to no single object."""
        trouble = ""

        def note(error: RetryableError) -> None:
            nonlocal trouble
            trouble = f"; retrying: {error}"

        with self.session.feedback.activity(self.label, lambda: doing + trouble):
            return retrying(step, timeout=self.settings.retry_timeout, on_retry=note)

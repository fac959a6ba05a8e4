"""Hold the options of one apply that the engine reads. No code below tasks/ sees the raw options."""

from __future__ import annotations

from dataclasses import dataclass, fields

from ..common.objects import Json
from ..options.apply import APPLY_SPEC


@dataclass(frozen=True)
class Policy:
    namespace: str | None
    create_namespace: bool
    labels: Json | None
    restart_on_change: bool
    state: str
    field_manager: str
    adopt: str
    on_conflict: str
    ignore_fields: list[Json] | None
    recreate: bool
    rollback: bool
    bundle: str | None
    bundle_namespace: str
    origin: str | None
    prune: bool
    allow_data_loss: bool
    wait: bool
    wait_timeout: float
    min_ready_seconds: float | None
    wait_exclude: list[Json] | None
    readiness: list[Json] | None
    retry_timeout: float
    concurrency: int

    @classmethod
    def from_options(cls, options: Json) -> Policy:
        """Build the policy from a task's options. One that the task lacks gets the default of `apply`."""
        return cls(**{each.name: options.get(each.name, APPLY_SPEC[each.name].get("default")) for each in fields(cls)})

"""The earlier interface to `wait_for`, for gates and drift checks."""

from __future__ import annotations

from typing import NamedTuple

from ..cluster.session import Session
from ..readiness import wait
from ..readiness.observed import ObservedObject

WaitTask = wait.WaitTask


class Waited(NamedTuple):
    is_met: bool
    message: str
    objects: list[ObservedObject]
    has_failed_read: bool


def wait_for(session: Session, task: WaitTask, *, label: str = "", is_one_look: bool = False) -> Waited:
    result = wait.wait_for(session, task, label=label)
    message = "" if result.is_met else result.diagnose(0 if is_one_look else None)
    return Waited(result.is_met, message, result.objects, result.has_failed_read)

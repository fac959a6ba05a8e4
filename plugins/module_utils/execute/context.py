"""The policy and services that all parts of one apply share."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from ..bundles.record import Record
from ..bundles.render_store import RenderStore
from ..bundles.store import Bundle, RecordStore
from ..cluster.errors import Cause, ClusterError
from ..cluster.session import Session
from ..common.errors import RetryableError
from ..common.retry import retrying
from ..plan.policy import Policy
from ..readiness.api import Readiness
from ..readiness.user_rules import rule_from
from .executor import Executor

Result = TypeVar("Result")


@dataclass(frozen=True)
class Context:
    session: Session
    policy: Policy
    executor: Executor
    records: RecordStore
    renders: RenderStore
    # Tells add-ons apart in progress lines.
    label: str = ""

    @property
    def default_namespace(self) -> str:
        return self.policy.namespace or self.session.default_namespace

    @property
    def readiness(self) -> Readiness:
        return Readiness(self.session, rule_from(self.policy.readiness))

    def new_bundle(self) -> Bundle:
        policy = self.policy
        return Bundle(self.records, policy.bundle or "", policy.bundle_namespace, policy.field_manager, self.retry)

    def warn(self, message: str) -> None:
        self.session.feedback.warn(message)

    def retry(self, doing: str, step: Callable[[], Result], *, min_timeout: float = 0) -> Result:
        """Retry a step that belongs to no single object."""
        trouble = ""

        def note(error: RetryableError) -> None:
            nonlocal trouble
            trouble = f"; retrying: {error}"

        with self.session.feedback.activity(self.label, lambda: doing + trouble):
            return retrying(step, timeout=max(self.policy.retry_timeout, min_timeout), on_retry=note)

    def other_bundles(self) -> list[Record] | None:
        """Every record but this task's own, as far as the user may look. None if that is nowhere."""
        own = (self.policy.bundle, self.policy.bundle_namespace)
        for namespace in ("", self.policy.bundle_namespace):
            try:
                return self.retry(
                    "reading the records of other bundles", partial(self.records.read_all, namespace, but=own)
                )
            except ClusterError as error:
                if error.cause is not Cause.FORBIDDEN:
                    raise
        return None

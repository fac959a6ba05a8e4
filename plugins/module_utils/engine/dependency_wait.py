"""Wait for a CRD or a `depends-on` target, as a step that is retried, so that it holds no worker in between."""

from __future__ import annotations

from ..common.errors import SlipwayError, TransientError
from ..common.objects import Identity, can_be_defined
from ..common.redaction import redact
from ..plan.desired import Desired
from ..plan.staying_up import seconds_to_stay_up
from ..readiness.goal import Goal
from ..readiness.selection import Expected, select_each
from ..readiness.verdict import Status, Verdict, pending, ready
from .context import Context
from .scheduler import Step

# A CRD takes a moment to be established, however little time the user allows for waits.
_MIN_CRD_TIMEOUT = 30


class DependencyWait:
    def __init__(self, context: Context, identity: Identity, target: Desired | None) -> None:
        """`target` is the awaited object, if it is one of the run's."""
        self._context = context
        self._readiness = context.readiness
        self._identity = identity
        self._target = target
        self._api_version = target.api_version if target else ""
        is_crd = identity.built_in_kind == "CustomResourceDefinition"
        timeout = max(context.policy.wait_timeout, _MIN_CRD_TIMEOUT if is_crd else 0)
        self.step = Step(str(identity), self._attempt, holds_back_higher_tiers=False, timeout=timeout)

    def conclude(self) -> None:
        if self.step.error:
            self._context.journal.problems.append(self._problem())
        if self.step.error and self._target:
            self._context.journal.sight(self._target, is_settled=False, unsettled=f"not ready: {self._reason()}")

    def _reason(self) -> str:
        return redact(str(self.step.error), self._context.session.secrets)

    def _attempt(self) -> None:
        self._context.cluster.wait(self._check)

    def _check(self) -> None:
        if self._target and self._context.journal[self._target].is_settled:
            return
        session, identity = self._context.session, self._identity
        resource = session.discovery.in_any_version(identity.group, identity.kind, self._api_version)
        if resource is None and can_be_defined(identity.group):
            raise TransientError("the cluster does not serve its kind")
        if resource is None:
            spelling = "a kind is spelt as in a manifest, and a core kind has no group"
            raise SlipwayError(f"there is no kind {identity.kind} in the group {identity.group!r}; {spelling}")
        self._api_version = resource.api_version
        if resource.namespaced and not identity.namespace:
            raise SlipwayError(f"its kind is namespaced; name it as {identity.group}/namespaces/NAMESPACE/KIND/NAME")
        verdict = self._readiness.check(resource, self._expected()) or self._judge_missing()
        if verdict.status is not Status.READY:
            raise (SlipwayError if verdict.status is Status.FAILED else TransientError)(verdict.reason)
        # Whether it stays up is for the run's own wait to see.
        if self._target and not seconds_to_stay_up(self._context.journal[self._target], self._context.policy):
            self._context.journal.sight(self._target, is_settled=True)

    def _expected(self) -> Expected:
        if not self._target:
            return Expected.of(self._api_version, self._identity)
        history = self._context.journal[self._target]
        return Expected.of(self._api_version, self._identity, history.uid, is_new=history.is_new)

    def _judge_missing(self) -> Verdict:
        return ready("it has run") if self._has_run_in_another_bundle() else pending("it does not exist")

    def _has_run_in_another_bundle(self) -> bool:
        if self._target or self._identity.built_in_kind != "Job":
            return False
        members = (other.members.get(self._identity) for other in self._context.other_bundles().readable)
        return any(member and member.ran_for and not member.unverified for member in members)

    def _problem(self) -> str:
        """Why it is not ready, followed down to the cause where the object can be read."""
        if self._target or (self._api_version and isinstance(self.step.error, TransientError)):
            status = self._readiness.wait(select_each([self._expected()]), Goal(), 0)
            if not status.is_met:
                return self._readiness.diagnose(status, Goal(), self.step.timeout or 0)
        return f"{self._identity}, which other objects depend on, is not ready: {self._reason()}"

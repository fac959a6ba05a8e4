"""Wait for a CRD or a `depends-on` target, as a step that is retried, so that it holds no worker in between."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..cluster.errors import Cause
from ..common.errors import SlipwayError, TransientError
from ..common.objects import Identity, can_be_defined
from ..common.redaction import redact
from ..common.resources import Resource
from ..common.time_limit import TimeLimit
from ..plan.staying_up import seconds_to_stay_up
from ..plan.target import Target
from ..readiness.facts import FactFinder
from ..readiness.goal import Goal
from ..readiness.selection import Expected, select_each
from ..readiness.ttl_jobs import known_jobs, note_job
from ..readiness.verdict import Status, Verdict, pending, ready
from ..readiness.wait import WaitTask, wait_for
from .context import Context
from .scheduler import Step
from .wait import Wait

if TYPE_CHECKING:
    from ..readiness.wait_loop import WaitResult

# A CRD takes a moment to be established, however little time the user allows for waits.
_MIN_CRD_TIMEOUT = 30


class DependencyWait:
    def __init__(self, context: Context, identity: Identity, target: Target | None) -> None:
        """Create the step. `target` is the awaited object, if it is one of the run's."""
        self._context = context
        self._identity = identity
        self._target = target
        self._api_version = target.api_version if target else ""
        is_crd = identity.built_in_kind == "CustomResourceDefinition"
        timeout = max(context.policy.wait_timeout, _MIN_CRD_TIMEOUT if is_crd else 0)
        self.step = Step(str(identity), self._attempt, holds_back_higher_tiers=False, timeout=timeout)

    def record_outcome(self) -> None:
        """Write into the journal why the wait failed, if it did."""
        if self.step.error:
            self._context.journal.problems.append(self._problem())
        if self.step.error and self._target:
            self._context.journal.set_readiness(
                self._target, is_ready=False, why_not_ready=f"not ready: {self._reason()}"
            )

    def _reason(self) -> str:
        return redact(str(self.step.error), self._context.session.secrets)

    def _attempt(self) -> None:
        self._context.cluster.unless_check_mode(self._check)

    def _check(self) -> None:
        if self._target and self._context.journal[self._target].is_ready:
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
        verdict = self._judge(resource)
        if verdict.status is Status.FAILED:
            raise SlipwayError(verdict.reason)
        if verdict.status is Status.PENDING:
            raise TransientError(verdict.reason)
        # Whether it stays up is for the run's own wait to see.
        if self._target and not seconds_to_stay_up(self._context.journal[self._target], self._context.policy):
            Wait(self._context).note_ready(self._target, verdict)

    def _judge(self, resource: Resource) -> Verdict:
        """Look at the object once. This needs only the right to `get` it."""
        reader, identity = self._context.session.reader, self._identity
        if identity in known_jobs(reader):
            # Its TTL may have removed it, and only a list finds out how it ended.
            result = self._list_once(TimeLimit.current().remaining())
            error = result.list_problems[0].error if result.list_problems else None
            if error is None:
                [job] = result.objects
                return job.verdict if job.exists or job.verdict.status is not Status.PENDING else self._judge_missing()
            if error.cause is not Cause.FORBIDDEN:
                raise error
        body = reader.get(resource, identity.namespace, identity.name)
        if not body:
            return self._judge_missing()
        note_job(reader, body)
        return self._context.readiness_rule(body, FactFinder(reader).facts(resource, body))

    def _list_once(self, timeout: float) -> WaitResult:
        context, expected = self._context, Expected.of(self._api_version, self._identity)
        if self._target:
            history = context.journal[self._target]
            expected = expected._replace(uid=history.uid, is_new=history.is_new)
        task = WaitTask(select_each([expected]), Goal(rule=context.readiness_rule), timeout, once=True)
        return wait_for(context.session, task, label=context.label)

    def _judge_missing(self) -> Verdict:
        return ready("it has run") if self._has_run_in_another_bundle() else pending("it does not exist")

    def _has_run_in_another_bundle(self) -> bool:
        if self._target or self._identity.built_in_kind != "Job":
            return False
        entries = (other.inventory.get(self._identity) for other in self._context.other_bundles().readable)
        return any(entry and entry.ran_for and not entry.unverified for entry in entries)

    def _problem(self) -> str:
        """Return why the object is not ready, followed down to the cause where it can be read."""
        if self._target or (self._api_version and isinstance(self.step.error, TransientError)):
            result = self._list_once(0)
            if not result.is_met:
                return result.diagnose(self.step.timeout or 0)
        return f"{self._identity}, which other objects depend on, is not ready: {self._reason()}"

"""What all steps of one run share: its policy, its cluster and its journal."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from ..bundles.listing import RecordCache, Records
from ..cluster.errors import OUTAGES, Cause, ClusterError
from ..cluster.session import Session
from ..common.errors import SlipwayError
from ..common.objects import Identity, Json, built_in_kind_of
from ..common.resources import Resource
from ..common.retry import retry
from ..plan.data_loss import refuse_data_loss
from ..plan.journal import Journal, Write
from ..plan.operations import Operation, Reply
from ..plan.outcome import Action
from ..plan.policy import Policy
from ..plan.target import LaterWrites, Target
from ..readiness.facts import local_facts, note_crd
from ..readiness.rules import Rule
from ..readiness.ttl_jobs import note_job
from ..readiness.user_rules import rule_from
from ..readiness.verdict import Status, Verdict, pending
from ..readiness.workloads import has_just_recovered
from .cluster import Cluster
from .scheduler import Scheduler, Step
from .webhooks import Backends

if TYPE_CHECKING:
    from ..bundles.bundle import Bundle
    from ..plan.approval import Approved

Result = TypeVar("Result")


class _DescribedOutageError(ClusterError):
    """An outage whose message already says what the run was doing."""


@dataclass(frozen=True)
class Context:
    session: Session
    policy: Policy
    cluster: Cluster
    # Tells add-ons apart in progress lines.
    label: str = ""
    journal: Journal = field(default_factory=Journal)
    # The plan that every write must be in, if the run is held to one.
    approved: Approved | None = None
    # Finds out what the run is going to do to other objects than the one at hand.
    later_writes: Callable[[], LaterWrites] = LaterWrites
    # The bundle whose lease each write needs, once the run has opened it.
    leased: list[Bundle] = field(default_factory=list)
    records: RecordCache = field(default_factory=RecordCache)

    @property
    def default_namespace(self) -> str:
        return self.policy.namespace or self.session.default_namespace

    @property
    def readiness_rule(self) -> Rule:
        return rule_from(self.policy.readiness)

    def is_ready(self, resource: Resource, body: Json) -> bool:
        return self.judge(resource, body).status is Status.READY

    def judge(self, resource: Resource, body: Json) -> Verdict:
        """Judge an object that has been read already, without a request, and note what a later wait needs of it."""
        reader, kind = self.session.reader, built_in_kind_of(body)
        if kind == "CustomResourceDefinition":
            note_crd(reader, body)
        note_job(reader, body)
        facts = local_facts(reader, resource, body)
        if kind == "Deployment" and has_just_recovered(body, facts):
            return pending("a container has only just started again")
        return self.readiness_rule(body, facts)

    def with_policy(self, **policy: Any) -> Context:
        """Return a copy with some fields of the policy replaced."""
        return replace(self, policy=replace(self.policy, **policy))

    def with_sub_journal(self) -> Context:
        """Return a copy for a hook, a patch or a rollback, whose objects are reported apart from the run's."""
        return replace(self, journal=self.journal.sub_journal())

    def write(self, operation: Operation) -> Reply:
        """Check a write against data loss, the approved plan and the lease, then send it and add it to the journal."""
        refuse_data_loss(operation, self.policy)
        self.check_approved(operation)
        with self.leased[-1].leased(operation.target.identity) if self.leased else contextlib.nullcontext():
            try:
                reply = self.cluster.carry_out(operation)
            except ClusterError as error:
                if error.outcome_unknown:
                    self.journal.add(Write(operation, None, time.monotonic()))
                raise
        self.journal.add(Write(operation, reply, time.monotonic()))
        return reply

    def check_approved(self, operation: Operation) -> None:
        if self.approved:
            self.approved.check_write(operation, self.policy.field_manager, self.journal.writes)

    def now(self) -> float:
        return self.session.reader.now()

    def timestamp(self) -> str:
        return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(self.now()))

    def activity(self, doing: str) -> contextlib.AbstractContextManager[None]:
        return self.session.feedback.activity(self.label, lambda: doing)

    def open_bundle(self) -> Bundle | None:
        if not self.policy.bundle:
            return None

        from ..bundles.bundle import Bundle

        return Bundle(self, self.policy.bundle, self.policy.bundle_namespace)

    def other_bundles(self, *, fresh: bool = False) -> Records:
        bundle = (self.policy.bundle, self.policy.bundle_namespace)
        read = partial(self.records.other_bundles, self.cluster.items, self.session, *bundle, fresh=fresh)
        return self.retry("reading the records of other bundles", read)

    def warn(self, message: str) -> None:
        self.session.feedback.warn(message)

    def warn_of_kept(self, reasons: Mapping[Identity, str]) -> None:
        """Warn of objects that were kept. Those with one reason share a line."""
        for identity, reason in reasons.items():
            self.session.feedback.warn_grouped(identity, f"kept, because {reason}", self.label)

    def retry(self, doing: str, step: Callable[[], Result], *, min_timeout: float = 0) -> Result:
        """Retry a step that belongs to no single object."""
        timeout = max(self.policy.retry_timeout, min_timeout)
        try:
            return retry(step, timeout=timeout, feedback=self.session.feedback, doing=doing, label=self.label)
        except ClusterError as error:
            # The server's own words for an outage do not say what it was asked.
            if error.cause in OUTAGES and not isinstance(error, _DescribedOutageError):
                raise _DescribedOutageError(error.cause, f"{error} (while {doing})") from None
            raise

    def poll(self, what: str, check: Callable[[], None], timeout: float) -> SlipwayError | None:
        """Call `check` until it stops raising a transient error. Return its last error if it never passes."""
        step = Step(what, check, timeout=timeout)
        self.run_steps({}, [step])
        return step.error

    def run_steps(self, steps: Mapping[Target, Step], waits: Sequence[Step] = (), *, doing: str = "") -> None:
        """Run one step for each object, each with its own retries. Write those that never succeed into the journal."""
        policy = self.policy
        scheduler = Scheduler([*steps.values(), *waits], workers=policy.concurrency, retry_timeout=policy.retry_timeout)
        with self.session.feedback.activity(self.label, lambda: doing + scheduler.summary()):
            scheduler.run()
        backends = Backends(self.session.reader)
        for target, step in steps.items():
            if step.blocker:
                trouble = "failed" if step.blocker.timeout is None else "did not become ready in time"
                self.journal.set_result(target, Action.SKIPPED, f"{step.blocker.name} {trouble}")
            elif isinstance(step.error, ClusterError) and step.error.cause is Cause.WEBHOOK_DOWN:
                self.journal.fail(target, backends.explained(step.error))
            elif step.error:
                self.journal.fail(target, step.error)

    @contextlib.contextmanager
    def noting_failure(self) -> Iterator[None]:
        """Write an error into the journal instead of raising it."""
        try:
            yield
        except SlipwayError as error:
            self.journal.problems.append(str(error))
            for each in self.journal:
                if each.verdict is None and isinstance(error, ClusterError):
                    self.journal.fail(each.target, error)


def step_for(target: Target, attempt: Callable[[Target], None], tier: int = 0) -> Step:
    return Step(str(target.identity), lambda: attempt(target), tier)

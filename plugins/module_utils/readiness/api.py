"""The one way into readiness, for `wait`, `apply`, `patch`, `depends-on` and the gates of add-ons."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence

from ..cluster.errors import Cause
from ..cluster.session import Session
from ..common.objects import Identity, Json, built_in_kind_of
from ..common.resources import Resource
from .diagnosis import diagnose
from .facts import FactFinder, local_facts, note_crd
from .goal import Goal
from .list_watch import ListWatch
from .rules import Rule, judge
from .selection import Expected, Selection, select_each
from .server import wait_for_server
from .ttl_jobs import known_jobs, note_job
from .verdict import Status, Verdict
from .wait_status import WaitStatus, assess
from .waiter import Waiter
from .workloads import has_just_recovered


class Readiness:
    def __init__(self, session: Session, rule: Rule = judge) -> None:
        """`rule` judges every object, whichever method is asked."""
        self._session = session
        self._rule = rule

    def is_ready(self, resource: Resource, body: Json) -> bool:
        """For an object at hand. Makes no request."""
        kind = built_in_kind_of(body)
        if kind == "CustomResourceDefinition":
            note_crd(self._session.reader, body)
        note_job(self._session.reader, body)
        facts = local_facts(self._session.reader, resource, body)
        is_in_doubt = kind == "Deployment" and has_just_recovered(body, facts)
        return not is_in_doubt and self._rule(body, facts).status is Status.READY

    def check(self, resource: Resource, expected: Expected) -> Verdict | None:
        """Look at one object once, which needs only `get` rights. Return None if it is missing and may yet come."""
        reader = self._session.reader
        if Identity(resource.group, resource.kind, expected.namespace, expected.name) in known_jobs(reader):
            [selection] = select_each([expected])
            jobs = ListWatch(self._session, selection, Goal(rule=self._rule), changed=threading.Event())
            jobs.refresh(FactFinder(reader))
            if not jobs.error:
                [job] = assess(jobs).objects
                return job.verdict if job.exists or job.verdict.status is not Status.PENDING else None
            if jobs.error.cause is not Cause.FORBIDDEN:
                raise jobs.error
        body = reader.get(resource, expected.namespace, expected.name)
        if not body:
            return None
        note_job(reader, body)
        return self._rule(body, FactFinder(reader).facts(resource, body))

    def wait(
        self,
        selections: Sequence[Selection],
        goal: Goal,
        timeout: float,
        *,
        label: str = "",
        watch: bool = True,
        poll_interval: float = 1,
        keep_bodies: bool = False,
        on_missing: Callable[[], bool] | None = None,
    ) -> WaitStatus:
        """Block until the goal is met, lost or out of time."""
        goal = goal._replace(rule=self._rule)
        waiter = Waiter(
            self._session, selections, goal, watch=watch, poll_interval=poll_interval, keep_bodies=keep_bodies
        )
        return waiter.run(timeout, label=label, on_missing=on_missing)

    def wait_for_server(self, timeout: float, *, poll_interval: float, steady_for: float) -> str:
        """Nothing once /readyz answers, or else why it does not."""
        return wait_for_server(self._session, timeout=timeout, poll_interval=poll_interval, steady_for=steady_for)

    def diagnose(self, status: WaitStatus, goal: Goal, elapsed: float, *, also_fine: int = 0) -> str:
        """Why a wait failed. This reads pods, events and logs."""
        return diagnose(self._session, status, goal, elapsed, also_fine=also_fine)

"""The one way into readiness, for `wait`, `apply`, `patch`, `depends-on` and the gates of add-ons."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence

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
from .verdict import Status, Verdict
from .wait_status import OUTCOME_UNKNOWN, WaitStatus, assess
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
            note_crd(self._session.client, body)
        facts = local_facts(self._session.client, resource, body)
        is_in_doubt = kind == "Deployment" and has_just_recovered(body, facts)
        return not is_in_doubt and self._rule(body, facts).status is Status.READY

    def check(self, resource: Resource, identity: Identity) -> Verdict | None:
        """Read one object, which needs only `get` rights. None if it does not exist."""
        client = self._session.client
        body = client.find(resource.path(identity.namespace, identity.name))
        return self._rule(body, FactFinder(client).facts(resource, body)) if body else None

    def watch(self, expected: Expected) -> ObjectWatch:
        """Follow one object in the background. The caller closes the watch."""
        return ObjectWatch(self._session, expected, Goal(rule=self._rule))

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

    def warn_of_unknown_outcomes(self, status: WaitStatus) -> None:
        for observed in status.objects:
            if observed.verdict.reason == OUTCOME_UNKNOWN:
                self._session.feedback.warn(f"{observed.identity}: {OUTCOME_UNKNOWN}")


class ObjectWatch:
    def __init__(self, session: Session, expected: Expected, goal: Goal) -> None:
        [selection] = select_each([expected])
        self._client = session.client
        self._goal = goal
        self._list_watch = ListWatch(session, selection, goal, keep_bodies=False, changed=threading.Event())

    def ensure_running(self) -> None:
        """List and watch again if the watch has ended. Raises the error of a list that failed."""
        if not self._list_watch.has_watcher:
            self._list_watch.refresh(FactFinder(self._client))
            self._list_watch.start_watch()
        if self._list_watch.error:
            raise self._list_watch.error

    def status(self) -> WaitStatus:
        return assess(self._list_watch, self._goal)

    def close(self) -> None:
        self._list_watch.stop_watch()

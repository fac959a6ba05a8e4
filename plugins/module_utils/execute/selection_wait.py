"""Wait as the options of `wait` say, for that module and for the gates of add-ons."""

from __future__ import annotations

import time
from dataclasses import replace
from typing import NamedTuple

from ..cluster.session import Session
from ..common.objects import Json
from ..common.text import count
from ..readiness.api import Readiness
from ..readiness.goal import Goal
from ..readiness.observed import ObservedObject
from ..readiness.selection import Expected, Selection, select_each
from ..readiness.user_rules import rule_from
from ..readiness.wait_status import WaitStatus
from .targets import selection_of

_REMOVED = ("pruned", "deleted", "absent")


class Waited(NamedTuple):
    is_met: bool
    message: str
    elapsed: float
    objects: list[ObservedObject]
    has_failed_read: bool = False


def wait_for(session: Session, options: Json, timeout: float, *, label: str = "") -> Waited:
    started = time.monotonic()
    readiness = Readiness(session, rule_from(options["readiness"]))
    if options["readyz"]:
        trouble = readiness.wait_for_server(
            timeout, poll_interval=options["poll_interval"], steady_for=options["min_ready_seconds"]
        )
        elapsed = time.monotonic() - started
        message = (
            f"The API server is not ready after {elapsed:.0f}s: {trouble}" if trouble else "The API server is ready."
        )
        return Waited(not trouble, message, elapsed, [])
    goal = Goal(
        options["state"], options["condition"], options["fields"], options["min_ready_seconds"], options["max_restarts"]
    )
    status = readiness.wait(
        _selections(options, session.default_namespace),
        goal,
        timeout,
        label=label,
        watch=options["watch"],
        poll_interval=options["poll_interval"],
        keep_bodies=options["return_resources"],
    )
    elapsed = time.monotonic() - started
    readiness.warn_of_unknown_outcomes(status)
    message = _success(status, goal) if status.is_met else readiness.diagnose(status, goal, elapsed if timeout else 0)
    return Waited(status.is_met, message, elapsed, _in_given_order(status, options), status.has_failed_read)


def _selections(options: Json, default_namespace: str) -> list[Selection]:
    selection = selection_of(options, default_namespace)
    if options["objects"] is not None:
        # In a result of `apply`, what it kept will not go and what it removed will not come.
        passed_over = ("kept",) if options["state"] == "absent" else ("kept", *_REMOVED)
        return select_each(
            Expected(
                item.get("api_version"),
                item["kind"],
                item.get("namespace") or selection.namespace,
                item["name"],
                has_ttl=bool(item.get("removes_itself")),
            )
            for item in options["objects"]
            if item.get("action") not in passed_over
        )
    return [replace(selection, min_count=options["min_count"])]


def _in_given_order(status: WaitStatus, options: Json) -> list[ObservedObject]:
    places = {(item["kind"], item["name"]): index for index, item in enumerate(options["objects"] or ())}
    return sorted(status.objects, key=lambda each: (places.get(each.identity[1::2], len(places)), each.identity))


def _success(status: WaitStatus, goal: Goal) -> str:
    word = "gone" if goal.state == "absent" else goal.state
    if len(status.objects) == 1:
        return f"{status.objects[0].identity} is {word}."
    return f"{count(len(status.objects), 'object')} are {word}." if status.objects else "Nothing matches."

"""Wait as the options of `wait` say, for that module and for the gates of add-ons."""

from __future__ import annotations

import time
from dataclasses import replace
from typing import NamedTuple

from ..cluster.session import Session
from ..common.objects import Json
from ..common.text import count
from ..readiness.diagnosis import diagnose
from ..readiness.goal import Goal
from ..readiness.selection import Expected, Selection, select_each
from ..readiness.server import wait_for_server
from ..readiness.sighting import Sighting
from ..readiness.standing import OUTCOME_UNKNOWN, Standing
from ..readiness.waiter import Waiter
from .targets import selection_of

_REMOVED = ("pruned", "deleted", "absent")


class Waited(NamedTuple):
    is_met: bool
    message: str
    elapsed: float
    objects: list[Sighting]


def wait_for(session: Session, options: Json, timeout: float, *, label: str = "") -> Waited:
    started = time.monotonic()
    if options["readyz"]:
        steady_for = options["min_ready_seconds"]
        trouble = wait_for_server(
            session, timeout=timeout, poll_interval=options["poll_interval"], steady_for=steady_for
        )
        elapsed = time.monotonic() - started
        message = (
            f"The API server is not ready after {elapsed:.0f}s: {trouble}" if trouble else "The API server is ready."
        )
        return Waited(not trouble, message, elapsed, [])
    goal = Goal(*(options[name] for name in Goal._fields))
    waiter = Waiter(
        session,
        _selections(options, session.default_namespace),
        goal,
        watch=options["watch"],
        poll_interval=options["poll_interval"],
        keep_bodies=options["return_resources"],
    )
    standing = waiter.run(timeout, label=label)
    elapsed = time.monotonic() - started
    warn_of_unknown_outcomes(session, standing)
    message = _success(standing, goal) if standing.is_met else diagnose(session, standing, goal, elapsed)
    return Waited(standing.is_met, message, elapsed, _in_given_order(standing, options))


def warn_of_unknown_outcomes(session: Session, standing: Standing) -> None:
    for sighting in standing.objects:
        if sighting.verdict.reason == OUTCOME_UNKNOWN:
            session.feedback.warn(f"{sighting.identity}: {OUTCOME_UNKNOWN}")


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


def _in_given_order(standing: Standing, options: Json) -> list[Sighting]:
    places = {(item["kind"], item["name"]): index for index, item in enumerate(options["objects"] or ())}
    return sorted(standing.objects, key=lambda each: (places.get(each.identity[1::2], len(places)), each.identity))


def _success(standing: Standing, goal: Goal) -> str:
    word = "gone" if goal.state == "absent" else goal.state
    if len(standing.objects) == 1:
        return f"{standing.objects[0].identity} is {word}."
    return f"{count(len(standing.objects), 'object')} are {word}." if standing.objects else "Nothing matches."

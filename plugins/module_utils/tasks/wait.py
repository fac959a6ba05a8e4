"""The `wait` task."""

from __future__ import annotations

import contextlib
from dataclasses import replace

from ..cluster.session import Session
from ..common.errors import SlipwayError
from ..common.feedback import Feedback
from ..common.objects import Identity, Json
from ..common.redaction import redact
from ..common.text import one_line
from ..options.connection import DEFAULT_CONCURRENCY
from ..query.wait import WaitTask, wait_for
from ..readiness.goal import Goal
from ..readiness.observed import ObservedObject
from ..readiness.selection import Expected, Selection, select_each
from ..readiness.user_rules import rule_from
from .modes import Modes
from .selections import selection_of

_REMOVED = ("pruned", "deleted", "absent")


def run_wait(options: Json, feedback: Feedback, modes: Modes) -> Json:
    try:
        session = Session(options, feedback, concurrency=DEFAULT_CONCURRENCY)
    except SlipwayError as error:
        if not modes.check:
            raise
        # The task that would have written the kubeconfig was only checked too.
        feedback.warn(f"Check mode could not look at the cluster: {error}")
        return {"changed": False, "failed": False, "msg": str(error), "objects": [], "ready": False, "elapsed": 0}
    with contextlib.closing(session):
        task = wait_task(options, session.default_namespace)
        waited = wait_for(session, task._replace(timeout=0) if modes.check else task)
    places = {(item["kind"], item["name"]): index for index, item in enumerate(options["objects"] or ())}
    objects = sorted(
        waited.objects,
        key=lambda each: (places.get((each.identity.kind, each.identity.name), len(places)), each.identity),
    )
    result = {
        "changed": False,
        "failed": not waited.is_met and not modes.check,
        "msg": waited.message,
        "objects": [_describe(each, session) for each in objects],
        "ready": waited.is_met,
        "elapsed": round(waited.elapsed, 3),
    }
    if options["return_resources"] and not options["readyz"]:
        result["resources"] = [each.body for each in objects if each.exists]
    return result


def _describe(observed: ObservedObject, session: Session) -> Json:
    return {
        **observed.identity.describe(observed.api_version),
        "status": observed.verdict.status.value,
        "reason": one_line(redact(observed.verdict.reason, session.secrets)),
    }


def wait_task(options: Json, default_namespace: str) -> WaitTask:
    goal = Goal(
        options["state"],
        options["condition"],
        options["fields"],
        options["min_ready_seconds"],
        options["max_restarts"],
        rule_from(options["readiness"]),
    )
    return WaitTask(
        None if options["readyz"] else _selections(options, default_namespace),
        goal,
        options["wait_timeout"],
        options["watch"],
        options["poll_interval"],
        options["return_resources"],
        _job(options, default_namespace),
    )


def _job(options: Json, default_namespace: str) -> Identity | None:
    is_job = (options["kind"] or "").lower().removesuffix(".batch") in ("job", "jobs")
    if not is_job or not options["name"] or options["state"] == "absent":
        return None
    return Identity("batch", "Job", options["namespace"] or default_namespace, options["name"])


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

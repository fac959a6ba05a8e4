"""The `wait` task: turn its options into a `WaitTask`, and the verdicts into its result.

Gates take the same options.
"""

from __future__ import annotations

import contextlib
import os
import time
from dataclasses import replace
from functools import partial

from ..cluster.env_options import with_environment
from ..cluster.errors import Cause
from ..cluster.session import Session
from ..common.errors import InputError, SlipwayError
from ..common.feedback import Feedback
from ..common.objects import Identity, Json
from ..common.redaction import redact
from ..common.text import count, one_line
from ..options.connection import DEFAULT_CONCURRENCY
from ..options.wait import WAIT_SPEC, check_wait
from ..plan.outcome import JobRun, of_which_assumed
from ..query.job_outcomes import record_outcomes
from ..readiness.goal import Goal
from ..readiness.observed import ObservedObject
from ..readiness.selection import Expected, Selection, select_each
from ..readiness.user_rules import rule_from
from ..readiness.verdict import ASSUMED_READY
from ..readiness.wait import WaitTask, wait_for
from ..readiness.wait_loop import WaitResult
from .selections import selection_of
from .task import Modes, Task

_REMOVED = ("pruned", "deleted", "absent")


def run_wait(options: Json, feedback: Feedback, modes: Modes) -> Json:
    started = time.monotonic()
    try:
        session = _connect(options, feedback, options["wait_timeout"] if options["readyz"] and not modes.check else 0)
    except SlipwayError as error:
        if not modes.check:
            raise
        # The task that would have written the kubeconfig was only checked too.
        feedback.warn(f"Check mode could not look at the cluster: {error}")
        return {"changed": False, "failed": False, "msg": str(error), "objects": [], "ready": False, "elapsed": 0}
    with contextlib.closing(session):
        task = wait_task(options, session.default_namespace)
        remaining = max(0, task.timeout - (time.monotonic() - started))
        waited = wait_for(session, task._replace(timeout=0 if modes.check else remaining))
        message = _success_message(waited) if waited.is_met else waited.diagnose()
        if not modes.check and task.goal.state == "ready":
            record_outcomes(session, task.job_runs, waited.objects)
    positions = {(item["kind"], item["name"]): index for index, item in enumerate(options["objects"] or ())}
    objects = sorted(
        waited.objects,
        key=lambda each: (positions.get((each.identity.kind, each.identity.name), len(positions)), each.identity),
    )
    result = {
        "changed": False,
        "failed": not waited.is_met and not modes.check,
        "msg": message,
        "objects": [_describe(each, session) for each in objects],
        "ready": waited.is_met,
        "elapsed": round(time.monotonic() - started, 3),
    }
    if options["return_resources"] and not options["readyz"]:
        result["resources"] = [each.body for each in objects if each.exists]
    if any(each.error and each.error.cause is Cause.FORBIDDEN for each in waited.list_problems):
        result["reason"] = "Forbidden"
    return result


def _success_message(waited: WaitResult) -> str:
    objects, goal = waited.objects, waited.task.goal
    # An object may have the fields or the condition that the task asks for, and yet not be ready.
    word = "as required" if goal.state == "ready" and not goal.is_by_rule else goal.word
    if waited.task.selections is None:
        return "The API server is ready."
    assumed = [each.identity for each in objects if each.verdict is ASSUMED_READY]
    if len(objects) == 1:
        return f"{assumed[0]} is {ASSUMED_READY.reason}." if assumed else f"{objects[0].identity} is {word}."
    return f"{count(len(objects), 'object')} are {word}{of_which_assumed(assumed)}." if objects else "Nothing matches."


def _connect(options: Json, feedback: Feedback, timeout: float) -> Session:
    """Wait up to `timeout` for the kubeconfig, which a cluster that is starting may not have written yet."""
    deadline = time.monotonic() + timeout
    while True:
        # Before the attempt, since the file may appear just after it.
        unwritten = _unwritten_kubeconfig(options) if timeout else ""
        try:
            return Session(options, feedback, concurrency=DEFAULT_CONCURRENCY)
        except InputError as error:
            if not unwritten:
                raise
            if time.monotonic() >= deadline:
                raise SlipwayError(f"The API server is not ready after {timeout:.0f}s: {error}") from None
        with feedback.activity("", partial(str, f"waiting for the kubeconfig {unwritten}")):
            time.sleep(max(0, min(options["poll_interval"], deadline - time.monotonic())))


def _unwritten_kubeconfig(options: Json) -> str:
    """Return the path of a kubeconfig that the task would read, and that is missing or empty."""
    options = with_environment(options)
    named = options["kubeconfig"] or os.environ.get("KUBECONFIG") or ("" if options["host"] else "~/.kube/config")
    items = [item for item in (named if isinstance(named, list) else [named]) if isinstance(item, str)]
    for path in filter(None, os.pathsep.join(items).split(os.pathsep)):
        try:
            if not os.path.getsize(os.path.expanduser(path)):
                return path
        except FileNotFoundError:
            return path
        except OSError:
            continue
    return ""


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
        must_see_pods=bool(options["min_ready_seconds"]),
        fields_present=options["fields_present"],
    )
    return WaitTask(
        None if options["readyz"] else _selections(options, default_namespace),
        goal,
        options["wait_timeout"],
        options["watch"],
        options["poll_interval"],
        options["return_resources"],
        job=_job(options, default_namespace),
        job_runs=_job_runs(options, default_namespace),
    )


def _job_runs(options: Json, default_namespace: str) -> dict[Identity, JobRun]:
    runs = {}
    for item in options["objects"] or ():
        if item.get("job_run"):
            job = Identity(
                "batch", "Job", item.get("namespace") or options["namespace"] or default_namespace, item["name"]
            )
            runs[job] = JobRun(**{key: value for key, value in item["job_run"].items() if key in JobRun._fields})
    return runs


def _job(options: Json, default_namespace: str) -> Identity | None:
    is_job = (options["kind"] or "").lower().removesuffix(".batch") in ("job", "jobs")
    if not is_job or not options["name"] or options["state"] == "absent":
        return None
    return Identity("batch", "Job", options["namespace"] or default_namespace, options["name"])


def _selections(options: Json, default_namespace: str) -> list[Selection]:
    selection = selection_of(options, default_namespace)
    if options["objects"] is not None:
        # In a result of `apply`, kept objects will not be deleted, and removed ones will not be recreated.
        skipped_actions = ("kept",) if options["state"] == "absent" else ("kept", *_REMOVED)
        return select_each(
            Expected(
                item.get("api_version"),
                item["kind"],
                item.get("namespace") or selection.namespace,
                item["name"],
                uid=(item.get("job_run") or {}).get("uid", ""),
                is_new=item.get("action") in ("created", "recreated"),
            )
            for item in options["objects"]
            if item.get("action") not in skipped_actions
        )
    return [replace(selection, min_count=options["min_count"])]


WAIT = Task("wait", WAIT_SPEC, check_wait, run_wait, empty_result={"objects": [], "ready": False, "elapsed": 0})

"""The `wait` task."""

from __future__ import annotations

import contextlib

from ..cluster.session import Session
from ..common.errors import SlipwayError
from ..common.feedback import Feedback
from ..common.objects import Json
from ..common.redaction import redact
from ..common.text import one_line
from ..options.connection import DEFAULT_CONCURRENCY
from ..query.wait import wait_for
from ..readiness.observed import ObservedObject
from .modes import Modes
from .selections import wait_task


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

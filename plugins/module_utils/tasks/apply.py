"""The `apply` task."""

from __future__ import annotations

import contextlib

from ..cluster.session import Session
from ..common.feedback import Feedback
from ..common.objects import Json
from ..execute.run import Run
from ..inputs.prepared import load_manifests
from ..results.objects import build_result
from .modes import Modes


def run_apply(options: Json, feedback: Feedback, modes: Modes) -> Json:
    manifests = load_manifests(options, feedback.warn)
    with contextlib.closing(Session(options, feedback, concurrency=options["concurrency"])) as session:
        run = Run(modes.context(session, options, modes.record_store(session)), manifests)
        run.apply()
        run.remove()
    return build_result(run.report(), with_diff=modes.diff)

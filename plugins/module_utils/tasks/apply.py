"""The `apply` task."""

from __future__ import annotations

import contextlib

from ..cluster.session import Session
from ..common.feedback import Feedback
from ..common.objects import Json
from ..execute.install import Install
from ..execute.teardown import Teardown
from ..results.objects import build_result
from .contexts import new_context
from .loading import load_input
from .modes import Modes


def run_apply(options: Json, feedback: Feedback, modes: Modes) -> Json:
    manifests = load_input(options, feedback.warn)
    with contextlib.closing(Session(options, feedback, concurrency=options["concurrency"])) as session:
        context = new_context(session, options, modes)
        release = (Teardown if options["state"] == "absent" else Install)(context, options, manifests)
        release.apply()
        release.remove()
        if release.failed:
            release.roll_back()
    return build_result(release.report(), with_diff=modes.diff, check=modes.check)

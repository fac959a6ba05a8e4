"""The `patch` task."""

from __future__ import annotations

import contextlib

from ..cluster.session import Session
from ..common.feedback import Feedback
from ..common.objects import Json
from ..execute.patch import patch_selection
from ..results.objects import build_result
from .modes import Modes


def run_patch(options: Json, feedback: Feedback, modes: Modes) -> Json:
    with contextlib.closing(Session(options, feedback, concurrency=options["concurrency"])) as session:
        report = patch_selection(session, options, dry_run=modes.check)
    return build_result(report, with_diff=modes.diff, check=modes.check)

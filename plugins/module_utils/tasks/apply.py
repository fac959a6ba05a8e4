"""The `apply` task."""

from __future__ import annotations

import contextlib

from ..cluster.session import Session
from ..common.feedback import Feedback
from ..common.objects import Json
from ..options.apply import APPLY_SPEC, check_apply
from ..release.input import Input, OtherAddons
from ..release.install import Install
from ..release.run import Run
from ..results.objects import build_result
from .contexts import new_context
from .loading import chart_task, empty_files, load_input, with_lines_of_fields
from .task import NO_OBJECTS, Modes, Task


def run_apply(options: Json, feedback: Feedback, modes: Modes) -> Json:
    manifests = load_input(options, feedback.warn)
    with contextlib.closing(Session(options, feedback, concurrency=options["concurrency"])) as session:
        context = new_context(session, options, modes)
        given = Input(manifests, chart_task(options, session), empty_files=empty_files(options))
        run: Run
        if options["state"] == "absent":
            from ..release.teardown import Teardown

            run = Teardown(context, given, OtherAddons())
        else:
            run = Install(context, given, OtherAddons())
        run.apply_objects()
        run.delete_objects()
        run.warn_of_kept()
    report = with_lines_of_fields(run.report(), options)
    result = build_result(report, feedback.secrets.every, with_diff=modes.diff, check=modes.check)
    if modes.check and report.changed:
        from ..results.addons import plan_of_task

        result["plan"] = plan_of_task(options["bundle"] or "This task", report, feedback.secrets.every)
    return result


APPLY = Task("apply", APPLY_SPEC, check_apply, run_apply, empty_result=NO_OBJECTS, shows_changes=True)

"""The `delete` task: `state: absent` for manifests that have only the names of the selected objects."""

from __future__ import annotations

import contextlib

from ..cluster.session import Session
from ..common.feedback import Feedback
from ..common.objects import Identity, Json, uid_of
from ..common.resources import Resource
from ..manifests.load import Manifest
from ..options.delete import DELETE_SPEC, as_apply_options, check_delete
from ..plan.outcome import Action, Outcome, Report
from ..query.select import Match, names_one, select_now
from ..readiness.selection import Selection
from ..release.input import Input, OtherAddons
from ..release.teardown import Teardown
from ..results.objects import build_result
from .contexts import new_context
from .selections import selection_of
from .task import NO_OBJECTS, Modes, Task

_SOURCE = "delete"


def run_delete(options: Json, feedback: Feedback, modes: Modes) -> Json:
    with contextlib.closing(Session(options, feedback, concurrency=options["concurrency"])) as session:
        selection = selection_of(options, session.default_namespace)
        resource, targets, absence = select_now(session, selection, options["retry_timeout"], to_delete=True)
        if not targets:
            result = build_result(Report(_missing(resource, selection)), with_diff=False)
            return {**result, "msg": f"Nothing to delete: {absence}"}
        context = new_context(session, as_apply_options(options), modes)
        uids = {each.identity: uid_of(each.body) for each in targets}
        run = Teardown(context, Input([_by_name(each) for each in targets], uids=uids), OtherAddons())
        run.delete_objects()
    report = run.report()
    context.warn_of_kept({each.identity: each.reason for each in report.outcomes if each.action is Action.KEPT})
    return build_result(report, feedback.secrets.every, with_diff=modes.diff, check=modes.check)


def _by_name(target: Match) -> Manifest:
    metadata = {key: value for key, value in target.body["metadata"].items() if key in ("name", "namespace")}
    body = {"apiVersion": target.resource.api_version, "kind": target.resource.kind, "metadata": metadata}
    return Manifest(body, _SOURCE)


def _missing(resource: Resource | None, selection: Selection) -> list[Outcome]:
    """Return the outcome "absent" for the one object that the selection names, if it names one."""
    resource = resource or Resource(selection.api_version or "", selection.kind, "", namespaced=True)
    if not names_one(resource, selection):
        return []
    namespace = selection.namespace if resource.namespaced else ""
    identity = Identity(resource.group, resource.kind, namespace, selection.name)
    return [Outcome(identity, resource.api_version, _SOURCE, Action.ABSENT, attempts=1)]


DELETE = Task("delete", DELETE_SPEC, check_delete, run_delete, empty_result=NO_OBJECTS, shows_changes=True)

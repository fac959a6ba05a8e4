"""The `drain` task: find the nodes, and then drain them or only change their cordon."""

from __future__ import annotations

import contextlib
from functools import partial

from ..cluster.session import Session
from ..common.errors import InputError
from ..common.feedback import Feedback
from ..common.objects import Json
from ..common.resources import NODES
from ..engine.context import Context
from ..nodes.cordon import Nodes
from ..nodes.drain import Drain
from ..nodes.kubelet import await_kubelets
from ..nodes.maintenance import await_returning_pods
from ..options.drain import DRAIN_SPEC, check_drain
from ..plan.cordon import FIELD_MANAGER, Maintenance, after_maintenance, after_request, rows_of, without_holder
from ..plan.eviction import DrainRules
from ..query.select import describe_absence, find_targets
from ..readiness.selection import Selection
from ..results.objects import build_result
from .contexts import new_context
from .task import NO_OBJECTS, Modes, Task


def run_drain(options: Json, feedback: Feedback, modes: Modes) -> Json:
    with contextlib.closing(Session(options, feedback, concurrency=options["concurrency"])) as session:
        context = new_context(session, {**options, "field_manager": FIELD_MANAGER}, modes)
        nodes = _nodes(context, options)
        if options["wait_for_kubelet"]:
            context.cluster.unless_check_mode(partial(await_kubelets, context, nodes))
        if options["state"] == "drained":
            given = {**options, "pod_selector": ",".join(options["pod_selectors"] or ())}
            Drain(context, nodes, DrainRules(*(given[name] for name in DrainRules._fields))).run()
        else:
            _change_cordon(context, nodes, options["state"])
    report = context.journal.report(FIELD_MANAGER)
    result = build_result(report, feedback.secrets.every, with_diff=modes.diff, check=modes.check)
    if nodes.run.holder:
        result["awaited"] = [row for each in nodes.cordon_states().values() for row in rows_of(each.awaited)]
    return result


def _change_cordon(context: Context, nodes: Nodes, state: str) -> None:
    if not context.journal.failed:
        nodes.change(partial(after_request, state, nodes.run))
    for cordon_state in nodes.cordon_states().values():
        if nodes.run.holder and cordon_state.holder and not context.journal.failed:
            context.cluster.unless_check_mode(partial(await_returning_pods, context, nodes, cordon_state))
    if nodes.run.holder and any(each.holder for each in nodes.cordon_states().values()):
        nodes.clean_up(partial(without_holder if context.journal.failed else after_maintenance, nodes.run))
    if state == "restored":
        nodes.note_foreign_cordons()


def _nodes(context: Context, options: Json) -> Nodes:
    selection = Selection("Node", label_selector=",".join(options["label_selectors"] or ()), name=options["name"] or "")
    found = context.retry("reading nodes", partial(find_targets, context.session, NODES, selection))
    if not found:
        raise InputError(describe_absence(NODES, selection))
    return Nodes(context, [each.body for each in found], Maintenance(**options.get("maintenance", {})))


DRAIN = Task("drain", DRAIN_SPEC, check_drain, run_drain, empty_result=NO_OBJECTS, shows_changes=True)

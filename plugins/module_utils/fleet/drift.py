"""Compare add-ons with their clusters: a dry run, one look at readiness, and the bundles that the list lacks."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ..cluster.errors import Cause, ClusterError
from ..cluster.session import Session
from ..common.errors import SlipwayError
from ..common.objects import POD_KEEPERS
from ..common.retry import retry
from ..common.text import some
from ..common.threads import for_each
from ..engine.wait import Wait
from ..engine.webhooks import Backends
from ..plan.outcome import Action, AddonReport
from ..readiness.goal import Goal
from ..readiness.pods import RESTART_SECONDS
from ..readiness.selection import Expected, select_each
from ..readiness.user_rules import rule_from
from ..readiness.wait import WaitTask, wait_for
from .addon import Addon
from .rollout import roll_out

# The cluster is meant to be up already, so only a hiccup is waited out.
_FIRST_CONTACT_SECONDS = 2


def find_drift(addons: Sequence[Addon]) -> tuple[list[AddonReport], list[str]]:
    """Return a report for each add-on, and the names of the bundles in the cluster that are not in the list."""
    by_session: dict[Session, list[Addon]] = {}
    for addon in (addon for addon in addons if addon.status == "selected"):
        by_session.setdefault(addon.context.session, []).append(addon)
    unlisted: set[str] = set()
    reports: dict[str, AddonReport] = {}

    def contact(session: Session) -> None:
        problem = _why_unreachable(session)
        if problem:
            for addon in by_session[session]:
                addon.fail(problem)
        else:
            unlisted.update(_unlisted(by_session[session][0]))

    def judge(addon: Addon) -> None:
        reports[addon.name] = _drift_report(addon)

    for_each(list(by_session), contact, workers=len(addons))
    roll_out(addons)
    for_each(addons, judge, workers=len(addons))
    return [reports[addon.name] for addon in addons], sorted(unlisted)


def _why_unreachable(session: Session) -> str:
    try:
        retry(session.reader.version, timeout=_FIRST_CONTACT_SECONDS)
    except SlipwayError as error:
        # A refusal is an answer too.
        return "" if isinstance(error, ClusterError) and error.cause is Cause.FORBIDDEN else str(error)
    return ""


def _unlisted(addon: Addon) -> list[str]:
    context = addon.context
    try:
        others = context.other_bundles()
        records, cause = others.all(), "this user may not list ConfigMaps" if others.is_forbidden else ""
    except SlipwayError as error:
        records, cause = [], str(error)
    if cause:
        context.warn(f"The bundles of {addon.server} could not be listed: {cause}")
    known = {(each.context.policy.bundle, each.context.policy.bundle_namespace) for each in addon.others.all()}
    names = sorted(f"{each.namespace}/{each.name}" for each in records if (each.name, each.namespace) not in known)
    if names:
        context.warn(f"{addon.server} has bundles that are not in the list: {some(names, 10)}")
    return names


def _drift_report(addon: Addon) -> AddonReport:
    """Return the report of the dry run, with the status "drifted", "not ready" or "in sync"."""
    report = addon.report()
    if addon.status not in ("applied", "removed"):
        return report
    if addon.why_not_pruned:
        problem = f"it has objects that its input lacks, but {addon.why_not_pruned}"
        return replace(report, status="failed", problem=problem)
    unready = "" if addon.is_removed else _why_not_ready(addon)
    differs = any(each.changed for each in report.reports)
    return replace(report, status="drifted" if differs else "not ready" if unready else "in sync", problem=unready)


def _why_not_ready(addon: Addon) -> str:
    """Look once at all that a real run would wait for, and return why the first of those is not ready."""
    context, run = addon.context, addon.run
    covered = [context.journal[each] for each in run.targets() if Wait(context).covers(each)]
    # A workload's own status may hide a container that has only just started again.
    lately = context.now() - RESTART_SECONDS
    awaited = [
        each.outcome()
        for each in covered
        if not each.is_ready or (each.target.identity.kind in POD_KEEPERS and each.reported_at >= lately)
    ]
    for patch, report in zip(run.input.patches, context.journal.patches):
        if patch.policy.wait:
            awaited += report.outcomes
    selections = select_each(
        Expected.of(each.api_version, each.identity)
        for each in awaited
        if each.action in (Action.UNCHANGED, Action.UPDATED)
    )
    finished = addon.others.finished_jobs()
    gates = [gate for gate in run.input.gates if gate.job not in finished]
    objects = [WaitTask(selections, Goal(rule=rule_from(context.policy.readiness)))] if selections else []
    for task in (*objects, *gates):
        # A slow or failed read says nothing about the objects, and gets a second chance.
        for timeout in (0, context.policy.retry_timeout):
            once = task._replace(timeout=timeout, goal=task.goal._replace(min_ready_seconds=0))
            waited = wait_for(context.session, once, label=addon.name)
            if not waited.has_failed_read:
                break
        if not waited.is_met:
            return waited.diagnose(0)
    backends = Backends(context.session.reader)
    return next(filter(None, (backends.why_switched_off(each.target) for each in covered)), "")

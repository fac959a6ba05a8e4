"""Compare add-ons with their clusters: a dry run, one look at readiness, and the bundles that the list lacks."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from ..cluster.errors import Cause, ClusterError
from ..cluster.session import Session
from ..common.errors import SlipwayError
from ..common.objects import Json
from ..common.retry import retrying
from ..common.text import some
from ..common.threads import for_each
from ..plan.outcome import AddonReport
from .addon import Addon
from .rollout import roll_out

# The cluster is meant to be up already, so only a hiccup is waited out.
_FIRST_CONTACT_SECONDS = 2
_MAX_RETRY_SECONDS = 10


def for_drift(addon: Json) -> Json:
    """Nothing is written, so order does not matter, and an add-on that fails hides no other."""

    def impatient(options: Json) -> Json:
        return {**options, "retry_timeout": min(options["retry_timeout"], _MAX_RETRY_SECONDS)}

    return {**impatient(addon), "needs": [], "patch_existing": list(map(impatient, addon["patch_existing"]))}


def find_drift(addons: Sequence[Addon]) -> tuple[list[AddonReport], list[str]]:
    """A report for each add-on, and the bundles that are none of them."""
    by_session: dict[Session, list[Addon]] = {}
    for addon in (addon for addon in addons if addon.status == "selected"):
        by_session.setdefault(addon.context.session, []).append(addon)
    unlisted: set[str] = set()
    reports: dict[str, AddonReport] = {}

    def neighbours(addon: Addon) -> list[Addon]:
        return [other for other in addons if other.server == addon.server]

    def contact(session: Session) -> None:
        trouble = _trouble_with(session)
        for addon in by_session[session] if trouble else ():
            addon.fail(trouble)
        if not trouble:
            unlisted.update(_unlisted(by_session[session][0], neighbours(by_session[session][0])))

    def judge(addon: Addon) -> None:
        reports[addon.name] = _judged(addon, neighbours(addon))

    for_each(list(by_session), contact, workers=len(addons))
    roll_out(addons)
    for_each(addons, judge, workers=len(addons))
    return [reports[addon.name] for addon in addons], sorted(unlisted)


def _trouble_with(session: Session) -> str:
    try:
        retrying(partial(session.client.get, "/version"), timeout=_FIRST_CONTACT_SECONDS)
    except SlipwayError as error:
        # A refusal is an answer too.
        return "" if isinstance(error, ClusterError) and error.cause is Cause.FORBIDDEN else str(error)
    return ""


def _unlisted(addon: Addon, listed: Sequence[Addon]) -> list[str]:
    context = addon.context
    try:
        records, cause = context.other_bundles(), "this user may not list ConfigMaps"
    except SlipwayError as error:
        records, cause = None, str(error)
    if records is None:
        context.warn(f"The bundles of {addon.server} could not be listed: {cause}")
    known = {(each.options["bundle"], each.options["bundle_namespace"]) for each in listed}
    names = sorted(
        f"{each.namespace}/{each.name}" for each in records or () if (each.name, each.namespace) not in known
    )
    if names:
        context.warn(f"{addon.server} has bundles that are not in the list: {some(names, 10)}")
    return names


def _judged(addon: Addon, neighbours: Sequence[Addon]) -> AddonReport:
    report = addon.report()
    if addon.status not in ("applied", "removed"):
        return report
    if addon.why_not_pruned:
        problem = f"it has objects that its input lacks, but {addon.why_not_pruned}"
        return replace(report, status="failed", problem=problem)
    unready = "" if addon.is_removed else addon.look_once(neighbours)
    differs = any(each.changed for each in (*report.passes, *report.patches))
    return replace(report, status="drifted" if differs else "not ready" if unready else "in sync", problem=unready)

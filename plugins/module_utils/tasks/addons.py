"""The `addons` task."""

from __future__ import annotations

import contextlib
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from ..bundles.listing import RecordCache
from ..cluster.session import Session
from ..common.errors import InputError, SlipwayError, raise_faults
from ..common.feedback import Feedback
from ..common.objects import Identity, Json, canonical_json, same_json
from ..common.threads import share_one_heap
from ..engine.dry_run import Planned
from ..fleet.addon import Addon
from ..fleet.approval import approval_of, digest_keys, report_refusals
from ..fleet.drift import find_drift
from ..fleet.rollout import prefetch_charts, roll_out
from ..manifests.load import Manifest
from ..options.addons import ADDONS_SPEC, check_addons, reviewed_options, selected_addons
from ..options.connection import CONNECTION_SPEC
from ..plan.approval import Approved
from ..plan.digests import DigestKey
from ..plan.order import Dependencies
from ..plan.outcome import AddonReport
from ..plan.target import from_manifests
from ..release.input import Input
from ..results.addons import summarise
from ..results.drift import summarise_drift
from .contexts import new_context
from .loading import chart_task, empty_files, for_last_use, load_input, with_lines_of_fields
from .patch import patch_task
from .status import run_status
from .task import Modes, Task
from .wait import wait_task

# For drift, the cluster is meant to be up already.
_MAX_DRIFT_RETRY_SECONDS = 10
_RECORDS_MAX_AGE_SECONDS = 2


class _Entry(NamedTuple):
    """What the dry run of an approved plan and the real run share, such as connections and pulled charts."""

    options: Json
    session: Session
    given: Input
    status: str


def run_addons(options: Json, feedback: Feedback, modes: Modes) -> Json:
    if options["status"]:
        return run_status(options, feedback)
    if not options["addons"]:
        problem = "The list of add-ons is empty. The role bootstrap takes it from `bootstrap_addons`."
        if options["drift"]:
            raise InputError(problem)
        feedback.warn(problem)
    share_one_heap()
    manifests = _load_all(options["addons"], feedback.warn)
    selected = selected_addons(options)
    if options["drift"]:
        modes, options = modes._replace(check=True), {**options, "addons": list(map(_for_drift, options["addons"]))}
    with contextlib.ExitStack() as stack:
        sessions: dict[str, Session] = {}
        entries = []
        for each in options["addons"]:
            name, key = each["name"], _session_key(each)
            if key not in sessions:
                sessions[key] = stack.enter_context(contextlib.closing(_connect(each, feedback)))
            status = "disabled" if not each["enabled"] else "selected" if name in selected else "not selected"
            entries.append(_Entry(each, sessions[key], _input_of(each, sessions[key], manifests[name]), status))
        if options["drift"]:
            addons = _addons(entries, modes)
            reports, unlisted = find_drift(addons)
            _warn_of_disagreements(addons, feedback.warn)
            return summarise_drift(
                _with_error_lines(reports, options), unlisted, feedback.secrets.every, with_diff=modes.diff
            )
        keys = _check_plan(entries, options, feedback, modes) if options["approved"] else {}
        addons = _addons(entries, modes, _approved_by_addon(options["approved"], keys))
        prefetch_charts(addons)
        roll_out(addons)
        _warn_of_disagreements(addons, feedback.warn)
        result = _summary(addons, options, feedback, modes)
        is_to_approve = modes.check and options["for_approval"] and not result["failed"]
        return {**result, "approval": approval_of(addons)} if is_to_approve else result


def _addons(entries: Sequence[_Entry], modes: Modes, approved: Mapping[str, Approved] | None = None) -> list[Addon]:
    # Add-ons with settings of their own still act on the same cluster.
    planned: defaultdict[str, Planned] = defaultdict(Planned)
    records: defaultdict[str, RecordCache] = defaultdict(lambda: RecordCache(_RECORDS_MAX_AGE_SECONDS))
    addons: list[Addon] = []
    for options, session, given, status in entries:
        context = new_context(session, options, modes, options["name"], planned[session.cluster["server"]])
        context = replace(context, records=records[session.cluster["server"]])
        if approved and status == "selected":
            context = replace(context, approved=approved[options["name"]])
        if given.chart and not modes.check:
            given = given._replace(chart=for_last_use(given.chart, options))
        addons.append(Addon(context, given, options["needs"], status, addons))
    return addons


def _approved_by_addon(approval: Json, keys: Mapping[str, DigestKey]) -> dict[str, Approved]:
    digests = frozenset(approval["digests"] if keys else ())
    return {name: Approved(approval["addons"][name], digests, key) for name, key in keys.items()}


def _check_plan(entries: Sequence[_Entry], options: Json, feedback: Feedback, modes: Modes) -> dict[str, DigestKey]:
    """Make a dry run that is held to the approved plan, so that a stale plan is refused before the first write."""
    modes = modes._replace(check=True, diff=False)
    keys = digest_keys(_addons(entries, modes), options["approved"])
    addons = _addons(entries, modes, _approved_by_addon(options["approved"], keys))
    with feedback.without_warnings():
        prefetch_charts(addons)
        roll_out(addons)
        report_refusals(addons)
    if any(each.went_wrong for each in addons):
        cause = _summary(addons, options, feedback, modes)["msg"]
        raise SlipwayError(f"The run cannot be compared with the approved plan, so nothing was written: {cause}")
    for each in entries:
        each.session.reader.clear_cache()
    return keys


def _summary(addons: Sequence[Addon], options: Json, feedback: Feedback, modes: Modes) -> Json:
    reports = _with_error_lines([each.report() for each in addons], options)
    return summarise(reports, feedback.secrets.every, with_diff=modes.diff, check=modes.check)


def _input_of(addon: Json, session: Session, manifests: Sequence[Manifest] | None) -> Input:
    patches = [patch_task(each, session.default_namespace) for each in addon["patch_existing"]]
    gates = [wait_task(each, session.default_namespace) for each in addon["wait_for"]]
    return Input(
        manifests,
        chart_task(addon, session),
        patches,
        gates,
        options=reviewed_options(addon),
        empty_files=empty_files(addon),
    )


def _with_error_lines(reports: Sequence[AddonReport], options: Json) -> list[AddonReport]:
    return [
        replace(report, own=report.own and with_lines_of_fields(report.own, addon))
        for report, addon in zip(reports, options["addons"])
    ]


def _for_drift(addon: Json) -> Json:
    """Return the add-on without `needs` and with short retries. As nothing is written, order does not matter."""

    def with_short_retries(options: Json) -> Json:
        return {**options, "retry_timeout": min(options["retry_timeout"], _MAX_DRIFT_RETRY_SECONDS)}

    return {
        **with_short_retries(addon),
        "needs": [],
        "patch_existing": list(map(with_short_retries, addon["patch_existing"])),
    }


def _session_key(options: Json) -> str:
    """Return a key for the connection settings. Add-ons with the same key share connections and discovery."""
    return canonical_json([options[name] for name in (*CONNECTION_SPEC, "request_timeout", "concurrency")])


def _connect(addon: Json, feedback: Feedback) -> Session:
    try:
        return Session(addon, feedback, concurrency=addon["concurrency"])
    except SlipwayError as error:
        raise InputError(f"add-on {addon['name']}: {error}") from None


def _load_all(addons: Sequence[Json], warn: Callable[[str], None]) -> dict[str, list[Manifest] | None]:
    """Read and check the input of all add-ons, before anything is written."""
    manifests = {}
    faults: list[str] = []
    for addon in addons:
        try:
            manifests[addon["name"]] = loaded = load_input(addon, warn)
            Dependencies(from_manifests(loaded or ()), addon["namespace"] or "default")
        except SlipwayError as error:
            faults += [f"add-on {addon['name']}: {line}" for line in str(error).split("\n")]
    raise_faults(faults)
    return manifests


def _warn_of_disagreements(addons: Sequence[Addon], warn: Callable[[str], None]) -> None:
    """Warn of each object that two add-ons define differently."""
    first: dict[tuple[Identity, str, Session], tuple[str, Json]] = {}
    for addon in addons:
        context = addon.context
        manifests = addon.run.manifests() if context.policy.state == "present" else ()
        for target in from_manifests(manifests):
            if target.defined_kind and (target.is_chart_crd or target.is_rendered):
                # A chart leaves a CRD alone that another chart has changed.
                continue
            resource = context.session.discovery.known(target.api_version, target.identity.kind)
            is_namespaced = resource.namespaced if resource else target.identity.built_in_kind != "Namespace"
            placed = target.with_scope(is_namespaced, context.default_namespace)
            key = (placed.identity, context.policy.field_manager, context.session)
            name, earlier = first.setdefault(key, (addon.name, placed.body))
            if name != addon.name and not same_json(earlier, placed.body):
                warn(
                    f"{placed.identity} differs between the add-ons {name} and {addon.name}, which will undo each other"
                )


ADDONS = Task(
    "addons",
    ADDONS_SPEC,
    check_addons,
    run_addons,
    empty_result={"addons": [], "table": [], "report": {"msg": "", "addons": []}},
    shows_changes=True,
)

"""Carry out each phase of an install. A phase reports failure by raising, or by writing it into the journal.

chart_phases.py has those that only a chart has.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from ..common.errors import SlipwayError
from ..common.objects import Identity, has_ttl
from ..common.text import some
from ..engine.kinds import resolve
from ..formats.record import Inventory
from ..plan.hooks import hooks_for
from ..plan.phases import Phase
from ..plan.target import from_manifests
from ..readiness.verdict import Status
from ..readiness.wait import WaitTask, wait_for
from .resolved import ResolvedInput

if TYPE_CHECKING:
    from .chart import ResolvedChart

_APPLY_EVENTS = ("pre-install", "post-install", "pre-upgrade", "post-upgrade")


def run_phase(phase: Phase, resolved: ResolvedInput) -> None:
    """Carry out one phase. Those of charts are imported only for a chart, since that takes time."""
    if resolved.chart and phase not in _PHASES:
        from .chart_phases import CHART_PHASES

        CHART_PHASES[phase](resolved, resolved.chart)
    else:
        _PHASES[phase](resolved)


def _apply_objects(resolved: ResolvedInput) -> None:
    """Apply the input's objects, and record them."""
    objects = resolved.objects
    objects.apply(resolved.others.awaited_jobs())
    # A renamed Service cannot get its node port or address until the old one is gone.
    if services := objects.blocking_services():
        _delete_dropped(resolved, services, until_gone=True)
        objects.apply_failed_again()
    objects.restore_namespaces()
    objects.record()


def _patch_existing(resolved: ResolvedInput) -> None:
    """Send each patch of the add-on's `patch_existing`, up to the first that fails."""
    context = resolved.context
    # The plan has said of these patches that their objects did not exist yet, so it could not show their effect.
    untried = context.approved.stored["untried_patches"] if context.approved else ()
    for index, task in enumerate(resolved.input.patches):
        if not context.journal.failed:
            from ..engine.patch import patch_selection

            report = patch_selection(replace(context, approved=None) if index in untried else context, task)
            context.journal.patches.append(report)


def _wait_for_objects(resolved: ResolvedInput) -> None:
    """Wait until the objects are ready. If that fails, add a problem that lists the post hooks which have not run."""
    journal, chart = resolved.context.journal, resolved.chart
    resolved.objects.wait_until_ready()
    if journal.failed and chart and (hooks := hooks_for(f"post-{chart.state.event}", chart.hooks)):
        journal.problems.append(
            f"The chart's post hooks have not run, since they come after the wait: "
            f"{some([each.identity for each in from_manifests(hooks)])}. If the objects need their work, "
            "use `wait_exclude` or `wait: false`."
        )


def _wait_for_gates(resolved: ResolvedInput) -> None:
    """Wait for the entries of the add-on's `wait_for` in order, up to the first that fails.

    Skip a Job with a TTL that this or another add-on has seen succeed, since it may be gone by now.
    """
    for gate in resolved.input.gates:
        is_finished_job = gate.job and gate.job in resolved.others.finished_jobs()
        if not (resolved.context.journal.failed or is_finished_job):
            _wait_for_gate(resolved, gate)


def _wait_for_gate(resolved: ResolvedInput, gate: WaitTask) -> None:
    """Wait for one entry of `wait_for`, and record how the run's own Jobs with a TTL have ended."""
    context, journal = resolved.context, resolved.context.journal
    waited = context.cluster.unless_check_mode(partial(wait_for, context.session, gate, label=context.label))
    if waited is None:
        return
    journal.gate_failure = "" if waited.is_met else waited.diagnose()
    if gate.goal.state != "ready":
        return
    # A Job that its TTL removes would run again next time, unless the record says that it has succeeded.
    verdicts = {each.identity: each.verdict for each in waited.objects}
    jobs = [each.target for each in journal if has_ttl(each.target.body) and each.target.identity in verdicts]
    for job in jobs:
        is_ready = verdicts[job.identity].status is Status.READY
        journal.set_readiness(
            job, is_ready=is_ready, why_not_ready="" if is_ready else "not ready: a gate gave up on it"
        )
    if jobs:
        resolved.objects.record()


def _restart_for_other_addons(resolved: ResolvedInput) -> None:
    """Restart the workloads whose ConfigMaps and Secrets a later add-on has changed, and wait for them."""
    objects = resolved.objects
    if objects.restart_for_other_addons():
        objects.record()
        objects.wait_until_ready()


def _prune(resolved: ResolvedInput) -> None:
    _delete_dropped(resolved, resolved.objects.dropped())


def _delete_dropped(resolved: ResolvedInput, dropped: Inventory, *, until_gone: bool = False) -> None:
    """Prune those of the entries that the run has not tried yet. Refuse to if an input file is empty."""
    context, objects = resolved.context, resolved.objects
    dropped = {identity: entry for identity, entry in dropped.items() if not context.journal.has_tried(identity)}
    if not dropped:
        return
    if resolved.input.empty_files:
        raise SlipwayError(
            f"{some(resolved.input.empty_files)} is empty, as after a failed export, so {some(list(dropped))} is not "
            "pruned. If the file is meant to have no objects, delete it or put a comment into it."
        )
    from ..plan.removal import OtherUsers
    from .prune import Removal

    users = OtherUsers(dependents=objects.needed_by, released=_released(resolved.chart) if resolved.chart else {})
    removal = Removal(context, resolved.bundle, dropped)
    removal.run(resolved.others, users, objects.wait, until_gone=until_gone)
    context.warn_of_kept(removal.prevented_losses)


def _released(chart: ResolvedChart) -> dict[Identity, str]:
    """Return the objects that the chart still has, but the bundle no longer manages, each with the reason."""
    hooks = [each for event in _APPLY_EVENTS for each in hooks_for(event, chart.hooks)]
    skipped = chart.render.crds if chart.renderer.task.crds == "skip" else ()
    reasons = {"the chart has made a hook of it": hooks, "`crds: skip` leaves it alone": skipped}
    context = chart.renderer.context
    return {each.identity: reason for reason, found in reasons.items() for each in resolve(context, found)}


def _drop_render(resolved: ResolvedInput) -> None:
    """Delete the saved render of a bundle that no longer has a chart, unless another add-on may be taking it over."""
    bundle = resolved.bundle
    if bundle and not (resolved.others.unknown() or bundle.keeps_passwords):
        bundle.drop_render()


_PHASES: dict[Phase, Callable[[ResolvedInput], None]] = {
    Phase.FOUNDATIONS: lambda resolved: resolved.objects.apply_foundations(),
    Phase.OBJECTS: _apply_objects,
    Phase.PATCHES: _patch_existing,
    Phase.WAIT: _wait_for_objects,
    Phase.GATES: _wait_for_gates,
    Phase.RESTART: _restart_for_other_addons,
    Phase.PRUNE: _prune,
    Phase.DROP_RENDER: _drop_render,
}

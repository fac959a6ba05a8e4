"""Resolve an input that has a chart, and carry out the phases that only a chart has."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from ..engine.context import Context
from ..formats.render import RenderStatus
from ..plan.hooks import RUNS_TO_COMPLETION
from ..plan.intent import intent_of
from ..plan.phases import Phase
from ..plan.target import from_manifests
from .amending import with_overrides
from .chart import ResolvedChart, with_kept_values
from .hooks import run_hooks
from .input import Input, OtherAddons
from .objects import Objects
from .resolved import ResolvedInput, due_phases
from .takeover import retire_helm_release


def resolve_chart_input(context: Context, given: Input, others: OtherAddons, chart: ResolvedChart) -> ResolvedInput:
    """Prepare a chart's objects, and list the phases that are due.

    A reused render first takes in the changes that the chart would keep. It is then checked against an approved plan.
    """
    event = chart.state.event
    # Hooks need their namespaces too.
    hook_namespaces = {context.default_namespace, *(each.identity.namespace for each in from_manifests(chart.hooks))}
    namespaces = hook_namespaces if event else set()
    objects = Objects(context, chart.bundle, chart.targets(), others, namespaces)
    # Applying an earlier render would undo a change that the chart itself might keep, such as a rotated password.
    # Its lookups are None if they are not known, and then it may have some.
    may_keep_changes = chart.is_reused and (chart.render.lookups != [] or chart.has_results_of_hooks)
    overridden = objects.overridden() if may_keep_changes and context.policy.on_conflict != "keep" else []
    # A CRD has rules of its own for being kept.
    if overridden := [each for each in overridden if not each.target.defined_kind]:
        chart = with_kept_values(chart, overridden)
        objects = Objects(context, chart.bundle, chart.targets(), others, namespaces)
    elif event:
        objects.forget_reads()
    if context.approved:
        is_due = chart.render.status is not RenderStatus.DEPLOYED
        context.approved.check_render(chart.rendered(), is_due=is_due, replay=chart.render_again if is_due else None)
    phases = due_phases(
        context, intent_of(context.policy, chart.objects, has_unrendered_chart=False), chart.state, objects
    )
    return ResolvedInput(context, given, others, chart.bundle, chart, objects, phases)


# The phases


def _save_render(_resolved: ResolvedInput, chart: ResolvedChart) -> None:
    """Save the render if it differs from the saved one, and record the objects that are taken over with it."""
    render, saved = chart.render, chart.saved
    # A render that only takes in what the cluster has already is not reported as a change.
    is_only_amended = (
        saved is not None
        and chart.is_drift_only
        and (render.objects, render.missing_apis) != (saved.objects, saved.missing_apis)
        and render.run_hooks == saved.run_hooks
    )
    chart.bundle.save_render(render if render != saved else None, chart.inherited(), is_change=not is_only_amended)


def _run_hooks(moment: str, resolved: ResolvedInput, chart: ResolvedChart) -> None:
    run_hooks(resolved.context, f"{moment}-{chart.state.event}", chart.hooks, chart.bundle.at_start)


def _mark_deployed(resolved: ResolvedInput, chart: ResolvedChart) -> None:
    """Mark the saved render as deployed. It takes in what post hooks have written to its objects, which is no drift."""
    context, render = resolved.context, chart.render
    has_run_job = any(
        each.event.startswith("post-") and each.identity.kind in RUNS_TO_COMPLETION for each in context.journal.hooks
    )
    if has_run_job:
        render = with_overrides(render, context.cluster.unless_check_mode(resolved.objects.overridden) or ())
    resolved.objects.forget_reads()
    if render == chart.render:
        chart.bundle.set_status(RenderStatus.DEPLOYED)
    else:
        chart.bundle.save_render(replace(render, status=RenderStatus.DEPLOYED), {})


CHART_PHASES: dict[Phase, Callable[[ResolvedInput, ResolvedChart], None]] = {
    Phase.SAVE_RENDER: _save_render,
    Phase.PRE_HOOKS: partial(_run_hooks, "pre"),
    Phase.POST_HOOKS: partial(_run_hooks, "post"),
    Phase.MARK_DEPLOYED: _mark_deployed,
    Phase.RETIRE_HELM: lambda resolved, chart: retire_helm_release(resolved.context, chart.helm),
}

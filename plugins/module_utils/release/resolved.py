"""Resolve an install's input into one frozen value, before anything is written. Every phase is a function of it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from ..bundles.bundle import Bundle
from ..engine.context import Context
from ..formats.render import RenderStatus
from ..plan.intent import Intent, intent_of
from ..plan.phases import Phase, Phases, ReleaseState, phases_of
from ..plan.target import Target, from_manifests
from .chart import ResolvedChart, with_kept_values
from .input import Input, OtherAddons
from .objects import Objects


@dataclass(frozen=True)
class ResolvedInput:
    """What is decided before the first write. The phases note their progress in the journal and in `bundle`."""

    context: Context
    input: Input
    others: OtherAddons
    # None for a task that has no bundle, or no objects.
    bundle: Bundle | None
    chart: ResolvedChart | None
    objects: Objects
    phases: Phases

    def has_writes_in_removal(self) -> bool:
        """Return whether any of the phases in `phases.removing` may write."""
        return bool(self.objects.dropped() or set(self.phases.removing) - {Phase.PRUNE})


def resolve_manifest_input(
    context: Context, given: Input, others: OtherAddons, bundle: Bundle | None, targets: Sequence[Target]
) -> ResolvedInput:
    objects = Objects(context, bundle, targets, others)
    intent = intent_of(context.policy, given.manifests, has_unrendered_chart=False)
    state = ReleaseState(has_render=bool(bundle and bundle.has_render))
    return ResolvedInput(context, given, others, bundle, None, objects, _phases(context, intent, state, objects))


def resolve_chart_input(context: Context, given: Input, others: OtherAddons, chart: ResolvedChart) -> ResolvedInput:
    """Compare the chart's objects with the cluster where that is needed, and check them against an approved plan."""
    event = chart.state.event
    # Hooks need their namespaces too.
    hook_namespaces = {context.default_namespace, *(each.identity.namespace for each in from_manifests(chart.hooks))}
    namespaces = hook_namespaces if event else set()
    objects = Objects(context, chart.bundle, chart.targets(), others, namespaces)
    # Applying an earlier render would undo a change that the chart itself might keep, such as a rotated password.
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
    phases = _phases(
        context, intent_of(context.policy, chart.objects, has_unrendered_chart=False), chart.state, objects
    )
    return ResolvedInput(context, given, others, chart.bundle, chart, objects, phases)


def _phases(context: Context, intent: Intent, state: ReleaseState, objects: Objects) -> Phases:
    if intent.is_empty:
        consequence = ", so nothing is pruned" if context.policy.prune else ""
        context.warn(f"{context.label or 'The input'} has no objects{consequence}")
    return phases_of(intent, state._replace(uses_config_of_others=objects.uses_config_of_others))

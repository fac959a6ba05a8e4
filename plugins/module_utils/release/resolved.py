"""Resolve an install's input into one frozen value, before anything is written. Every phase is a function of it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ..engine.context import Context
from ..plan.intent import Intent, intent_of
from ..plan.phases import Phase, Phases, ReleaseState, phases_of
from ..plan.target import Target
from .input import Input, OtherAddons
from .objects import Objects

if TYPE_CHECKING:
    from ..bundles.bundle import Bundle
    from .chart import ResolvedChart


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
    """Prepare the objects and list the phases for an input without a chart. chart_phases.py does so for a chart.

    This may read ConfigMaps and Secrets for `restart_on_change`, and writes nothing.
    """
    objects = Objects(context, bundle, targets, others)
    intent = intent_of(context.policy, given.manifests, has_unrendered_chart=False)
    state = ReleaseState(has_render=bool(bundle and bundle.has_render))
    return ResolvedInput(context, given, others, bundle, None, objects, due_phases(context, intent, state, objects))


def due_phases(context: Context, intent: Intent, state: ReleaseState, objects: Objects) -> Phases:
    """Return the phases to run, and warn if the input has no objects."""
    if intent.is_empty:
        consequence = ", so nothing is pruned" if context.policy.prune else ""
        context.warn(f"{context.label or 'The input'} has no objects{consequence}")
    return phases_of(intent, state._replace(uses_config_of_others=objects.uses_config_of_others))

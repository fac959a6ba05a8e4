"""Decide which phases an install or a teardown goes through, in order. A run stops at the first that fails."""

from __future__ import annotations

import enum
from collections.abc import Mapping
from typing import NamedTuple

from ..formats.render import RenderStatus
from .intent import Intent, Scope

EVENTS = {RenderStatus.PENDING_INSTALL: "install", RenderStatus.PENDING_UPGRADE: "upgrade"}


class Phase(enum.Enum):
    SAVE_RENDER = enum.auto()
    # Apply the namespaces and the chart's crds/, which the hooks may need.
    FOUNDATIONS = enum.auto()
    PRE_HOOKS = enum.auto()
    OBJECTS = enum.auto()
    PATCHES = enum.auto()
    WAIT = enum.auto()
    POST_HOOKS = enum.auto()
    MARK_DEPLOYED = enum.auto()
    # Wait for the add-on's `wait_for`.
    GATES = enum.auto()
    # Restart the workloads whose ConfigMaps and Secrets a later add-on has changed.
    RESTART = enum.auto()
    PRUNE = enum.auto()
    MARK_UNINSTALLING = enum.auto()
    DELETE = enum.auto()
    # Delete Helm's own Secrets of a release that has been taken over.
    RETIRE_HELM = enum.auto()
    DROP_RENDER = enum.auto()
    DELETE_KEPT = enum.auto()


class ReleaseState(NamedTuple):
    """What a run has found out about its bundle before it writes."""

    # The status of the render to apply or to tear down. None without a chart.
    status: RenderStatus | None = None
    runs_hooks: bool = False
    has_pre_hooks: bool = False
    is_render_unsaved: bool = False
    # The record lists a saved render.
    has_render: bool = False
    helm_has_release: bool = False
    # Its workloads restart for configuration that another add-on may write.
    uses_config_of_others: bool = False

    @property
    def event(self) -> str:
        """Return "install" or "upgrade" if the hooks of that event are due, and otherwise an empty string."""
        return EVENTS.get(self.status, "") if self.status and self.runs_hooks else ""


class Phases(NamedTuple):
    """A list of add-ons takes each one through `adding` before any starts `removing`.

    `removing` also has the restarts that must wait for the other add-ons.
    """

    adding: list[Phase]
    removing: list[Phase]

    def all(self) -> set[Phase]:
        return {*self.adding, *self.removing}


def phases_of(intent: Intent, state: ReleaseState) -> Phases:
    """Return the phases that are due for a task, given what its bundle has now."""
    if intent.is_absent:
        return Phases([], _teardown(intent, state))
    has_objects, has_chart = intent.scope is not Scope.NOTHING, state.status is not None
    adding = {
        # This comes first, so that after a killed run the next one finds the passwords that were applied.
        Phase.SAVE_RENDER: has_chart and (state.is_render_unsaved or state.helm_has_release or not state.has_render),
        Phase.FOUNDATIONS: state.event and (state.has_pre_hooks or not has_objects),
        Phase.PRE_HOOKS: state.event and state.has_pre_hooks,
        Phase.OBJECTS: has_objects,
        Phase.PATCHES: True,
        Phase.WAIT: has_objects,
        Phase.POST_HOOKS: state.event,
        Phase.MARK_DEPLOYED: has_chart and state.status is not RenderStatus.DEPLOYED,
        Phase.GATES: True,
    }
    removing = {
        Phase.RESTART: state.uses_config_of_others,
        Phase.PRUNE: intent.scope is Scope.BUNDLE,
        Phase.RETIRE_HELM: state.helm_has_release,
        Phase.DROP_RENDER: intent.scope is Scope.BUNDLE and state.has_render and not has_chart,
    }
    return Phases(_due(adding), _due(removing))


def _teardown(intent: Intent, state: ReleaseState) -> list[Phase]:
    """Return the phases of `state: absent`. Hooks and the saved render matter only if a whole chart is removed."""
    is_uninstall = intent.scope is Scope.BUNDLE and state.has_render
    is_beginning = is_uninstall and state.status not in (None, RenderStatus.UNINSTALLING)
    return _due(
        {
            Phase.PRE_HOOKS: is_beginning and state.runs_hooks,
            # The pre-delete hooks must not run twice, since what they need is about to be deleted.
            Phase.MARK_UNINSTALLING: is_beginning,
            Phase.DELETE: intent.scope is not Scope.NOTHING,
            Phase.POST_HOOKS: is_uninstall and state.runs_hooks,
            Phase.RETIRE_HELM: is_uninstall and state.helm_has_release,
            Phase.DROP_RENDER: is_uninstall,
            # A namespace may have been kept only for the hooks or the saved render.
            Phase.DELETE_KEPT: is_uninstall,
        }
    )


def _due(conditions: Mapping[Phase, object]) -> list[Phase]:
    return [phase for phase, is_due in conditions.items() if is_due]

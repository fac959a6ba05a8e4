"""The steps of a run, in order. A run stops at the first one that fails."""

from __future__ import annotations

import enum
from collections.abc import Mapping
from typing import NamedTuple

from ..bundles.render import Status
from .intent import Intent, Scope


class Phase(enum.Enum):
    SAVE_RENDER = enum.auto()
    FOUNDATIONS = enum.auto()
    PRE_HOOKS = enum.auto()
    OBJECTS = enum.auto()
    PATCHES = enum.auto()
    WAIT = enum.auto()
    POST_HOOKS = enum.auto()
    MARK_DEPLOYED = enum.auto()
    GATES = enum.auto()
    FOLLOW = enum.auto()
    PRUNE = enum.auto()
    MARK_UNINSTALLING = enum.auto()
    DELETE = enum.auto()
    RETIRE_HELM = enum.auto()
    DROP_RENDER = enum.auto()
    DELETE_KEPT = enum.auto()


class Standing(NamedTuple):
    """What a run has found out about its bundle before it writes."""

    # Of the render to apply or to tear down. None without one.
    status: Status | None = None
    runs_hooks: bool = False
    has_pre_hooks: bool = False
    is_render_unsaved: bool = False
    # The record lists a saved render.
    has_render: bool = False
    helm_has_release: bool = False
    # Its workloads restart for configuration that another add-on may write.
    follows_others: bool = False

    @property
    def event(self) -> str:
        """Whose hooks are due in an apply."""
        events = {Status.PENDING_INSTALL: "install", Status.PENDING_UPGRADE: "upgrade"}
        return events.get(self.status, "") if self.status and self.runs_hooks else ""


class Phases(NamedTuple):
    """A bootstrap takes every add-on through `adding` before any starts `removing`."""

    adding: list[Phase]
    removing: list[Phase]


def phases_of(intent: Intent, standing: Standing) -> Phases:
    if intent.is_absent:
        return Phases([], _teardown(intent, standing))
    has_objects, has_chart = intent.scope is not Scope.NOTHING, standing.status is not None
    adding = {
        # First, so that a run which is cut off finds the passwords that it has applied.
        Phase.SAVE_RENDER: has_chart
        and (standing.is_render_unsaved or standing.helm_has_release or not standing.has_render),
        Phase.FOUNDATIONS: standing.event and (standing.has_pre_hooks or not has_objects),
        Phase.PRE_HOOKS: standing.event and standing.has_pre_hooks,
        Phase.OBJECTS: has_objects,
        Phase.PATCHES: True,
        Phase.WAIT: has_objects,
        Phase.POST_HOOKS: standing.event,
        Phase.MARK_DEPLOYED: has_chart and standing.status is not Status.DEPLOYED,
        Phase.GATES: True,
    }
    removing = {
        Phase.FOLLOW: standing.follows_others,
        Phase.PRUNE: intent.scope is Scope.BUNDLE,
        Phase.RETIRE_HELM: standing.helm_has_release,
        Phase.DROP_RENDER: intent.scope is Scope.BUNDLE and standing.has_render and not has_chart,
    }
    return Phases(_due(adding), _due(removing))


def _teardown(intent: Intent, standing: Standing) -> list[Phase]:
    is_uninstall = intent.scope is Scope.BUNDLE and standing.has_render
    is_beginning = is_uninstall and standing.status not in (None, Status.UNINSTALLING)
    return _due(
        {
            Phase.PRE_HOOKS: is_beginning and standing.runs_hooks,
            # What the hooks need may soon be gone, so they could not run again.
            Phase.MARK_UNINSTALLING: is_beginning,
            Phase.DELETE: intent.scope is not Scope.NOTHING,
            Phase.POST_HOOKS: is_uninstall and standing.runs_hooks,
            Phase.RETIRE_HELM: is_uninstall and standing.helm_has_release,
            Phase.DROP_RENDER: is_uninstall,
            # A namespace may have been kept only for the hooks or the saved render.
            Phase.DELETE_KEPT: is_uninstall,
        }
    )


def _due(conditions: Mapping[Phase, object]) -> list[Phase]:
    return [phase for phase, is_due in conditions.items() if is_due]

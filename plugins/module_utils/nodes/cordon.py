"""Cordon and uncordon the nodes of a task."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from ..common.errors import SlipwayError
from ..common.objects import Json, identity_of
from ..common.resources import NODES
from ..engine.context import Context, step_for
from ..plan.cordon import Cordon, Standing, after, patch_to, standing_of
from ..plan.desired import Desired, by_name
from ..plan.operations import Patch, Pin
from ..plan.outcome import Action
from ..plan.patch import MERGE_PATCH

Change = Callable[[Standing], Standing]


class Nodes:
    def __init__(self, context: Context, bodies: Sequence[Json]) -> None:
        self._context = context
        # Each as it was last seen.
        self.live = {replace(by_name(identity_of(each), "v1", "drain"), resource=NODES): each for each in bodies}
        context.journal.expect(list(self.live))

    @property
    def names(self) -> list[str]:
        return [each.identity.name for each in self.live]

    def standings(self) -> dict[Desired, Standing]:
        return {target: standing_of(live) for target, live in self.live.items()}

    def read(self, target: Desired) -> Json:
        live = self._context.cluster.find(target)
        if live is None:
            raise SlipwayError(f"{target.identity} has been deleted")
        self.live[target] = live
        return live

    def bring_to(self, state: str) -> None:
        self.change(partial(after, state))
        for target, standing in self.standings().items():
            if state == "restored" and standing.cordon is Cordon.FOREIGN:
                self._context.journal.conclude(target, Action.KEPT, "someone else has cordoned it")

    def change(self, change: Change) -> None:
        self._context.run_steps({each: step_for(each, partial(self._attempt, change)) for each in self.live})

    def _attempt(self, change: Change, target: Desired) -> None:
        context = self._context
        context.journal.begin(target)
        live = self.read(target)
        now = standing_of(live)
        if (wanted := change(now)) != now:
            is_visible = (wanted.cordon is Cordon.NONE) != (now.cordon is Cordon.NONE)
            # The version keeps a cordon that someone sets just now from passing for ours.
            action = Action.UPDATED if is_visible else None
            patch = Patch(target, action, patch_to(wanted), live, pin=Pin.VERSION, content_type=MERGE_PATCH)
            self.live[target] = context.write(replace(patch, expected=context.cluster.try_patch(patch))).body
        context.journal.conclude(target, Action.UNCHANGED)

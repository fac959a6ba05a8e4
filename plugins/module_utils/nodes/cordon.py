"""Cordon and uncordon the nodes of a task."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from ..common.errors import SlipwayError
from ..common.objects import Json, identity_of
from ..common.resources import NODES
from ..engine.context import Context, step_for
from ..plan.cordon import Cordon, CordonState, Maintenance, cordon_state_of, patch_to
from ..plan.operations import Patch, Precondition
from ..plan.outcome import Action
from ..plan.patch import MERGE_PATCH
from ..plan.target import Target, by_name

Change = Callable[[CordonState], CordonState]


class Nodes:
    def __init__(self, context: Context, bodies: Sequence[Json], run: Maintenance) -> None:
        self._context = context
        self.run = run
        # Each as it was last seen.
        self.live = {replace(by_name(identity_of(each), "v1", "drain"), resource=NODES): each for each in bodies}
        context.journal.expect(list(self.live))

    @property
    def names(self) -> list[str]:
        return [each.identity.name for each in self.live]

    def cordon_states(self) -> dict[Target, CordonState]:
        return {target: cordon_state_of(live) for target, live in self.live.items()}

    def read(self, target: Target) -> Json:
        live = self._context.cluster.find(target)
        if live is None:
            raise SlipwayError(f"{target.identity} has been deleted")
        self.live[target] = live
        return live

    def others(self) -> list[Json]:
        return [each for each in self._context.cluster.items(NODES) if identity_of(each).name not in self.names]

    def note_foreign_cordons(self) -> None:
        for target, cordon_state in self.cordon_states().items():
            if cordon_state.cordon is Cordon.FOREIGN and not self._context.journal[target].error:
                self._context.journal.set_result(target, Action.KEPT, "someone else has cordoned it")

    def change(self, change: Change) -> None:
        """Patch each node to the state that `change` returns for its current one."""
        self._context.run_steps({each: step_for(each, partial(self._attempt, change)) for each in self.live})

    def clean_up(self, change: Change) -> None:
        """Make the task's last change without hiding an earlier error, and say so if our cordon is left behind."""
        journal = self._context.journal
        errors = {each: journal[each].error for each in self.live}
        self.change(change)
        for target, cordon_state in self.cordon_states().items():
            history = journal[target]
            if history.error and (cordon_state.is_ours or any(not each.reply for each in history.writes)):
                advice = "Run the task again, or undo the cordon with `state: restored`."
                journal.problems.insert(0, f"{target.identity} is still cordoned, as far as is known. {advice}")
            if error := errors[target]:
                journal.fail(target, error)

    def _attempt(self, change: Change, target: Target) -> None:
        context = self._context
        context.journal.begin(target)
        # At the first attempt, the task has only just read it.
        live = self.live[target] if context.journal[target].attempts == 1 else self.read(target)
        now = cordon_state_of(live)
        if (wanted := change(now)) != now:
            is_visible = (wanted.cordon is Cordon.NONE) != (now.cordon is Cordon.NONE)
            # The version keeps a cordon that someone sets just now from passing for ours.
            action = Action.UPDATED if is_visible else None
            patch = Patch(
                target, action, patch_to(wanted), live, precondition=Precondition.VERSION, content_type=MERGE_PATCH
            )
            self.live[target] = context.write(replace(patch, expected=context.cluster.dry_run_patch(patch))).body
        context.journal.set_result(target, Action.UNCHANGED)

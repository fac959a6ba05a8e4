"""Run a chart's hooks for one event, one by one."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from ..common.errors import SlipwayError
from ..common.objects import Json, is_terminating
from ..engine.batch import Batch
from ..engine.context import Context
from ..engine.delete import delete, in_waves
from ..engine.kinds import resolve
from ..formats.record import Inventory
from ..manifests.load import Manifest
from ..plan.affected import Purpose
from ..plan.digests import Rendered
from ..plan.hooks import RUNS_TO_COMPLETION, has_delete_policy, hooks_for, must_replace
from ..plan.journal import History
from ..plan.operations import Delete, Precondition
from ..plan.outcome import Action, HookOutcome
from ..plan.target import Role, Target, from_manifests
from ..readiness.goal import Goal
from ..readiness.rules import judge_hook
from ..readiness.selection import Expected, select_each
from ..readiness.wait import WaitTask, wait_for


def run_hooks(context: Context, event: str, manifests: Sequence[Manifest], inventory: Inventory) -> None:
    """Apply each hook of the event, wait for it, and follow its delete policy. Raise at the first that fails.

    A hook may replace an object in the bundle's `inventory`, as when a chart has turned that object into a hook.
    """
    # Hooks are not recorded, and the task's options for its objects do not hold for them.
    context = context.with_policy(
        state="present", bundle=None, wait=False, rollback=False, ignore_fields=None, on_conflict="force"
    )
    done: list[History] = []
    for manifest in hooks_for(event, manifests):
        [hook] = (replace(each, role=Role.HOOK) for each in resolve(context, [manifest]))
        own, outcome = (
            context.with_sub_journal(),
            HookOutcome(event, hook.identity, hook.api_version, "failed", hook.body),
        )
        try:
            _delete_earlier_hook(context, hook, inventory)
            _apply(own, hook)
            action = (
                context.cluster.unless_check_mode(partial(_await_completion, context, own.journal[hook])) or "would run"
            )
        except SlipwayError as error:
            context.journal.hooks.append(outcome)
            _clean_up(context, [own.journal[hook]], "hook-failed")
            _clean_up(context, done, "hook-succeeded")
            raise SlipwayError(f"{event} hook: {error}") from None
        context.journal.hooks.append(replace(outcome, action=action))
        done.append(own.journal[hook])
    # They are deleted only now, so that a hook's ServiceAccount outlives its Job.
    _clean_up(context, done, "hook-succeeded")


def as_rendered(
    context: Context, objects: Sequence[Manifest], hooks: Sequence[Manifest], events: Sequence[str]
) -> list[Rendered]:
    """Return a chart's objects, and its hooks for these events, in the form that an approval compares."""
    groups = {"": objects, **{event: hooks_for(event, hooks) for event in events}}
    placed = ((event, each) for event in groups for each in from_manifests(groups[event]))
    # The scope of a kind may not be known yet, so every identity gets a namespace.
    return [
        Rendered(event, each.with_scope(True, context.default_namespace).identity, each.body) for event, each in placed
    ]


def _delete_earlier_hook(context: Context, hook: Target, inventory: Inventory) -> None:
    """Delete the object that has the hook's name, and wait until it is gone, if `must_replace` says so.

    That is so for every Job and Pod, and for other kinds under the policy `before-hook-creation`, unless they are
    protected. It raises if the object is someone else's.
    """
    live = context.retry(f"reading {hook.identity}", partial(context.cluster.find, hook)) if hook.resource else None
    if live and not is_terminating(live):
        entry = inventory.get(hook.identity)
        is_in_inventory = entry is not None and entry.is_known_ours and entry.is_about(live)
        if must_replace(hook.identity, hook.body, live, context.policy, is_in_inventory=is_in_inventory):
            _delete(context, hook, live, until_gone=True)


def _apply(context: Context, hook: Target) -> None:
    """Apply one hook as any other object is applied, and raise if that fails."""
    Batch(context, [hook]).run([hook])
    if context.journal.failed:
        cause = context.journal[hook].error or context.journal.problems[0]
        raise SlipwayError(f"{hook.identity} ({hook.source}) failed: {cause}")


def _await_completion(context: Context, history: History) -> str:
    """Wait until a hook that is a Job or a Pod has succeeded, even with `wait: false`. Raise if it does not.

    Return the action to report for the hook. Check mode does not call this, and reports "would run" instead.
    """
    hook = history.target
    if hook.identity.built_in_kind in RUNS_TO_COMPLETION:
        goal = Goal(fields={"/status/phase": "Succeeded"}) if hook.identity.kind == "Pod" else Goal()
        expected = Expected.of(hook.api_version, hook.identity, history.uid, is_new=True)
        task = WaitTask(select_each([expected]), goal._replace(rule=judge_hook), context.policy.wait_timeout)
        result = wait_for(context.session, task, label=context.label)
        if not result.is_met:
            raise SlipwayError(result.diagnose())
    return "succeeded"


def _clean_up(context: Context, histories: Sequence[History], delete_policy: str) -> None:
    """Delete the hooks that have this delete policy. A failure is only a warning, since the next run replaces them."""
    for history in reversed(histories):
        hook = history.target
        is_ours = history.uid and (history.ownership is None or history.ownership.is_ours)
        if is_ours and not hook.defined_kind and has_delete_policy(hook.body, delete_policy):
            try:
                # A claim that this event has just created holds only the scratch data that the chart asks to delete.
                is_scratch = history.action is Action.CREATED and hook.identity.built_in_kind != "Namespace"
                live = {**hook.body, "metadata": {**hook.body["metadata"], "uid": history.uid}}
                _delete(
                    context, hook, live, until_gone=False, purpose=Purpose.INTENDED if is_scratch else Purpose.APPLY
                )
            except SlipwayError as error:
                context.warn(f"The hook {error}")


def _delete(context: Context, hook: Target, live: Json, *, until_gone: bool, purpose: Purpose = Purpose.APPLY) -> None:
    """Delete a hook, in a journal of its own so that the result does not list it. Raise if that fails."""
    context, operation = (
        context.with_sub_journal(),
        Delete(hook, Action.DELETED, before=live, precondition=Precondition.UID, purpose=purpose),
    )
    context.journal.set_live_object(hook, live)
    in_waves(context, [hook], lambda _hook: delete(context, operation), until_gone=until_gone)
    if error := context.journal[hook].error:
        raise SlipwayError(f"{hook.identity} could not be deleted: {error}")

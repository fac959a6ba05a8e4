"""Patch the objects that a selection names, for the module `patch` and for `patch_existing`.

Once they are found, each goes through the same steps as an apply: get, decide, dry run, write.
"""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from ..cluster.errors import Cause, ClusterError, ignoring
from ..common.errors import SlipwayError, TransientError
from ..common.objects import Json, same_json, version_of, without_server_metadata
from ..common.redaction import secret_values
from ..common.resources import Resource
from ..common.retry import retry_on_conflict
from ..common.text import some
from ..common.trees import leaves_of
from ..plan.affected import Purpose
from ..plan.operations import Patch, Precondition
from ..plan.outcome import Action, Report
from ..plan.patch import Edits, PatchBody, check_fit, plan_patch
from ..plan.policy import Policy
from ..plan.target import Target, by_name
from ..query.select import Match, describe_absence, find_again, find_selected, names_one
from ..readiness.goal import Goal
from ..readiness.selection import Selection
from .context import Context, Result, step_for
from .wait import Wait

# After these, the scheduler takes over, and `retry_timeout` applies.
_RETRIES_BEFORE_BACKOFF = 4


class PatchTask(NamedTuple):
    selection: Selection
    edits: Edits
    policy: Policy


def patch_selection(context: Context, task: PatchTask) -> Report:
    cluster = context.cluster.writing_as(task.policy.field_manager)
    context = replace(context.with_sub_journal(), policy=task.policy, cluster=cluster)
    with context.noting_failure():
        found = {
            replace(by_name(each.identity, each.resource.api_version, "patch"), resource=each.resource): each
            for each in _await_targets(context, task)
        }
        context.journal.expect(list(found))
        context.run_steps({each: step_for(each, partial(_attempt, context, task, found[each])) for each in found})
        if found and not context.journal.failed:
            wait = Wait(context)
            wait.until(Goal(), [each for each in found if context.journal[each].succeeded])
            wait.announce("ready")
    return context.journal.report(task.policy.field_manager)


def _await_targets(context: Context, task: PatchTask) -> list[Match]:
    """Return the objects to patch, and wait for one if there is none yet."""
    session, selection, absence = context.session, task.selection, ""

    def find() -> list[Match]:
        nonlocal absence
        try:
            resource, matches = find_selected(session, selection, may_guess=False)
            check_fit(resource, task.edits)
            absence = describe_absence(resource, selection)
            return _after_earlier_writes(context, resource, selection, matches)
        except ClusterError as error:
            if error.cause is not Cause.KIND_NOT_SERVED:
                raise
            absence = str(error)
            return []

    def find_or_raise() -> list[Match]:
        if targets := find():
            return targets
        raise TransientError(absence)

    try:
        targets = context.retry(f"looking for {selection.kind}", find) or context.cluster.unless_check_mode(
            partial(context.retry, "waiting to patch", find_or_raise)
        )
    except TransientError:
        raise SlipwayError(f"Nothing to patch after {task.policy.retry_timeout:g}s: {absence}") from None
    if not targets:
        # What would have created it has had no effect either.
        message = context.journal.untried = f"Check mode could not try the patch: {absence}. A real run waits for it."
        context.warn(f"{context.label}: {message}" if context.label else message)
    return targets or []


def _after_earlier_writes(
    context: Context, resource: Resource, selection: Selection, found: list[Match]
) -> list[Match]:
    """Return the objects as the earlier steps of check mode would have left them."""
    written, known = context.cluster.unseen_writes(), {each.identity for each in found}
    untried = [
        identity
        for identity, body in written.items()
        if identity not in known
        and identity.group_kind == (resource.group, resource.kind)
        and selection.name in ("", identity.name)
        and (not resource.namespaced or selection.namespace in ("", identity.namespace))
        and selection.matches_labels(body["metadata"].get("labels") or {})
    ]
    if found and untried:
        context.warn(f"Check mode could not try the patch on {some(untried)}, which a real run would select too")
    return [each._replace(body=written.get(each.identity, each.body)) for each in found]


def _attempt(context: Context, task: PatchTask, found: Match, target: Target) -> None:
    journal = context.journal
    journal.begin(target)
    patch: Patch | None = None

    def read_and_patch(conflicts: int) -> None:
        nonlocal patch
        is_just_read = journal[target].attempts == 1 and not conflicts
        live = found.body if is_just_read else find_again(context.session, found, task.selection)
        if live:
            patch = _decide(context, task.edits, target, _subject(context, task.edits, target, live), patch)
            if patch:
                _send(context, patch, context.write)
        if live or journal[target].writes:
            journal.set_result(target, Action.UNCHANGED)
        elif names_one(found.resource, task.selection):
            raise TransientError("it does not exist")
        else:
            journal.set_result(target, Action.SKIPPED, "it is gone, or no longer matches")

    retry_on_conflict(read_and_patch, retries=_RETRIES_BEFORE_BACKOFF)


def _subject(context: Context, edits: Edits, target: Target, live: Json) -> Json:
    """Return what the patch applies to: the object, or its Scale."""
    if edits.subresource != "scale":
        return live
    namespace, name = target.identity.namespace, target.identity.name
    with ignoring(Cause.KIND_NOT_SERVED):
        if scale := context.session.reader.get(target.served, namespace, name, subresource="scale"):
            return scale
    if context.cluster.find(target):
        raise SlipwayError(f"{target.identity.kind} has no subresource scale")
    raise TransientError("it does not exist")


def _decide(context: Context, edits: Edits, target: Target, live: Json, tried: Patch | None) -> Patch | None:
    """Return the patch to send, or None if it would change nothing. `tried` is the one that met a conflict."""
    given = [edits.merge, *(each.get("value") for each in edits.json_patch)]
    is_secret = target.identity.built_in_kind == "Secret"
    texts = [str(leaf) for leaf in leaves_of(given) if is_secret and leaf is not None]
    hidden = frozenset(spelling for text in texts for spelling in (text, json.dumps(text)[1:-1]))
    context.session.secrets |= hidden | secret_values(live)

    def operation(patch: PatchBody) -> Patch:
        # An approval is about the values that were read.
        precondition = Precondition.VERSION if patch.needs_lock or context.approved else Precondition.UID
        return Patch(
            target,
            Action.UPDATED,
            patch.body,
            live,
            precondition=precondition,
            purpose=Purpose.INTENDED,
            content_type=patch.content_type,
            subresource=edits.subresource,
            hidden=hidden,
        )

    def effect(patch: PatchBody) -> Json | None:
        reply = _send(context, operation(patch), context.cluster.dry_run_patch)
        if version_of(reply) != version_of(live):
            # What differs may be the other writer's doing.
            raise ClusterError(Cause.STALE, "others keep changing it")
        context.session.secrets |= secret_values(reply)
        return None if same_json(without_server_metadata(live), without_server_metadata(reply)) else reply

    def changes_nothing(patch: PatchBody) -> bool:
        try:
            return effect(patch) is None
        except ClusterError as error:
            if error.transient:
                raise
            return False

    patch = plan_patch(target.served, live, edits, changes_nothing)
    if patch is None:
        return None
    # After a conflict the same patch needs no second dry run, which would only give others time for the next.
    expected = tried.expected if tried and tried.body == patch.body else effect(patch)
    return replace(operation(patch), expected=expected) if expected else None


def _send(context: Context, patch: Patch, send: Callable[[Patch], Result]) -> Result:
    """Send a patch, and raise a conflict if it is refused because the object has changed.

    The server runs a patch before it checks the version, so it calls the patch invalid if someone has removed one of
    its paths.
    """
    try:
        return send(patch)
    except ClusterError as error:
        is_outdated = any(status_cause.field == "metadata.uid" for status_cause in error.status_causes)
        if patch.precondition is Precondition.VERSION and error.cause is Cause.INVALID and not error.status_causes:
            now = context.cluster.find(patch.target)
            is_outdated = now is None or version_of(now) != version_of(patch.before or now)
        if is_outdated:
            raise ClusterError(Cause.STALE, str(error)) from None
        raise

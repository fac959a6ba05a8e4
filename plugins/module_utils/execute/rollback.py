"""Put back what a failed apply changed. It needs no history: the run has read each object that it wrote."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from ..bundles.record import Members, Origin
from ..common.errors import SlipwayError
from ..common.objects import Identity, Json, is_terminating, uid_of
from ..common.redaction import redact
from ..common.text import one_line, some
from ..fields.local_apply import content_patch
from ..fields.revert import earlier_managers, reverted
from ..manifests.clean import exported
from ..plan.desired import by_name
from ..plan.order import apply_tier
from ..plan.outcome import Action, RollbackReport
from ..plan.ownership import ownership_by_making
from ..plan.prune_filters import protection
from ..readiness.goal import Goal
from ..readiness.selection import Expected, select_each
from .context import Context
from .progress import Progress
from .removal import Removal
from .requests import Requests
from .scheduler import Scheduler, Step
from .stuck_pods import delete_stuck_pods, revision_made_by

# A race that is lost to a controller is run again, even with `retry_timeout: 0`.
_MIN_RETRY_TIMEOUT = 2


class Rollback:
    def __init__(self, context: Context, objects: Sequence[Progress]) -> None:
        timeout = max(context.policy.retry_timeout, _MIN_RETRY_TIMEOUT)
        self._context = replace(context, policy=replace(context.policy, allow_data_loss=False, retry_timeout=timeout))
        self._objects = objects
        self._written = [each for each in objects if each.changed and each.desired.resource]
        self._not_undone: dict[Progress, str] = {}
        self._restored: dict[Progress, str] = {}
        self._failed_revisions: dict[Progress, str] = {}
        self._still_unready: dict[Identity, str] = {}
        self._problems: list[str] = []

    def run(self, members_before: Members) -> RollbackReport:
        """What is new goes first, since it may hold a port or be a webhook that is in the way."""
        self._delete([each for each in self._written if each.before is None])
        self._restore([each for each in self._written if each.before is not None])
        if self._context.policy.bundle:
            try:
                self._restore_record(members_before)
            except SlipwayError as error:
                self._problems.append(str(error))
        if not self._problems:
            # Otherwise the cluster is out of reach, and would be awaited in vain.
            self._delete_stuck_pods()
            self._await_restored()
        for each in self._written:
            if each in self._not_undone:
                each.reason = f"not rolled back: {self._not_undone[each]}"
            elif not each.error:
                each.action, each.reason = Action.ROLLED_BACK, self._still_unready.get(each.identity, "")
        not_undone = [(each.identity, reason) for each, reason in self._not_undone.items()]
        return RollbackReport(len(self._written) - len(not_undone), not_undone, self._problems)

    def _delete(self, created: Sequence[Progress]) -> None:
        context, doomed = self._context, {}
        for each in created:
            if each.action is Action.UPDATED:
                self._not_undone[each] = "someone else created it just before this task wrote to it"
                continue
            try:
                uid = each.uid or context.retry(f"reading {each.identity}", partial(self._uid_if_ours, each))
            except SlipwayError as error:
                self._not_undone[each] = one_line(str(error))
                continue
            name_only = replace(
                by_name(each.identity, each.desired.api_version, "rollback"), resource=each.desired.resource
            )
            doomed[Progress(name_only, uid=uid)] = each
        if not doomed:
            return
        try:
            bundle = context.new_bundle() if context.policy.bundle else None
            if bundle:
                bundle.load()
            uids = {each.identity: each.uid for each in doomed}
            Removal(context, bundle, list(doomed), named=doomed.keys(), uids=uids).run({}, {})
        except SlipwayError as error:
            for deletion in doomed:
                deletion.error = deletion.error or (None if deletion.action else error)
        for deletion, each in doomed.items():
            if deletion.error or deletion.action in (Action.KEPT, Action.SKIPPED):
                is_data = protection(each.identity, each.desired.body, allow_data_loss=False) is not None
                reason = "it may hold data, or is marked to be kept" if is_data else deletion.reason
                self._not_undone[each] = one_line(str(deletion.error or reason))

    def _uid_if_ours(self, progress: Progress) -> str:
        """After a create whose reply was lost."""
        live = self._requests(progress).read()
        return uid_of(live) if live and ownership_by_making(live, self._context.policy.field_manager).is_ours else ""

    def _restore(self, changed: Sequence[Progress]) -> None:
        steps = {
            each: Step(str(each.identity), partial(self._put_back, each), apply_tier(each.identity)) for each in changed
        }
        policy = self._context.policy
        scheduler = Scheduler(list(steps.values()), workers=policy.concurrency, retry_timeout=policy.retry_timeout)
        with self._context.session.feedback.activity(
            self._context.label, lambda: f"rolling back: {scheduler.summary()}"
        ):
            scheduler.run()
        self._not_undone.update({each: one_line(str(step.error), 300) for each, step in steps.items() if step.error})

    def _put_back(self, progress: Progress) -> None:
        before, after, requests = progress.before or {}, progress.after, self._requests(progress)
        current = requests.read()
        if after is None and (current is None or uid_of(current) != uid_of(before)):
            current = self._bring_back(progress, requests, current)
        elif current is None or uid_of(current) != uid_of(before) or is_terminating(current):
            was_recreated = Action.RECREATED in (progress.action, progress.begun, progress.in_doubt)
            raise SlipwayError("it was recreated" if was_recreated else "it has been deleted since")
        elif after is not None:
            if revision := revision_made_by(progress, current):
                self._failed_revisions[progress] = revision
            target, overtaken = reverted(before, after, current)
            manager = self._context.policy.field_manager
            if patch := content_patch(current, target):
                managers = _setting_managers(earlier_managers(before, after, current, manager))
                current = requests.patch([*patch, managers], Action.UPDATED, pinned_to=current)
            # The server gives us what a write changes, so the owners can be put right only after it.
            requests.patch([_setting_managers(earlier_managers(before, after, current, manager))], Action.UPDATED)
            if overtaken:
                self._not_undone[progress] = f"someone else has since changed {some(overtaken)}; the rest is restored"
        self._restored[progress] = uid_of(current)

    def _bring_back(self, progress: Progress, requests: Requests, current: Json | None) -> Json:
        """An object that was pruned."""
        before = progress.before or {}
        if protection(progress.identity, before, allow_data_loss=False) or progress.identity.built_in_kind == "Job":
            raise SlipwayError("it was pruned, and a new one would not be the same")
        if current is not None and not ownership_by_making(current, self._context.policy.field_manager).is_ours:
            raise SlipwayError("it was pruned, and someone else has made a new one")
        created = current or requests.create(exported(before), Action.CREATED)
        managers = earlier_managers(before, created, created, self._context.policy.field_manager)
        return requests.patch([_setting_managers(managers)], Action.UPDATED)

    def _restore_record(self, before: Members) -> None:
        bundle = self._context.new_bundle()
        bundle.load()
        # A chart's CRDs and namespaces are in two runs.
        staying = {each.identity for each in self._not_undone}

        def edit(members: Members) -> Members:
            members = dict(members)
            for each in (each for each in self._objects if each.identity not in staying):
                earlier = before.get(each.identity)
                if earlier is None:
                    members.pop(each.identity, None)
                elif each.after is None and each in self._restored:
                    members[each.identity] = earlier._replace(uid=self._restored[each], origin=Origin.CREATED)
                else:
                    members[each.identity] = earlier
            return members

        bundle.update(edit)

    def _delete_stuck_pods(self) -> None:
        for each, revision in self._failed_revisions.items():
            if each not in self._restored:
                continue
            step = partial(delete_stuck_pods, self._context, self._requests(each), revision)
            try:
                self._context.retry(f"replacing the pods of {each.identity}", step)
            except SlipwayError as error:
                self._problems.append(f"delete the pods of {each.identity} that have the revision {revision}: {error}")

    def _await_restored(self) -> None:
        context, policy, started = self._context, self._context.policy, time.monotonic()
        expected = [
            Expected(each.desired.resource.api_version, *each.identity[1:])
            for each in self._restored
            if each.desired.resource and each.before and not any(map(each.desired.matches, policy.wait_exclude or ()))
            if policy.wait or context.readiness.is_ready(each.desired.resource, each.before)
        ]
        if expected:
            status = context.readiness.wait(select_each(expected), Goal(), policy.wait_timeout, label=context.label)
            for each in status.unready:
                reason = redact(each.verdict.reason, context.session.secrets)
                self._still_unready[each.identity] = f"not ready after the rollback: {reason}"
            if not status.is_met:
                self._problems.append(context.readiness.diagnose(status, Goal(), time.monotonic() - started))

    def _requests(self, progress: Progress) -> Requests:
        if progress.desired.resource is None:
            raise SlipwayError("the cluster does not serve its kind")
        return self._context.executor.requests(progress, progress.desired.resource, progress.before)


def _setting_managers(entries: Sequence[Json]) -> Json:
    return {"op": "add", "path": "/metadata/managedFields", "value": entries}

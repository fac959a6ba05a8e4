"""Run a chart's hooks, one by one."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from ..common.errors import SlipwayError
from ..common.objects import Json, has_ttl, is_terminating, uid_of
from ..manifests.load import Manifest
from ..plan.change import Change, Verb
from ..plan.desired import Desired, from_manifests, resolve_scopes
from ..plan.hooks import RUNS_TO_COMPLETION, has_delete_policy, hooks_for, must_make_way
from ..plan.outcome import HookOutcome
from ..readiness.api import Readiness
from ..readiness.goal import Goal
from ..readiness.rules import judge_hook
from ..readiness.selection import Expected, select_each
from .context import Context
from .deleting import Deleting
from .discovering import discover
from .progress import Progress
from .run import Run


class Hooks:
    def __init__(self, context: Context) -> None:
        # Hooks are no members of the bundle, and what the task says of its objects does not hold for them.
        policy = replace(context.policy, state="present", bundle=None, prune=False, wait=False, create_namespace=False)
        self._context = replace(context, policy=replace(policy, ignore_fields=None, on_conflict="force"))
        self.outcomes: list[HookOutcome] = []

    def run(self, event: str, manifests: Sequence[Manifest]) -> None:
        context = self._context
        created: list[tuple[Desired, str]] = []
        for manifest in hooks_for(event, manifests):
            given = from_manifests([manifest])
            [hook] = resolve_scopes(given, discover(context, given), context.default_namespace, context.warn)
            outcome = HookOutcome(event, hook.identity, hook.api_version, "would run")
            uid = ""
            try:
                if context.executor.has_effect:
                    self._make_way(hook)
                    hook, uid = self._apply(manifest)
                    self._await_completion(hook, uid)
                    outcome = replace(outcome, action="succeeded")
                else:
                    self._obstacle(hook)
            except SlipwayError as error:
                self.outcomes.append(replace(outcome, action="failed"))
                self._clean_up([(hook, uid)], "hook-failed")
                self._clean_up(created, "hook-succeeded")
                raise SlipwayError(f"{event} hook: {error}") from None
            self.outcomes.append(outcome)
            created.append((hook, uid))
        # Only now, so that a hook's ServiceAccount outlives its Job.
        self._clean_up(created, "hook-succeeded")

    def _obstacle(self, hook: Desired) -> Json | None:
        live = self._find(hook)
        is_in_the_way = (
            live and not is_terminating(live) and must_make_way(hook.identity, hook.body, live, self._context.policy)
        )
        return live if is_in_the_way else None

    def _make_way(self, hook: Desired) -> None:
        live = self._obstacle(hook)
        if live:
            self._delete(hook, live, until_gone=True)

    def _apply(self, manifest: Manifest) -> tuple[Desired, str]:
        """With the uid of the object, if it is ours to delete."""
        run = Run(self._context, [manifest])
        run.apply()
        report = run.report()
        [outcome] = report.outcomes
        if report.failed:
            raise SlipwayError(f"{outcome.identity} ({outcome.source}) failed: {outcome.error or report.problems[0]}")
        is_theirs = outcome.ownership is not None and not outcome.ownership.is_ours
        return run.desired[0], "" if is_theirs else outcome.uid

    def _await_completion(self, hook: Desired, uid: str) -> None:
        kind = hook.identity.built_in_kind
        if kind not in RUNS_TO_COMPLETION:
            return
        goal = Goal(fields={"/status/phase": "Succeeded"}) if kind == "Pod" else Goal()
        expected = Expected(hook.api_version, *hook.identity[1:], uid, has_ttl(hook.body))
        readiness, started = Readiness(self._context.session, judge_hook), time.monotonic()
        status = readiness.wait(
            select_each([expected]), goal, self._context.policy.wait_timeout, label=self._context.label
        )
        readiness.warn_of_unknown_outcomes(status)
        if not status.is_met:
            raise SlipwayError(readiness.diagnose(status, goal, time.monotonic() - started))

    def _clean_up(self, hooks: Sequence[tuple[Desired, str]], delete_policy: str) -> None:
        """What cannot be deleted here is in nobody's way: the next run replaces it."""
        for hook, uid in reversed(hooks):
            is_crd = hook.identity.built_in_kind == "CustomResourceDefinition"
            if uid and not is_crd and has_delete_policy(hook.body, delete_policy):
                try:
                    self._delete(
                        hook, {**hook.body, "metadata": {**hook.body["metadata"], "uid": uid}}, until_gone=False
                    )
                except SlipwayError as error:
                    self._context.warn(f"The hook {error}")

    def _find(self, hook: Desired) -> Json | None:
        if hook.resource is None:
            return None
        find = partial(self._context.session.client.find, hook.resource.path(*hook.identity[2:]))
        return self._context.retry(f"reading {hook.identity}", find)

    def _delete(self, hook: Desired, live: Json, *, until_gone: bool) -> None:
        progress = Progress(hook, uid=uid_of(live))
        deleting = Deleting(self._context, {progress: Change(Verb.DELETE)}, {progress: live}, None, ())
        deleting.run([progress], until_gone=until_gone)
        if progress.error:
            raise SlipwayError(f"{hook.identity} could not be deleted: {progress.error}")

"""One add-on: its objects, then its patches, then its gates."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

from ..common.objects import Identity, Json
from ..manifests.load import Manifest
from ..plan.desired import Desired
from ..plan.outcome import Action, AddonReport, Report
from ..readiness.goal import Goal
from ..readiness.selection import Expected, select_each
from ..readiness.verdict import Status
from .apply_wait import ApplyWait
from .context import Context
from .install import Install
from .patch import patch_selection
from .release import Release
from .selection_wait import wait_for
from .teardown import Teardown


class Addon:
    def __init__(self, options: Json, context: Context, manifests: Sequence[Manifest] | None, status: str) -> None:
        """`status` is "selected" until it is dealt with, or why it is left alone: "disabled" or "not selected"."""
        self.name: str = options["name"]
        self.options = options
        self.status = status
        self.wanted_elsewhere: Callable[[], Mapping[Identity, str]] = dict
        self.why_not_pruned = ""
        self._context = context
        self._manifests = manifests
        self._release = self._new_release()
        self._problem = ""
        self._seconds = 0.0
        self._earlier_passes: list[Report] = []
        self._patches: list[Report] = []

    @property
    def context(self) -> Context:
        return self._context

    @property
    def server(self) -> str:
        return self._context.session.client.connection.server

    @property
    def is_removed(self) -> bool:
        return self.options["state"] == "absent"

    @property
    def went_wrong(self) -> bool:
        return self.status in ("failed", "skipped")

    @property
    def _has_failed(self) -> bool:
        return self._release.failed or bool(self._problem) or any(report.failed for report in self._patches)

    @property
    def has_unknown_objects(self) -> bool:
        return self.went_wrong and not self.is_removed and self._release.is_unrendered

    @property
    def input(self) -> tuple[Context, Sequence[Desired]]:
        return self._context, self._release.run.desired

    def wanted(self) -> Iterator[Identity]:
        for desired in self._release.run.desired:
            if not desired.implicit:
                yield desired.identity
            if desired.resource is None:
                # Its scope was never looked up, so either reading may be the right one.
                yield desired.identity._replace(namespace=desired.identity.namespace or self._context.default_namespace)
                yield desired.identity._replace(namespace="")

    def skip(self, blocker: str) -> None:
        self.status, self._problem = "skipped", f"{blocker} failed"

    def fail(self, problem: str) -> None:
        self.status, self._problem = "failed", problem

    def install(self, neighbours: Sequence[Addon]) -> None:
        with self._timed():
            if self._manifests is not None:
                gates = [gate for other in neighbours for gate in other.options["wait_for"]]
                self._release.apply(self._patch_existing, {job for job in map(self._job_awaited, gates) if job})
            if not self._release.run.desired and not self._release.failed:
                # With no objects there is no wait to come before.
                self._patch_existing()
            for gate in self.options["wait_for"] if self._context.executor.has_effect else ():
                job = self._job_awaited(gate)
                has_run = job and any(job in other._release.run.finished_jobs() for other in neighbours)
                if not (self._has_failed or has_run):
                    self._await_gate(gate)
            self._roll_back_if_failed()
        self.status = "failed" if self._has_failed else "applied"

    def remove(self, unrendered: Sequence[str] = ()) -> None:
        """`unrendered` are add-ons whose charts did not get as far as saying which objects they have."""
        if unrendered and self._release.run.has_dropped:
            self.why_not_pruned = f"objects may have moved to the chart of {unrendered[0]}"
            self._context.warn(f"{self.name} is not pruned, since {self.why_not_pruned}")
            return
        with self._timed():
            self._release.remove()
            self._roll_back_if_failed()
        self.status = "failed" if self._release.failed else "removed" if self.is_removed else "applied"

    def remove_what_was_kept(self) -> None:
        report = self._release.report()
        if any(outcome.action is Action.KEPT for outcome in report.outcomes):
            self._earlier_passes.append(report)
            self._release = self._new_release()
            self.remove()

    def look_once(self, neighbours: Sequence[Addon]) -> str:
        """After a dry run: why something that a real run would wait for is not ready, or nothing."""
        covers, readiness = ApplyWait(self._context).covers, self._context.readiness
        awaited = [each.outcome() for each in self._release.run.objects if covers(each) and not each.was_ready]
        for options, report in zip(self.options["patch_existing"], self._patches):
            awaited += report.outcomes if options["wait"] else ()
        expected = [
            Expected(each.api_version, *each.identity[1:], has_ttl=each.removes_itself)
            for each in awaited
            if each.action in (Action.UNCHANGED, Action.UPDATED) and not each.is_settled
        ]
        status = readiness.wait(select_each(expected), Goal(), 0, label=self.name)
        if status.has_failed_read:
            # A slow or failed read says nothing about the objects.
            status = readiness.wait(select_each(expected), Goal(), self.options["retry_timeout"], label=self.name)
        if not status.is_met:
            return readiness.diagnose(status, Goal(), 0)
        finished = {job for other in neighbours for job in other._release.run.finished_jobs()}
        for gate in (gate for gate in self.options["wait_for"] if self._job_awaited(gate) not in finished):
            look = partial(wait_for, self._context.session, {**gate, "min_ready_seconds": 0}, label=self.name)
            waited = look(0)
            if waited.has_failed_read:
                waited = look(self.options["retry_timeout"])
            if not waited.is_met:
                return waited.message
        return ""

    def report(self) -> AddonReport:
        was_tried = self.status in ("applied", "removed", "failed")
        only_patches = bool(self._patches) and not (self._release.run.desired or self.options["helm"])
        waiters = self.options["patch_existing"] if only_patches else [self.options]
        was_awaited = any(options["wait"] for options in waiters) or bool(self.options["wait_for"])
        is_ready = self.status == "applied" and was_awaited and self._context.executor.has_effect
        passes = [*self._earlier_passes, self._release.report()] if was_tried and not only_patches else []
        status = "ready" if is_ready else self.status
        cluster = self._context.session.cluster
        return AddonReport(
            self.name, status, self.is_removed, passes, self._patches, self._problem, self._seconds, cluster
        )

    def _new_release(self) -> Release:
        def wanted_elsewhere() -> Mapping[Identity, str]:
            # The rollout sets it after the first release is made.
            return self.wanted_elsewhere()

        release = Teardown if self.is_removed else Install
        return release(self._context, self.options, self._manifests, wanted_elsewhere)

    @contextlib.contextmanager
    def _timed(self) -> Iterator[None]:
        started = time.monotonic()
        yield
        self._seconds += time.monotonic() - started

    def _roll_back_if_failed(self) -> None:
        if self._has_failed:
            patched = (each.identity for report in self._patches for each in report.outcomes if each.changed)
            self._release.roll_back([(identity, "what `patch_existing` changed stays") for identity in patched])

    def _patch_existing(self) -> bool:
        dry_run = not self._context.executor.has_effect
        for options in self.options["patch_existing"]:
            self._patches.append(patch_selection(self._context.session, options, dry_run=dry_run, label=self.name))
            if self._patches[-1].failed:
                return False
        return True

    def _await_gate(self, gate: Json) -> None:
        waited = wait_for(self._context.session, gate, gate["wait_timeout"], label=self.name)
        jobs = [each for each in waited.objects if each.identity.built_in_kind == "Job"]
        ready = {each.identity for each in jobs if each.verdict.status is Status.READY}
        if jobs and gate["state"] == "ready":
            self._release.run.note_wait(ready=ready, unready={each.identity for each in jobs} - ready)
        if not waited.is_met:
            self._problem = waited.message

    def _job_awaited(self, gate: Json) -> Identity | None:
        is_job = (gate["kind"] or "").lower().removesuffix(".batch") in ("job", "jobs")
        if not is_job or not gate["name"] or gate["state"] == "absent":
            return None
        return Identity("batch", "Job", gate["namespace"] or self._context.session.default_namespace, gate["name"])

"""Track one add-on through a rollout, and answer its run's questions about the other add-ons on its cluster."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Collection, Iterator, Sequence
from operator import attrgetter

from ..common.objects import Identity, Json, has_ttl
from ..engine.context import Context
from ..formats.record import Record
from ..plan.outcome import AddonReport
from ..plan.policy import Policy
from ..plan.target import Target, from_manifests
from ..release.input import Input, OtherAddons
from ..release.install import Install
from ..release.run import Run
from ..release.teardown import Teardown
from ..transforms.restarts import used_by


class Addon:
    def __init__(
        self, context: Context, given: Input, needs: Sequence[str], status: str, fleet: Sequence[Addon]
    ) -> None:
        """`status` is "selected", which the add-on's result will replace, or else "disabled" or "not selected"."""
        self.name = context.label
        self.needs = needs
        self.status = status
        self.server: str = context.session.cluster["server"]
        self.is_removed = context.policy.state == "absent"
        self.others = OnSameCluster(self, fleet)
        self.run: Run = (Teardown if self.is_removed else Install)(context, given, self.others)
        self.why_not_pruned = ""
        self._problem = ""
        self._seconds = 0.0

    @property
    def context(self) -> Context:
        return self.run.context

    @property
    def went_wrong(self) -> bool:
        return self.status in ("failed", "skipped")

    def skip(self, problem: str) -> None:
        self.status, self._problem = "skipped", problem

    def fail(self, problem: str) -> None:
        self.status, self._problem = "failed", problem

    def add(self) -> None:
        with self._step():
            self.run.apply_objects()

    def remove(self) -> None:
        with self._step():
            self.run.delete_objects()
        if blocker := self.run.blocking_addon():
            reason = f"objects may have moved to the chart of {blocker}"
            if self.is_removed:
                self.skip(reason)
            else:
                self.why_not_pruned = reason
                self.context.warn(f"{self.name} is not pruned, since {reason}")

    def delete_kept(self) -> None:
        with self._step():
            self.run.delete_kept()

    def report(self) -> AddonReport:
        given, policy, journal = self.run.input, self.context.policy, self.context.journal
        patches = journal.patches
        only_patches = bool(patches) and not (given.manifests or given.chart)
        policies = [each.policy for each in given.patches] if only_patches else [policy]
        is_ready = self.status == "applied" and (any(each.wait for each in policies) or bool(given.gates))
        has_own = self.status in ("applied", "removed", "failed") and not only_patches
        return AddonReport(
            self.name,
            "ready" if is_ready else self.status,
            self.is_removed,
            self.run.report() if has_own else None,
            patches,
            self._problem or journal.gate_failure,
            self._seconds,
            self.context.session.cluster,
        )

    @contextlib.contextmanager
    def _step(self) -> Iterator[None]:
        """Time a step of the run, and set the status from its result."""
        started = time.monotonic()
        yield
        self._seconds += time.monotonic() - started
        self.status = "failed" if self.run.failed else "removed" if self.is_removed else "applied"


class OnSameCluster(OtherAddons):
    def __init__(self, addon: Addon, fleet: Sequence[Addon]) -> None:
        self._addon = addon
        self._fleet = fleet

    def all(self) -> list[Addon]:
        """Return the add-ons on this cluster, including this one."""
        return [each for each in self._fleet if each.server == self._addon.server]

    def wanted(self) -> tuple[dict[Identity, str], str]:
        # Their records will not do: one that failed or is not selected has not recorded the objects that moved to it.
        wanted, unknown = {}, ""
        for other in self._other_runs():
            objects = other.resolve_objects()
            if not objects.are_all:
                unknown = unknown or other.context.label
            for each in objects.targets:
                # Where its scope was never looked up, it may be namespaced or not.
                home = each.identity.namespace or other.context.default_namespace
                possible_identities = (
                    [each.identity] if each.resource else [each.identity._replace(namespace=at) for at in (home, "")]
                )
                wanted.update(dict.fromkeys(possible_identities, other.context.label))
        return wanted, unknown

    def to_apply(self) -> list[tuple[Target, Policy]]:
        due = [each.run for each in self.all() if each is not self._addon and each.status == "selected"]
        known = [(run.resolve_objects(), run.context.policy) for run in due]
        return [(each, policy) for objects, policy in known if objects.are_all for each in objects.targets]

    def unknown(self) -> str:
        return next((each.context.label for each in self._other_runs() if not each.resolve_objects().are_all), "")

    def awaited_jobs(self) -> set[Identity]:
        return {gate.job for each in self.all() for gate in each.run.input.gates if gate.job}

    def finished_jobs(self) -> set[Identity]:
        histories = (each for addon in self.all() if not addon.is_removed for each in addon.context.journal)
        return {each.target.identity for each in histories if each.is_ready and has_ttl(each.target.body)}

    def exist(self) -> bool:
        return len(self.all()) > 1

    def config_in_use(self, config: Collection[Identity]) -> Collection[Identity]:
        # This goes by the list alone, and not by what is selected or rendered, so that every run gets the same answer.
        used: set[Identity] = set()
        for other in self.all():
            if other is self._addon or other.is_removed or not other.context.policy.restart_on_change:
                continue
            if other.run.input.chart or other.status == "disabled":
                return config
            for each in from_manifests(other.run.input.manifests or ()):
                used |= used_by(each.with_scope(True, other.context.default_namespace).identity, each.body)
        return used.intersection(config)

    def written(self) -> dict[Identity, Json | None]:
        writes = (
            each for other in self.all() if other is not self._addon for each in list(other.context.journal.writes)
        )
        return {
            each.operation.target.identity: each.after for each in sorted(writes, key=attrgetter("at")) if each.reply
        }

    def release_idle_leases(self) -> None:
        for each in self._fleet:
            each.run.release_idle_lease()

    def is_removed(self, bundle: Record) -> bool:
        policies = (each.context.policy for each in self.all() if each.is_removed and each.status != "disabled")
        return any((each.bundle, each.bundle_namespace) == (bundle.name, bundle.namespace) for each in policies)

    def _other_runs(self) -> list[Run]:
        """Return the runs of the other add-ons. The input of one that is disabled is not even read."""
        return [each.run for each in self.all() if each is not self._addon and each.status != "disabled"]

"""One add-on of a rollout, and how it has fared."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Collection, Iterator, Sequence
from operator import attrgetter

from ..bundles.record import Record
from ..common.objects import Identity, Json
from ..engine.context import Context
from ..plan.desired import Desired, from_manifests
from ..plan.outcome import AddonReport
from ..plan.policy import Policy
from ..release.given import Given, Neighbours
from ..release.install import Install
from ..release.teardown import Teardown
from ..transforms.restarts import used_by


class Addon:
    def __init__(
        self, context: Context, given: Given, needs: Sequence[str], status: str, fleet: Sequence[Addon]
    ) -> None:
        """`status` is "selected" until it is dealt with, or why it is left alone: "disabled" or "not selected"."""
        self.name = context.label
        self.needs = needs
        self.status = status
        self.server: str = context.session.cluster["server"]
        self.is_removed = context.policy.state == "absent"
        self.neighbours = OnSameCluster(self, fleet)
        self.run = (Teardown if self.is_removed else Install)(context, given, self.neighbours)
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
        if isinstance(self.run, Install):
            with self._timed():
                self.run.add()

    def remove(self) -> None:
        with self._timed():
            self.run.remove()
        if isinstance(self.run, Teardown) and self.run.blocker:
            self.skip(f"objects may have moved to the chart of {self.run.blocker}")
        elif isinstance(self.run, Install) and self.run.has_dropped() and (unknown := self.neighbours.unknown()):
            self.why_not_pruned = f"objects may have moved to the chart of {unknown}"
            self.context.warn(f"{self.name} is not pruned, since {self.why_not_pruned}")

    def warn_of_kept(self) -> None:
        if isinstance(self.run, Teardown):
            self.run.warn_of_kept()

    def remove_what_was_kept(self) -> None:
        if isinstance(self.run, Teardown):
            with self._timed():
                self.run.remove_what_was_kept()

    def report(self) -> AddonReport:
        given, policy = self.run.given, self.context.policy
        patches, gate_problem = (self.run.patches, self.run.gate_problem) if isinstance(self.run, Install) else ([], "")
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
            self._problem or gate_problem,
            self._seconds,
            self.context.session.cluster,
        )

    @contextlib.contextmanager
    def _timed(self) -> Iterator[None]:
        started = time.monotonic()
        yield
        self._seconds += time.monotonic() - started
        self.status = "failed" if self.run.failed else "removed" if self.is_removed else "applied"


class OnSameCluster(Neighbours):
    def __init__(self, addon: Addon, fleet: Sequence[Addon]) -> None:
        self._addon = addon
        self._fleet = fleet

    def all(self) -> list[Addon]:
        """The add-on itself included."""
        return [each for each in self._fleet if each.server == self._addon.server]

    def wanted(self) -> dict[Identity, str]:
        """An add-on that failed, was skipped or is not selected has not recorded the objects that moved to it."""
        wanted = {}
        for other in self._other_installs():
            other.foresee()
            for each in other.input():
                # Where its scope was never looked up, either reading may be the right one.
                home = each.identity.namespace or other.context.default_namespace
                readings = (
                    [each.identity] if each.resource else [each.identity._replace(namespace=at) for at in (home, "")]
                )
                wanted.update(dict.fromkeys(readings, other.context.label))
        return wanted

    def to_apply(self) -> list[tuple[Desired, Policy]]:
        due = [each.run for each in self.all() if each is not self._addon and each.status == "selected"]
        installs = [run for run in due if isinstance(run, Install) and run.foresee()]
        return [(each, run.context.policy) for run in installs for each in run.input()]

    def unknown(self) -> str:
        return next((other.context.label for other in self._other_installs() if not other.foresee()), "")

    def awaited_jobs(self) -> set[Identity]:
        return {gate.job for each in self.all() for gate in each.run.given.gates if gate.job}

    def finished_jobs(self) -> set[Identity]:
        return {job for each in self.all() if isinstance(each.run, Install) for job in each.run.finished_jobs()}

    def exist(self) -> bool:
        return len(self.all()) > 1

    def followed(self, config: Collection[Identity]) -> Collection[Identity]:
        """By the list alone, and not by what is selected or rendered, so that every run gives the same answer."""
        used: set[Identity] = set()
        for other in self.all():
            if other is self._addon or other.is_removed or not other.context.policy.restart_on_change:
                continue
            if other.run.given.chart or other.status == "disabled":
                return config
            for each in from_manifests(other.run.given.manifests or ()):
                used |= used_by(each.placed(True, other.context.default_namespace).identity, each.body)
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

    def _other_installs(self) -> list[Install]:
        """The input of one that is disabled is not even read."""
        others = (each for each in self.all() if each is not self._addon and each.status != "disabled")
        return [each.run for each in others if isinstance(each.run, Install)]

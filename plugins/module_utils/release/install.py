"""Install or upgrade one bundle: resolve the input, run the phases that are due, and roll back if one fails.

plan/phases.py says which phases are due, and install_phases.py has what each of them does.
"""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ..common.errors import OvertakenError, SlipwayError
from ..common.redaction import redact
from ..engine.context import Context
from ..engine.kinds import resolve
from ..formats.summary import DEPLOYED
from ..manifests.load import Manifest
from ..plan.digests import Rendered
from ..plan.outcome import Report
from ..plan.phases import EVENTS, Phase
from ..plan.target import LaterWrites, Target, from_manifests
from .input import Input, OtherAddons
from .install_phases import run_phase
from .resolved import ResolvedInput, resolve_manifest_input
from .run import KnownObjects, Run


class Install(Run):
    """A run that applies its input, and then prunes."""

    def __init__(self, context: Context, given: Input, others: OtherAddons) -> None:
        # Another add-on's thread may ask for the chart's objects while this run renders them.
        self._chart_lock = threading.Lock()
        super().__init__(context, given, others)

    def _begin_attempt(self, context: Context) -> None:
        """Start with nothing resolved or done. This runs at the start, and after another run has overtaken this one."""
        with self._chart_lock:
            super()._begin_attempt(replace(context, later_writes=self._later_writes))
            self._resolved: ResolvedInput | None = None
            self._has_tried_chart = False
        self._done: set[Phase] = set()
        self._is_finished = False

    # The steps

    def apply_objects(self) -> None:
        self._do(self._apply, start_over=self._apply)

    def delete_objects(self) -> None:
        """Run the phases that remove. If another run has written since, apply the objects again first."""

        def apply_and_delete() -> None:
            self._apply()
            self._run_final_phases()

        self._do(self._run_final_phases, start_over=apply_and_delete)

    def _apply(self) -> None:
        """Resolve the input and run the phases that add. If the later phases have nothing to write, finish at once."""
        with self._rolling_back_on_failure():
            resolved = self._resolved = self._resolve()
            self._run_phases(resolved, resolved.phases.adding)
        if not (self._resolved and self._resolved.has_writes_in_removal()):
            # Finishing now releases the lease without waiting for the other add-ons.
            self._run_final_phases()

    def _run_final_phases(self) -> None:
        """Run the phases that follow once all add-ons are applied: restart, prune and clean up. Then finish.

        Do nothing if the run has finished already.
        """
        if self._resolved and not self._is_finished:
            with self._rolling_back_on_failure():
                self._run_phases(self._resolved, self._resolved.phases.removing)
            self._finish()

    def _resolve(self) -> ResolvedInput:
        """Read the record, render the chart if there is one, and find out what is due. Nothing is written."""
        context, given, others = self.context, self.input, self._others
        if given.chart and (bundle := self._open_bundle()):
            from .chart import resolve_chart
            from .chart_phases import resolve_chart_input

            with self._chart_lock:
                # If this fails, an earlier answer to `resolve_objects` must not stand.
                self._has_tried_chart, self.chart = True, None
                chart = self.chart = resolve_chart(context, given.chart, given, bundle, others, may_wait=True)
            resolved = resolve_chart_input(context, given, others, chart)
            self.chart = resolved.chart
            return resolved
        targets = resolve(context, given.manifests or (), context.warn)
        return resolve_manifest_input(context, given, others, self._open_bundle() if targets else None, targets)

    def _run_phases(self, resolved: ResolvedInput, phases: Sequence[Phase]) -> None:
        """Run the phases in order, up to the first that fails, and note each that is done."""
        for phase in phases:
            run_phase(phase, resolved)
            # A run may start over, and need the chart's files again, until it has the lease. So may one that has
            # writes left for `delete_objects`, since it may release the lease before that.
            if self.chart and self.chart.bundle.store.is_held and not resolved.has_writes_in_removal():
                self.chart.renderer.task.free_files()
            if self.failed:
                return
            self._done.add(phase)

    # The end of a run

    @contextlib.contextmanager
    def _rolling_back_on_failure(self) -> Iterator[None]:
        """End the run if the block fails. A bug in this code calls for a rollback as much as a cluster's error does."""
        try:
            with self.context.noting_failure():
                yield
        except OvertakenError:
            raise
        except Exception:
            self._give_up()
            raise
        if self.failed:
            self._give_up()

    def _give_up(self) -> None:
        """After a failure, roll back if the task asks for that, and finish."""
        removing = self._resolved.phases.removing if self._resolved else ()
        # Once the gates, the restart and the prune are through, the upgrade stands. The rest is only bookkeeping.
        upgrade_stands = self._done >= {Phase.GATES, *{Phase.RESTART, Phase.PRUNE}.intersection(removing)}
        if self.context.policy.rollback and not upgrade_stands:
            from .rollback import Rollback

            # A rollback needs no approval, since it only takes back what was approved.
            Rollback(replace(self.context, approved=None), self._bundle).run(self.chart.saved if self.chart else None)
        self._finish()

    def _finish(self) -> None:
        """Write the bundle's state for `status`, and release the lease."""
        if self._is_finished:
            return
        self._is_finished = True
        bundle, journal = self._bundle, self.context.journal
        if self.chart:
            self.chart.renderer.task.free_files()
        if bundle is None:
            return
        if self.chart and Phase.MARK_DEPLOYED in self._done and not journal.rollback:
            bundle.chart = self.chart.render.chart
        is_rolled_back = bool(journal.rollback and journal.rollback.is_whole)
        if is_rolled_back and bundle.at_start:
            state = ""
        elif self._resolved and not self.failed and self._done >= self._resolved.phases.all():
            state = DEPLOYED
        else:
            state = "failed"
        self._store_result(bundle, state, is_rolled_back=is_rolled_back)

    def report(self) -> Report:
        """Return the run's result, with the chart, the previous chart and the chart's masked notes."""
        report, chart = super().report(), self.chart
        if chart is None:
            return report
        return replace(
            report,
            chart=chart.render.chart,
            previous_chart=chart.previous_chart,
            chart_event=EVENTS.get(chart.render.status),
            changed_values=chart.changed_values,
            is_takeover=chart.helm.is_installed,
            notes=redact(chart.render.notes, {*chart.secrets, *self.context.session.secrets.every}),
        )

    # What other add-ons and approvals ask

    def resolve_objects(self) -> KnownObjects:
        """Render the chart if this run has not tried that yet, so that no other add-on prunes its objects."""
        context, given = self.context, self.input
        if given.chart is None:
            return super().resolve_objects()
        from .chart import resolve_chart

        with self._chart_lock:
            if not self._has_tried_chart:
                self._has_tried_chart = True
                try:
                    if bundle := context.open_bundle():
                        self.chart = resolve_chart(context, given.chart, given, bundle, self._others, may_wait=False)
                except SlipwayError as error:
                    context.warn(f"The objects of {context.label} are not known: {error}")
            chart = self.chart
            # A renamed add-on also needs the saved render of its old name, until it has saved one of its own.
            are_all = chart is not None and (chart.renamed_from is None or chart.bundle.has_saved_render)
            return KnownObjects(self.targets(), are_all)

    def manifests(self) -> Sequence[Manifest]:
        chart = self.chart
        return chart.objects if chart else self.input.manifests or ()

    def targets(self) -> list[Target]:
        if resolved := self._resolved:
            return [resolved.context.journal[each].target for each in resolved.objects.targets if not each.implicit]
        return from_manifests(self.manifests())

    def rendered(self) -> list[Rendered]:
        return self.chart.rendered() if self.chart else []

    def blocking_addon(self) -> str:
        return self._others.unknown() if self._resolved and self._resolved.objects.dropped() else ""

    def _later_writes(self) -> LaterWrites:
        """Return what this run and the other add-ons are going to apply and to prune."""
        applied = [*self._others.to_apply(), *((each, self.context.policy) for each in self.targets())]
        dropped = self._resolved.objects.dropped() if self._resolved else {}
        return LaterWrites(
            [(target, policy) for target, policy in applied if policy.state == "present"],
            {identity: entry.uid for identity, entry in dropped.items() if entry.is_known_ours},
        )

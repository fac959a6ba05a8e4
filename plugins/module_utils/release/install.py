"""Install or upgrade a task's input: look, ask plan/phases.py what is due, and do that."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from ..bundles.bundle import DEPLOYED, Bundle
from ..bundles.record import Members
from ..bundles.record_store import OvertakenError
from ..bundles.render import SavedRender, Status
from ..common.errors import SlipwayError
from ..common.objects import Identity, Json, has_ttl
from ..common.redaction import redact
from ..common.text import some
from ..engine.context import Context
from ..engine.kinds import resolve
from ..engine.patch import patch_selection
from ..manifests.load import Manifest
from ..plan.desired import Desired, LaterWrites, from_manifests
from ..plan.hooks import RUNS_TO_COMPLETION, hooks_for
from ..plan.intent import Intent, intent_of
from ..plan.outcome import Report
from ..plan.phases import Phase, Phases, Standing, phases_of
from ..plan.removal import OtherUsers
from ..plan.seals import Rendered
from ..query.wait import wait_for
from ..readiness.verdict import Status as Readiness
from .amending import with_overrides
from .chart import Survey, Surveyor
from .given import Given, Neighbours
from .hooks import as_rendered, run_hooks
from .objects import Objects
from .prune import Removal
from .renderer import Renderer
from .rollback import Rollback
from .run import Run
from .takeover import retire_helm_release

_APPLY_EVENTS = ("pre-install", "post-install", "pre-upgrade", "post-upgrade")


class Install(Run):
    def __init__(self, context: Context, given: Given, neighbours: Neighbours) -> None:
        self._lock = threading.Lock()
        super().__init__(context, given, neighbours)

    def _begin(self, context: Context) -> None:
        super()._begin(replace(context, later_writes=self._later_writes))
        self.patches: list[Report] = []
        # Why a gate stayed shut.
        self.gate_problem = ""
        self._surveyor: Surveyor | None = None
        self._survey: Survey | None = None
        self._previous_chart: Json | None = None
        self._objects: Objects | None = None
        self._phases = Phases([], [])
        self._steps: dict[Phase, Callable[[], None]] = {}
        self._done: list[Phase] = []
        self._has_looked = False
        self._is_over = False

    @property
    def failed(self) -> bool:
        return self._journal.failed or bool(self.gate_problem) or any(report.failed for report in self.patches)

    def add(self) -> None:
        self._in_turn(self._add, self._add)

    def remove(self) -> None:
        def all_over() -> None:
            self._add()
            self._remove()

        self._in_turn(self._remove, all_over)

    def _add(self) -> None:
        with self._undoing_failure():
            bundle = self.given.chart and self._open_bundle()
            with self._lock:
                self._has_looked = True
                surveyor = self._survey_chart(bundle, is_own_turn=True)
            if surveyor and self._survey:
                self._prepare_chart(surveyor, self._survey)
            else:
                self._prepare_manifests()
            self._run(self._phases.adding)
        if not self._has_later_writes():
            # The lease need not be held until the other add-ons are through.
            self._remove()

    def _remove(self) -> None:
        if not self._is_over:
            with self._undoing_failure():
                self._run(self._phases.removing)
            self._end_turn()

    def report(self) -> Report:
        report = self._report()
        if self._survey is None:
            return report
        render = self._survey.render
        notes = redact(render.notes, self._survey.secrets)
        return replace(report, chart=render.chart, previous_chart=self._previous_chart, notes=notes)

    def manifests(self) -> Sequence[Manifest]:
        """As far as they are known."""
        return self._survey.objects if self._survey else self.given.manifests or ()

    def input(self) -> list[Desired]:
        """As far as it is known."""
        if self._objects:
            return [self._journal[each].target for each in self._objects.targets if not each.implicit]
        return from_manifests(self.manifests())

    def rendered(self) -> list[Rendered]:
        """Return the chart's objects, and the hooks that this run is due to run."""
        return self._as_rendered(self._survey.objects, self._survey.hooks) if self._survey else []

    def rendered_again(
        self, is_hidden: Callable[[Json], bool] = lambda _live: False, may_check: bool = True
    ) -> list[Rendered]:
        """Ask the chart once more, at another time of day, and hide some of the cluster's objects from it."""
        if not (self._survey and self._surveyor):
            return []
        return self._as_rendered(*self._surveyor.rendered_again(self._survey, is_hidden, may_check))

    @property
    def new_render(self) -> SavedRender | None:
        """The render that this run has asked the chart for, to install or upgrade it."""
        survey = self._survey
        return (
            survey.render
            if survey and not survey.is_from_earlier and survey.render.status is not Status.DEPLOYED
            else None
        )

    @property
    def is_checked(self) -> bool:
        return self._surveyor is None or self._surveyor.is_checked

    def has_dropped(self) -> bool:
        return bool(self._objects and self._objects.dropped())

    def finished_jobs(self) -> set[Identity]:
        return {each.target.identity for each in self._journal if each.is_settled and has_ttl(each.target.body)}

    def prefetch_chart(self) -> None:
        """Fail now if the run will need a chart with a checksum, and cannot get it."""
        task = self.given.chart
        if task and task.has_checksum and not task.open().is_at_hand and (bundle := self.context.open_bundle()):
            try:
                saved = bundle.read_render()
            except SlipwayError:
                # Its own turn will say what is wrong.
                return
            if task.refresh or not (saved and Renderer(self.context, task, (), {}).has_made(saved)):
                task.open().files()

    def foresee(self) -> bool:
        """Whether all that it needs of the cluster is known. A chart whose turn never came is surveyed for that."""
        with self._lock:
            if not self._has_looked:
                self._has_looked = True
                try:
                    self._survey_chart(self.given.chart and self.context.open_bundle(), is_own_turn=False)
                except SlipwayError as error:
                    self.context.warn(f"The objects of {self.context.label} are not known: {error}")
        if self._survey is None:
            return self.given.chart is None
        # Until it has a render of its own, it also needs that of its predecessor.
        return self._survey.predecessor is None or bool(self._bundle and self._bundle.has_saved_render)

    def _survey_chart(self, bundle: Bundle | None, *, is_own_turn: bool) -> Surveyor | None:
        self._survey = None
        self._bundle = bundle
        if not (bundle and self.given.chart):
            return None
        renderer = Renderer(self.context, self.given.chart, self.given.manifests or (), bundle.members)
        surveyor = self._surveyor = Surveyor(renderer, bundle, may_wait=is_own_turn)
        self._survey = surveyor.survey(self._neighbours.is_removed)
        self._previous_chart = self._survey.installed_chart(bundle.summary_at_start)
        bundle.chart = self._previous_chart or None
        return surveyor

    def _later_writes(self) -> LaterWrites:
        applied = [(each, self.context.policy) for each in self.input()]
        applied = [each for each in (*self._neighbours.to_apply(), *applied) if each[1].state == "present"]
        dropped = self._objects.dropped() if self._objects else {}
        return LaterWrites(applied, {key: line.uid for key, line in dropped.items() if line.is_known_ours})

    def _as_rendered(self, objects: Sequence[Manifest], hooks: Sequence[Manifest]) -> list[Rendered]:
        event = self._standing().event
        return as_rendered(self.context, objects, hooks, [f"pre-{event}", f"post-{event}"] if event else [])

    def _prepare_manifests(self) -> None:
        context, intent = self.context, intent_of(self.context.policy, self.given.manifests, has_chart=False)
        if targets := resolve(context, self.given.manifests or (), context.warn):
            self._bundle = self._open_bundle()
            self._objects = Objects(context, self._bundle, targets, self._neighbours)
        self._plan(intent)

    def _prepare_chart(self, surveyor: Surveyor, survey: Survey) -> None:
        context, standing = self.context, self._standing()
        namespaces = {context.default_namespace, *(each.identity.namespace for each in from_manifests(survey.hooks))}
        namespaces = namespaces if standing.event else set()
        objects = Objects(context, self._bundle, surveyor.targets(survey), self._neighbours, namespaces)
        may_put_back = survey.is_from_earlier and (survey.render.lookups != [] or survey.has_hooks_work)
        found = objects.overridden() if may_put_back and context.policy.on_conflict != "keep" else ()
        # A CRD has rules of its own for being kept.
        if overridden := [each for each in found if not each.target.defined_kind]:
            survey = self._survey = surveyor.asked_again(survey, overridden)
            objects = Objects(context, self._bundle, surveyor.targets(survey), self._neighbours, namespaces)
        elif standing.event:
            objects.forget()
        if context.approved:
            is_due = survey.render.status is not Status.DEPLOYED
            context.approved.check_render(
                self.rendered(), is_due=is_due, replay=self.rendered_again if is_due else None
            )
        self._objects = objects
        self._plan(intent_of(context.policy, survey.objects, has_chart=False))

    def _plan(self, intent: Intent) -> None:
        standing = self._standing()._replace(follows_others=bool(self._objects and self._objects.follows_others))
        self._phases, self._steps = phases_of(intent, standing), self._steps_for(standing)
        if intent.is_empty:
            consequence = ", so nothing is pruned" if self.context.policy.prune else ""
            self.context.warn(f"{self.context.label or 'The input'} has no objects{consequence}")

    def _standing(self) -> Standing:
        standing, survey = Standing(has_render=bool(self._bundle and self._bundle.has_render)), self._survey
        if survey is None:
            return standing
        standing = standing._replace(
            status=survey.render.status,
            runs_hooks=survey.render.run_hooks,
            is_render_unsaved=survey.render != survey.saved,
            helm_has_release=survey.helm.is_installed,
        )
        return standing._replace(has_pre_hooks=bool(hooks_for(f"pre-{standing.event}", survey.hooks)))

    def _steps_for(self, standing: Standing) -> dict[Phase, Callable[[], None]]:
        bundle, survey, objects = self._bundle, self._survey, self._objects
        steps: dict[Phase, Callable[[], None]] = {Phase.PATCHES: self._patch, Phase.GATES: self._pass_gates}
        if objects:
            steps[Phase.OBJECTS] = partial(self._apply, objects)
            steps[Phase.WAIT] = partial(
                self._wait, objects, hooks_for(f"post-{standing.event}", survey.hooks) if survey else ()
            )
            steps[Phase.FOLLOW] = partial(self._follow, objects)
            steps[Phase.PRUNE] = lambda: self._prune(objects, objects.dropped())
        if bundle:
            steps[Phase.DROP_RENDER] = partial(self._drop_render, bundle)
        if objects and bundle and survey:
            steps[Phase.FOUNDATIONS] = objects.apply_foundations
            steps[Phase.SAVE_RENDER] = partial(self._save, bundle, survey)
            for phase, moment in ((Phase.PRE_HOOKS, "pre"), (Phase.POST_HOOKS, "post")):
                steps[phase] = partial(
                    run_hooks, self.context, f"{moment}-{standing.event}", survey.hooks, bundle.at_start
                )
            steps[Phase.MARK_DEPLOYED] = partial(self._mark_deployed, bundle, survey, objects)
            steps[Phase.RETIRE_HELM] = partial(retire_helm_release, self.context, survey.helm)
        return steps

    def _run(self, phases: Sequence[Phase]) -> None:
        for phase in phases:
            self._steps[phase]()
            # Until the run holds the lease for good, it may have to start over and need the chart again.
            if self.given.chart and self._bundle and self._bundle.store.is_held and not self._has_later_writes():
                self.given.chart.close()
            if self.failed:
                return
            self._done.append(phase)

    def _save(self, bundle: Bundle, survey: Survey) -> None:
        render, saved = survey.render, survey.saved
        # Taking in what the cluster has already is no change.
        is_amended = saved and (render.objects, render.missing_apis) != (saved.objects, saved.missing_apis)
        is_change = not (saved and is_amended and survey.is_settled and render.run_hooks == saved.run_hooks)
        bundle.save_render(render if render != saved else None, survey.inherited(self.context), is_change=is_change)

    def _wait(self, objects: Objects, later_hooks: Sequence[Manifest]) -> None:
        objects.await_ready()
        if self.failed and later_hooks:
            self._journal.problems.append(
                f"The chart's post hooks have not run, since they come after the wait: "
                f"{some([each.identity for each in from_manifests(later_hooks)])}. If the objects need their work, "
                "use `wait_exclude` or `wait: false`."
            )

    def _mark_deployed(self, bundle: Bundle, survey: Survey, objects: Objects) -> None:
        """What the chart's own Jobs have made of its objects is no drift."""
        has_worked = any(
            each.event.startswith("post-") and each.identity.kind in RUNS_TO_COMPLETION for each in self._journal.hooks
        )
        render = with_overrides(survey.render, (has_worked and self.context.cluster.wait(objects.overridden)) or ())
        objects.forget()
        if render == survey.render:
            bundle.set_status(Status.DEPLOYED)
        else:
            bundle.save_render(replace(render, status=Status.DEPLOYED), {})

    def _drop_render(self, bundle: Bundle) -> None:
        # The release may be on its way to another add-on.
        if not (self._neighbours.unknown() or bundle.keeps_passwords):
            bundle.drop_render()

    def _apply(self, objects: Objects) -> None:
        objects.apply(self._neighbours.awaited_jobs())
        if holders := objects.blocking_services():
            self._prune(objects, holders, until_gone=True)
            objects.apply_again()
        objects.secure()

    def _follow(self, objects: Objects) -> None:
        if objects.follow_others():
            objects.record()
            objects.await_ready()

    def _has_later_writes(self) -> bool:
        return self.has_dropped() or bool(set(self._phases.removing) - {Phase.PRUNE})

    def _patch(self) -> None:
        approved = self.context.approved
        for index, task in enumerate(self.given.patches):
            # The plan has said that it found nothing to try such a patch on.
            is_open = approved and index in approved.stored["untried_patches"]
            context = replace(self.context, approved=None) if is_open else self.context
            if not self.failed:
                self.patches.append(patch_selection(context, task))

    def _pass_gates(self) -> None:
        context = self.context
        for gate in self.given.gates:
            if self.failed or (gate.job and gate.job in self._neighbours.finished_jobs()):
                continue
            waited = context.cluster.wait(partial(wait_for, context.session, gate, label=context.label))
            if waited is None:
                continue
            self.gate_problem = "" if waited.is_met else waited.message
            # A Job that removes itself runs again unless it is seen to succeed.
            verdicts = {each.identity: each.verdict for each in waited.objects if gate.goal.state == "ready"}
            jobs = [
                each.target for each in self._journal if has_ttl(each.target.body) and each.target.identity in verdicts
            ]
            for job in jobs:
                is_ready = verdicts[job.identity].status is Readiness.READY
                self._journal.sight(
                    job, is_settled=is_ready, unsettled="" if is_ready else "not ready: a gate gave up on it"
                )
            if jobs and self._objects:
                self._objects.record()

    def _prune(self, objects: Objects, members: Members, *, until_gone: bool = False) -> None:
        members = {key: line for key, line in members.items() if not self._journal.has_tried(key)}
        if members and self.given.empty_files:
            raise SlipwayError(
                f"{some(self.given.empty_files)} is empty, as after a failed export, so {some(list(members))} is not "
                "pruned. If the file is meant to have no objects, delete it or put a comment into it."
            )
        if members:
            users = OtherUsers(dependents=objects.needed_by, released=self._released())
            removal = Removal(self.context, self._bundle, members)
            removal.run(self._neighbours, users, objects.wait, until_gone=until_gone)
            self.context.warn_of_kept(removal.prevented_losses)

    def _released(self) -> dict[Identity, str]:
        if not (self._survey and self.given.chart):
            return {}
        hooks = [each for event in _APPLY_EVENTS for each in hooks_for(event, self._survey.hooks)]
        skipped = self._survey.render.crds if self.given.chart.crds == "skip" else ()
        reasons = {"the chart has made a hook of it": hooks, "`crds: skip` leaves it alone": skipped}
        return {each.identity: reason for reason, found in reasons.items() for each in resolve(self.context, found)}

    @contextlib.contextmanager
    def _undoing_failure(self) -> Iterator[None]:
        """A rollback is decided here. A fault of our own calls for it no less than the cluster's."""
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
        # Once the prune is through, the upgrade stands. What fails after that is bookkeeping.
        decisive = {Phase.GATES, *{Phase.FOLLOW, Phase.PRUNE}.intersection(self._phases.removing)}
        is_through = decisive <= set(self._done)
        if self.context.policy.rollback and not is_through:
            # A rollback only takes back what was approved.
            context = replace(self.context, approved=None)
            Rollback(context, self._bundle).run(self._survey and self._survey.saved, self.patches)
        self._end_turn()

    def _end_turn(self) -> None:
        is_due, self._is_over = not self._is_over, True
        if self.given.chart and self._survey:
            self.given.chart.close()
        if self._bundle and is_due:
            rollback = self._journal.rollback
            is_undone = rollback and rollback.is_whole and self._bundle.at_start
            is_through = not self.failed and set(self._done) >= {*self._phases.adding, *self._phases.removing}
            state = "" if is_undone else DEPLOYED if is_through else "failed"
            if self._survey and Phase.MARK_DEPLOYED in self._done and not rollback:
                self._bundle.chart = self._survey.render.chart
            self._finish(state)

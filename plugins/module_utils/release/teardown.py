"""`state: absent`, phase by phase. A bundle's saved render has the hooks to run before and after the objects go."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from ..bundles.bundle import Bundle
from ..bundles.record_store import OvertakenError
from ..bundles.render import DamagedRenderError, SavedRender, Status
from ..common.errors import SlipwayError
from ..common.objects import Identity
from ..common.redaction import secret_values
from ..engine.context import Context
from ..engine.kinds import resolve
from ..engine.wait import Wait
from ..manifests.load import Manifest
from ..plan.desired import Desired, from_manifests
from ..plan.hooks import hooks_for
from ..plan.intent import Scope, intent_of
from ..plan.outcome import Action, Report
from ..plan.phases import Phase, Standing, phases_of
from ..plan.release import check_not_helms
from ..plan.removal import OtherUsers
from ..plan.seals import Rendered
from .given import Given, Neighbours
from .hooks import as_rendered, run_hooks
from .prune import Removal
from .run import Run
from .takeover import find_helm_release, releases_sharing, retire_helm_release

_HOOK_EVENTS = {Phase.PRE_HOOKS: "pre-delete", Phase.POST_HOOKS: "post-delete"}


class Teardown(Run):
    def __init__(self, context: Context, given: Given, neighbours: Neighbours) -> None:
        self._intent = intent_of(context.policy, given.manifests, has_chart=given.chart is not None)
        super().__init__(context, given, neighbours)

    def _begin(self, context: Context) -> None:
        super()._begin(context)
        # An add-on whose objects are not known. It may want what this would delete, so nothing was done.
        self.blocker = ""
        self._wait = Wait(self.context)
        self._named: list[Desired] = []
        self._saved: SavedRender | None = None
        self._due_hooks: Sequence[Manifest] = ()
        self._events: list[str] = []
        self._prevented_losses: dict[Identity, str] = {}

    @property
    def failed(self) -> bool:
        return self._journal.failed

    def remove(self) -> None:
        self._in_turn(self._remove, self._remove)

    def _remove(self) -> None:
        if self._intent.is_empty:
            self.context.warn("The input has no objects, so nothing is deleted")
        with self.context.noting_failure():
            steps: dict[Phase, Callable[[], None]] = {Phase.DELETE: self._delete}
            standing = self._look(steps) if self._intent.scope is not Scope.NOTHING else Standing()
            phases = [] if self.blocker else phases_of(self._intent, standing).removing
            self._events = [event for phase, event in _HOOK_EVENTS.items() if phase in phases]
            if self.context.approved:
                self.context.approved.check_render(self.rendered(), is_due=True)
            for phase in phases:
                if not self.failed:
                    steps[phase]()
        self._end_turn()

    def remove_what_was_kept(self) -> None:
        """The reason may have passed, as when a namespace was kept for an add-on that went later."""
        # If another run has come since, what is in the bundle now is not this run's to remove.
        with contextlib.suppress(OvertakenError):
            self._remove_what_was_kept()

    def _remove_what_was_kept(self) -> None:
        if any(each.action is Action.KEPT for each in self._journal):
            with self.context.noting_failure():
                self._delete()
                if self._bundle and self._bundle.has_render and self._intent.scope is Scope.BUNDLE and not self.failed:
                    self._drop_render(self._bundle)
                    self._delete_kept_namespaces()
            self._end_turn()

    def rendered(self) -> list[Rendered]:
        """Return the hooks that this run is due to run."""
        context = self.context.but(namespace=self._saved.namespace) if self._saved else self.context
        return as_rendered(context, (), self._due_hooks, self._events)

    def warn_of_kept(self) -> None:
        """Call it after the last pass, which may delete what the first one kept."""
        self.context.warn_of_kept(self._prevented_losses)

    def report(self) -> Report:
        report = self._report()
        return replace(report, chart=self._saved.chart, previous_chart=self._saved.chart) if self._saved else report

    def _look(self, steps: dict[Phase, Callable[[], None]]) -> Standing:
        """Adds the steps that there turns out to be a use for."""
        context, chart = self.context, self.given.chart
        self._named = resolve(context, self.given.manifests or (), context.warn)
        self._journal.expect(self._named)
        bundle = self._bundle = self._open_bundle()
        self.blocker = self._neighbours.unknown() if bundle and bundle.members else ""
        if bundle is None or self.blocker or self._intent.scope is Scope.NAMED:
            return Standing()
        if not bundle.has_render:
            if chart:
                check_not_helms(
                    find_helm_release(context, chart.release, context.default_namespace), may_take_over=False
                )
            return Standing()
        steps |= {
            Phase.DROP_RENDER: partial(self._drop_render, bundle),
            Phase.DELETE_KEPT: self._delete_kept_namespaces,
        }
        saved = self._saved = self._read_render(bundle)
        if saved is None:
            return Standing(has_render=True)
        context.session.secrets |= (value for each in saved.objects for value in secret_values(each.body))
        helm = find_helm_release(context, saved.release, saved.namespace)
        check_not_helms(helm, may_take_over=helm.is_installed and helm.uid == saved.takeover)
        hooks = self._due_hooks = self._hooks(bundle, saved)
        steps |= {
            Phase.PRE_HOOKS: partial(self._run_hooks, "pre-delete", hooks, saved),
            Phase.MARK_UNINSTALLING: partial(bundle.set_status, Status.UNINSTALLING),
            Phase.DELETE: partial(self._delete, hooks_for("post-delete", hooks)),
            Phase.POST_HOOKS: partial(self._run_hooks, "post-delete", hooks, saved),
            Phase.RETIRE_HELM: partial(retire_helm_release, context, helm),
        }
        return Standing(saved.status, runs_hooks=bool(hooks), has_render=True, helm_has_release=helm.is_installed)

    def _read_render(self, bundle: Bundle) -> SavedRender | None:
        try:
            return bundle.read_render()
        except DamagedRenderError as error:
            if self.given.chart and not self.given.chart.hooks:
                return None
            raise SlipwayError(f"{error} With `hooks: false` under `helm`, a teardown does without it.") from None

    def _hooks(self, bundle: Bundle, saved: SavedRender) -> Sequence[Manifest]:
        is_wanted = self.given.chart.hooks if self.given.chart else None
        if not (saved.delete_hooks and (saved.run_hooks if is_wanted is None else is_wanted)):
            return ()
        # A release that has moved to another bundle is not being deleted.
        others = (render for _record, render in releases_sharing(self.context, bundle.members))
        has_moved = any((each.release, each.namespace) == (saved.release, saved.namespace) for each in others)
        return () if has_moved else saved.delete_hooks

    def _run_hooks(self, event: str, hooks: Sequence[Manifest], saved: SavedRender) -> None:
        run_hooks(self.context.but(namespace=saved.namespace), event, hooks, {})

    def _drop_render(self, bundle: Bundle) -> None:
        if not (bundle.keeps_passwords and self._saved):
            bundle.drop_render()
        elif self._saved.delete_hooks:
            # They have run, and must not run again when the teardown is repeated.
            self._saved = replace(self._saved, status=Status.UNINSTALLING, delete_hooks=())
            bundle.save_render(self._saved, {})

    def _delete(self, later_hooks: Sequence[Manifest] = ()) -> None:
        bundle, journal = self._bundle, self._journal
        named = [each for each in self._named if journal[each].verdict in (None, Action.KEPT)]
        recorded = dict(bundle.members) if bundle and self._intent.scope is Scope.BUNDLE else {}
        for key in (*(each.key for each in self._named), *([bundle.record.render_identity] if bundle else ())):
            recorded.pop(key, None)
        home = self._saved.namespace if self._saved else ""
        needed = {
            each.identity.namespace or home: f"the post-delete hook {each.identity} needs it"
            for each in from_manifests(later_hooks)
        }
        if named or recorded:
            removal = Removal(self.context, bundle, recorded, named=named, uids=self.given.uids)
            removal.run(self._neighbours, OtherUsers(), self._wait, needed_for_now=needed)
            self._prevented_losses = removal.prevented_losses
            self._wait.announce("gone")

    def _delete_kept_namespaces(self) -> None:
        if any(
            each.action is Action.KEPT and each.target.identity.built_in_kind == "Namespace" for each in self._journal
        ):
            self._delete()

    def _end_turn(self) -> None:
        if self._bundle:
            is_removed = self._intent.scope is Scope.BUNDLE and not self.blocker
            state = "failed" if self.failed else "removed" if is_removed else self._bundle.summary_at_start.state
            self._finish(state)

"""Tear down one bundle, or delete the objects that a task names: `state: absent`, and the module `delete`.

A chart's delete hooks come from its saved render, so a teardown needs neither the chart nor Helm.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from ..bundles.bundle import Bundle
from ..common.errors import OvertakenError, SlipwayError
from ..common.redaction import secret_values
from ..engine.context import Context
from ..engine.kinds import resolve
from ..engine.wait import Wait
from ..formats.render import DamagedRenderError, RenderStatus, SavedRender
from ..manifests.load import Manifest
from ..plan.digests import Rendered
from ..plan.hooks import hooks_for
from ..plan.intent import Intent, Scope, intent_of
from ..plan.outcome import Action, Report
from ..plan.phases import Phase, ReleaseState, phases_of
from ..plan.release import HelmRelease, check_not_helms
from ..plan.removal import OtherUsers
from ..plan.target import Target, from_manifests
from .hooks import as_rendered, run_hooks
from .input import Input, OtherAddons
from .prune import Removal
from .run import Run
from .takeover import find_helm_release, releases_sharing, retire_helm_release

_HOOK_EVENTS = {Phase.PRE_HOOKS: "pre-delete", Phase.POST_HOOKS: "post-delete"}


@dataclass(frozen=True)
class ResolvedTeardown:
    """What a teardown has found out before it writes. Every phase is a function of it."""

    context: Context
    input: Input
    others: OtherAddons
    intent: Intent
    wait: Wait
    # The objects in the input.
    named: Sequence[Target] = ()
    bundle: Bundle | None = None
    # An add-on whose objects are not known. It may want what this run would delete, so nothing is done.
    blocker: str = ""
    # For a whole bundle that has a chart.
    saved: SavedRender | None = None
    helm: HelmRelease | None = None
    hooks: Sequence[Manifest] = ()

    @property
    def phases(self) -> list[Phase]:
        """Return the phases that are due. There are none while another add-on's objects are not known."""
        state = ReleaseState(
            self.saved.status if self.saved else None,
            runs_hooks=bool(self.hooks),
            has_render=bool(self.bundle and self.bundle.has_render),
            helm_has_release=bool(self.helm and self.helm.is_installed),
        )
        return [] if self.blocker else phases_of(self.intent, state).removing

    @property
    def hook_context(self) -> Context:
        return self.context.with_policy(namespace=self.saved.namespace) if self.saved else self.context


class Teardown(Run):
    """A run that only deletes."""

    def _begin_attempt(self, context: Context) -> None:
        """Find out from the input alone what is to be deleted. `_tear_down` adds what the cluster says."""
        super()._begin_attempt(context)
        context, given = self.context, self.input
        intent = intent_of(context.policy, given.manifests, has_unrendered_chart=given.chart is not None)
        self._resolved = ResolvedTeardown(context, given, self._others, intent, Wait(context))
        self._phases: list[Phase] = []

    def delete_objects(self) -> None:
        self._do(self._tear_down, start_over=self._tear_down)

    def delete_kept(self) -> None:
        """Try again to delete what was kept, now that other add-ons are gone, and then the saved render."""
        resolved, journal = self._resolved, self.context.journal
        if not any(each.action is Action.KEPT for each in journal):
            return
        # If another run has come since, what is in the bundle now is not this run's to remove.
        with contextlib.suppress(OvertakenError):
            with self.context.noting_failure():
                _delete(resolved)
                has_render = resolved.bundle and resolved.bundle.has_render
                if has_render and resolved.intent.scope is Scope.BUNDLE and not self.failed:
                    _drop_render(resolved)
                    _delete_kept_namespaces(resolved)
            self._finish()

    def warn_of_kept(self) -> None:
        self.context.warn_of_kept(self.context.journal.prevented_losses)

    def rendered(self) -> list[Rendered]:
        events = [event for phase, event in _HOOK_EVENTS.items() if phase in self._phases]
        return as_rendered(self._resolved.hook_context, (), self._resolved.hooks, events)

    def blocking_addon(self) -> str:
        return self._resolved.blocker

    def report(self) -> Report:
        report, saved = super().report(), self._resolved.saved
        return replace(report, chart=saved.chart, previous_chart=saved.chart) if saved else report

    def _tear_down(self) -> None:
        """Wait for the lease, read the bundle, check the approval, run the phases until one fails, and finish."""
        context = self.context
        if self._resolved.intent.is_empty:
            context.warn("The input has no objects, so nothing is deleted")
        with context.noting_failure():
            if self._resolved.intent.scope is not Scope.NOTHING:
                named = resolve(context, self.input.manifests or (), context.warn)
                context.journal.expect(named)
                self._resolved = _with_bundle(replace(self._resolved, named=named), self._open_bundle())
            self._phases = self._resolved.phases
            if context.approved:
                context.approved.check_render(self.rendered(), is_due=True)
            for phase in self._phases:
                if not self.failed:
                    _PHASES[phase](self._resolved)
        self._finish()

    def _finish(self) -> None:
        """Release the lease, and store the result if this run has written and the record still exists.

        "removed" means that the whole bundle was torn down, but some objects were kept. A partial or blocked teardown
        leaves the state as it was.
        """
        if bundle := self._bundle:
            is_removed = self._resolved.intent.scope is Scope.BUNDLE and not self.blocking_addon()
            state = "failed" if self.failed else "removed" if is_removed else bundle.summary_at_start.state
            self._store_result(bundle, state)


# Resolving


def _with_bundle(resolved: ResolvedTeardown, bundle: Bundle | None) -> ResolvedTeardown:
    """Read what the teardown needs: the saved render, Helm's release and the delete hooks to run.

    Stop early if another add-on's objects are not known, or if only named objects are deleted. Raise if Helm still
    manages the release.
    """
    context, chart = resolved.context, resolved.input.chart
    resolved = replace(
        resolved, bundle=bundle, blocker=resolved.others.unknown() if bundle and bundle.inventory else ""
    )
    if bundle is None or resolved.blocker or resolved.intent.scope is Scope.NAMED:
        return resolved
    if not bundle.has_render:
        if chart:
            check_not_helms(find_helm_release(context, chart.release, context.default_namespace), may_take_over=False)
        return resolved
    try:
        saved = bundle.read_render()
    except DamagedRenderError as error:
        if chart is None or chart.hooks:
            raise SlipwayError(f"{error} With `hooks: false` under `helm`, a teardown does without it.") from None
        saved = None
    if saved is None:
        return resolved
    context.session.secrets |= (value for each in saved.objects for value in secret_values(each.body))
    context.session.secrets |= saved.secrets
    helm = find_helm_release(context, saved.release, saved.namespace)
    check_not_helms(helm, may_take_over=helm.is_installed and helm.uid == saved.takeover)
    runs_hooks = saved.delete_hooks and (chart.hooks if chart else saved.run_hooks)
    hooks = saved.delete_hooks if runs_hooks and not _has_moved(context, bundle, saved) else ()
    return replace(resolved, saved=saved, helm=helm, hooks=hooks)


def _has_moved(context: Context, bundle: Bundle, saved: SavedRender) -> bool:
    """Return whether another bundle has the release now. It is then not being deleted, and its hooks must not run."""
    renders = (render for _record, render in releases_sharing(context, bundle.inventory))
    return any((each.release, each.namespace) == (saved.release, saved.namespace) for each in renders)


# The phases


def _run_hooks(event: str, resolved: ResolvedTeardown) -> None:
    run_hooks(resolved.hook_context, event, resolved.hooks, {})


def _mark_uninstalling(resolved: ResolvedTeardown) -> None:
    if resolved.bundle:
        resolved.bundle.set_status(RenderStatus.UNINSTALLING)


def _delete(resolved: ResolvedTeardown, *, spares_hooks: bool = False) -> None:
    """Delete what is still there. With `spares_hooks`, keep the namespaces that the post-delete hooks will need."""
    bundle, journal = resolved.bundle, resolved.context.journal
    named = [each for each in resolved.named if journal[each].verdict in (None, Action.KEPT)]
    recorded = {}
    if bundle and resolved.intent.scope is Scope.BUNDLE:
        excluded = {bundle.record.render_identity, *(each.key for each in resolved.named)}
        recorded = {identity: entry for identity, entry in bundle.inventory.items() if identity not in excluded}
    needed = {}
    if spares_hooks and resolved.saved:
        for hook in from_manifests(hooks_for("post-delete", resolved.hooks)):
            namespace = hook.identity.namespace or resolved.saved.namespace
            needed[namespace] = f"the post-delete hook {hook.identity} needs it"
    if named or recorded:
        removal = Removal(resolved.context, bundle, recorded, named=named, uids=resolved.input.uids)
        removal.run(resolved.others, OtherUsers(), resolved.wait, needed_for_now=needed)
        journal.prevented_losses = removal.prevented_losses
        resolved.wait.announce("gone")


def _retire_helm_release(resolved: ResolvedTeardown) -> None:
    if resolved.helm:
        retire_helm_release(resolved.context, resolved.helm)


def _drop_render(resolved: ResolvedTeardown) -> None:
    """Delete the saved render, unless its passwords belong to claims that are kept."""
    if (bundle := resolved.bundle) is None:
        return
    saved = bundle.latest_render
    if not (bundle.keeps_passwords and saved):
        bundle.drop_render()
    elif saved.delete_hooks:
        # They have run, and must not run again when the teardown is repeated.
        bundle.save_render(replace(saved, status=RenderStatus.UNINSTALLING, delete_hooks=()), {})


def _delete_kept_namespaces(resolved: ResolvedTeardown) -> None:
    kept = (each.target.identity for each in resolved.context.journal if each.action is Action.KEPT)
    if any(each.built_in_kind == "Namespace" for each in kept):
        _delete(resolved)


_PHASES: dict[Phase, Callable[[ResolvedTeardown], None]] = {
    Phase.PRE_HOOKS: partial(_run_hooks, "pre-delete"),
    Phase.MARK_UNINSTALLING: _mark_uninstalling,
    Phase.DELETE: partial(_delete, spares_hooks=True),
    Phase.POST_HOOKS: partial(_run_hooks, "post-delete"),
    Phase.RETIRE_HELM: _retire_helm_release,
    Phase.DROP_RENDER: _drop_render,
    Phase.DELETE_KEPT: _delete_kept_namespaces,
}

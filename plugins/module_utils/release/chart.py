"""Find out, with no write, which render of a chart a run is to apply: the saved one, Helm's, or a new one."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from ..bundles.bundle import Bundle
from ..bundles.record import Members, Record, Summary
from ..bundles.render import DamagedRenderError, SavedRender, Status
from ..common.errors import SlipwayError
from ..common.objects import Json, dig
from ..common.redaction import redact, secret_values
from ..common.text import some
from ..common.trees import MISSING
from ..engine.apply import Overridden
from ..engine.context import Context
from ..engine.kinds import resolve
from ..fields.blanks import as_helm_stores, blanks_in, empty_keys, is_immutable, with_whole_selectors
from ..fields.overrides import agrees_at, with_values
from ..inputs.helm.chart import Render
from ..inputs.helm.template import api_names
from ..inputs.helm.values import parts_of_secrets, passwords_among
from ..manifests.load import Manifest
from ..plan.desired import Desired
from ..plan.hooks import RUNS_TO_COMPLETION, hooks_for, is_hook
from ..plan.release import ChartAction, HelmRelease, check_not_helms, check_same_release, decide_chart_action
from .amending import asked_again, with_arrived_apis, with_overrides
from .renderer import Renderer
from .takeover import dropped_members, find_helm_release, helms_render, releases_sharing


class Survey(NamedTuple):
    helm: HelmRelease
    # The bundle's own saved render, and the one that is to be.
    saved: SavedRender | None
    render: SavedRender
    # All of the task's input, as its options change it.
    objects: list[Manifest]
    hooks: list[Manifest]
    # What the chart's notes must not show.
    secrets: set[str]
    # The render is an earlier answer of the chart's: the saved one, or Helm's.
    is_from_earlier: bool = False
    # The bundle that has had this very release so far.
    predecessor: Record | None = None

    @property
    def is_settled(self) -> bool:
        """The run is neither an install, an upgrade nor a takeover."""
        statuses = {self.saved and self.saved.status, self.render.status}
        return statuses == {Status.DEPLOYED} and not self.helm.is_installed

    @property
    def has_hooks_work(self) -> bool:
        """It is being taken over as it is, and Helm has run Jobs of the chart's after it applied the objects."""
        hooks = (each for event in ("post-install", "post-upgrade") for each in hooks_for(event, self.hooks))
        is_helms = self.helm.is_installed and self.render.status is Status.DEPLOYED
        return is_helms and any(each.body["kind"] in RUNS_TO_COMPLETION for each in hooks)

    def installed_chart(self, summary: Summary) -> Json | None:
        """Before this run. None if there is none, and empty if there is one that nothing tells of."""
        if self.helm.is_installed:
            return self.helm.chart()
        if self.saved and self.saved.status is Status.DEPLOYED:
            return self.saved.chart
        if self.saved and self.saved.status is Status.UNINSTALLING and summary.state == "removed":
            return None
        if self.predecessor:
            return self.predecessor.summary.chart or {}
        return summary.chart or ({} if self.saved and self.saved.status is Status.PENDING_UPGRADE else None)

    def inherited(self, context: Context) -> Members:
        """Lines for what the release has had under its last owner, so that what the chart has dropped is pruned."""
        if record := self.predecessor:
            lines = {key: line for key, line in record.members.items() if key != record.render_identity}
            return {key: line for key, line in lines.items() if not line.leaving}
        return dropped_members(context, self.helm, self.objects) if self.helm.is_installed else {}


class Surveyor:
    def __init__(self, renderer: Renderer, bundle: Bundle, *, may_wait: bool) -> None:
        self._renderer = renderer
        self._context = renderer.context
        self._task = renderer.task
        self._bundle = bundle
        self._render = partial(renderer.render, may_wait=may_wait)

    def survey(self, is_removed: Callable[[Record], bool]) -> Survey:
        context = self._context
        helm = find_helm_release(context, self._task.release, context.default_namespace)
        check_not_helms(helm, may_take_over=context.policy.adopt == "always")
        try:
            saved = self._bundle.read_render()
        except DamagedRenderError:
            if not self._task.refresh:
                raise
            return self._survey(helm, None, self._new(ChartAction.UPGRADE, helm, None))
        lines = (line for key, line in self._bundle.members.items() if key != self._bundle.record.render_identity)
        is_unused = (
            saved and saved.status is Status.PENDING_INSTALL and not any(each.uid or each.origin for each in lines)
        )
        is_same = saved is None or check_same_release(
            saved, helm, may_move=bool(is_unused or context.policy.allow_data_loss)
        )
        survey = self._succeed(saved if is_same else None, helm)._replace(saved=saved)
        if saved or helm.is_installed:
            return survey
        for record, theirs in releases_sharing(context, {each.identity for each in resolve(context, survey.objects)}):
            if (theirs.release, theirs.namespace) == (helm.name, helm.namespace):
                self._renderer.members = record.members
                return self._succeed(theirs, helm)._replace(saved=None, predecessor=record)
            if theirs.chart["name"] == survey.render.chart["name"] and is_removed(record):
                raise SlipwayError(
                    f"this would install anew over objects of the release {theirs.release}, which bundle {record.name}"
                    f" has; to rename an add-on and keep its release, set `release: {theirs.release}` under `helm`"
                )
        return survey

    def targets(self, survey: Survey) -> list[Desired]:
        only_creates = self._task.crds == "create"
        return [
            replace(
                each,
                is_settled=survey.is_settled and (each.is_rendered or each.is_chart_crd),
                only_creates=only_creates and each.is_chart_crd,
            )
            for each in resolve(self._context, survey.objects, self._context.warn)
        ]

    def asked_again(self, survey: Survey, overridden: Sequence[Overridden]) -> Survey:
        # The notes may have a password that is about to leave the Secrets.
        render = replace(survey.render, notes=redact(survey.render.notes, survey.secrets))
        to_save, to_apply = asked_again(self._renderer, render, overridden)
        if survey.has_hooks_work:
            to_save = to_apply = with_overrides(to_apply, overridden)
        elif to_save == render:
            to_save = survey.render
        again = self._survey(survey.helm, survey.saved, to_apply)
        return again._replace(render=again.render if to_save is to_apply else to_save, predecessor=survey.predecessor)

    @property
    def is_checked(self) -> bool:
        return self._renderer.is_checked

    def rendered_again(
        self, survey: Survey, is_hidden: Callable[[Json], bool], may_check: bool
    ) -> tuple[list[Manifest], list[Manifest]]:
        """Render the chart once more for the same install or upgrade, and return its objects and hooks."""
        render = survey.render
        is_upgrade = render.status is Status.PENDING_UPGRADE
        answer = self._render(
            is_upgrade=is_upgrade,
            revision=render.revision,
            show=lambda live: None if is_hidden(live) else live,
            is_clock_moved=True,
            may_check=may_check,
        )
        return self._renderer.split(render.crds, self._stored(answer, is_upgrade=is_upgrade))

    def _succeed(self, earlier: SavedRender | None, helm: HelmRelease) -> Survey:
        is_same_input = earlier is not None and self._renderer.has_made(earlier)
        action = decide_chart_action(
            earlier, earlier.digest if earlier and is_same_input else "", helm, refresh=self._task.refresh
        )
        if earlier and action is ChartAction.APPLY_SAVED:
            is_half_gone = earlier.status is Status.UNINSTALLING
            render = replace(earlier, status=Status.PENDING_INSTALL) if is_half_gone else earlier
            render = with_arrived_apis(self._renderer, render) if render.status is Status.DEPLOYED else render
            return self._survey(helm, earlier, render)._replace(is_from_earlier=True)
        if earlier and is_same_input and not helm.is_installed:
            # A refresh that changes nothing is no upgrade.
            answer = self._render(is_upgrade=action is not ChartAction.INSTALL, revision=earlier.revision)
            # Release 1.1 saved its blanks as nulls, which is worth an upgrade only where they are in a selector.
            is_harmless = not any(blank.is_selector for each in answer.objects for blank in blanks_in(each.body))
            is_same = earlier.objects == self._stored(answer, is_upgrade=True) or (
                is_harmless and earlier.objects == answer.objects
            )
            if is_same and earlier.crds == self._renderer.crds and earlier.status is Status.DEPLOYED:
                return self._survey(helm, earlier, earlier)
            if not self._renderer.chart.mentions("Revision"):
                return self._survey(helm, earlier, self._new(action, helm, earlier, answer))
        render = self._new(action, helm, earlier)
        return self._survey(helm, earlier, render)._replace(is_from_earlier=render.status is Status.DEPLOYED)

    def _new(
        self, action: ChartAction, helm: HelmRelease, earlier: SavedRender | None, answer: Render | None = None
    ) -> SavedRender:
        renderer, is_upgrade = self._renderer, action is not ChartAction.INSTALL
        # Before the render, so that an API which arrives meanwhile is noticed by the next run.
        missing = renderer.unserved(renderer.chart.named_apis())
        revision = helm.revision if helm.is_installed else earlier.revision if earlier else 0
        if action is ChartAction.TAKE_OVER and (answer := helms_render(renderer, helm)):
            status, objects = Status.DEPLOYED, self._stored(answer, is_upgrade=False, is_helms=True)
        else:
            revision += 1
            answer = answer or self._render(is_upgrade=is_upgrade, revision=revision)
            status = Status.PENDING_UPGRADE if is_upgrade else Status.PENDING_INSTALL
            objects = self._stored(answer, is_upgrade=is_upgrade)
        # Only now is the chart at hand, whose own defaults may hold a password too.
        secrets = {value for each in objects for value in secret_values(each.body)}
        hidden = parts_of_secrets(secrets, passwords_among(renderer.chart.default_values()), answer.notes)
        return SavedRender(
            renderer.digest,
            status,
            helm.name,
            helm.namespace,
            renderer.chart.info(),
            redact(answer.notes, hidden),
            renderer.crds,
            objects,
            takeover=helm.uid if helm.is_installed else "",
            revision=revision,
            lookups=renderer.chart.lookups(),
            aliases=renderer.aliases,
            missing_apis=tuple(sorted({*missing} - api_names((), [each.body for each in (*renderer.crds, *objects)]))),
        )

    def _stored(self, answer: Render, *, is_upgrade: bool, is_helms: bool = False) -> list[Manifest]:
        """With its blanks. One that the live object lacks stays out if it is immutable, or nothing is to change."""
        context = self._context

        def stored(manifest: Manifest) -> Json:
            body = manifest.body
            frozen = [each for each in blanks_in(body) if is_helms or (is_upgrade and is_immutable(body, each))]
            empty = empty_keys(body) if is_helms else []
            live = None
            if (frozen or empty) and not is_hook(body) and (target := resolve(context, [manifest])[0]).resource:
                live = context.retry(f"reading {target.identity}", partial(context.cluster.find, target))
            if live is None:
                return as_helm_stores(body)
            # An upgrade by Helm 3 leaves a Secret's earlier value under a blank.
            body = with_values(body, {("data", key): dig(live, "data", key) or "" for key in empty})
            return as_helm_stores(body, lambda each: each in frozen and agrees_at(live, each.location, MISSING))

        return [each._replace(body=stored(each)) for each in answer.objects]

    def _survey(self, helm: HelmRelease, saved: SavedRender | None, render: SavedRender) -> Survey:
        rendered = render.objects
        if render.lookups is None:
            bodies, too_wide = with_whole_selectors([each.body for each in rendered])
            rendered = [each._replace(body=body) for each, body in zip(rendered, bodies)]
            if too_wide:
                advice = "`refresh: true` under `helm` adds it, and restarts the pods that lack it"
                self._context.warn(f"A blank label is missing from the selector {some(too_wide)}; {advice}")
        objects, hooks = self._renderer.split(render.crds, rendered)
        delete_hooks = [
            each._replace(is_rendered=False)
            for each in hooks
            if hooks_for("pre-delete", [each]) or hooks_for("post-delete", [each])
        ]
        secrets = {value for each in (*rendered, *objects, *hooks) for value in secret_values(each.body)}
        secrets |= parts_of_secrets(secrets, self._renderer.chart.values, render.notes)
        self._context.session.secrets |= secrets
        return Survey(
            helm, saved, replace(render, delete_hooks=delete_hooks, run_hooks=self._task.hooks), objects, hooks, secrets
        )

"""Find out which render of a chart a run is to apply: the saved one, Helm's, or a new one. Nothing is written.

plan/release.py decides between them, and new_render.py makes a new one.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from ..bundles.bundle import Bundle
from ..common.errors import SlipwayError
from ..common.objects import Json, same_json
from ..common.redaction import redact, secret_values
from ..common.trees import are_mappings, pointer, zip_trees
from ..engine.apply import Overridden
from ..engine.context import Context
from ..engine.kinds import resolve
from ..formats.record import Inventory, Record
from ..formats.render import DamagedRenderError, RenderStatus, SavedRender
from ..formats.upgrade import is_same_with_nulls, objects_to_apply
from ..inputs.helm.values import parts_of_secrets
from ..manifests.load import Manifest
from ..plan.digests import Rendered
from ..plan.hooks import RUNS_TO_COMPLETION, hooks_for
from ..plan.phases import ReleaseState
from ..plan.release import ChartAction, HelmRelease, check_not_helms, check_same_release, decide_chart_action
from ..plan.target import Target
from .amending import amend_with_kept_values, with_new_apis, with_overrides
from .hooks import as_rendered
from .input import Input, OtherAddons
from .new_render import fill_blanks, new_render
from .renderer import ChartTask, Renderer
from .takeover import dropped_by_chart, find_helm_release, releases_sharing


@dataclass(frozen=True)
class ResolvedChart:
    """A chart with the render that this run applies, and what was installed before."""

    renderer: Renderer
    bundle: Bundle
    # Helm's own release of this name. It has no revisions if Helm never installed it.
    helm: HelmRelease
    # The render that the bundle has saved so far, and the one that it is to save.
    saved: SavedRender | None
    render: SavedRender
    # What is to be applied: the chart and the task's other manifests, after its patches, images and labels.
    objects: list[Manifest]
    hooks: list[Manifest]
    # The values that must be masked in the chart's notes.
    secrets: set[str]
    # The render was made by an earlier run, or by Helm, and not by this run.
    is_reused: bool = False
    # After an add-on is renamed: the bundle that has had this release so far.
    renamed_from: Record | None = None

    @property
    def state(self) -> ReleaseState:
        """Return the facts from which plan/phases.py decides which phases are due."""
        state = ReleaseState(
            self.render.status,
            runs_hooks=self.renderer.task.hooks,
            is_render_unsaved=self.render != self.saved,
            has_render=self.bundle.has_render,
            helm_has_release=self.helm.is_installed,
        )
        return state._replace(has_pre_hooks=bool(hooks_for(f"pre-{state.event}", self.hooks)))

    @property
    def is_drift_only(self) -> bool:
        """Return whether the run only fixes drift, and is neither an install, an upgrade nor a takeover."""
        was_deployed = self.saved is not None and self.saved.status is RenderStatus.DEPLOYED
        return was_deployed and self.render.status is RenderStatus.DEPLOYED and not self.helm.is_installed

    @property
    def is_newly_rendered(self) -> bool:
        """Return whether this run has rendered the chart in order to install or upgrade it."""
        return not self.is_reused and self.render.status is not RenderStatus.DEPLOYED

    @property
    def has_results_of_hooks(self) -> bool:
        """Return whether the release is taken over unchanged, and Helm ran Jobs that may have edited its objects."""
        hooks = (each for event in ("post-install", "post-upgrade") for each in hooks_for(event, self.hooks))
        is_unchanged_takeover = self.helm.is_installed and self.render.status is RenderStatus.DEPLOYED
        return is_unchanged_takeover and any(each.body["kind"] in RUNS_TO_COMPLETION for each in hooks)

    @property
    def previous_chart(self) -> Json | None:
        """Return the chart that was installed before this run: None if there was none, and empty if it is not known."""
        status, summary = self.saved.status if self.saved else None, self.bundle.summary_at_start
        if self.helm.is_installed:
            return self.helm.chart()
        if self.saved and status is RenderStatus.DEPLOYED:
            return self.saved.chart
        # A teardown has kept the render only for its passwords.
        if status is RenderStatus.UNINSTALLING and summary.state == "removed":
            return None
        if self.renamed_from:
            return self.renamed_from.summary.chart or {}
        # A failed upgrade has overwritten the render, so only the record can tell.
        return summary.chart or ({} if status is RenderStatus.PENDING_UPGRADE else None)

    @property
    def changed_values(self) -> list[str] | None:
        """Return the paths of the values that an upgrade changes, or None if the earlier values are not known."""
        before, after = self.saved.values if self.saved else None, self.render.values
        if before is None or after is None:
            return None
        pairs = zip_trees(before, after, are_mappings)
        return sorted(pointer(*at) for at, old, new in pairs if not same_json(old, new))

    def targets(self) -> list[Target]:
        """Return the objects to apply, with their resources."""
        context, only_creates_crds = self.renderer.context, self.renderer.task.crds == "create"
        return [
            replace(
                each,
                is_drift_only=self.is_drift_only and (each.is_rendered or each.is_chart_crd),
                only_creates=only_creates_crds and each.is_chart_crd,
            )
            for each in resolve(context, self.objects, context.warn)
        ]

    def inherited(self) -> Inventory:
        """Return inventory entries for what the release had under its last owner, so that the rest can be pruned."""
        if record := self.renamed_from:
            entries = record.inventory.items()
            return {key: entry for key, entry in entries if key != record.render_identity and not entry.leaving}
        return dropped_by_chart(self.renderer.context, self.helm, self.objects) if self.helm.is_installed else {}

    def rendered(self) -> list[Rendered]:
        """Return the objects, and the hooks that are due, in the form that an approval compares."""
        return self._as_rendered(self.objects, self.hooks)

    def render_again(
        self, is_hidden: Callable[[Json], bool] = lambda _live: False, may_check: bool = True
    ) -> list[Rendered]:
        """Render the chart once more with its clock moved. What differs from `rendered` is what the chart generates.

        `lookup` does not find the objects for which `is_hidden` is true.
        """
        render, renderer = self.render, self.renderer
        is_upgrade = render.status is RenderStatus.PENDING_UPGRADE
        output = renderer.render(
            is_upgrade=is_upgrade,
            revision=render.revision,
            show=lambda live: None if is_hidden(live) else live,
            is_clock_moved=True,
            may_check=may_check,
        )
        objects = fill_blanks(renderer.context, output.objects, is_upgrade=is_upgrade)
        return self._as_rendered(*renderer.objects_and_hooks(render.crds, objects))

    def _as_rendered(self, objects: Sequence[Manifest], hooks: Sequence[Manifest]) -> list[Rendered]:
        event = self.state.event
        return as_rendered(self.renderer.context, objects, hooks, [f"pre-{event}", f"post-{event}"] if event else [])


def resolve_chart(
    context: Context, task: ChartTask, given: Input, bundle: Bundle, others: OtherAddons, *, may_wait: bool
) -> ResolvedChart:
    """Read the saved render and Helm's release, and choose a render. With `may_wait`, wait for the CRDs it needs."""
    renderer = Renderer(context, task, given.manifests or (), bundle.inventory, may_wait=may_wait)
    helm = find_helm_release(context, task.release, context.default_namespace)
    check_not_helms(helm, may_take_over=context.policy.adopt == "always")
    try:
        saved = bundle.read_render()
    except DamagedRenderError:
        if not task.refresh:
            raise
        chart = _with_render(renderer, bundle, helm, new_render(renderer, ChartAction.UPGRADE, helm, None))
    else:
        context.session.secrets |= saved.secrets if saved else ()
        may_move = context.policy.allow_data_loss or _has_applied_nothing(bundle, saved)
        is_same_release = saved is None or check_same_release(saved, helm, may_move=may_move)
        chart = replace(_choose_render(renderer, bundle, helm, saved if is_same_release else None), saved=saved)
        if not (saved or helm.is_installed):
            chart = _from_renamed_bundle(chart, others) or chart
    bundle.chart = chart.previous_chart or None
    return chart


def with_kept_values(chart: ResolvedChart, overridden: Sequence[Overridden]) -> ResolvedChart:
    """Return the chart with those of others' changes that it would keep if it were rendered now."""
    # The notes may have a password that is about to leave the Secrets, and could then no longer be masked.
    render = replace(chart.render, notes=redact(chart.render.notes, chart.secrets))
    to_save, to_apply = amend_with_kept_values(chart.renderer, render, overridden)
    if chart.has_results_of_hooks:
        to_save = to_apply = with_overrides(to_apply, overridden)
    elif to_save == render:
        to_save = chart.render
    amended = _with_render(chart.renderer, chart.bundle, chart.helm, to_apply)
    to_save = amended.render if to_save is to_apply else to_save
    return replace(amended, saved=chart.saved, render=to_save, renamed_from=chart.renamed_from)


def download_if_needed(context: Context, task: ChartTask) -> None:
    """Download a chart that has a checksum, unless its saved render will do, so that a wrong one fails early."""
    if not task.has_checksum or task.open().is_at_hand or not (bundle := context.open_bundle()):
        return
    try:
        saved = bundle.read_render()
    except SlipwayError:
        # The add-on's own run will report that.
        return
    if task.refresh or not (saved and Renderer(context, task, (), {}).is_input_of(saved)):
        task.open().files()


def _has_applied_nothing(bundle: Bundle, saved: SavedRender | None) -> bool:
    """Return whether a first install has saved its render, and failed before it wrote any object."""
    entries = (entry for key, entry in bundle.inventory.items() if key != bundle.record.render_identity)
    is_pending = saved is not None and saved.status is RenderStatus.PENDING_INSTALL
    return is_pending and not any(each.uid or each.origin for each in entries)


def _from_renamed_bundle(chart: ResolvedChart, others: OtherAddons) -> ResolvedChart | None:
    """Resolve the chart from the render of another bundle that has this very release, as after a rename."""
    renderer, helm, context = chart.renderer, chart.helm, chart.renderer.context
    for record, theirs in releases_sharing(context, {each.identity for each in resolve(context, chart.objects)}):
        if (theirs.release, theirs.namespace) == (helm.name, helm.namespace):
            renderer.inventory = record.inventory
            return replace(_choose_render(renderer, chart.bundle, helm, theirs), renamed_from=record)
        if theirs.chart["name"] == chart.render.chart["name"] and others.is_removed(record):
            raise SlipwayError(
                f"this would install anew over objects of the release {theirs.release}, which bundle {record.name}"
                f" has; to rename an add-on and keep its release, set `release: {theirs.release}` under `helm`"
            )
    return None


def _choose_render(renderer: Renderer, bundle: Bundle, helm: HelmRelease, earlier: SavedRender | None) -> ResolvedChart:
    """Reuse the release's `earlier` render if the chart and its values are the same. Otherwise make a new one."""
    is_same_input = earlier is not None and renderer.is_input_of(earlier)
    digest = earlier.digest if earlier and is_same_input else ""
    action = decide_chart_action(earlier, digest, helm, refresh=renderer.task.refresh)
    if earlier and action is ChartAction.APPLY_SAVED:
        if earlier.status is RenderStatus.UNINSTALLING:
            earlier = replace(earlier, status=RenderStatus.PENDING_INSTALL)
        elif earlier.status is RenderStatus.DEPLOYED:
            earlier = with_new_apis(renderer, earlier)
        return replace(_with_render(renderer, bundle, helm, earlier), is_reused=True)
    if earlier and is_same_input and not helm.is_installed:
        # This is a `refresh`. If it changes nothing, it is no upgrade.
        output = renderer.render(is_upgrade=action is not ChartAction.INSTALL, revision=earlier.revision)
        objects = fill_blanks(renderer.context, output.objects, is_upgrade=True)
        is_same = earlier.objects == objects or is_same_with_nulls(earlier, output.objects)
        if is_same and earlier.crds == renderer.crds and earlier.status is RenderStatus.DEPLOYED:
            return _with_render(renderer, bundle, helm, earlier)
        if not renderer.chart.mentions("Revision"):
            # The next revision would render the same, so Helm need not run again.
            return _with_render(renderer, bundle, helm, new_render(renderer, action, helm, earlier, output))
    render = new_render(renderer, action, helm, earlier)
    return replace(_with_render(renderer, bundle, helm, render), is_reused=render.status is RenderStatus.DEPLOYED)


def _with_render(renderer: Renderer, bundle: Bundle, helm: HelmRelease, render: SavedRender) -> ResolvedChart:
    """Apply the task's options to a render, split it into objects and hooks, and note its secrets for masking."""
    context = renderer.context
    rendered = objects_to_apply(render, context.warn)
    objects, hooks = renderer.objects_and_hooks(render.crds, rendered)
    delete_hooks = [
        each._replace(is_rendered=False)
        for each in hooks
        if hooks_for("pre-delete", [each]) or hooks_for("post-delete", [each])
    ]
    secrets = {value for each in (*rendered, *objects, *hooks) for value in secret_values(each.body)}
    secrets |= parts_of_secrets(secrets, renderer.chart.values, render.notes)
    context.session.secrets |= secrets
    render = replace(render, delete_hooks=delete_hooks, run_hooks=renderer.task.saved_hooks)
    return ResolvedChart(
        renderer, bundle, helm, saved=None, render=render, objects=objects, hooks=hooks, secrets=secrets
    )

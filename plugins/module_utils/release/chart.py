"""Find out, with no write, which render of a chart a run is to apply: the saved one, Helm's, or a new one."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import NamedTuple, Protocol

from ..bundles.bundle import Bundle
from ..bundles.record import Members, Record
from ..bundles.render import DamagedRenderError, SavedRender, Status
from ..cluster.errors import Cause, ClusterError
from ..common.errors import SlipwayError
from ..common.objects import built_in_kind_of, dig, mappings
from ..common.redaction import secret_values
from ..engine.context import Context
from ..engine.kinds import resolve
from ..inputs.helm.chart import Chart, Render
from ..manifests.load import Manifest
from ..plan.hooks import hooks_for, is_hook
from ..plan.release import (
    ChartAction,
    HelmRelease,
    check_not_helms,
    decide_chart_action,
    is_same_release,
    render_digest,
)
from .takeover import dropped_members, find_helm_release, releases_sharing, stored_render

# A new kind takes a moment to be served, however little time the user allows.
_MIN_TIMEOUT = 10


class Transform(Protocol):
    def __call__(self, manifests: Sequence[Manifest], *, is_whole: bool) -> list[Manifest]: ...


class ChartTask(NamedTuple):
    release: str
    refresh: bool
    # None leaves it to the saved render.
    hooks: bool | None
    open: Callable[[], Chart]
    # The task's patches, images, registries and labels.
    transform: Transform


class Survey(NamedTuple):
    helm: HelmRelease
    # The bundle's own saved render, and the one to apply.
    saved: SavedRender | None
    render: SavedRender
    # All of the task's input, as its options change it.
    objects: list[Manifest]
    hooks: list[Manifest]
    # The render is only a preview, since the cluster does not serve the chart's kinds yet.
    lacks_crds: bool
    # The bundle that has had this very release so far.
    predecessor: Record | None


def inherited_members(context: Context, survey: Survey) -> Members:
    """Lines for what the release has had under its last owner, so that what the chart has dropped is pruned."""
    if record := survey.predecessor:
        lines = {key: line for key, line in record.members.items() if key != record.render_identity}
        return {key: line.unmarked for key, line in lines.items() if not line.leaving}
    return dropped_members(context, survey.helm, survey.objects) if survey.helm.is_installed else {}


class Surveyor:
    def __init__(self, context: Context, bundle: Bundle, task: ChartTask, others: Sequence[Manifest]) -> None:
        """`others` are the task's manifests beside the chart."""
        self._context = context
        self._bundle = bundle
        self._task = task
        self._others = others
        self._is_upgrade = False

    def survey(self, is_removed: Callable[[Record], bool]) -> Survey:
        context, task = self._context, self._task
        helm = find_helm_release(context, task.release, context.default_namespace)
        check_not_helms(helm, may_take_over=context.policy.adopt == "always")
        try:
            saved = self._bundle.read_render()
        except DamagedRenderError:
            if not task.refresh:
                raise
            return self._survey(helm, None, *self._render(ChartAction.UPGRADE, helm))
        survey = self._survey(helm, saved, *self._succeed(saved, helm))
        if saved or helm.is_installed:
            return survey
        wanted = {each.identity for each in resolve(context, survey.objects)}
        for record, theirs in releases_sharing(context, wanted):
            if (theirs.release, theirs.namespace) == (helm.name, helm.namespace):
                return self._survey(helm, None, *self._succeed(theirs, helm))._replace(predecessor=record)
            if theirs.chart["name"] == survey.render.chart["name"] and is_removed(record):
                raise SlipwayError(
                    f"this would install anew over objects of the release {theirs.release}, which bundle {record.name}"
                    f" has; to rename an add-on and keep its release, set `release: {theirs.release}` under `helm`"
                )
        return survey

    def once_served(self, preview: Survey) -> Survey:
        """After its CRDs have been applied."""
        context, render = self._context, preview.render
        check = partial(self._render_checked, render.crds)
        checked = context.cluster.wait(partial(context.retry, "rendering the chart", check, min_timeout=_MIN_TIMEOUT))
        if checked:
            render = replace(render, objects=checked.objects, notes=checked.notes)
        else:
            limits = "`lookup` may find nothing, and a real run may differ"
            context.warn(
                f"The chart of {render.release} was rendered without the cluster's checks, as it lacks CRDs: {limits}"
            )
        return self._survey(preview.helm, preview.saved, render, False)._replace(predecessor=preview.predecessor)

    @cached_property
    def _chart(self) -> Chart:
        return self._task.open()

    @cached_property
    def _digest(self) -> str:
        chart = self._chart
        return render_digest(chart.reference(), chart.values, self._task.release, self._context.default_namespace)

    def _succeed(self, earlier: SavedRender | None, helm: HelmRelease) -> tuple[SavedRender, bool]:
        action = decide_chart_action(earlier, self._digest, helm, refresh=self._task.refresh)
        if earlier and action is ChartAction.APPLY_SAVED:
            is_half_gone = earlier.status is Status.UNINSTALLING
            return replace(earlier, status=Status.PENDING_INSTALL) if is_half_gone else earlier, False
        return self._render(action, helm)

    def _render(self, action: ChartAction, helm: HelmRelease) -> tuple[SavedRender, bool]:
        """With whether it is only a preview."""
        context, chart, digest = self._context, self._chart, self._digest
        self._is_upgrade = action is not ChartAction.INSTALL
        status = Status.PENDING_UPGRADE if self._is_upgrade else Status.PENDING_INSTALL
        crds = context.retry("reading the chart's crds/", partial(chart.crds, helm.name, helm.namespace))
        checked: Render | None
        if action is ChartAction.TAKE_OVER and is_same_release(
            helm.latest(), chart.info(), chart.files(), chart.values
        ):
            checked, status = stored_render(context, helm), Status.DEPLOYED
        else:
            checked = context.retry("rendering the chart", partial(self._render_if_served, crds))
        # A chart that does not render must not get as far as its CRDs.
        render = checked or context.retry("rendering the chart", partial(self._template, self._definitions(crds)))
        saved = SavedRender(digest, status, helm.name, helm.namespace, chart.info(), render.notes, crds, render.objects)
        return replace(saved, takeover=helm.uid if helm.is_installed else ""), checked is None

    def _render_if_served(self, crds: Sequence[Manifest]) -> Render | None:
        try:
            return self._render_checked(crds)
        except ClusterError as error:
            if error.cause is not Cause.KIND_NOT_SERVED:
                raise
        return None

    def _render_checked(self, crds: Sequence[Manifest]) -> Render:
        for crd in self._definitions(crds):
            group, kind = dig(crd.body, "spec", "group"), dig(crd.body, "spec", "names", "kind")
            for version in mappings(crd.body, "spec", "versions"):
                if version.get("served"):
                    self._context.session.discovery.resource(f"{group}/{version.get('name')}", str(kind))
        return self._template(None)

    def _template(self, unserved: Sequence[Manifest] | None) -> Render:
        return self._chart.render(
            self._task.release,
            self._context.default_namespace,
            is_upgrade=self._is_upgrade,
            checked=unserved is None,
            extra_crds=[each.body for each in unserved or ()],
        )

    def _definitions(self, crds: Sequence[Manifest]) -> list[Manifest]:
        """Those of crds/ and of the task's other input."""
        objects, _hooks = self._split(crds, (), is_whole=False)
        return [
            each
            for each in objects
            if built_in_kind_of(each.body) == "CustomResourceDefinition" and not is_hook(each.body)
        ]

    def _survey(self, helm: HelmRelease, saved: SavedRender | None, render: SavedRender, is_preview: bool) -> Survey:
        is_same = saved and (render.digest, render.crds, render.objects) == (saved.digest, saved.crds, saved.objects)
        if saved and is_same and saved.status is Status.DEPLOYED and not helm.is_installed:
            # A refresh that changes nothing is no upgrade.
            render = replace(render, status=Status.DEPLOYED)
        objects, hooks = self._split(render.crds, render.objects, is_whole=not is_preview)
        delete_hooks = [each for each in hooks if hooks_for("pre-delete", [each]) or hooks_for("post-delete", [each])]
        render = replace(render, delete_hooks=delete_hooks, run_hooks=bool(self._task.hooks))
        for each in (*render.objects, *objects, *hooks):
            self._context.session.secrets |= secret_values(each.body)
        return Survey(helm, saved, render, objects, hooks, is_preview, None)

    def _split(
        self, crds: Sequence[Manifest], rendered: Sequence[Manifest], *, is_whole: bool
    ) -> tuple[list[Manifest], list[Manifest]]:
        """Into objects and hooks. A patch may have made a hook of an object, or the reverse."""
        given = [
            *(each._replace(is_chart_crd=True) for each in crds),
            *(each._replace(is_rendered=True) for each in rendered),
            *self._others,
        ]
        objects: list[Manifest] = []
        hooks: list[Manifest] = []
        for each in self._task.transform(given, is_whole=is_whole):
            (hooks if each.is_rendered and is_hook(each.body) else objects).append(each._replace(is_rendered=False))
        return objects, hooks

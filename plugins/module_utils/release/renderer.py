"""Ask a chart for its objects, as Helm would at this point in the release's life."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property, partial
from typing import NamedTuple, Protocol

from ..bundles.record import Members
from ..bundles.render import SavedRender
from ..cluster.errors import Cause, ClusterError
from ..common.objects import Identity, Json, built_in_kind_of, identity_of
from ..engine.context import Context
from ..engine.kinds import ASKING_FOR_KINDS
from ..inputs.helm.chart import Chart, Render
from ..inputs.helm.template import api_names
from ..inputs.helm.view import Show
from ..manifests.load import Manifest
from ..options.helm import exact_version
from ..plan.hooks import is_hook
from ..plan.release import render_digest, with_helms_marks


class Transform(Protocol):
    def __call__(self, manifests: Sequence[Manifest], *, is_whole: bool) -> list[Manifest]: ...


class ChartTask(NamedTuple):
    release: str
    refresh: bool
    hooks: bool
    crds: str
    has_checksum: bool
    open: Callable[[], Chart]
    # The task's patches, images, registries and labels.
    transform: Transform
    # Lets go of the chart's files, if nothing after this run will open it.
    close: Callable[[], None] = lambda: None


class Renderer:
    def __init__(self, context: Context, task: ChartTask, others: Sequence[Manifest], members: Members) -> None:
        """`others` are the task's manifests beside the chart, and `members` what the release has so far."""
        self.context = context
        self.task = task
        self.members = members
        self._others = others
        # Whether Helm has checked the kinds of every render so far. Without that, `lookup` may find nothing.
        self.is_checked = True

    @property
    def chart(self) -> Chart:
        return self.task.open()

    @property
    def digest(self) -> str:
        return self._digests(self.chart.reference())[0]

    @property
    def aliases(self) -> list[str]:
        return sorted({self._digests(each)[0] for each in self.chart.all_references()})

    def has_made(self, saved: SavedRender) -> bool:
        """Whether it is of this chart and these values, from wherever the chart came."""
        chart, known = self.chart, {saved.digest, *(saved.aliases or ())}

        def is_known_as(reference: str) -> bool:
            return not known.isdisjoint(self._digests(reference))

        if not chart.checksum:
            return is_known_as(chart.reference())
        if chart.exact_version not in (None, exact_version(saved.chart["version"])):
            return False
        # Release 1.1 noted nothing of a published chart's content.
        if is_known_as(chart.reference()) or (saved.aliases is None and is_known_as(chart.published_name())):
            return True
        return is_known_as(chart.content_digest)

    @cached_property
    def crds(self) -> list[Manifest]:
        read = partial(self.chart.crds, self.task.release, self.context.default_namespace)
        return self.context.retry("reading the chart's crds/", read)

    @cached_property
    def _planned_definitions(self) -> list[Json]:
        """The CRDs that check mode had planned at the first render. Later renders must see the same ones."""
        return [each.body for each in self.context.cluster.definitions()]

    @cached_property
    def _planned_objects(self) -> Mapping[Identity, Json]:
        """The objects that check mode had planned at the first render. `lookup` finds these in place of live ones."""
        return self.context.cluster.unseen_writes()

    def render(
        self,
        *,
        is_upgrade: bool,
        revision: int,
        show: Show = dict,
        may_wait: bool = True,
        is_clock_moved: bool = False,
        may_check: bool = True,
    ) -> Render:
        """Kinds that the run, or in check mode an earlier add-on, is going to bring count as served."""
        context, release = self.context, self.task.release
        given = [each.body for each in self.split(self.crds, (), is_whole=False)[0]]
        definitions, planned = _crds_among([*given, *self._planned_definitions]), self._planned_objects

        def attempt(*, checked: bool = True) -> Render:
            return self.chart.render(
                release,
                context.default_namespace,
                is_upgrade=is_upgrade,
                checked=checked,
                extra_crds=definitions,
                revision=revision,
                is_clock_moved=is_clock_moved,
                show=lambda live: show(self._marked(planned.get(identity_of(live), live))),
            )

        def if_served() -> Render | None:
            try:
                return attempt()
            except ClusterError as error:
                if error.cause is not Cause.KIND_NOT_SERVED:
                    raise
            return None

        retry = partial(context.retry, "rendering the chart")
        if may_check and (render := retry(if_served)):
            return render
        # Its templates may have the CRDs of its own resources.
        preview = retry(partial(attempt, checked=False))
        if not may_check:
            return preview
        definitions += (own := _crds_among([each.body for each in preview.objects]))
        render = retry(if_served) if own else None
        if render is None and may_wait and (render := context.cluster.wait(partial(retry, attempt))) is None:
            limits = "`lookup` may find nothing, and a real run may differ"
            context.warn(
                f"The chart of {release} was rendered without the cluster's checks, as it lacks CRDs: {limits}"
            )
        self.is_checked = self.is_checked and render is not None
        return render or preview

    def unserved(self, apis: Collection[str]) -> tuple[str, ...]:
        """Return those of the APIs that the cluster lacks."""
        if not apis:
            return ()
        resources = self.context.retry(ASKING_FOR_KINDS, self.context.session.discovery.all_served)
        served = api_names((f"{each.api_version}/{each.kind}" for each in resources), self._planned_definitions)
        return tuple(sorted({*apis} - served))

    def split(
        self, crds: Sequence[Manifest], rendered: Sequence[Manifest], *, is_whole: bool = True
    ) -> tuple[list[Manifest], list[Manifest]]:
        """All input as the task changes it, in objects and hooks. A patch may make one of the other."""
        given = [
            *(each._replace(is_chart_crd=True) for each in crds),
            *(each._replace(is_rendered=True) for each in rendered),
            *self._others,
        ]
        objects: list[Manifest] = []
        hooks: list[Manifest] = []
        for each in self.task.transform(given, is_whole=is_whole):
            if not (each.is_chart_crd and self.task.crds == "skip"):
                (hooks if each.is_rendered and is_hook(each.body) else objects).append(each)
        return objects, hooks

    def _digests(self, reference: str) -> list[str]:
        """The one to save, and then any that release 1.1 gave the same input."""
        place = (self.task.release, self.context.default_namespace)
        return [render_digest(reference, values, *place) for values in self.chart.readings_of_values]

    def _marked(self, live: Json) -> Json:
        """In the cluster they lack the marks, so that a stray `helm upgrade --install` is refused."""
        line = self.members.get(identity_of(live))
        is_own = line is not None and line.is_about(live) and not (line.part or line.chart_crd)
        return with_helms_marks(live, self.task.release, self.context.default_namespace) if is_own else live


def _crds_among(bodies: Sequence[Json]) -> list[Json]:
    return [each for each in bodies if built_in_kind_of(each) == "CustomResourceDefinition"]

"""Render a chart for a release, with the view of the cluster that Helm itself would have."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property, partial
from typing import NamedTuple, Protocol

from ..cluster.errors import Cause, ClusterError
from ..common.objects import Identity, Json, built_in_kind_of, identity_of
from ..engine.context import Context
from ..engine.kinds import ASKING_FOR_KINDS
from ..formats.record import Inventory
from ..formats.render import SavedRender
from ..formats.upgrade import is_known_only_by_name
from ..inputs.helm.chart import Chart, Render
from ..inputs.helm.template import api_names
from ..inputs.helm.view import Show, show_unchanged
from ..manifests.load import Manifest
from ..options.helm import exact_version
from ..plan.hooks import is_hook
from ..plan.release import render_digest, with_helms_marks


class Transform(Protocol):
    def __call__(self, manifests: Sequence[Manifest], *, is_whole: bool) -> list[Manifest]: ...


class ChartTask(NamedTuple):
    """The options under a task's `helm`, and the chart that they name."""

    release: str
    refresh: bool
    hooks: bool
    # Whether a teardown that is given no `helm` runs hooks. It differs from `hooks` only in a run with an override.
    saved_hooks: bool
    crds: str
    has_checksum: bool
    open: Callable[[], Chart]
    # The task's patches, images, registries and labels.
    transform: Transform
    # Frees the chart's files, if nothing after this run will open it.
    free_files: Callable[[], None] = lambda: None


class Renderer:
    """Renders one task's chart, and tells whether a saved render has the same input."""

    def __init__(
        self,
        context: Context,
        task: ChartTask,
        manifests: Sequence[Manifest],
        inventory: Inventory,
        *,
        may_wait: bool = False,
    ) -> None:
        """`manifests` are the task's other input. With `may_wait`, a render waits for the CRDs that it needs."""
        self.context = context
        self.task = task
        self.inventory = inventory
        self._manifests = manifests
        self._may_wait = may_wait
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
        """Return the digests that the input would have with each other way to name the same chart."""
        return sorted({self._digests(each)[0] for each in self.chart.all_references()})

    def is_input_of(self, saved: SavedRender) -> bool:
        """Return whether the saved render was made from this chart and these values, wherever the chart came from.

        A chart with a checksum is downloaded to compare its content only if its version and reference leave that open.
        """
        chart, known = self.chart, {saved.digest, *(saved.aliases or ())}

        def is_known_as(reference: str) -> bool:
            return not known.isdisjoint(self._digests(reference))

        if not chart.checksum:
            return is_known_as(chart.reference())
        if chart.exact_version not in (None, exact_version(saved.chart["version"])):
            return False
        if is_known_as(chart.reference()) or (is_known_only_by_name(saved) and is_known_as(chart.published_name())):
            return True
        return is_known_as(chart.content_digest)

    @cached_property
    def crds(self) -> list[Manifest]:
        read = partial(self.chart.crds, self.task.release, self.context.default_namespace)
        return self.context.retry("reading the chart's crds/", read)

    @cached_property
    def _planned_definitions(self) -> list[Json]:
        """Return the CRDs that check mode had planned at the first render. Later renders must see the same ones."""
        return [each.body for each in self.context.cluster.definitions()]

    @cached_property
    def _planned_objects(self) -> Mapping[Identity, Json]:
        """Return the objects that check mode had planned at the first render. `lookup` finds these, not live ones."""
        return self.context.cluster.unseen_writes()

    def render(
        self,
        *,
        is_upgrade: bool,
        revision: int,
        show: Show = show_unchanged,
        may_wait: bool = True,
        is_clock_moved: bool = False,
        may_check: bool = True,
    ) -> Render:
        """Run `helm template`, as if the CRDs of this input, and those that check mode has planned, were installed.

        `show` filters what `lookup` finds. With `may_check`, Helm checks that the cluster serves every rendered kind.
        If it does not, this waits for the kinds if it may, and otherwise returns a render without that check.
        """
        context, release = self.context, self.task.release
        given = [each.body for each in self.objects_and_hooks(self.crds, (), is_whole=False)[0]]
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
                show=lambda live: show(self._with_helms_marks(planned.get(identity_of(live), live))),
            )

        def if_served() -> Render | None:
            """Return None if a kind is not served, so that `retry` does not wait for one of the chart's own CRDs."""
            try:
                return attempt()
            except ClusterError as error:
                if error.cause is not Cause.KIND_NOT_SERVED:
                    raise
            return None

        retry = partial(context.retry, "rendering the chart")
        if may_check and (render := retry(if_served)):
            return render
        # The chart's templates may have the CRDs of its own resources. An unchecked render shows them.
        preview = retry(partial(attempt, checked=False))
        if not may_check:
            return preview
        definitions += (own := _crds_among([each.body for each in preview.objects]))
        render = retry(if_served) if own else None
        may_wait = may_wait and self._may_wait
        if (
            render is None
            and may_wait
            and (render := context.cluster.unless_check_mode(partial(retry, attempt))) is None
        ):
            limits = "`lookup` may find nothing, and a real run may differ"
            context.warn(
                f"The chart of {release} was rendered without the cluster's checks, as it lacks CRDs: {limits}"
            )
        self.is_checked = self.is_checked and render is not None
        return render or preview

    def missing_apis(self, apis: Collection[str]) -> tuple[str, ...]:
        """Return those of the APIs that the cluster does not serve. CRDs that check mode has planned count as served.

        The saved render lists them, so that a later run notices when one appears, and adds the chart's objects for it.
        """
        if not apis:
            return ()
        resources = self.context.retry(ASKING_FOR_KINDS, self.context.session.discovery.all_served)
        served = api_names((f"{each.api_version}/{each.kind}" for each in resources), self._planned_definitions)
        return tuple(sorted({*apis} - served))

    def objects_and_hooks(
        self, crds: Sequence[Manifest], rendered: Sequence[Manifest], *, is_whole: bool = True
    ) -> tuple[list[Manifest], list[Manifest]]:
        """Apply the task's options to all of its input, and only then find the hooks, since a patch may add one."""
        given = [
            *(each._replace(is_chart_crd=True) for each in crds),
            *(each._replace(is_rendered=True) for each in rendered),
            *self._manifests,
        ]
        objects: list[Manifest] = []
        hooks: list[Manifest] = []
        for each in self.task.transform(given, is_whole=is_whole):
            if not (each.is_chart_crd and self.task.crds == "skip"):
                (hooks if each.is_rendered and is_hook(each.body) else objects).append(each)
        return objects, hooks

    def _digests(self, reference: str) -> list[str]:
        """Return the digest to save, followed by any other that an earlier run may have saved for the same input."""
        place = (self.task.release, self.context.default_namespace)
        return [render_digest(reference, values, *place) for values in self.chart.readings_of_values]

    def _with_helms_marks(self, live: Json) -> Json:
        """Add Helm's usual labels and annotations to one of the release's own objects, for `lookup` to see.

        In the cluster they lack these, so that Helm refuses a stray `helm upgrade --install`.
        """
        entry = self.inventory.get(identity_of(live))
        is_own = entry is not None and entry.is_about(live) and not (entry.is_partial or entry.chart_crd)
        return with_helms_marks(live, self.task.release, self.context.default_namespace) if is_own else live


def _crds_among(bodies: Sequence[Json]) -> list[Json]:
    return [each for each in bodies if built_in_kind_of(each) == "CustomResourceDefinition"]

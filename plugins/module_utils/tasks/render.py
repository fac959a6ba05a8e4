"""The `render` task: turn the input into the objects that `apply` would send, and list their images, offline."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ..common.errors import InputError
from ..common.feedback import Feedback
from ..common.objects import Json, built_in_kind_of
from ..common.text import count, some
from ..fields.blanks import as_helm_stores
from ..inputs.helm.chart import OfflineChart
from ..inputs.loaded import load_manifests
from ..manifests.hooks import never_runs
from ..manifests.load import Manifest
from ..options.render import RENDER_SPEC, check_render
from ..plan.hooks import is_hook
from ..transforms.image_list import Image, images_of
from ..transforms.pipeline import transform
from .task import Modes, Task


class RenderedInput(NamedTuple):
    resources: list[Json]
    hooks: list[Json]
    images: list[Image]
    # The chart's files that use `lookup`.
    lookups: list[str]


def run_render(options: Json, feedback: Feedback, _modes: Modes) -> Json:
    rendered = OfflineRenderer(options, options, feedback).render()
    if rendered.lookups:
        feedback.warn(describe_lookups(rendered.lookups))
    certain = [each for each in rendered.images if not each.guessed_at]
    return {
        "changed": False,
        "failed": False,
        "msg": f"{count(len(rendered.resources), 'object')}, {count(len(rendered.hooks), 'hook')}.",
        "resources": rendered.resources,
        "hooks": rendered.hooks,
        "images": list(dict.fromkeys(each.upstream for each in certain)),
        "mirrored_images": {each.upstream: each.mirror for each in certain if each.mirror},
        "possible_images": {each.upstream: each.guessed_at for each in rendered.images if each.guessed_at},
        "lookups": rendered.lookups,
    }


def describe_lookups(places: Sequence[str]) -> str:
    return f"A real run may differ, since `lookup` finds nothing without a cluster: {some(places, 10)}"


class OfflineRenderer:
    def __init__(self, options: Json, cluster: Json, feedback: Feedback) -> None:
        """`cluster` describes the cluster to render for, with `kube_version` and `api_versions`."""
        self._options = options
        self._namespace: str = options["namespace"] or "default"
        self._warn = feedback.warn
        self._given = load_manifests(options, feedback.warn) or []
        described = (cluster["kube_version"], cluster["api_versions"])
        self.chart = OfflineChart(options, feedback, *described) if options["helm"] else None

    def render(self, earlier: Sequence[Json] = ()) -> RenderedInput:
        """Render the input, and list its images. The CRDs among `earlier` count as served."""
        manifests = self._manifests(earlier)
        resources, hooks = self._resources_and_hooks(manifests)
        inputs = [manifests]
        if self.chart and self.chart.mentions("IsUpgrade", "IsInstall"):
            try:
                inputs.append(self._manifests(earlier, is_upgrade=True))
            except InputError as error:
                self._warn(f"The images that only an upgrade uses are not known: {error}")
        without_mirrors = {**self._options, "registries": {}}
        upstream = []
        for given in inputs:
            upstream += transform(given, without_mirrors, self._namespace, lambda _warning: None)
        images = images_of([each.body for each in upstream if self._is_used(each)], self._options["registries"])
        return RenderedInput(resources, hooks, images, self.chart.places_of_lookups() if self.chart else [])

    def render_later(self, earlier: Sequence[Json]) -> list[Json]:
        """Return the objects and then the hooks as the chart would render them on another day."""
        resources, hooks = self._resources_and_hooks(self._manifests(earlier, is_clock_moved=True))
        return [*resources, *hooks]

    def _resources_and_hooks(self, manifests: Sequence[Manifest]) -> tuple[list[Json], list[Json]]:
        final = list(filter(self._is_used, transform(manifests, self._options, self._namespace, self._warn)))
        return [each.body for each in final if not _is_hook(each)], [each.body for each in final if _is_hook(each)]

    def _manifests(
        self, earlier: Sequence[Json], *, is_upgrade: bool = False, is_clock_moved: bool = False
    ) -> list[Manifest]:
        if self.chart is None:
            return self._given
        release, namespace = self._options["helm"]["release"], self._namespace
        crds = self.chart.crds(release, namespace)
        bodies = (*earlier, *(each.body for each in (*crds, *self._given)))
        definitions = [each for each in bodies if built_in_kind_of(each) == "CustomResourceDefinition"]
        rendered = self.chart.render(
            release, namespace, definitions, is_upgrade=is_upgrade, is_clock_moved=is_clock_moved
        )
        return [
            *(each._replace(is_chart_crd=True) for each in crds),
            *(each._replace(body=as_helm_stores(each.body), is_rendered=True) for each in rendered),
            *self._given,
        ]

    def _is_used(self, manifest: Manifest) -> bool:
        helm = self._options["helm"]
        if manifest.is_chart_crd:
            return helm["crds"] != "skip"
        return not _is_hook(manifest) or (helm["hooks"] and not never_runs(manifest.body))


def _is_hook(manifest: Manifest) -> bool:
    return manifest.is_rendered and is_hook(manifest.body)


RENDER = Task(
    "render", RENDER_SPEC, check_render, run_render, empty_result={"resources": [], "hooks": [], "images": []}
)

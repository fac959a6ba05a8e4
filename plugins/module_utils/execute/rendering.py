"""Render a chart against the cluster, once the kinds that it needs are served."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from ..cluster.errors import Cause, ClusterError
from ..common.objects import built_in_kind_of, dig, mappings
from ..inputs.helm.chart import Chart, Render
from ..manifests.load import Manifest
from ..plan.hooks import is_hook
from .context import Context

# A new kind takes a moment to be served, however little time the user allows.
_MIN_TIMEOUT = 10


def render_chart(
    context: Context,
    chart: Chart,
    release: str,
    *,
    is_upgrade: bool,
    others: Sequence[Manifest],
    install_crds: Callable[[Sequence[Manifest]], None],
) -> Render:
    """`others` are the chart's crds/ and the task's other input. `install_crds` is given a render that names all."""

    def render(*, checked: bool) -> Render:
        definitions = () if checked else [each.body for each in crds_among(others)]
        return chart.render(
            release, context.default_namespace, is_upgrade=is_upgrade, checked=checked, extra_crds=definitions
        )

    def render_if_served() -> Render | None:
        try:
            _check_served(context, crds_among(others))
            return render(checked=True)
        except ClusterError as error:
            if error.cause is not Cause.KIND_NOT_SERVED:
                raise
        return None

    def render_once_served() -> Render:
        _check_served(context, crds_among(others))
        return render(checked=True)

    rendered = context.retry("rendering the chart", render_if_served)
    if rendered:
        return rendered
    # A chart that does not render must not get as far as its CRDs.
    preview = context.retry("rendering the chart", lambda: render(checked=False))
    if not context.executor.has_effect:
        limits = "`lookup` may find nothing, and a real run may differ"
        context.warn(f"The chart of {release} was rendered without the cluster's checks, as it lacks CRDs: {limits}")
        return preview
    install_crds(preview.objects)
    return context.retry("rendering the chart", render_once_served, min_timeout=_MIN_TIMEOUT)


def crds_among(manifests: Sequence[Manifest]) -> list[Manifest]:
    return [
        each
        for each in manifests
        if built_in_kind_of(each.body) == "CustomResourceDefinition" and not is_hook(each.body)
    ]


def _check_served(context: Context, crds: Sequence[Manifest]) -> None:
    for crd in crds:
        group, kind = dig(crd.body, "spec", "group"), dig(crd.body, "spec", "names", "kind")
        for version in mappings(crd.body, "spec", "versions"):
            if version.get("served"):
                context.session.discovery.resource(f"{group}/{version.get('name')}", str(kind))

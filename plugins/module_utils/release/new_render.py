"""Make the render that an install, an upgrade or a takeover from Helm is going to save."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from functools import partial

from ..common.objects import Json, dig
from ..common.redaction import is_in, redact, searchable_text, secret_values
from ..common.trees import MISSING
from ..engine.context import Context
from ..engine.kinds import resolve
from ..fields.blanks import as_helm_stores, blanks_in, empty_keys, is_immutable
from ..fields.overrides import agrees_at, with_values
from ..formats.render import RenderStatus, SavedRender
from ..inputs.helm.chart import Render
from ..inputs.helm.template import api_names
from ..inputs.helm.values import parts_of_secrets, passwords_among
from ..manifests.load import Manifest
from ..plan.hooks import is_hook
from ..plan.release import ChartAction, HelmRelease
from .renderer import Renderer
from .takeover import helms_render


def new_render(
    renderer: Renderer,
    action: ChartAction,
    helm: HelmRelease,
    earlier: SavedRender | None,
    output: Render | None = None,
) -> SavedRender:
    """Return the render of the next revision, from `output` if the caller has run Helm already.

    A takeover with the same chart and values gets the manifest that Helm has stored, and keeps its revision.
    """
    context, chart, is_upgrade = renderer.context, renderer.chart, action is not ChartAction.INSTALL
    # This comes before the render, so that the next run notices an API that appears in between.
    missing_apis = renderer.missing_apis(chart.named_apis())
    revision = helm.revision if helm.is_installed else earlier.revision if earlier else 0
    if action is ChartAction.TAKE_OVER and (deployed := helms_render(renderer, helm)):
        output, status = deployed, RenderStatus.DEPLOYED
        objects = fill_blanks(context, output.objects, is_upgrade=False, is_takeover=True)
    else:
        revision += 1
        output = output or renderer.render(is_upgrade=is_upgrade, revision=revision)
        status = RenderStatus.PENDING_UPGRADE if is_upgrade else RenderStatus.PENDING_INSTALL
        objects = fill_blanks(context, output.objects, is_upgrade=is_upgrade)
    # A password may come from the chart's default values, which a later run will not have at hand.
    secrets = {value for each in objects for value in secret_values(each.body)}
    hidden = parts_of_secrets(secrets, passwords_among(chart.default_values()), output.notes)
    own_apis = api_names((), [each.body for each in (*renderer.crds, *objects)])
    return SavedRender(
        renderer.digest,
        status,
        helm.name,
        helm.namespace,
        chart.info(),
        redact(output.notes, hidden),
        renderer.crds,
        objects,
        takeover=helm.uid if helm.is_installed else "",
        revision=revision,
        lookups=chart.lookups(),
        aliases=renderer.aliases,
        missing_apis=tuple(sorted({*missing_apis} - own_apis)),
        values=chart.values,
        secrets=_secrets_in(objects, context.session.feedback.decrypted),
    )


def _secrets_in(objects: Sequence[Manifest], known: Collection[str]) -> tuple[str, ...]:
    text = searchable_text([each.body for each in objects]) if known else ""
    return tuple(sorted(value for value in known if is_in(text, value)))


def fill_blanks(
    context: Context, manifests: Sequence[Manifest], *, is_upgrade: bool, is_takeover: bool = False
) -> list[Manifest]:
    """Turn the nulls in labels, data and quantities into "" or "0", as happens when Helm applies them.

    This may read the live object. A key that it lacks is left out if the field is immutable, or if a takeover must
    change nothing. In a takeover, an empty key of a Secret also keeps its live value.
    """

    def filled(manifest: Manifest) -> Json:
        body = manifest.body
        may_be_left_out = [each for each in blanks_in(body) if is_takeover or (is_upgrade and is_immutable(body, each))]
        empty = empty_keys(body) if is_takeover else []
        live = None
        if (may_be_left_out or empty) and not is_hook(body) and (target := resolve(context, [manifest])[0]).resource:
            live = context.retry(f"reading {target.identity}", partial(context.cluster.find, target))
        if live is None:
            return as_helm_stores(body)
        # An upgrade by Helm 3 leaves a Secret's earlier value under a key that has become blank.
        body = with_values(body, {("data", key): dig(live, "data", key) or "" for key in empty})
        return as_helm_stores(
            body, leave_out=lambda each: each in may_be_left_out and agrees_at(live, each.location, MISSING)
        )

    return [each._replace(body=filled(each)) for each in manifests]

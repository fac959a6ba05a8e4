"""A saved render is a chart's answer to what it looked up, and not the last word: take in what the chart would keep."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from ..bundles.render import SavedRender
from ..common.errors import SlipwayError
from ..common.objects import Identity, Json, identity_of
from ..common.text import some
from ..engine.apply import Overridden
from ..fields.blanks import as_helm_stores
from ..fields.fieldsets import Location, value_at
from ..fields.local_apply import merged
from ..fields.nulls import without_nulls
from ..fields.overrides import agrees_at, following, with_values
from ..manifests.load import Manifest
from .renderer import Renderer


class Amended(NamedTuple):
    to_save: SavedRender
    to_apply: SavedRender


def with_overrides(
    render: SavedRender,
    overridden: Sequence[Overridden],
    accept: Callable[[Json, Location, Any], bool] = lambda *_anything: True,
) -> SavedRender:
    """A value that the task's own options have changed is the user's, and is mended."""

    def amended(manifest: Manifest) -> Manifest:
        body, identity = manifest.body, identity_of(manifest.body)
        readings = [identity._replace(namespace=each) for each in ("", identity.namespace or render.namespace)]
        for target, values in overridden:
            if target.identity in readings:
                own = {at: value for at, value in values.items() if agrees_at(body, at, value_at(target.body, at))}
                body = with_values(body, {at: value for at, value in own.items() if accept(body, at, value)})
        return manifest._replace(body=body)

    return replace(render, objects=list(map(amended, render.objects)))


def asked_again(renderer: Renderer, render: SavedRender, overridden: Sequence[Overridden]) -> Amended:
    """Only what others have changed, and what follows from that, is taken from the answer. Nothing else rotates."""
    try:
        now = _answer(renderer, render, dict)
        amended = with_overrides(
            render, overridden, lambda body, at, value: agrees_at(now.get(identity_of(body)), at, value)
        )
        if amended != render:
            earlier = {each.target.identity: each for each in overridden}
            then = _answer(renderer, render, lambda live: _as_applied(live, earlier))
            amended = replace(amended, objects=[_following(each, then, now) for each in amended.objects])
    except SlipwayError as error:
        # Release 1.1 did not note the kinds.
        kinds = {"Secret", *(render.lookups or ())}
        unsure = [each for each in overridden if not kinds.isdisjoint(("*", each.target.identity.kind))]
        if unsure:
            renderer.context.warn(
                f"What others have changed in {some([each.target.identity for each in unsure])} is left as it is, "
                f"since the chart may keep it and cannot be asked: {error}"
            )
        return Amended(render, with_overrides(render, unsure))
    return Amended(amended, amended)


def _answer(renderer: Renderer, render: SavedRender, show: Callable[[Json], Json]) -> dict[Identity, Json]:
    answer = renderer.render(is_upgrade=True, revision=render.revision, show=show, may_wait=False)
    return {identity_of(each.body): as_helm_stores(each.body) for each in answer.objects}


def _as_applied(live: Json, overridden: Mapping[Identity, Overridden]) -> Json:
    found = overridden.get(identity_of(live))
    return merged(live, without_nulls(found.target.body)) if found else live


def _following(manifest: Manifest, then: Mapping[Identity, Json], now: Mapping[Identity, Json]) -> Manifest:
    identity = identity_of(manifest.body)
    if identity not in then or identity not in now:
        return manifest
    return manifest._replace(body=following(manifest.body, then[identity], now[identity]))

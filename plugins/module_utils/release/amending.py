"""Amend a saved render where the chart would render otherwise now, without making new passwords.

A chart may use `lookup` to keep a value that someone has changed, and may have objects for an API that has appeared
since. Only those parts are taken from a new render.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from ..common.errors import SlipwayError
from ..common.objects import Identity, Json, identity_of
from ..common.text import some
from ..common.trees import MISSING, Location, value_at
from ..engine.apply import Overridden
from ..fields.blanks import as_helm_stores
from ..fields.local_apply import merged
from ..fields.overrides import agrees_at, following, with_values
from ..formats.render import SavedRender
from ..formats.upgrade import looked_up_kinds
from ..inputs.helm.view import show_unchanged
from ..manifests.load import Manifest
from ..plan.hooks import is_hook
from .renderer import Renderer


class Amended(NamedTuple):
    """The two differ if the chart could not be rendered. The changes are then left alone for this run only."""

    to_save: SavedRender
    to_apply: SavedRender


def with_overrides(
    render: SavedRender,
    overridden: Sequence[Overridden],
    accept: Callable[[Json, Location, Any], bool] = lambda *_anything: True,
) -> SavedRender:
    """Return the render with the values that people or hooks have set in the cluster, as far as `accept` agrees.

    A value that the task's own patches set is never taken over, so the run restores it.
    """

    def amended(manifest: Manifest) -> Manifest:
        body, identity = manifest.body, identity_of(manifest.body)
        possible_identities = [
            identity._replace(namespace=each) for each in ("", identity.namespace or render.namespace)
        ]
        for target, values in overridden:
            if target.identity in possible_identities:
                # Where the target differs from the render, one of the task's patches has set the value.
                unpatched = {
                    at: value for at, value in values.items() if agrees_at(body, at, value_at(target.body, at))
                }
                body = with_values(body, {at: value for at, value in unpatched.items() if accept(body, at, value)})
        return manifest._replace(body=body)

    return replace(render, objects=list(map(amended, render.objects)))


def amend_with_kept_values(renderer: Renderer, render: SavedRender, overridden: Sequence[Overridden]) -> Amended:
    """Render the chart again, and take over the changes of others that it keeps, with the values derived from them."""
    kinds = looked_up_kinds(render)

    def may_be_kept(body: Json, _at: Location, value: Any) -> bool:
        return value is not MISSING and not kinds.isdisjoint(("*", body["kind"]))

    def is_kept(body: Json, at: Location, value: Any) -> bool:
        # A chart may keep an object by rendering it only where it finds none.
        output = with_changes.get(identity_of(body))
        return agrees_at(output, at, value) if output else may_be_kept(body, at, value)

    try:
        with_changes = _render_again(renderer, render, show_unchanged)
        amended = with_overrides(render, overridden, is_kept)
        if amended != render:
            earlier = {each.target.identity: each for each in overridden}
            without_changes = _render_again(renderer, render, lambda live: _as_applied(live, earlier))
            amended = replace(
                amended, objects=[_with_derived_values(each, without_changes, with_changes) for each in amended.objects]
            )
            _warn_of_generated_values(renderer, amended, with_changes)
    except SlipwayError as error:
        held = with_overrides(render, overridden, may_be_kept)
        if left := [identity_of(new.body) for old, new in zip(render.objects, held.objects) if old != new]:
            cause = f"since the chart may keep it and cannot be asked: {error}"
            renderer.context.warn(f"What others have changed in {some(left)} is left as it is, {cause}")
        return Amended(render, held)
    return Amended(amended, amended)


def with_new_apis(renderer: Renderer, render: SavedRender) -> SavedRender:
    """Add the objects that the chart renders now that the cluster serves an API which it lacked. Change no other."""

    def objects(*, is_clock_moved: bool) -> dict[Identity, Manifest]:
        output = renderer.render(
            is_upgrade=render.revision > 1, revision=render.revision, may_wait=False, is_clock_moved=is_clock_moved
        )
        return {identity_of(each.body): each for each in output.objects if not is_hook(each.body)}

    try:
        missing = renderer.missing_apis(render.missing_apis)
        if missing == render.missing_apis:
            return render
        # A name that differs between two renders is generated, so its object only looks new.
        first, second = objects(is_clock_moved=False), objects(is_clock_moved=True)
    except SlipwayError as error:
        renderer.context.warn(
            f"It is not known whether the chart of {render.release} has objects for a new API: {error}"
        )
        return render
    known = {identity_of(each.body) for each in render.objects}
    new = {key: each for key, each in first.items() if key in second and key not in known}
    # A generated value may have to agree with one in the saved objects, as a password does.
    if generated := [key for key, each in new.items() if each.body != second[key].body]:
        advice = "set `refresh: true` under `helm` for one run"
        renderer.context.warn(f"A new API brings {some(generated)} with generated values; to add that, {advice}")
        return render
    added = [each._replace(body=as_helm_stores(each.body)) for each in new.values()]
    return replace(render, objects=[*render.objects, *added], missing_apis=missing)


def _warn_of_generated_values(renderer: Renderer, render: SavedRender, with_changes: Mapping[Identity, Json]) -> None:
    """Warn of Secrets with generated values. A salted hash of the changed password looks like any random value."""
    bodies = {identity_of(each.body): each.body for each in render.objects if not is_hook(each.body)}
    secrets = (key for key in bodies if key.built_in_kind == "Secret" and key in with_changes)
    if random := [key for key in secrets if bodies[key].get("data") != with_changes[key].get("data")]:
        renderer.context.warn(
            f"The chart keeps a value that someone has changed. Generated values in {some(random)} stay as they were; "
            "if one is derived from it, such as a hash, set `refresh: true` under `helm` for one run"
        )


def _render_again(renderer: Renderer, render: SavedRender, show: Callable[[Json], Json]) -> dict[Identity, Json]:
    """Render the saved revision again. `show` filters what `lookup` finds."""
    output = renderer.render(is_upgrade=True, revision=render.revision, show=show, may_wait=False)
    return {identity_of(each.body): as_helm_stores(each.body) for each in output.objects}


def _as_applied(live: Json, overridden: Mapping[Identity, Overridden]) -> Json:
    """Return a live object as it was before others changed it."""
    found = overridden.get(identity_of(live))
    return merged(live, found.target.without_nulls) if found else live


def _with_derived_values(
    manifest: Manifest, without_changes: Mapping[Identity, Json], with_changes: Mapping[Identity, Json]
) -> Manifest:
    """Update the values that differ between a render without the changes of others, and one with them."""
    identity = identity_of(manifest.body)
    if identity not in without_changes or identity not in with_changes:
        return manifest
    return manifest._replace(body=following(manifest.body, without_changes[identity], with_changes[identity]))

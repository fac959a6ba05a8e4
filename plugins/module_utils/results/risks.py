"""What a reviewer of a change must not miss: the keys `loses_data`, `rights` and `images`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..common.objects import WEBHOOKS, Json, built_in_kind_of, dig
from ..plan.data_loss import holds_data
from ..plan.outcome import CHANGES, Action, HookOutcome, Outcome
from ..plan.rights import ROLES, wider_rights
from ..transforms.image_list import images_named_in
from ..transforms.images import images_in
from ..transforms.references import parse_reference

_REMOVALS = (Action.PRUNED, Action.DELETED, Action.RECREATED)


def risks_of(outcome: Outcome) -> Json:
    before, after = outcome.before, outcome.after
    if outcome.action not in CHANGES:
        return {}
    loses_data = before and outcome.action in _REMOVALS and holds_data(outcome.identity, before)
    return {**({"loses_data": True} if loses_data else {}), **(_gains(before, after) if after else {})}


def risks_of_hooks(hooks: Sequence[HookOutcome]) -> list[Json]:
    """A binding to a role that is itself a hook adds nothing to that role's rights."""
    own = {(each.identity.kind, each.identity.name) for each in hooks if each.identity.built_in_kind in ROLES}
    return [
        {} if (dig(each.body, "roleRef", "kind"), dig(each.body, "roleRef", "name")) in own else _gains(None, each.body)
        for each in hooks
    ]


def _gains(before: Json | None, after: Json) -> Json:
    rights = wider_rights(before, after)
    if built_in_kind_of(after) in WEBHOOKS:
        # A URL may hold a token.
        rights = [each if each.startswith("Service ") else f"a URL{each[each.rindex(' may ') :]}" for each in rights]
    keys = {"rights": rights, "images": [{"before": old, "after": new} for old, new in _new_images(before, after)]}
    return {key: value for key, value in keys.items() if value}


def _new_images(before: Json | None, after: Json) -> Iterator[tuple[str | None, str]]:
    """Each with the one that it replaces, where that can be told."""
    old, new = _images(before) if before else set(), _images(after)
    gone, added = sorted(old - new), sorted(new - old)
    for image in added:
        alike = (each for each in gone if _repository(each) == _repository(image))
        yield gone[0] if len(gone) == len(added) == 1 else next(alike, None), image


def _images(body: Json) -> set[str]:
    """An argument or a setting that looks like an image counts only if the object pulls from the same registry."""
    registries = {text.value.partition("/")[0] for text, _reference in images_in(body)}
    return {each for each in images_named_in(body) if each.partition("/")[0] in registries}


def _repository(image: str) -> str:
    reference = parse_reference(image)
    return (reference.name if reference else image).rpartition("/")[2]

"""Find what a reviewer of a change must not miss: the keys `loses_data`, `rights` and `images` of an object."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from ..common.objects import WEBHOOKS, Identity, Json, built_in_kind_of, dig
from ..plan.data_loss import holds_data
from ..plan.outcome import CHANGES, Action, HookOutcome, Outcome
from ..plan.rights import ROLES, wider_rights
from ..transforms.image_list import lookalikes
from ..transforms.images import images_in
from ..transforms.references import parse_reference
from .masking import Masker

_REMOVALS = (Action.PRUNED, Action.DELETED, Action.RECREATED)
_VERSION = re.compile(r"v?\d+(\.\d+\b|$)")

# The name of its container, if it has one, and the image.
_UsedImage = tuple[str, str]


def risks_of(outcome: Outcome, masker: Masker) -> Json:
    before, after = outcome.before, outcome.after
    if outcome.action not in CHANGES:
        return {}
    risks = _gains(before, after, masker) if after else {}
    if before and outcome.action in _REMOVALS and holds_data(outcome.identity, before):
        return {"loses_data": True, **risks}
    return risks


def risks_of_hooks(hooks: Sequence[HookOutcome], masker: Masker) -> list[Json]:
    """Return the risks of each hook. A binding to a role that is itself a hook adds nothing to that role's rights."""
    roles = {each.identity for each in hooks if each.identity.built_in_kind in ROLES}

    def role_of(binding: HookOutcome) -> Identity:
        kind, name = (dig(binding.body, "roleRef", key) for key in ("kind", "name"))
        return Identity(
            binding.identity.group, str(kind), binding.identity.namespace if kind == "Role" else "", str(name)
        )

    return [{} if role_of(each) in roles else _gains(None, each.body, masker) for each in hooks]


def _gains(before: Json | None, after: Json, masker: Masker) -> Json:
    rights = wider_rights(before, after)
    if built_in_kind_of(after) in WEBHOOKS:
        # A URL may hold a token.
        rights = [each if each.startswith("Service ") else f"a URL{each[each.rindex(' may ') :]}" for each in rights]
    pairs = dict.fromkeys(_new_images(_images(before, masker) if before else set(), _images(after, masker)))
    keys = {"rights": rights, "images": [{"before": old, "after": new} for old, new in pairs]}
    return {key: value for key, value in keys.items() if value}


def _new_images(old: set[_UsedImage], new: set[_UsedImage]) -> Iterator[tuple[str | None, str]]:
    """Yield each new image, after the one that it replaces if that can be told."""
    gone, added = sorted(old - new), sorted(new - old)
    for user, image in added:
        same_user = [each for name, each in gone if user and name == user]
        alike = [
            each for _name, each in gone if _repository(each) == _repository(image) or len(gone) == len(added) == 1
        ]
        if (replaced := next(iter(same_user + alike), None)) != image:
            yield replaced, image


def _images(body: Json, masker: Masker) -> set[_UsedImage]:
    """Return the object's images.

    An argument or a setting counts only if it names a version or a digest in a registry that the object uses.
    """
    found = list(images_in(body))
    pulled = {
        (str(text.holder.get("name", "")), text.value) for text, reference in found if reference and text.is_pulled
    }
    registries = {text.value.partition("/")[0] for text, _reference in found}
    others = [reference for text, reference in found if reference and not text.is_pulled]
    others += [
        each
        for _text, each in lookalikes(body)
        if each.names_registry
        and each.name.partition("/")[0] in registries
        and (each.digest or _VERSION.match(each.tag))
    ]
    known = {image for _user, image in pulled}
    return pulled | {("", masker.text(str(each))) for each in others if str(each) not in known}


def _repository(image: str) -> str:
    reference = parse_reference(image)
    return (reference.name if reference else image).rpartition("/")[2]

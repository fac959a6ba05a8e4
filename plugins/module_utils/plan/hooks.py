"""Decide which of a chart's hooks run for an event, in what order, and when they are deleted, by Helm's rules."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ..common.errors import SlipwayError
from ..common.objects import Identity, Json, annotation
from ..manifests.hooks import hook_events
from ..manifests.load import Manifest
from .data_loss import data_loss
from .operations import Delete
from .policy import Policy
from .prune_filters import protection
from .target import Role, Target

RUNS_TO_COMPLETION = ("Job", "Pod")


def is_hook(body: Json) -> bool:
    return annotation(body, "helm.sh/hook") is not None


def hooks_for(event: str, manifests: Sequence[Manifest]) -> list[Manifest]:
    """Return the event's hooks by weight and name. Equal ones stay in the order of kinds in which Helm printed them."""
    due = (each for each in manifests if event in hook_events(each.body))
    return sorted(due, key=lambda each: (_weight(each.body), each.body["metadata"]["name"]))


def has_delete_policy(hook: Json, policy: str) -> bool:
    given = {each.strip().lower() for each in (annotation(hook, "helm.sh/hook-delete-policy") or "").split(",")}
    return policy in (given - {""} or {"before-hook-creation"})


def must_replace(identity: Identity, hook: Json, live: Json, policy: Policy, *, is_in_inventory: bool) -> bool:
    """Return whether the live object with a hook's name is deleted first. Otherwise the hook is applied to it.

    Raise if it would have to be deleted, but is someone else's.
    """
    kind = identity.built_in_kind
    # A Job that an earlier run left behind could never run again.
    if kind not in RUNS_TO_COMPLETION:
        deletion = Delete(Target(hook, "", identity, role=Role.HOOK), before=live)
        is_protected = protection(identity, live) or data_loss(deletion, policy)
        if is_protected or kind == "CustomResourceDefinition" or not has_delete_policy(hook, "before-hook-creation"):
            return False
    if not (is_hook(live) or is_in_inventory) and policy.adopt != "always":
        raise SlipwayError(f"{identity} exists and is no hook, so it is not replaced; `adopt: always` would allow that")
    return True


def _weight(hook: Json) -> int:
    text = str(annotation(hook, "helm.sh/hook-weight"))
    return int(text) if re.fullmatch(r"[-+]?[0-9]{1,18}", text) else 0

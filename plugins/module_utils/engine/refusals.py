"""Refusals that are final as a rule, but that the rest of the run may be about to lift."""

from __future__ import annotations

import time
from collections.abc import Mapping

from ..cluster.errors import Cause, ClusterError
from ..plan.desired import Desired
from ..plan.outcome import Action
from ..plan.rights import BINDINGS
from .context import Context
from .scheduler import Step

# How long it may take until new rights are in force, or until another add-on has given up a port.
_GRACE_SECONDS = 10


class Refusals:
    def __init__(self, context: Context, *, has_other_addons: bool) -> None:
        self._context = context
        self._has_other_addons = has_other_addons

    def may_be_lifted(self, target: Desired, error: ClusterError, steps: Mapping[Desired, Step]) -> bool:
        if error.cause is Cause.FORBIDDEN:
            namespace = self._context.journal[target].target.identity.namespace
            # In check mode nothing is written, so no rights can come of it.
            return bool(self._context.cluster.wait(lambda: self._may_gain_rights(target, namespace, steps)))
        may_be_given_up = error.is_already_allocated and self._has_other_addons
        return may_be_given_up and target in steps and _is_recent(steps[target].first_attempt)

    def _may_gain_rights(self, target: Desired, namespace: str, steps: Mapping[Desired, Step]) -> bool:
        """Return whether a role binding for the namespace is still to come, or it or the namespace is new."""

        def binds(each: Desired) -> bool:
            identity = each.identity
            return each is not target and identity.built_in_kind in BINDINGS and identity.namespace in ("", namespace)

        # One that is refused itself, or that waits for something else, may never come.
        if any(
            binds(each)
            and not step.is_over
            and step.holds_back_higher_tiers
            and getattr(step.error, "cause", None) is not Cause.FORBIDDEN
            for each, step in steps.items()
        ):
            return True
        for write in list(self._context.journal.writes):
            written = write.operation.target
            is_home = written.identity.built_in_kind == "Namespace" and written.identity.name == namespace
            if _is_recent(write.at) and (binds(written) or (is_home and write.action is Action.CREATED)):
                return True
        return False


def _is_recent(moment: float) -> bool:
    return time.monotonic() - moment < _GRACE_SECONDS

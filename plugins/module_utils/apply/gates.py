"""Steps that wait until an object is ready, for the sake of those that depend on it."""

from __future__ import annotations

from ..errors import SlipwayError
from ..objects import Identity
from ..readiness.diagnosis import diagnose
from ..readiness.facts import FactFinder
from ..readiness.goal import Goal
from ..readiness.rules import judge
from ..readiness.selection import Expected, select_each
from ..readiness.sighting import has_ttl
from ..readiness.verdict import Status
from ..readiness.waiter import Waiter
from ..retry import PassingError
from .context import Context
from .entry import Entry
from .scheduler import Step

# A definition takes a moment to be established, however little time the user allows for waits.
_MIN_DEFINITION_PATIENCE = 30


class Gate:
    def __init__(self, context: Context, identity: Identity, entry: Entry | None) -> None:
        self._context = context
        self._identity = identity
        self._entry = entry
        self._api_version = entry.api_version if entry else ""
        is_definition = identity.built_in_kind == "CustomResourceDefinition"
        patience = max(context.settings.wait_timeout, _MIN_DEFINITION_PATIENCE if is_definition else 0)
        self.step = Step(str(identity), self._check, holds_back_higher_tiers=False, patience=patience)

    def _check(self) -> None:
        if self._entry and self._entry.settled:
            return
        session, identity = self._context.session, self._identity
        resource = session.discovery.in_any_version(identity.group, identity.kind, self._api_version)
        if resource is None:
            raise PassingError("the cluster does not serve its kind")
        self._api_version = resource.api_version
        if resource.namespaced and not identity.namespace:
            raise SlipwayError(f"its kind is namespaced; name it as {identity.group}/namespaces/NAMESPACE/KIND/NAME")
        body = session.client.find(resource.path(identity.namespace, identity.name))
        if body is None:
            if self._entry and has_ttl(self._entry.body):
                return
            raise PassingError("it does not exist")
        verdict = judge(body, FactFinder(session.client).facts(resource, body))
        if verdict.status is not Status.READY:
            raise (SlipwayError if verdict.status is Status.FAILED else PassingError)(verdict.reason)
        if self._entry:
            self._entry.settled = True

    def problem(self) -> str:
        """Why it stayed shut, followed down to the cause where the object can be read."""
        session, identity = self._context.session, self._identity
        if self._entry or (self._api_version and isinstance(self.step.error, PassingError)):
            selections = select_each([Expected(self._api_version, *identity[1:])])
            standing = Waiter(session, selections, Goal()).run(0)
            if not standing.is_met:
                return diagnose(session, standing, Goal(), self.step.patience or 0)
        return f"{identity}, which other objects depend on, is not ready: {self.step.error}"

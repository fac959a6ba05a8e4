"""Hold custom resources back until a webhook of the same input can check them."""

from __future__ import annotations

import time

from ..cluster.errors import ClusterError
from ..common.errors import TransientError
from ..common.objects import Identity, Json, dig, mappings
from ..common.resources import PODS, SERVICES
from ..common.selectors import by_labels
from ..fields.proof import proves_unchanged
from ..plan.admission import Admission, service_of
from ..plan.target import Target
from .context import Context
from .scheduler import Step
from .webhooks import Backends

# The API server learns of a new configuration or endpoint through a watch, and does not say when it has.
_LAG_SECONDS = 1
_MIN_TIMEOUT = 5


class WebhookWait:
    """A step that ends once some webhooks of one configuration are in effect and have a ready pod."""

    def __init__(self, context: Context, configuration: Target, webhooks: list[Json]) -> None:
        # The custom resources that are held back, each as the cluster had it when the run began.
        self.resources: dict[Target, Json | None] = {}
        self._context = context
        self._configuration = configuration
        self._webhooks = webhooks
        self._not_before = 0.0
        timeout = max(context.policy.wait_timeout, _MIN_TIMEOUT)
        self.step = Step(str(configuration.identity), self._attempt, holds_back_higher_tiers=False, timeout=timeout)

    def record_outcome(self) -> None:
        if self.step.error:
            waiting = f"{self._configuration.identity} cannot check {next(iter(self.resources)).identity}"
            self._context.journal.problems.append(f"{waiting}: {self.step.error}")

    def _attempt(self) -> None:
        self._context.cluster.unless_check_mode(self._check)

    def _check(self) -> None:
        writes = self._context.journal[self._configuration].writes
        if not any(self._may_be_written(*each, has_new_rules=bool(writes)) for each in self.resources.items()):
            return
        if trouble := self._why_not_serving():
            self._not_before = time.monotonic() + _LAG_SECONDS
            raise TransientError(trouble)
        if time.monotonic() < max([self._not_before, *(each.at + _LAG_SECONDS for each in writes)]):
            raise TransientError("the API server may not be calling it yet")

    def _may_be_written(self, resource: Target, live: Json | None, *, has_new_rules: bool) -> bool:
        """Return whether the run may write the resource. No request is made, so an unchanged run costs none."""
        manager = self._context.policy.field_manager
        return live is None or (has_new_rules and not proves_unchanged(resource.without_nulls, live, manager))

    def _why_not_serving(self) -> str:
        backends = Backends(self._context.session.reader)
        for service in dict.fromkeys(filter(None, map(service_of, self._webhooks))):
            if trouble := backends.trouble(service):
                return trouble
        # The server would skip such a webhook in silence. A failed call of any other is retried.
        optional = [
            each["name"] for each in self._webhooks if each.get("failurePolicy") == "Ignore" and service_of(each)
        ]
        live = self._context.cluster.find(self._configuration) if optional else None
        for webhook in mappings(live, "webhooks"):
            if webhook["name"] in optional and not dig(webhook, "clientConfig", "caBundle"):
                return f"the webhook {webhook['name']} has no caBundle yet"
        return ""


def find_back_end(context: Context, admission: Admission, service: Identity) -> list[Target] | None:
    """Return the workloads of the input behind a webhook's Service.

    The list is empty if something else serves it, and None is returned if nothing does yet.
    """
    reader = context.session.reader

    def find() -> list[Target] | None:
        body = admission.service_in_input(service) or reader.get(SERVICES, service.namespace, service.name)
        selector = dig(body, "spec", "selector")
        workloads = admission.workloads_of(service, body)
        if body and (workloads or not (isinstance(selector, dict) and selector)):
            return workloads
        return [] if body and any(reader.list(PODS, service.namespace, by_labels(selector))) else None

    try:
        return context.retry(f"looking for the pods of {service}", find)
    except ClusterError as error:
        if error.transient:
            raise
        return []

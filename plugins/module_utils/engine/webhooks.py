"""Find out why a webhook does not answer. The server's error names only the address that it dialled."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ..bundles.listing import list_records
from ..cluster.errors import ClusterError
from ..cluster.reader import Reader
from ..common.errors import SlipwayError
from ..common.objects import WEBHOOKS, Identity, Json, dig, identity_of, is_terminating, mappings
from ..common.resources import PODS, SERVICES, WORKLOADS
from ..common.selectors import by_labels
from ..common.text import some
from ..common.time_limit import TimeLimit
from ..plan.admission import is_selected, service_of
from ..plan.target import Target
from ..readiness.rules import judge
from ..readiness.verdict import Facts, holds

_DIALLED = re.compile(r'Post "https://([-a-z0-9]+)\.([-a-z0-9]+)\.svc[:/]')


class Backends:
    """Looks at the Services behind webhooks, once each. A failure to look is ignored, as it only adds detail."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._answers: dict[Identity, str] = {}

    def explained(self, error: ClusterError) -> ClusterError:
        """Return the error with the state of the webhook's back end in front, if that explains it."""
        dialled = _DIALLED.search(str(error))
        trouble = self.trouble(Identity("", "Service", dialled[2], dialled[1])) if dialled else ""
        return ClusterError(error.cause, f"{trouble}. The server says: {error}") if trouble else error

    def why_switched_off(self, target: Target) -> str:
        """Return a message if a webhook's workload has no replicas. It is then ready, yet refuses every request."""
        if target.identity.built_in_kind not in WEBHOOKS:
            return ""
        for webhook in mappings(target.body, "webhooks"):
            service = service_of(webhook)
            if service and webhook.get("failurePolicy") != "Ignore":
                trouble = self.trouble(service, only_if_scaled_down=True)
                if trouble:
                    return f"{target.identity} is not ready: {trouble}"
        return ""

    def trouble(self, service: Identity, *, only_if_scaled_down: bool = False) -> str:
        """Return why a Service has no ready pod, or nothing if it has one or that cannot be told."""
        if service not in self._answers:
            try:
                with TimeLimit(0).applied():
                    self._answers[service] = self._examine(service, only_if_scaled_down)
            except SlipwayError:
                self._answers[service] = ""
        return self._answers[service]

    def _examine(self, service: Identity, only_if_scaled_down: bool) -> str:
        live = self._reader.get(SERVICES, service.namespace, service.name)
        if live is None:
            return (
                "" if only_if_scaled_down else f"the webhook's {service}{self._bundle_suffix(service)} does not exist"
            )
        selector = dig(live, "spec", "selector")
        pods = self._reader.list(PODS, service.namespace, by_labels(selector)) if selector else None
        if pods is None or any(holds(pod, "Ready") and not is_terminating(pod) for pod in pods):
            return ""
        workloads = list(self._workloads(service.namespace, selector))
        if only_if_scaled_down and not (workloads and all(map(_is_scaled_down, workloads))):
            return ""
        causes = [f"{identity_of(each)}{self._bundle_suffix(identity_of(each))} {_state(each)}" for each in workloads]
        cause = some(causes) or f"no workload has the labels of that Service{self._bundle_suffix(service)}"
        return f"the webhook's {service} has no ready pod: {cause}"

    def _workloads(self, namespace: str, selector: Json) -> Iterator[Json]:
        for resource in WORKLOADS:
            for body in self._reader.list(resource, namespace):
                if is_selected(body, selector):
                    yield body

    def _bundle_suffix(self, identity: Identity) -> str:
        try:
            names = [each.name for each in list_records(self._reader.list).readable if identity in each.inventory]
        except SlipwayError:
            return ""
        return f" of the add-on or bundle {some(names)}" if names else ""


def _is_scaled_down(workload: Json) -> bool:
    return dig(workload, "spec", "replicas") == 0


def _state(workload: Json) -> str:
    return "is scaled to zero" if _is_scaled_down(workload) else f"is not ready ({judge(workload, Facts()).reason})"

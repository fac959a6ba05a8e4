"""Find which admission webhooks of an input must be ready before which of its custom resources are applied.

engine/step_graph.py orders the writes by this, and engine/webhook_wait.py waits for the webhooks.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from ..common.objects import POD_OWNERS, Identity, Json, dig, mappings
from ..common.trees import leaves_of
from ..transforms.restarts import used_by
from .target import Target


def service_of(webhook: Json) -> Identity | None:
    """Return the Service that a webhook calls, or None if it has a URL."""
    place = dig(webhook, "clientConfig", "service")
    return Identity("", "Service", str(dig(place, "namespace")), str(dig(place, "name"))) if place else None


def is_selected(workload: Json, selector: Json) -> bool:
    """Return whether a Service's selector matches the pods of a workload, or a pod itself."""
    pod = workload if workload.get("kind") == "Pod" else dig(workload, "spec", "template")
    labels = dig(pod, "metadata", "labels")
    return isinstance(labels, dict) and selector.items() <= labels.items()


def webhooks_for(configuration: Target, group: str, plural: str, *, by_name: bool) -> list[Json]:
    """Return the webhooks that see writes of a kind. With `by_name`, a rule for everything does not count."""

    def has(rule: Json, key: str, *values: str) -> bool:
        listed: Any = rule.get(key)
        return isinstance(listed, list) and any(each in listed for each in values)

    def matches(rule: Json) -> bool:
        return (
            has(rule, "operations", "CREATE", "UPDATE", "*")
            and has(rule, "apiGroups", group, "*")
            and has(rule, "resources", plural, f"{plural}/*", "*", "*/*")
            and (not by_name or has(rule, "apiGroups", group) or has(rule, "resources", plural, f"{plural}/*"))
        )

    return [each for each in mappings(configuration.body, "webhooks") if any(map(matches, mappings(each, "rules")))]


class Admission:
    """What an input says about its webhooks and the workloads behind them."""

    def __init__(self, objects: Sequence[Target]) -> None:
        self._position = {each: index for index, each in enumerate(objects)}
        self._by_identity = {each.identity: each for each in objects}
        self._workloads = [each for each in objects if each.identity.built_in_kind in (*POD_OWNERS, "Pod")]

    def is_meant_to_go_first(self, resource: Target, configuration: Target) -> bool:
        """Return whether a custom resource is applied before the webhook configuration that would see it.

        That is so if it comes earlier in the same file. It is also so within a chart, because Helm applies them in that
        order.
        """
        files = {re.sub(r":\d+$", "", each.source) for each in (resource, configuration)}
        is_chart = resource.is_rendered and configuration.is_rendered
        return is_chart or (len(files) == 1 and self._position[resource] < self._position[configuration])

    def service_in_input(self, service: Identity) -> Json | None:
        return self._by_identity[service].body if service in self._by_identity else None

    def workloads_of(self, service: Identity, body: Json | None = None) -> list[Target]:
        """Return the input's workloads that a Service selects. Pass `body` for a Service that the input lacks."""
        selector = dig(body or self.service_in_input(service), "spec", "selector")
        if not (isinstance(selector, dict) and selector):
            return []
        nearby = (each for each in self._workloads if each.identity.namespace == service.namespace)
        return [each for each in nearby if is_selected(each.body, selector)]

    def uses_product_of(self, workload: Target, resource: Target) -> bool:
        """Return whether a workload uses a Secret or ConfigMap that the input lacks and that the resource names.

        A webhook's own certificate is often made this way.
        """
        missing = used_by(workload.identity, workload.body) - self._by_identity.keys()
        names = [each.name for each in missing if each.namespace == resource.identity.namespace]
        return any(leaf in names for leaf in leaves_of([resource.identity.name, resource.body.get("spec")]))

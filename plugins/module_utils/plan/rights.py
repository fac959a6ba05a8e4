"""Describe the new rights that a role, a binding or a webhook configuration gives, for the risks in a plan."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..common.objects import WEBHOOKS, Identity, Json, built_in_kind_of, canonical_json, dig, mappings
from ..common.redaction import printable_url

ROLES = ("Role", "ClusterRole")
BINDINGS = ("RoleBinding", "ClusterRoleBinding")
_AGGREGATED_TO = "rbac.authorization.k8s.io/aggregate-to-"
_URL = "the URL "
# These decide which requests a webhook sees. An unset one equals the server's default, which is empty.
_FILTERS = ("namespaceSelector", "objectSelector", "matchConditions")


class _Right(NamedTuple):
    """One verb on one resource. Each part may be "*"."""

    verb: str
    group: str
    resource: str
    name: str = "*"
    scope: str = "*"

    def covers(self, other: _Right, *, is_webhook: bool) -> bool:
        parts = ((self.verb, other.verb), (self.group, other.group), (self.name, other.name), (self.scope, other.scope))
        return all(mine in ("*", theirs) for mine, theirs in parts) and self._has(other.resource, is_webhook)

    def _has(self, resource: str, is_webhook: bool) -> bool:
        """Match a resource. In a role, `*` includes subresources. A webhook needs `*/*` for those."""
        if self.resource.startswith(_URL):
            return resource.startswith(self.resource[:-1]) if self.resource.endswith("*") else resource == self.resource
        if resource.startswith(_URL):
            return False
        plural, _slash, subresource = resource.partition("/")
        if is_webhook:
            own_plural, _slash, own_subresource = self.resource.partition("/")
            return own_plural in ("*", plural) and own_subresource in ("*", subresource)
        return self.resource in ("*", resource, f"*/{subresource}")


def wider_rights(before: Json | None, after: Json) -> list[str]:
    """Return a sentence for each right that a role, a binding or a webhook gains. Other kinds gain none."""
    kind, before = built_in_kind_of(after), before or {}
    if kind in BINDINGS:
        return _new_subjects(before, after)
    if kind in ROLES:
        aggregations = _new_aggregations(before, after) if kind == "ClusterRole" else []
        return [*aggregations, *_describe(_new_rights(before, after))]
    return _new_webhook_rules(before, after) if kind in WEBHOOKS else []


def _new_subjects(before: Json, after: Json) -> list[str]:
    """Describe the subjects that a binding adds. If its role has changed, all of them are new."""
    role = _role(after)
    known = _subjects(before) if _role(before) == role else []
    added = [each for each in _subjects(after) if each not in known]
    return [f"{role} for {', '.join(added)}"] if added else []


def _role(binding: Json) -> str:
    return f"{dig(binding, 'roleRef', 'kind')} {dig(binding, 'roleRef', 'name')}"


def _subjects(binding: Json) -> list[str]:
    return [
        str(Identity("", str(each.get("kind")), each.get("namespace") or "", str(each.get("name"))))
        for each in mappings(binding, "subjects")
    ]


def _new_aggregations(before: Json, after: Json) -> list[str]:
    """Describe the ClusterRoles that a role newly adds its rules to, or gets rules from."""

    def aggregations(role: Json) -> list[str]:
        labels = dig(role, "metadata", "labels") or {}
        targets = (key for key, value in labels.items() if key.startswith(_AGGREGATED_TO) and value == "true")
        selectors = mappings(role, "aggregationRule", "clusterRoleSelectors")
        return [
            *(f"adds its rules to ClusterRole {key.removeprefix(_AGGREGATED_TO)}" for key in targets),
            *(f"gets the rules of each ClusterRole with {canonical_json(each)}" for each in selectors),
        ]

    return [each for each in aggregations(after) if each not in aggregations(before)]


def _new_webhook_rules(before: Json, after: Json) -> list[str]:
    """Describe the requests that each webhook newly sees. If its address or a filter has changed, all are new."""
    earlier = {each.get("name"): each for each in mappings(before, "webhooks")}
    effect = "may change" if after["kind"] == "MutatingWebhookConfiguration" else "may refuse"
    found = []
    for hook in mappings(after, "webhooks"):
        old = earlier.get(hook.get("name"), {})
        is_same = _endpoint(old) == _endpoint(hook) and all(
            (old.get(key) or {}) == (hook.get(key) or {}) for key in _FILTERS
        )
        if rules := _describe(_new_rights(old if is_same else {}, hook, is_webhook=True)):
            found.append(f"{_describe_endpoint(hook)} {effect} {'; '.join(rules)}")
    return found


def _endpoint(webhook: Json) -> list[object]:
    """Return all that says where a webhook's requests go. Its CA bundle does not."""
    config = webhook.get("clientConfig")
    service = [dig(config, "service", key) for key in ("namespace", "name", "path")]
    return [dig(config, "url"), *service, dig(config, "service", "port") or 443]


def _describe_endpoint(webhook: Json) -> str:
    service = dig(webhook, "clientConfig", "service")
    if service:
        return f"Service {dig(service, 'namespace')}/{dig(service, 'name')}"
    return printable_url(str(dig(webhook, "clientConfig", "url")))


def _new_rights(before: Json, after: Json, *, is_webhook: bool = False) -> list[_Right]:
    """Return the rights of a role or a webhook that it did not have before, even through a wildcard."""
    verbs_key = "operations" if is_webhook else "verbs"
    known = set(_rights(before, verbs_key))
    return [
        each
        for each in _rights(after, verbs_key)
        if each not in known and not any(old.covers(each, is_webhook=is_webhook) for old in known)
    ]


def _rights(role_or_webhook: Json, verbs_key: str) -> Iterator[_Right]:
    """Expand the rules into single rights."""
    for rule in mappings(role_or_webhook, "rules"):
        verbs, names = _texts(rule, verbs_key), _texts(rule, "resourceNames") or ["*"]
        scope = str(rule.get("scope") or "*")
        parts = itertools.product(verbs, _texts(rule, "apiGroups"), _texts(rule, "resources"), names, [scope])
        yield from itertools.starmap(_Right, parts)
        yield from (_Right(verb, "", _URL + url) for verb in verbs for url in _texts(rule, "nonResourceURLs"))


def _texts(rule: Json, key: str) -> list[str]:
    return list(map(str, rule[key])) if isinstance(rule.get(key), list) else []


def _describe(rights: Sequence[_Right]) -> list[str]:
    """Return a line for each set of verbs, with the resources that have those verbs."""
    verbs: dict[str, set[str]] = {}
    for each in rights:
        plural, slash, subresource = each.resource.partition("/")
        resource = ".".join(filter(None, (plural, each.group))) + slash + subresource
        verbs.setdefault(resource if each.name == "*" else f"{resource} ({each.name})", set()).add(each.verb)
    resources: dict[str, list[str]] = {}
    for resource, own in verbs.items():
        resources.setdefault(", ".join(sorted(own)), []).append(resource)
    return [f"{verb} on {', '.join(sorted(own))}" for verb, own in resources.items()]

"""The rights that an object gives beyond those that it gave before, in words."""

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
# What decides which requests a webhook sees. An unset one is as the server fills it in.
_REACH = ("namespaceSelector", "objectSelector", "matchConditions")


class _Right(NamedTuple):
    """Each part may be "*"."""

    verb: str
    group: str
    resource: str
    name: str

    def covers(self, other: _Right) -> bool:
        if other.resource.startswith(_URL) and not self.resource.startswith(_URL):
            return False
        return all(mine in ("*", theirs) for mine, theirs in zip(self, other))


def wider_rights(before: Json | None, after: Json) -> list[str]:
    kind, before = built_in_kind_of(after), before or {}
    if kind in BINDINGS:
        return _bound(before, after)
    if kind in ROLES:
        return [*_aggregated(before, after), *_in_words(_wider(before, after, "verbs"))]
    return _webhooks(before, after) if kind in WEBHOOKS else []


def _bound(before: Json, after: Json) -> list[str]:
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


def _aggregated(before: Json, after: Json) -> list[str]:
    def ties(role: Json) -> list[str]:
        labels = dig(role, "metadata", "labels") or {}
        targets = (key for key, value in labels.items() if key.startswith(_AGGREGATED_TO) and value == "true")
        selectors = mappings(role, "aggregationRule", "clusterRoleSelectors")
        return [
            *(f"adds its rules to ClusterRole {key.removeprefix(_AGGREGATED_TO)}" for key in targets),
            *(f"gets the rules of each ClusterRole with {canonical_json(each)}" for each in selectors),
        ]

    return [each for each in ties(after) if each not in ties(before)]


def _webhooks(before: Json, after: Json) -> list[str]:
    earlier = {each.get("name"): each for each in mappings(before, "webhooks")}
    power = "may change" if after["kind"] == "MutatingWebhookConfiguration" else "may refuse"
    found = []
    for hook in mappings(after, "webhooks"):
        old = earlier.get(hook.get("name"), {})
        is_same = _address(old) == _address(hook) and all(
            (old.get(key) or {}) == (hook.get(key) or {}) for key in _REACH
        )
        if rules := _in_words(_wider(old if is_same else {}, hook, "operations")):
            found.append(f"{_address(hook)} {power} {'; '.join(rules)}")
    return found


def _address(webhook: Json) -> str:
    service = dig(webhook, "clientConfig", "service")
    if service:
        return f"Service {dig(service, 'namespace')}/{dig(service, 'name')}"
    return printable_url(str(dig(webhook, "clientConfig", "url")))


def _wider(before: Json, after: Json, verbs: str) -> list[_Right]:
    known = set(_rights(before, verbs))
    wide = [each for each in known if "*" in each]
    return [each for each in _rights(after, verbs) if each not in known and not any(old.covers(each) for old in wide)]


def _rights(holder: Json, verbs: str) -> Iterator[_Right]:
    for rule in mappings(holder, "rules"):
        names = _texts(rule, "resourceNames") or ["*"]
        parts = itertools.product(_texts(rule, verbs), _texts(rule, "apiGroups"), _texts(rule, "resources"), names)
        yield from itertools.starmap(_Right, parts)
        yield from (
            _Right(verb, "", _URL + url, "*") for verb in _texts(rule, verbs) for url in _texts(rule, "nonResourceURLs")
        )


def _texts(rule: Json, key: str) -> list[str]:
    return list(map(str, rule[key])) if isinstance(rule.get(key), list) else []


def _in_words(rights: Sequence[_Right]) -> list[str]:
    """Resources with the same verbs share a line."""
    verbs: dict[str, set[str]] = {}
    for each in rights:
        plural, slash, subresource = each.resource.partition("/")
        resource = ".".join(filter(None, (plural, each.group))) + slash + subresource
        verbs.setdefault(resource if each.name == "*" else f"{resource} ({each.name})", set()).add(each.verb)
    resources: dict[str, list[str]] = {}
    for resource, own in verbs.items():
        resources.setdefault(", ".join(sorted(own)), []).append(resource)
    return [f"{verb} on {', '.join(sorted(own))}" for verb, own in resources.items()]

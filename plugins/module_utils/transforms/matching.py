"""Select objects of the input for a patch or a rule. No cluster is asked, so a mistake shows before any request."""

from __future__ import annotations

import re
from collections.abc import Iterable

from ..common.objects import Json, built_in_kind_of, dig, group_of

_CLUSTER_SCOPED = re.compile(
    r"Cluster.*|.*Class|.*WebhookConfiguration|.*AdmissionPolicy(Binding)?|Namespace|Node|PersistentVolume|APIService"
    r"|CustomResourceDefinition|CSIDriver|CSINode|VolumeAttachment|CertificateSigningRequest|FlowSchema"
    r"|PriorityLevelConfiguration|IPAddress|ServiceCIDR|ResourceSlice"
)
_SHORT_NAMES = {
    "cj": "CronJob",
    "cm": "ConfigMap",
    "crd": "CustomResourceDefinition",
    "deploy": "Deployment",
    "ds": "DaemonSet",
    "hpa": "HorizontalPodAutoscaler",
    "ing": "Ingress",
    "ns": "Namespace",
    "po": "Pod",
    "pvc": "PersistentVolumeClaim",
    "sa": "ServiceAccount",
    "sts": "StatefulSet",
    "svc": "Service",
}
_REQUIREMENT = re.compile(r"\s*(!?)\s*([^\s,=!<>]+)\s*(==?|!=|<|>|in\b|notin\b)?\s*(\([^)]*\)|[^,]*),?")


class Matcher:
    """Matches objects by kind, name, namespace and labels. The input's CRDs tell which kinds are cluster-scoped."""

    def __init__(self, bodies: Iterable[Json], default_namespace: str) -> None:
        self._default_namespace = default_namespace
        self._cluster_scoped = {
            (str(dig(body, "spec", "group")), str(dig(body, "spec", "names", "kind")))
            for body in bodies
            if built_in_kind_of(body) == "CustomResourceDefinition" and dig(body, "spec", "scope") == "Cluster"
        }

    def matches(self, rule: Json, body: Json) -> bool:
        return (
            (rule["kind"] or body["kind"]).lower() == body["kind"].lower()
            and rule["name"] in (None, body["metadata"]["name"])
            and rule["namespace"] in (None, self.namespace_of(body))
            and selects(",".join(rule["label_selectors"] or ()), body["metadata"].get("labels") or {})
        )

    def namespace_of(self, body: Json) -> str:
        kind = (group_of(body["apiVersion"]), body["kind"])
        if kind in self._cluster_scoped or _CLUSTER_SCOPED.fullmatch(built_in_kind_of(body)):
            return ""
        return body["metadata"].get("namespace") or self._default_namespace


def spellings(kind: str) -> tuple[str, ...]:
    """Return the kind and what its plural may be, in lower case. `kind` may be a common short name."""
    kind = _SHORT_NAMES.get(kind.lower(), kind).lower()
    return kind, f"{kind}s", f"{kind}es", f"{kind[:-1]}ies"


def names_kind(word: str, kind: str) -> bool:
    """Return whether a word is this kind, its plural or its short name."""
    return spellings(word)[0] in spellings(kind)


def selects(selector: str, labels: Json) -> bool:
    """Return whether labels match a selector such as `app=web,tier in (a,b)`, which must be well formed."""
    return all(
        _meets_requirement(labels.get(key), operator, operand) != bool(negated)
        for negated, key, operator, operand in _REQUIREMENT.findall(selector)
    )


def _meets_requirement(value: str | None, operator: str, operand: str) -> bool:
    if not operator:
        return value is not None
    if operator in ("<", ">"):
        difference = int(value) - int(operand) if value and value.isdecimal() else 0
        return difference < 0 if operator == "<" else difference > 0
    is_among = value in [each.strip() for each in operand.strip("() ").split(",")]
    return is_among != (operator in ("!=", "notin"))

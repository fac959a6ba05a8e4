"""Which rights count as new or wider."""

import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.plan.rights import wider_rights
from support.objects import manifest

RBAC = "rbac.authorization.k8s.io/v1"
SERVICE = {"namespace": "n", "name": "s"}


def role(verbs, resources=("pods",), **rule):
    rules = [{"apiGroups": [""], "resources": list(resources), "verbs": verbs, **rule}]
    return manifest(RBAC, "ClusterRole", "a", rules=rules)


def binding(to, *users):
    subjects = [{"kind": "User", "name": each} for each in users]
    return manifest(RBAC, "ClusterRoleBinding", "a", roleRef={"kind": "ClusterRole", "name": to}, subjects=subjects)


def urls(*paths):
    return manifest(RBAC, "ClusterRole", "a", rules=[{"nonResourceURLs": list(paths), "verbs": ["get"]}])


def webhook(*operations, resources=("pods",), scope=None, **fields):
    rules = [{"apiGroups": [""], "resources": list(resources), "operations": list(operations), "scope": scope}]
    hook = {"name": "a.b.c", "clientConfig": {"service": SERVICE}, "rules": rules, **fields}
    return manifest("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", "a", webhooks=[hook])


@pytest.mark.parametrize(
    ("before", "after", "rights"),
    [
        (None, binding("view", "a"), ["ClusterRole view for User a"]),
        (binding("view", "a"), binding("edit", "a"), ["ClusterRole edit for User a"]),
        (binding("view", "a"), binding("view", "b", "a"), ["ClusterRole view for User b"]),
        (binding("view", "a", "b"), binding("view", "a"), []),
        (role(["get"]), role(["get", "list"], ["pods", "secrets"]), ["get, list on secrets", "list on pods"]),
        (role(["*"], ["*"]), role(["delete"]), []),
        (role(["get"]), role(["*"]), ["* on pods"]),
        (role(["get"], resourceNames=["a"]), role(["get"]), ["get on pods"]),
        (role(["get"]), role(["get"], resourceNames=["a"]), []),
        (role(["get"], ["*"]), role(["get"], ["pods/log"]), []),
        (role(["get"], ["*/scale"]), role(["get"], ["pods/scale", "pods"]), ["get on pods"]),
        (role(["get"], ["pods/*"]), role(["get"], ["pods/log"]), ["get on pods/log"]),
        (role(["get"], ["*"]), urls("/healthz"), ["get on the URL /healthz"]),
        (urls("/healthz/*"), urls("/healthz/ready", "/metrics"), ["get on the URL /metrics"]),
        (
            webhook("*", resources=["*"]),
            webhook("*", resources=["pods/exec"]),
            ["Service n/s may change * on pods/exec"],
        ),
        (webhook("*", resources=["*"]), webhook("*", resources=["*/*"]), ["Service n/s may change * on */*"]),
        (webhook("*", resources=["*/*"]), webhook("*", resources=["*", "pods/exec"]), []),
        (webhook("*", scope="Namespaced"), webhook("*"), ["Service n/s may change * on pods"]),
        (webhook("*"), webhook("*", clientConfig={"service": {**SERVICE, "port": 443}, "caBundle": "x"}), []),
        (
            webhook("*"),
            webhook("*", clientConfig={"service": {**SERVICE, "path": "/b"}}),
            ["Service n/s may change * on pods"],
        ),
        (webhook("*", scope="*"), webhook("*", scope="Namespaced"), []),
        (webhook("CREATE"), webhook("CREATE", "UPDATE"), ["Service n/s may change UPDATE on pods"]),
        (webhook("CREATE"), webhook("CREATE", timeoutSeconds=3, objectSelector={}), []),
        (
            webhook("CREATE", objectSelector={"matchLabels": {"a": "b"}}),
            webhook("CREATE"),
            ["Service n/s may change CREATE on pods"],
        ),
    ],
)
def test_only_what_is_gained_is_named(before, after, rights):
    assert wider_rights(before, after) == rights


@pytest.mark.parametrize(("kind", "rights"), [("ClusterRole", ["adds its rules to ClusterRole admin"]), ("Role", [])])
def test_only_a_cluster_role_is_aggregated(kind, rights):
    body = manifest(RBAC, kind, "a")
    body["metadata"]["labels"] = {"rbac.authorization.k8s.io/aggregate-to-admin": "true"}
    assert wider_rights(None, body) == rights

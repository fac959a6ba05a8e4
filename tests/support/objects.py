"""Small manifests for tests."""

import base64
import uuid

from sandbox import STATE_ANNOTATION


def unique(prefix="t"):
    return f"{prefix}-{uuid.uuid4().hex[:8]}"


def manifest(api_version, kind, name, *, namespace=None, labels=None, annotations=None, finalizers=None, **fields):
    metadata = {"namespace": namespace, "labels": labels, "annotations": annotations, "finalizers": finalizers}
    metadata = {"name": name, **{key: value for key, value in metadata.items() if value}}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


def namespace_object(name, **metadata):
    return manifest("v1", "Namespace", name, **metadata)


def after(*references):
    return {"config.kubernetes.io/depends-on": ",".join(references)}


def config_map(name, data=None, **fields):
    return manifest("v1", "ConfigMap", name, data=data or {"key": "value"}, **fields)


def secret(name, values, **fields):
    return manifest("v1", "Secret", name, stringData=values, **fields)


def encoded(text):
    return base64.b64encode(text.encode()).decode()


def service(name, **spec):
    return manifest("v1", "Service", name, spec={"selector": {"app": name}, "ports": [{"port": 80}], **spec})


def pod_template(name, state=None, container=None, **spec):
    """`state` tells the simulated node what to report."""
    metadata = {"labels": {"app": name}, **({"annotations": {STATE_ANNOTATION: state}} if state else {})}
    containers = [{"name": "app", "image": "example.invalid/app:1", **(container or {})}]
    return {"metadata": metadata, "spec": {"containers": containers, **spec}}


def pod(name, state=None, *, app=None, namespace=None, container=None, **spec):
    template = pod_template(app or name, state, container, **spec)
    return manifest("v1", "Pod", name, namespace=namespace, spec=template["spec"], **template["metadata"])


def workload(kind, name, state=None, *, container=None, pod_spec=None, namespace=None, annotations=None, **spec):
    template = pod_template(name, state, container, **(pod_spec or {}))
    spec = {"selector": {"matchLabels": {"app": name}}, "template": template, **spec}
    return manifest("apps/v1", kind, name, namespace=namespace, annotations=annotations, spec=spec)


def deployment(name, state=None, **options):
    return workload("Deployment", name, state, **options)


def container(body):
    return body["spec"]["template"]["spec"]["containers"][0]


def job(name, state=None, *, container=None, namespace=None, **spec):
    template = pod_template(name, state, container, restartPolicy="Never")
    return manifest(
        "batch/v1", "Job", name, namespace=namespace, spec={"template": template, "backoffLimit": 0, **spec}
    )


def claim(name, namespace=None, **spec):
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}, **spec}
    return manifest("v1", "PersistentVolumeClaim", name, namespace=namespace, spec=spec)


def database(when_deleted="Retain", *, password=None, replicas=1, **options):
    """The StatefulSet `db`, whose first claim is `data-db-0`. `password` names a Secret that its pods use."""
    return workload(
        "StatefulSet",
        "db",
        container={"envFrom": [{"secretRef": {"name": password}}]} if password else None,
        replicas=replicas,
        volumeClaimTemplates=[{"metadata": {"name": "data"}, "spec": claim("data")["spec"]}],
        persistentVolumeClaimRetentionPolicy={"whenDeleted": when_deleted},
        **options,
    )


def role_with_binding(user, rules, namespace=None):
    """Rules are (group, resources, verbs). Without a namespace they hold in the whole cluster."""
    rbac, kind, name = "rbac.authorization.k8s.io", "Role" if namespace else "ClusterRole", unique("role")
    rules = [{"apiGroups": [group], "resources": resources, "verbs": verbs} for group, resources, verbs in rules]
    link = {"roleRef": {"apiGroup": rbac, "kind": kind, "name": name}, "subjects": [{"kind": "User", "name": user}]}
    return [
        manifest(f"{rbac}/v1", kind, name, namespace=namespace, rules=rules),
        manifest(f"{rbac}/v1", f"{kind}Binding", name, namespace=namespace, **link),
    ]


def webhook_configuration(webhook, namespace, resources=("configmaps",), operations=("CREATE", "UPDATE")):
    """Sends requests about `resources` in one namespace to a sandbox Webhook."""
    hook = {
        "name": "check.example.org",
        "clientConfig": {"url": webhook.url, "caBundle": webhook.ca_bundle},
        "rules": [{"apiGroups": ["*"], "apiVersions": ["*"], "operations": [*operations], "resources": [*resources]}],
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}},
        "sideEffects": "None",
        "admissionReviewVersions": ["v1"],
    }
    return manifest("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", namespace, webhooks=[hook])


class CustomKind:
    """A kind in a group of its own, so that tests can share a cluster."""

    def __init__(self, kind="Widget", scope="Namespaced", spec_schema=None, status=False, versions=("v1",)):
        self.kind, self.group = kind, f"{unique('g')}.example.org"
        self.api_version = f"{self.group}/{versions[0]}"
        anything = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
        schema = {"type": "object", "properties": {"spec": spec_schema or anything, "status": anything}}
        shared = {"served": True, "schema": {"openAPIV3Schema": schema}}
        shared.update({"subresources": {"status": {}}} if status else {})
        spec = {
            "group": self.group,
            "scope": scope,
            "names": {"kind": kind, "plural": f"{kind.lower()}s"},
            "versions": [{"name": name, "storage": name == versions[0], **shared} for name in versions],
        }
        self.name = f"{kind.lower()}s.{self.group}"
        self.definition = manifest("apiextensions.k8s.io/v1", "CustomResourceDefinition", self.name, spec=spec)

    def __call__(self, name, spec=None, **fields):
        return manifest(self.api_version, self.kind, name, spec={"size": 1} if spec is None else spec, **fields)

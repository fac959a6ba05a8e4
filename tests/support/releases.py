"""Small charts, and ways to see what became of a release."""

import json
import os

import pytest
import yaml

from sandbox.binaries import install_helm

from .objects import container, deployment, secret

_THE_CLUSTERS_OWN = (
    "namespace",
    "apiVersion",
    "clusterIP",
    "clusterIPs",
    "nodePort",
    "deployment.kubernetes.io/revision",
    "deprecated.daemonset.template.generation",
)

one_helm = pytest.mark.parametrize("helm", [4], indirect=True)


def path_with_helm(major=4):
    return f"{install_helm(major)}{os.pathsep}{os.environ['PATH']}"


class Chart:
    def __init__(self, directory, **metadata):
        self.directory = directory
        self.describe(**metadata)

    def __str__(self):
        return str(self.directory)

    def describe(self, **metadata):
        usual = {"apiVersion": "v2", "name": self.directory.name, "version": "1.0.0", "appVersion": "7.1"}
        return self.write("Chart.yaml", {**usual, **metadata})

    def write(self, name, *documents):
        """Each document is text, or data whose strings may hold template actions."""
        texts = [each if isinstance(each, str) else yaml.safe_dump(each, width=10**6) for each in documents]
        path = self.directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("\n---\n".join(texts))
        return self

    def templates(self, *documents):
        return self.write("templates/all.yaml", *documents)

    def __call__(self, values=None, **keys):
        """The `helm` option."""
        return {"chart": str(self), "values": values or {}, **keys}


def only_if(condition, body):
    return f"{{{{ if {condition} }}}}\n{yaml.safe_dump(body, width=10**6)}{{{{ end }}}}\n"


def hook(body, events, weight=None, policy=None):
    marks = {"helm.sh/hook": events, "helm.sh/hook-weight": weight, "helm.sh/hook-delete-policy": policy}
    annotations = {key: str(value) for key, value in marks.items() if value is not None}
    annotations.update(body["metadata"].get("annotations", {}))
    return {**body, "metadata": {**body["metadata"], "annotations": annotations}}


def never_the_same():
    """A password, and a pod checksum, that differ in every render."""
    web = deployment("web")
    web["spec"]["template"]["metadata"]["annotations"] = {"checksum": "{{ randAlphaNum 16 | sha256sum }}"}
    container(web)["image"] = "example.invalid/app:{{ .Values.tag | default 1 }}"
    return [secret("login", {"password": "{{ randAlphaNum 24 }}"}), web]


def hooks_of(result):
    return [(each["event"], each["name"]) for each in result.get("hooks", [])]


def name_in(request):
    if request.method == "POST" and request.body.startswith(b"{"):
        return json.loads(request.body).get("metadata", {}).get("name", "")
    return request.path.rpartition("/")[2]


def history(proxy, prefix):
    """What was created (+) and deleted (-) through the proxy, in order, of the objects whose names start so."""
    events = []
    for request in proxy.writes():
        name = name_in(request)
        sign = "+" if request.status == 201 else "-" if request.method == "DELETE" and request.status < 300 else ""
        if sign and name.startswith(prefix):
            events.append(sign + name)
    return events


def names(api, kind, namespace, **query):
    return {each["metadata"]["name"] for each in api.list("v1", kind, namespace, **query)} - {"kube-root-ca.crt"}


def saved_render(api, namespace, bundle="app"):
    return api.list("v1", "Secret", namespace, labelSelector=f"slipway.k8s/render={bundle}")


def pods_and_secrets(api, namespace=None):
    """Every pod template and Secret, apart from the bookkeeping of Helm and of bundles."""
    workloads = [
        each for kind in ("Deployment", "StatefulSet", "DaemonSet") for each in api.list("apps/v1", kind, namespace)
    ]
    secrets = api.list("v1", "Secret", namespace, labelSelector="owner!=helm,!slipway.k8s/render")
    return {
        f"{each['kind']} {each['metadata']['namespace']}/{each['metadata']['name']}": (
            each["metadata"]["uid"],
            each.get("data") if each["kind"] == "Secret" else each["spec"]["template"],
        )
        for each in workloads + secrets
    }


def leaves(value, path):
    """Each value of an object by its path, but for what differs from one namespace or cluster to the next."""
    if path[-1] in _THE_CLUSTERS_OWN:
        return
    if isinstance(value, (dict, list)) and value:
        for key, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(child, (*path, str(key)))
    else:
        yield path, value


def is_helms_mark(path):
    return path[1] == "metadata" and path[-1].startswith(("meta.helm.sh/", "app.kubernetes.io/managed-by"))

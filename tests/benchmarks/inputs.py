"""The manifests that are applied."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import yaml

from sandbox.api import Object


def write_objects(path: Path, namespace: str, count: int) -> Path:
    """A Namespace, and `count` objects of five kinds in equal shares."""
    objects = [each for number in range(count // 5) for each in _application(namespace, f"app-{number}", replicas=0)]
    return _write(path, [_object("v1", "Namespace", "", namespace), *objects])


def write_addon(path: Path, name: str) -> Path:
    return _write(path, [_object("v1", "Namespace", "", name), *_application(name, name, replicas=1)])


def pod(namespace: str, name: str) -> Object:
    return _object("v1", "Pod", namespace, name, spec=_pod_spec(name))


def deployment(namespace: str, name: str, *, replicas: int) -> Object:
    template = {"metadata": {"labels": {"app": name}}, "spec": _pod_spec(name)}
    workload = {"replicas": replicas, "selector": {"matchLabels": {"app": name}}, "template": template}
    return _object("apps/v1", "Deployment", namespace, name, spec=workload)


def _application(namespace: str, name: str, *, replicas: int) -> list[Object]:
    return [
        _object("v1", "ConfigMap", namespace, name, data={"settings.ini": "[server]\nport = 8080\n"}),
        _object("v1", "Secret", namespace, name, data={"password": "bm90LWEtc2VjcmV0"}),
        _object("v1", "ServiceAccount", namespace, name),
        _object("v1", "Service", namespace, name, spec={"selector": {"app": name}, "ports": [{"port": 80}]}),
        deployment(namespace, name, replicas=replicas),
    ]


def _pod_spec(name: str) -> Object:
    container = {
        "name": "app",
        "image": "example.invalid/app:1",
        "ports": [{"containerPort": 8080}],
        "envFrom": [{"configMapRef": {"name": name}}],
        "resources": {"requests": {"cpu": "10m", "memory": "16Mi"}},
    }
    return {"containers": [container]}


def _object(api_version: str, kind: str, namespace: str, name: str, **fields: Any) -> Object:
    metadata = {"name": name, "labels": {"app": name}, **({"namespace": namespace} if namespace else {})}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


def _write(path: Path, objects: list[Object]) -> Path:
    path.write_text(yaml.safe_dump_all(objects))
    return path

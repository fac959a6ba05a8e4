"""Live objects with `managedFields` in the API server's form, and options, for unit tests."""

import json

from ansible_collections.slipway.k8s.plugins.module_utils.options.apply import check_apply
from ansible_collections.slipway.k8s.plugins.module_utils.plan.policy import Policy

MERGED_BY_NAME = ("containers", "env")


def policy(**options):
    return Policy.from_options(check_apply({"bundle": "shop", "src": "shop.yaml", **options}))


def manifest(kind, name="web", api_version="v1", metadata=None, **content):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name, **(metadata or {})}, **content}


def config_map(keys, **metadata):
    return manifest("ConfigMap", metadata=metadata, data=dict.fromkeys(keys, "1"))


def deployment(*containers, **spec):
    template = {"template": {"spec": {"containers": list(containers)}}} if containers else {}
    return manifest("Deployment", api_version="apps/v1", spec={**spec, **template})


def applied(manager, body):
    return {"manager": manager, "operation": "Apply", "apiVersion": body["apiVersion"], "fieldsV1": _fields(body, {})}


def created(manager, body):
    """Unlike an apply, this owns the mappings that it brings into being."""
    return {**applied(manager, body), "operation": "Update", "fieldsV1": _fields(body, {".": {}})}


def updated(manager, body):
    return {**applied(manager, body), "operation": "Update"}


def stored(body, *entries, uid="u1"):
    return {**body, "metadata": {**body["metadata"], "uid": uid, "managedFields": list(entries)}}


def _fields(body, itself):
    metadata = {key: value for key, value in body["metadata"].items() if key not in ("name", "namespace")}
    content = {key: value for key, value in body.items() if key not in ("apiVersion", "kind", "metadata")}
    return {**_children(content, itself), **({"f:metadata": _children(metadata, itself)} if metadata else {})}


def _children(mapping, itself):
    return {f"f:{key}": _field(key, value, itself) for key, value in mapping.items()}


def _field(key, value, itself):
    if key in MERGED_BY_NAME:
        return {**itself, **{f'k:{{"name":"{item["name"]}"}}': {".": {}, **_children(item, itself)} for item in value}}
    if key == "finalizers":
        return {**itself, **{f"v:{json.dumps(item)}": {} for item in value}}
    return {**itself, **_children(value, itself)} if isinstance(value, dict) and key != "selector" else {}

"""Compute the annotations of `restart_on_change`. Clusters keep them, so every later release must read them.

A pod template is annotated with a digest of the ConfigMaps and Secrets that it uses. A Secret enters that digest as an
HMAC, under a random key that is kept on the Secret, so only someone who can read the Secret can test a guess against
it. Because the key is in the cluster, every controller gets the same digest, check mode predicts the rollout, and the
next run finishes one that was killed. Each annotation is `v1:` and its digest or key.

An add-on also publishes a digest on each ConfigMap or Secret that another add-on uses. The other add-on reads it from
the cluster, so it rolls after the content has changed there, whichever of the two add-ons are selected.
"""

from __future__ import annotations

import hashlib
import hmac
import re
from collections.abc import Callable, Mapping

from ..common.objects import CONTENT_DIGEST, RESTART_KEY, Identity, Json, annotation, canonical_json, dig, mappings
from .ignored_paths import covers

CONFIG_DIGEST = "slipway.k8s/config-digest"
KEY_BYTES = 32
_FORMAT = "v1"
_KEY = re.compile(rf"{_FORMAT}:[0-9a-f]{{{2 * KEY_BYTES}}}")
ROLLING_KINDS = ("Deployment", "StatefulSet", "DaemonSet")


def used_by(identity: Identity, body: Json) -> set[Identity]:
    """Return the ConfigMaps and Secrets that a workload uses, if it is of a kind that can roll."""
    spec = dig(body, "spec", "template", "spec") if identity.built_in_kind in ROLLING_KINDS else None
    return used_by_pod(spec, identity.namespace)


def used_by_pod(spec: Json | None, namespace: str) -> set[Identity]:
    """Return the ConfigMaps and Secrets that a pod's spec uses in `env`, `envFrom` or a volume."""
    containers = [*mappings(spec, "containers"), *mappings(spec, "initContainers")]
    volumes = mappings(spec, "volumes")
    references = [
        *(variable.get("valueFrom") for each in containers for variable in mappings(each, "env")),
        *(source for each in containers for source in mappings(each, "envFrom")),
        *volumes,
        *(source for each in volumes for source in mappings(each, "projected", "sources")),
    ]
    names = (
        (kind, dig(reference, field + suffix, "name") or dig(reference, field + suffix, "secretName"))
        for reference in references
        for kind, field in (("ConfigMap", "configMap"), ("Secret", "secret"))
        for suffix in ("", "Ref", "KeyRef")
    )
    return {Identity("", kind, namespace, name) for kind, name in names if isinstance(name, str)}


def key_for(live: Json | None, random: bytes) -> str:
    """Return the HMAC key that the live Secret has, or else a new one made from `random`."""
    stored = annotation(live or {}, RESTART_KEY) or ""
    return stored if _KEY.fullmatch(stored) else f"{_FORMAT}:{random.hex()}"


def with_key(secret: Json, key: str) -> Json:
    return _annotated(secret, RESTART_KEY, key)


def content_digest(body: Json, key: str, ignored: list[str]) -> str:
    """Return the HMAC of an object's data, without the `ignored` paths, whose values do not reach the cluster."""
    content = {name: value for (_section, name), value in _content(body, ignored).items()}
    return hmac.new(key.encode(), canonical_json(content).encode(), hashlib.sha256).hexdigest()


def must_publish(body: Json, live: Json | None, is_own: Callable[[str, str], bool], ignored: list[str]) -> bool:
    """Return whether to annotate the object with its digest, which starts with its first change.

    Publishing a digest for content that pods already have would roll them for nothing.
    """
    if live is None or published_digest(live):
        return True
    wanted = _content(body, ignored)
    return wanted != {at: value for at, value in _content(live, ignored).items() if at in wanted or is_own(*at)}


def with_published_digest(body: Json, digest: str) -> Json:
    return _annotated(body, CONTENT_DIGEST, f"{_FORMAT}:{digest}")


def published_digest(live: Json | None) -> str:
    stored = annotation(live or {}, CONTENT_DIGEST) or ""
    return stored.partition(":")[2] if _KEY.fullmatch(stored) else ""


def with_mark(workload: Json, digests: Mapping[Identity, str]) -> Json:
    """Return the workload with one digest of all these digests in its pod template's annotations."""
    sources = sorted((each.kind, each.name, digest) for each, digest in digests.items())
    mark = f"{_FORMAT}:{hashlib.sha256(canonical_json(sources).encode()).hexdigest()[:32]}"
    return {
        **workload,
        "spec": {**workload["spec"], "template": _annotated(workload["spec"]["template"], CONFIG_DIGEST, mark)},
    }


def is_marked(workload: Json) -> bool:
    return dig(workload, "spec", "template", "metadata", "annotations", CONFIG_DIGEST) is not None


def _content(body: Json, ignored: list[str]) -> dict[tuple[str, str], object]:
    paths = [path.replace("/stringData", "/data", 1) for path in ignored]
    return {
        (section, name): value
        for section in ("data", "binaryData")
        if isinstance(body.get(section), dict)
        for name, value in body[section].items()
        if value is not None and not any(covers(path, section, name) for path in paths)
    }


def _annotated(parent: Json, name: str, value: str) -> Json:
    metadata = parent.get("metadata") or {}
    if not isinstance(metadata, dict) or not isinstance(metadata.get("annotations") or {}, dict):
        # The server will say what is wrong with it.
        return parent
    return {**parent, "metadata": {**metadata, "annotations": {**(metadata.get("annotations") or {}), name: value}}}

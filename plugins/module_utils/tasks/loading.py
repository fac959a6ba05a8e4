"""The input of an `apply` or an add-on, loaded and changed as its options say."""

from __future__ import annotations

from collections.abc import Callable

from ..cluster.connection import resolve_connection
from ..common.objects import Json
from ..inputs.prepared import load_manifests
from ..manifests.load import Manifest
from ..transforms.pipeline import transform


def load_input(options: Json, warn: Callable[[str], None]) -> list[Manifest] | None:
    """None if there is no input. Beside a chart to install, it is changed later, together with the render."""
    manifests = load_manifests(options, warn)
    if manifests is None or (options["helm"] and options["state"] != "absent"):
        return manifests
    namespace = options["namespace"] or ""
    if not namespace and any(patch["namespace"] for patch in options["patches"] or ()):
        namespace = resolve_connection(options).namespace
    return transform(manifests, options, namespace, warn, is_whole=not options["helm"])

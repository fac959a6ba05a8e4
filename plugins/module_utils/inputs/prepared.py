"""Join the input that the controller has prepared with what only the managed host can read."""

from __future__ import annotations

import os
from collections.abc import Callable

from ..common.objects import Json
from ..manifests.hooks import without_idle_hooks
from ..manifests.load import Manifest, Source, load
from .gather import Gathered


def load_manifests(options: Json, warn: Callable[[str], None]) -> list[Manifest] | None:
    """None if the task has no input at all."""
    prepared = options["prepared"]
    if prepared is None:
        return None
    here = Gathered([prepared.get("working_directory") or os.getcwd()] if options["remote_src"] else [])
    if options["remote_src"]:
        here.add_src(options)
    here.sources += [Source(*source) for source in prepared["sources"]]
    if options["remote_src"]:
        here.add_kustomize(options)
    manifests = load(here.sources, warn, faults=[*prepared["faults"], *here.faults])
    # A hook may be in the cluster all the same, so a deletion still names it.
    return manifests if options["state"] == "absent" else without_idle_hooks(manifests, warn)

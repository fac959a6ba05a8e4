"""Parse the input that prepared.py has read, and add the files of `remote_src`. This runs where the engine does."""

from __future__ import annotations

import os
from collections.abc import Callable

from ..common.errors import raise_faults
from ..common.objects import Json, dig
from ..fields.blanks import selector_faults
from ..manifests.hooks import hook_events, is_idle_hook
from ..manifests.lines import line_of_field
from ..manifests.load import Manifest, Source, load
from .gather import SourceCollector


def load_manifests(options: Json, warn: Callable[[str], None]) -> list[Manifest] | None:
    """Parse the prepared input and that of `remote_src`. Return None if the task has no input at all."""
    prepared = options["prepared"]
    if prepared is None:
        return None
    collector = SourceCollector([prepared.get("working_directory") or os.getcwd()] if options["remote_src"] else [])
    if options["remote_src"]:
        collector.add_src(options, lambda checksum, download, _url: prepared["cached"][checksum] or download())
    collector.sources += [Source(*source) for source in prepared["sources"]]
    if options["remote_src"]:
        collector.add_kustomize(options)
    # Kept for `place_of_field`.
    prepared["loaded"] = collector.sources
    prepared["empty_on_host"] = collector.empty_files
    manifests = load(collector.sources, warn, faults=[*prepared["faults"], *collector.faults])
    # A hook that is left out below may still be in the cluster, so a deletion includes it.
    if options["state"] == "absent":
        return manifests
    raise_faults([f"{each.source}: {fault}" for each in manifests for fault in selector_faults(each.body)])
    idle = [each.body for each in manifests if is_idle_hook(each.body)]
    if idle:
        names = (f"{each['kind']} {each['metadata']['name']} ({', '.join(sorted(hook_events(each)))})" for each in idle)
        warn(f"Left out Helm hooks that are not for an install or upgrade: {', '.join(names)}")
    return [each for each in manifests if not is_idle_hook(each.body)]


def place_of_field(options: Json, object_place: str, field: str) -> str:
    """Return the file and line of a field, given those of its object, or "" if the input has no lines."""
    name, _colon, line = object_place.rpartition(":")
    source = next((each for each in dig(options, "prepared", "loaded") or () if each.name == name), None)
    return f"{name}:{line_of_field(source.data, int(line), field)}" if source and line.isdecimal() else ""

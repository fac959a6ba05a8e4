"""A task's input in two steps: what the controller prepares, then what only the managed host can read."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence

from ..common.errors import InputError, raise_faults
from ..common.feedback import Feedback
from ..common.objects import Json, dig
from ..fields.blanks import selector_faults
from ..manifests.hooks import hook_events, is_idle_hook
from ..manifests.lines import line_of_field
from ..manifests.load import Manifest, Source, load
from ..options.apply import MANIFEST_OPTIONS, has_input
from .gather import Gathered
from .helm.local import read_local, render_values


def prepare_input(
    options: Json,
    feedback: Feedback,
    *,
    directories: Callable[[str], Sequence[str]],
    decrypt: Callable[[bytes, str], bytes] | None,
    render: Callable[[str], bytes],
    omit: str = "",
) -> None:
    """Set `prepared` in the options of an apply or an add-on to all that is not left for the managed host.

    `directories` says where to search for "files" and for "templates".
    """
    options["prepared"] = None
    if _reads_input(options):
        gathered = Gathered(directories("files"), decrypt, feedback)
        if not options["remote_src"]:
            gathered.add_src(options)
        gathered.add_template(options, directories("templates"), render, omit)
        gathered.add_definition(options["definition"], omit=omit)
        if not options["remote_src"]:
            gathered.add_kustomize(options)
        options["prepared"] = {"sources": gathered.sources, "faults": gathered.faults}
        if options["helm"] and options["state"] != "absent":
            helm, warn = options["helm"], feedback.warn
            try:
                local = None if options["remote_src"] else read_local(helm, directories("files"), gathered.read, warn)
                rendered = render_values(helm, directories("templates"), render, omit, warn)
                options["prepared"]["helm"] = {"local": local, **rendered}
            except InputError as error:
                gathered.faults += str(error).split("\n")
    # It is among the sources now, and would travel to the managed host twice.
    options["definition"] = None


def _reads_input(options: Json) -> bool:
    is_addon = "enabled" in options
    # A teardown goes by the record, so it works after a file or URL is gone.
    if is_addon and (not options["enabled"] or options["state"] == "absent"):
        return False
    if options["state"] == "absent":
        return any(options[name] is not None for name in MANIFEST_OPTIONS)
    return has_input(options)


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
    # Kept for `place_of_field`.
    prepared["loaded"] = here.sources
    manifests = load(here.sources, warn, faults=[*prepared["faults"], *here.faults])
    # A hook may be in the cluster all the same, so a deletion still names it.
    if options["state"] == "absent":
        return manifests
    raise_faults([f"{each.source}: {fault}" for each in manifests for fault in selector_faults(each.body)])
    idle = [each.body for each in manifests if is_idle_hook(each.body)]
    if idle:
        names = (f"{each['kind']} {each['metadata']['name']} ({', '.join(sorted(hook_events(each)))})" for each in idle)
        warn(f"Left out Helm hooks that are not for an install or upgrade: {', '.join(names)}")
    return [each for each in manifests if not is_idle_hook(each.body)]


def place_of_field(options: Json, object_place: str, field: str) -> str:
    """The file and line of a field, given those of its object. Nothing for input that has no lines."""
    name, _colon, line = object_place.rpartition(":")
    source = next((each for each in dig(options, "prepared", "loaded") or () if each.name == name), None)
    return f"{name}:{line_of_field(source.data, int(line), field)}" if source and line.isdecimal() else ""

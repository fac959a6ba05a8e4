"""Read a task's input in two steps.

`prepare_input` runs on the controller. `load_manifests` runs where the engine does, adds the files of `remote_src`, and
parses everything.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from functools import partial

from ..common.checksums import ChecksumError
from ..common.errors import InputError, raise_faults
from ..common.feedback import Feedback
from ..common.limits import LimitError
from ..common.objects import Json, dig
from ..fields.blanks import selector_faults
from ..manifests.hooks import hook_events, is_idle_hook
from ..manifests.lines import line_of_field
from ..manifests.load import Manifest, Source, load
from ..options.apply import MANIFEST_OPTIONS, has_input
from ..options.helm import ChartOrigin, origin_of
from .cache import Cache, CacheError
from .gather import SourceCollector
from .helm.local import read_local, render_values
from .helm.pull import pull
from .helm.remote import Remote


def prepare_input(
    options: Json,
    feedback: Feedback,
    *,
    directories: Callable[[str], Sequence[str]],
    decrypt: Callable[[bytes, str], bytes] | None,
    render: Callable[[str], bytes],
    omit: str = "",
) -> None:
    """Read the input that the controller can read, and store it as `prepared` in the options.

    The options are those of an apply or an add-on. `directories` says where to search for "files" and for "templates".
    """
    options["prepared"] = None
    if reads_input(options):
        collector = SourceCollector(directories("files"), decrypt, feedback)
        cache = Cache(options["cache"], feedback.warn)
        if not options["remote_src"]:
            collector.add_src(options, partial(_download_with_cache, cache))
        collector.add_template(options, directories("templates"), render, omit)
        collector.add_definition(options["definition"], omit=omit)
        if not options["remote_src"]:
            collector.add_kustomize(options)
        options["prepared"] = {"sources": collector.sources, "faults": collector.faults, "empty": collector.empty_files}
        if options["remote_src"]:
            checksums = filter(None, (dig(each, "checksum") for each in options["src"] or ()))
            options["prepared"]["cached"] = {each: cache.get(each) for each in checksums}
        if options["helm"] and options["state"] != "absent":
            helm, warn = options["helm"], feedback.warn
            try:
                local = None if options["remote_src"] else read_local(helm, directories("files"), collector.read, warn)
                rendered = render_values(helm, directories("templates"), render, omit, warn)
                options["prepared"]["helm"] = {
                    "local": local,
                    **rendered,
                    **_cached_archive(options, local, cache, feedback),
                }
            except InputError as error:
                collector.faults += str(error).split("\n")
    # It is among the sources now, and would be sent to the managed host twice.
    options["definition"] = None


def _download_with_cache(cache: Cache, checksum: str, download: Callable[[], bytes], url: str) -> bytes:
    try:
        return cache.fetch(checksum, download, url)
    except (ChecksumError, CacheError, LimitError):
        raise
    except InputError as error:
        raise InputError(f"{error}. {cache.describe_miss(checksum)}") from None


def _cached_archive(options: Json, local: Json | None, cache: Cache, feedback: Feedback) -> Json:
    """Get the archive of a chart that has a checksum from the cache, or try once to pull it into the cache.

    A failure is ignored, since an unchanged run does not need the chart. A run that needs it pulls it later, with
    retries.
    """
    helm, archive = options["helm"], None
    checksum = helm["checksum"] if origin_of(helm) is not ChartOrigin.PATH else None

    try:
        if checksum and local:
            remote = Remote.of(helm, local["ca_cert"])
            timeouts = {"request_timeout": options["request_timeout"], "retry_timeout": 0}
            archive = cache.fetch(checksum, lambda: pull(remote, checksum, feedback, **timeouts).archive, remote.url)
        elif checksum:
            archive = cache.get(checksum)
    except (ChecksumError, CacheError):
        raise
    except InputError:
        archive = None
    return {"archive": archive, "cache_miss": cache.describe_miss(checksum) if checksum and not archive else ""}


def reads_input(options: Json) -> bool:
    """Return whether this apply or add-on needs its input."""
    is_addon = "enabled" in options
    # A teardown uses the bundle's record, so it works after a file or URL is gone.
    if is_addon and (not options["enabled"] or options["state"] == "absent"):
        return False
    if options["state"] == "absent":
        return any(options[name] is not None for name in MANIFEST_OPTIONS)
    return has_input(options)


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

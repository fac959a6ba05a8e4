"""Read a task's input on the controller. loaded.py parses it, where the engine runs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from ..common.checksums import ChecksumError
from ..common.errors import InputError
from ..common.feedback import Feedback
from ..common.limits import LimitError
from ..common.objects import Json, dig
from ..manifests.load import Source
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
    decrypt_sops: Callable[[Source], Source] = lambda source: source,
    omit: str = "",
) -> None:
    """Read the input that the controller can read, and store it as `prepared` in the options.

    The options are those of an apply or an add-on. `directories` says where to search for "files" and for "templates".
    """
    options["prepared"] = None
    if reads_input(options):
        collector = SourceCollector(directories("files"), decrypt, feedback, decrypt_sops)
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

            def render_source(path: str) -> Source:
                return Source(f"{path} (rendered)", render(path), omit=omit)

            try:
                local = None
                if not options["remote_src"]:
                    local = read_local(helm, directories("files"), collector.read, warn, decrypt_sops, render_source)
                rendered = render_values(helm, directories("templates"), render_source, warn)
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

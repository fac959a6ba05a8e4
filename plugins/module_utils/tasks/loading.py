"""Load the input of an `apply` or an add-on, and change it as its options say."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import TYPE_CHECKING

from ..cluster.connection import resolve_connection
from ..cluster.errors import ClusterError
from ..cluster.session import Session
from ..common.objects import Json
from ..common.text import MAX_MESSAGE_LINES
from ..inputs.loaded import load_manifests, place_of_field
from ..manifests.load import Manifest
from ..plan.outcome import Report
from ..transforms.pipeline import transform

if TYPE_CHECKING:
    from ..release.renderer import ChartTask


def load_input(options: Json, warn: Callable[[str], None]) -> list[Manifest] | None:
    """Return the manifests, or None if there are none. Beside a chart, they are changed later, with its render."""
    manifests = load_manifests(options, warn)
    if manifests is None or (options["helm"] and options["state"] != "absent"):
        return manifests
    namespace = options["namespace"] or ""
    if not namespace and any(
        each["namespace"] for name in ("patches", "ignore_fields", "wait_exclude") for each in options[name] or ()
    ):
        namespace = resolve_connection(options).namespace
    return transform(manifests, options, namespace, warn, is_whole=not options["helm"])


def empty_files(options: Json) -> list[str]:
    """Return the files and URLs of `src` and `template` that are empty, as a failed export leaves them.

    A file with only comments is not empty, nor is a template that renders to nothing. Call `load_input` first, since
    it reads the files of `remote_src`.
    """
    prepared = options["prepared"] or {}
    return [*prepared.get("empty_on_host", ()), *prepared.get("empty", ())]


def chart_task(options: Json, session: Session) -> ChartTask | None:
    def changed(manifests: Sequence[Manifest], *, is_whole: bool) -> list[Manifest]:
        namespace = options["namespace"] or session.default_namespace
        return transform(manifests, options, namespace, session.feedback.warn, is_whole=is_whole)

    helm = options["helm"]
    if not helm:
        return None
    from ..inputs.helm.chart import Chart
    from ..release.renderer import ChartTask

    release = helm["release"] or options["bundle"]
    chart = cache(partial(Chart, options, session))
    settings = {name: helm[name] for name in ("refresh", "hooks", "saved_hooks", "crds")}
    return ChartTask(release, **settings, has_checksum=bool(helm["checksum"]), open=chart, transform=changed)


def for_last_use(task: ChartTask, options: Json) -> ChartTask:
    """Let the run free the chart's files once it is rendered. They take a megabyte or more for each add-on."""

    def free_files() -> None:
        task.open.cache_clear()  # type: ignore[attr-defined]
        options["prepared"].pop("helm", None)

    return task._replace(free_files=free_files)


def with_lines_of_fields(report: Report, options: Json) -> Report:
    """Add the line of the refused field to the errors that a message has room for. Each takes a pass over its file."""
    located = list(report.outcomes)
    refused = [(index, each.error.field) for index, each in enumerate(located) if isinstance(each.error, ClusterError)]
    for index, field in [each for each in refused if each[1]][:MAX_MESSAGE_LINES]:
        located[index] = replace(located[index], error_source=place_of_field(options, located[index].source, field))
    return replace(report, outcomes=located)

"""The work of `render_addons` for one host: render its add-ons without a cluster, and write them to files."""

from __future__ import annotations

import graphlib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ..module_utils.common.errors import InputError, SlipwayError, raise_faults
from ..module_utils.common.feedback import Feedback
from ..module_utils.common.files import read, write_whole
from ..module_utils.common.graphs import reachable
from ..module_utils.common.objects import Json
from ..module_utils.common.redaction import secret_values
from ..module_utils.common.threads import for_each
from ..module_utils.inputs.helm.program import MAX_PROCESSES
from ..module_utils.options.addons import selected_addons
from ..module_utils.results.masking import Masker
from ..module_utils.results.rendered import HEADER, manifest_file, without_generated
from ..module_utils.tasks.render import OfflineRenderer, RenderedInput, describe_lookups


class AddonRender(NamedTuple):
    rendered: RenderedInput
    # Its objects and hooks, with the values that differ from one render to the next left out.
    stable_objects: list[Json]


def render_addons(options: Json, feedback: Feedback) -> dict[str, AddonRender]:
    """Render the selected add-ons in the order of their `needs`, so that a chart sees the CRDs that it needs."""
    addons = {each["name"]: each for each in options["addons"] if each["prepared"]}
    needs = {each["name"]: each["needs"] for each in options["addons"]}
    selected = selected_addons(options)
    done: dict[str, AddonRender] = {}
    faults: list[str] = []

    def work(name: str) -> None:
        needed = sorted(reachable(needs[name], needs) & done.keys())
        earlier = [each for need in needed for each in done[need].rendered.resources]
        try:
            done[name] = _render_twice(addons[name], options, feedback, earlier)
        except SlipwayError as error:
            faults.extend(f"add-on {name}: {line}" for line in str(error).split("\n"))

    order, due = graphlib.TopologicalSorter(needs), reachable(selected, needs) & addons.keys()
    order.prepare()
    while ready := order.get_ready():
        for_each(due.intersection(ready), work, workers=MAX_PROCESSES)
        order.done(*ready)
    raise_faults(sorted(faults))
    return {name: done[name] for name in addons if name in selected}


def _render_twice(addon: Json, cluster: Json, feedback: Feedback, earlier: Sequence[Json]) -> AddonRender:
    """Render an add-on. A chart is rendered a second time, to find the values that it generates."""
    renderer = OfflineRenderer(addon, cluster, feedback)
    rendered = renderer.render(earlier)
    first = [*rendered.resources, *rendered.hooks]
    second = renderer.render_later(earlier) if renderer.chart else first
    return AddonRender(rendered, list(map(without_generated, first, second)))


def file_texts(renders: Mapping[str, AddonRender], secrets: Iterable[str]) -> dict[str, str]:
    """Return the text of each add-on's file by its name, with secrets masked."""
    bodies = (each for rendered, _objects in renders.values() for each in (*rendered.resources, *rendered.hooks))
    masker = Masker({*secrets, *(value for each in bodies for value in secret_values(each))})
    return {
        f"{name}.yaml": manifest_file(objects, masker, [describe_lookups(rendered.lookups)] if rendered.lookups else [])
        for name, (rendered, objects) in renders.items()
    }


def rendered_files(directory: Path, pattern: str = "*.yaml") -> list[Path]:
    """Return the files that an earlier render has written, which are recognised by their header."""
    return [path for path in directory.glob(pattern) if path.is_file() and read(str(path)).startswith(HEADER.encode())]


def write_files(directory: Path, texts: Mapping[str, str], *, check: bool, removes_others: bool = False) -> bool:
    """Write the files whose text differs, and return whether there were any to write or to remove."""
    try:
        stale = [path for path in rendered_files(directory) if path.name not in texts] if removes_others else []
        wanted = {directory / name: text.encode("utf-8", "replace") for name, text in texts.items()}
        changed = {path: data for path, data in wanted.items() if not path.exists() or path.read_bytes() != data}
        if not check:
            for path, data in changed.items():
                write_whole(path, data)
            for path in stale:
                path.unlink()
    except OSError as error:
        raise InputError(f"{error.filename or directory} cannot be written: {error.strerror}") from None
    return bool(stale or changed)

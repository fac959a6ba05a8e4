"""Render one host's add-ons into files."""

from __future__ import annotations

import graphlib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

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
from ..module_utils.tasks.render import Renderable, Rendered, describe_lookups


def render_addons(options: Json, feedback: Feedback) -> dict[str, tuple[Rendered, list[Json]]]:
    """Each one's render, and all its objects without what is generated. A chart sees the CRDs of those it needs."""
    addons = {each["name"]: each for each in options["addons"] if each["prepared"]}
    needs = {each["name"]: each["needs"] for each in options["addons"]}
    selected = selected_addons(options)
    done: dict[str, tuple[Rendered, list[Json]]] = {}
    faults: list[str] = []

    def work(name: str) -> None:
        before = sorted(reachable(needs[name], needs) & done.keys())
        try:
            done[name] = _twice(
                addons[name], options, feedback, [each for at in before for each in done[at][0].resources]
            )
        except SlipwayError as error:
            faults.extend(f"add-on {name}: {line}" for line in str(error).split("\n"))

    order, due = graphlib.TopologicalSorter(needs), reachable(selected, needs) & addons.keys()
    order.prepare()
    while ready := order.get_ready():
        for_each(due.intersection(ready), work, workers=MAX_PROCESSES)
        order.done(*ready)
    raise_faults(sorted(faults))
    return {name: done[name] for name in addons if name in selected}


def _twice(addon: Json, cluster: Json, feedback: Feedback, earlier: Sequence[Json]) -> tuple[Rendered, list[Json]]:
    renderable = Renderable(addon, cluster, feedback)
    first = renderable.render(earlier)
    bodies = [*first.resources, *first.hooks]
    pairs = zip(bodies, renderable.render_later(earlier) if renderable.chart else bodies)
    return first, [without_generated(*pair) for pair in pairs]


def file_texts(renders: Mapping[str, tuple[Rendered, list[Json]]], secrets: Iterable[str]) -> dict[str, str]:
    bodies = (each for rendered, _shown in renders.values() for each in (*rendered.resources, *rendered.hooks))
    masker = Masker({*secrets, *(value for each in bodies for value in secret_values(each))})
    return {
        f"{name}.yaml": manifest_file(shown, masker, [describe_lookups(rendered.lookups)] if rendered.lookups else [])
        for name, (rendered, shown) in renders.items()
    }


def rendered_files(directory: Path, pattern: str = "*.yaml") -> list[Path]:
    """Return the files that begin as ours do."""
    return [path for path in directory.glob(pattern) if path.is_file() and read(str(path)).startswith(HEADER.encode())]


def write_files(directory: Path, texts: Mapping[str, str], *, check: bool, removes_others: bool = False) -> bool:
    """Return whether anything differs."""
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

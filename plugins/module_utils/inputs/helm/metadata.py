"""Read a chart's name, version and dependencies from Chart.yaml and Chart.lock."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ...common.objects import CHART_KEYS, Json, mappings
from ...manifests.load import Source
from ...manifests.scalars import as_key
from ...options.helm import exact_version
from .files import Files, with_subcharts_unpacked
from .values import read_mapping

_SUBCHART = re.compile(r"charts/[^/]+/Chart\.yaml")


def info_of(files: Files, name: str) -> Json:
    # Helm takes these keys in any case, and spells a number or a boolean here as it does in a key.
    metadata = {key.lower(): value for key, value in mapping_in(files, "Chart.yaml", name).items() if value is not None}
    found = {ours: metadata.get(theirs.lower(), "") for ours, theirs in CHART_KEYS.items()}
    return {key: as_key(value) if isinstance(value, (bool, float)) else str(value) for key, value in found.items()}


def outdated_subcharts(files: Files, name: str) -> Iterator[str]:
    """Yield a warning for each subchart that is not of the version that the chart names, or has locked."""
    asked, locked = (
        list(mappings(mapping_in(files, path, name), "dependencies")) for path in ("Chart.yaml", "Chart.lock")
    )
    unpacked = with_subcharts_unpacked(files, name) if asked else {}
    present = [mapping_in(unpacked, path, name) for path in unpacked if _SUBCHART.fullmatch(path)]

    def versions(entries: list[Json], subchart: object) -> list[str]:
        named = (exact_version(str(each.get("version"))) for each in entries if each.get("name") == subchart)
        return list(filter(None, named))

    for subchart in dict.fromkeys(str(each.get("name")) for each in asked):
        found = versions(present, subchart)
        for wanted in versions(asked, subchart) or versions(locked, subchart):
            if found and wanted not in found:
                yield (
                    f"chart {name} asks for the subchart {subchart} {wanted}, but charts/ has {', '.join(found)}, "
                    "which is used; run `helm dependency build`"
                )


def mapping_in(files: Files, path: str, name: str) -> Json:
    return read_mapping(Source(f"{name}/{path}", files.get(path, b"")))

"""Build the table of the playbook `status`."""

from __future__ import annotations

from collections.abc import Mapping

from ..common.objects import Json
from ..common.text import one_line
from ..options.helm import exact_version


def status_cells(hosts: Mapping[str, Json]) -> list[list[str]]:
    """Return the table's head and rows, from each host's entry in the report."""
    rows = []
    for host, entry in hosts.items():
        own = [_cells(each, each["name"], each["state"]) for each in entry.get("bundles", ())]
        own += [
            _cells(each, f"{each['namespace']}/{each['name']}", f"Helm's, {each['state']}")
            for each in entry.get("helm_releases", ())
        ]
        empty = "nothing installed" if entry["status"] == "ok" else entry["status"]
        rows += [[host, *cells] for cells in own or [["", "", "", empty, "", ""]]]
    head = ["cluster", "bundle", "chart", "version", "state", "objects", "last change"]
    return [head, *([one_line(cell) for cell in row] for row in rows)]


def _cells(bundle: Json, name: str, state: str) -> list[str]:
    chart, wanted = bundle["chart"] or {}, bundle.get("wanted")
    version = chart.get("version", "")
    if wanted and (exact_version(wanted) or wanted) != (exact_version(version) or version):
        installed = version or ("unknown" if state == "unknown" else "none")
        is_range = not exact_version(wanted) and wanted != "absent"
        version = f"{installed} (asks for {wanted})" if is_range else f"{installed} -> {wanted}"
    return [name, chart.get("name", ""), version, state, str(bundle.get("objects", "")), bundle["changed_at"] or ""]

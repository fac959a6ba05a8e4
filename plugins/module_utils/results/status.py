"""Build the table of the playbook `status`, and the details that follow it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping

from ..common.objects import Json
from ..common.text import one_line
from ..options.helm import exact_version
from .objects import name_of
from .review import Line


def status_cells(hosts: Mapping[str, Json]) -> list[list[str]]:
    """Return the table's head and rows, from each host's entry in the report."""
    rows = []
    for host, entry in hosts.items():
        own = [_cells(each, each["name"], _state_of(each)) for each in entry.get("bundles", ())]
        own += [
            _cells(each, f"{each['namespace']}/{each['name']}", f"Helm's, {each['state']}")
            for each in entry.get("helm_releases", ())
        ]
        empty = "nothing installed" if entry["status"] == "ok" else entry["status"]
        rows += [[host, *cells] for cells in own or [["", "", "", empty, "", ""]]]
    head = ["cluster", "bundle", "chart", "version", "state", "objects", "last change"]
    return [head, *([one_line(cell) for cell in row] for row in rows)]


def status_details(hosts: Mapping[str, Json], quote: Callable[[str], str]) -> Iterator[Line]:
    """Yield each failure that no run has resolved yet. Of a bundle that was asked for by name, yield all that is known.

    `quote` makes text from the cluster harmless.
    """
    for host, entry in hosts.items():
        for bundle in entry.get("bundles", ()):
            if "members" in bundle or _has_open_failure(bundle):
                yield 0, f"{quote(bundle['name'])} on {quote(host)}:"
                yield from _failure(bundle["last_failure"], quote)
                may_be_none = bundle["changed_by"] is None and bundle["state"] in ("failed", "pending")
                author = _author(bundle["changed_by"], bundle["origin"], quote)
                yield 1, f"last success: {'none, or unknown' if may_be_none else author}"
            if "members" in bundle:
                yield 1, "objects:"
                yield from ((2, quote(name_of(each))) for each in bundle["members"])


def _failure(failure: Json | None, quote: Callable[[str], str]) -> Iterator[Line]:
    if failure:
        ending = "rolled back" if failure["rolled_back"] else "not rolled back"
        ending += "; a later run has succeeded" if failure["resolved"] else ""
        yield 1, f"last failure: {quote(failure['at'])}, {_author(failure['by'], failure['origin'], quote)}, {ending}"
        yield 2, quote(failure["msg"])


def _author(user: str | None, origin: str | None, quote: Callable[[str], str]) -> str:
    if user is None:
        return "user and origin unknown"
    return f"by {quote(user)}, " + (f"origin {quote(origin)}" if origin else "no origin given")


def _has_open_failure(bundle: Json) -> bool:
    return bool(bundle["last_failure"]) and not bundle["last_failure"]["resolved"]


def _state_of(bundle: Json) -> str:
    """Return the bundle's state. After a rollback, or a failure that wrote nothing, that alone would look fine."""
    is_hidden_failure = _has_open_failure(bundle) and bundle["state"] not in ("failed", "pending")
    return f"{bundle['state']}, last run failed" if is_hidden_failure else bundle["state"]


def _cells(bundle: Json, name: str, state: str) -> list[str]:
    chart, wanted = bundle["chart"] or {}, bundle.get("wanted")
    version = chart.get("version", "")
    if wanted and (exact_version(wanted) or wanted) != (exact_version(version) or version):
        installed = version or ("unknown" if state == "unknown" else "none")
        is_range = not exact_version(wanted) and wanted != "absent"
        version = f"{installed} (asks for {wanted})" if is_range else f"{installed} -> {wanted}"
    return [name, chart.get("name", ""), version, state, str(bundle.get("objects", "")), bundle["changed_at"] or ""]

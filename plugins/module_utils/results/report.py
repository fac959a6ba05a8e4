"""Build the report on all hosts as data. Programs read it: see docs/formats.md before changing it."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from ..cluster.causes import summary_of_message
from ..common.checksums import checksum_of
from ..common.objects import Json, canonical_json
from ..common.text import one_line
from ..common.trees import Location, map_leaves

FORMAT = 1

_HOST_INDENT = " " * 4
_CONTENT = ("before", "after", "rights", "diffs")
_UNFINISHED = "No result: the run was stopped, Ansible lost the host, or a task failed before the add-ons' turn."


def host_entry(status: str = "unfinished", message: str = _UNFINISHED) -> Json:
    return {"status": status, "msg": message, "cluster": None, "addons": [], "unlisted_bundles": []}


def entry_from(results: Sequence[Json], mask: Callable[[str], str] = str) -> Json:
    """Build a host's entry from the registered results of its tasks, of which those that did not run are empty.

    `mask` is Ansible's own masking of secrets, which it applies to the screen but not to a file.
    """
    flat = [{"step": result.get("step"), **each} for result in results for each in result.get("results") or [result]]
    result = next((each for each in flat if any(map(each.get, ("failed", "unreachable"))) or "addons" in each), None)
    if result is None:
        return host_entry()
    report = _masked(result.get("report") or {}, mask)
    rows = report.get("addons", [])
    statuses = {row["status"] for row in rows}
    if result.get("reachable") is False or result.get("unreachable"):
        status = "unreachable"
    # The role lets the task pass for a failed add-on, and fails in a later one.
    elif (
        result.get("failed")
        or report.get("failed")
        or any(each in statuses for each in ("failed", "drifted", "not ready"))
    ):
        status = next((each for each in ("failed", "drifted", "not ready") if each in statuses), "failed")
    else:
        status = "changed" if result.get("changed") else "ok"
    entry = {
        **host_entry(status, _message(result, status)),
        "cluster": result.get("cluster"),
        "addons": rows,
        "unlisted_bundles": result.get("unlisted_bundles", []),
        **{key: result[key] for key in ("bundles", "helm_releases") if key in result},
        **({"diffs": report["diffs"]} if report.get("diffs") else {}),
    }
    if result.get("approval"):
        entry["approval"] = result["approval"]
        entry["checksum"] = checksum_of_entry(entry)
    return entry


def checksum_of_entry(entry: Json) -> str:
    """Return the checksum that ties an approval to what the reviewer has read. It is not a signature."""
    return checksum_of(canonical_json({key: entry[key] for key in entry if key not in ("host", "checksum")}).encode())


def report_head(playbook: str, *, check_mode: bool) -> Json:
    """Return the keys of a report other than `hosts`."""
    return {"format": FORMAT, "playbook": playbook, "check_mode": check_mode}


def json_part(_head: Json, host: Json) -> str:
    """Return one host's entry as it stands in the JSON report."""
    return _HOST_INDENT + json.dumps(host, indent=2).replace("\n", f"\n{_HOST_INDENT}")


def as_json(head: Json, parts: Iterable[str]) -> str:
    before, after = json.dumps({**head, "hosts": []}, indent=2).split("[]")
    return "".join((before, "[\n", ",\n".join(parts), "\n  ]", after, "\n"))


def _message(result: Json, status: str) -> str:
    if result.get("report"):
        return one_line(result["report"]["msg"].partition("\n")[0])
    message = str(result.get("msg", ""))
    if status in ("ok", "changed"):
        return message
    server = (result.get("cluster") or {}).get("server") if status == "unreachable" else None
    return ": ".join(filter(None, (result["step"], server, summary_of_message(message))))


def _masked(report: Json, mask: Callable[[str], str]) -> Json:
    """Mask only what comes from the content of objects. A short secret must not spoil a status or a name."""

    def masked(at: Location, value: Any) -> Any:
        return mask(value) if isinstance(value, str) and any(key in _CONTENT for key in at) else value

    return map_leaves(report, masked)

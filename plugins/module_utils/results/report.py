"""The report on all hosts, as data. Programs read it: see docs/formats.md before changing it."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence

from ..common.checksums import checksum_of
from ..common.objects import Json, canonical_json
from ..common.text import one_line
from .diff import unified
from .markdown import MAX_BYTES

FORMAT = 1

_COUNTS = ("created", "updated", "unchanged", "pruned", "deleted", "rolled_back")
_OBJECT_KEYS = (
    "api_version",
    "kind",
    "namespace",
    "name",
    "action",
    "reason",
    "error",
    "changes",
    "more_changes",
    "restarts",
    "loses_data",
    "rights",
    "images",
)
_UNFINISHED = "No result: the run was stopped, Ansible lost the host, or a task failed before the add-ons' turn."


def host_entry(status: str = "unfinished", message: str = _UNFINISHED) -> Json:
    return {"status": status, "msg": _cause(message), "cluster": None, "addons": [], "unlisted_bundles": []}


def entry_from(results: Sequence[Json]) -> Json:
    """From the registered results of a host's tasks, of which those that did not run are empty."""
    flat = [each for result in results for each in result.get("results") or [result]]
    result = next((each for each in flat if any(map(each.get, ("failed", "unreachable"))) or "addons" in each), None)
    if result is None:
        return host_entry()
    rows = result.get("addons") or []
    statuses = {row["status"] for row in rows}
    if result.get("reachable") is False or result.get("unreachable"):
        status = "unreachable"
    # The role lets the task pass for a failed add-on, and fails in a later one.
    elif result.get("failed") or any(each in statuses for each in ("failed", "drifted", "not ready")):
        status = next((each for each in ("failed", "drifted", "not ready") if each in statuses), "failed")
    else:
        status = "changed" if result.get("changed") else "ok"
    entry = {
        **host_entry(status, str(result.get("msg", ""))),
        "cluster": result.get("cluster"),
        "addons": [_addon(row) for row in rows],
        "unlisted_bundles": result.get("unlisted_bundles", []),
        **{key: result[key] for key in ("bundles", "helm_releases") if key in result},
    }
    if result.get("approval"):
        entry["approval"] = result["approval"]
        entry["checksum"] = checksum_of_entry(entry)
    return {**entry, "diffs": unified(result["diff"], MAX_BYTES)} if result.get("diff") else entry


def checksum_of_entry(entry: Json) -> str:
    """It ties what a run is held to, to what the reviewer has read. It is no signature."""
    return checksum_of(canonical_json({key: entry[key] for key in entry if key not in ("host", "checksum")}).encode())


def as_json(report: Json) -> str:
    hosts = [{key: value for key, value in host.items() if key != "diffs"} for host in report["hosts"]]
    return json.dumps({**report, "hosts": hosts}, indent=2) + "\n"


def build_report(playbook: str, entries: Mapping[str, Json], *, check_mode: bool) -> Json:
    hosts = [{"host": host, **entry} for host, entry in entries.items()]
    return {"format": FORMAT, "playbook": playbook, "check_mode": check_mode, "hosts": hosts}


def _addon(row: Json) -> Json:
    """Only what is named here gets into a report. A chart's notes, for one, may hold a password."""
    return {
        **{key: row[key] for key in ("name", "status", "changed", *_COUNTS)},
        "msg": _cause(row["msg"]),
        "chart": row.get("chart"),
        "previous_chart": row.get("previous_chart"),
        "hooks": row.get("hooks", []),
        "objects": [{key: each[key] for key in _OBJECT_KEYS if key in each} for each in row["objects"]],
    }


def _cause(message: str) -> str:
    """The later lines may quote a container's log, which is not for all who can read a pull request."""
    return one_line(message.strip().partition("\n")[0])

"""The format of the summary in a bundle's record: how its last runs ended, for `status` and `bundle_info`.

It is JSON under `data.summary`, and the record's format version covers it. Nothing is decided by it, so a part that is
damaged counts as missing.

    state, chart, changedAt   see `Summary`
    changedBy, origin         who made the last change that succeeded, and their `origin`
    lastFailure               `at`, `by`, `origin`, `msg`, `rolledBack` and `resolved`; see `Failure`
"""

from __future__ import annotations

import json
from typing import Any, NamedTuple

from ..common.objects import CHART_KEYS, Json, canonical_json, dig

# The state of a bundle whose last run has succeeded.
DEPLOYED = "deployed"

_SUMMARY_KEYS = ("state", "chart", "changedAt", "changedBy", "origin", "lastFailure")
_FAILURE_KEYS = ("at", "by", "origin", "msg", "rolledBack", "resolved")


class Failure(NamedTuple):
    at: str
    by: str
    origin: str
    # The record is a ConfigMap, so this has only what a report may show.
    msg: str
    rolled_back: bool
    # Whether a run has succeeded since.
    resolved: bool = False


class Summary(NamedTuple):
    state: str = ""
    # The name, version and app_version of the chart that was last deployed.
    chart: Json | None = None
    changed_at: str = ""
    # Empty if a release before 2.0 made the change. Its origin is then not known either.
    changed_by: str = ""
    origin: str = ""
    last_failure: Failure | None = None


def with_summary(content: Json, summary: Summary) -> Json:
    """Return a record's `data` and `binaryData` with this summary."""
    data = {key: value for key, value in content["data"].items() if key != "summary"}
    values: Json = {key: value for key, value in zip(_SUMMARY_KEYS, summary) if value}
    if summary.last_failure:
        values["lastFailure"] = dict(zip(_FAILURE_KEYS, summary.last_failure))
    if values:
        data["summary"] = canonical_json(values)
    return {**content, "data": data}


def summary_of(config_map: Json) -> Summary:
    try:
        values = json.loads(dig(config_map, "data", "summary") or "{}")
    except (ValueError, RecursionError):
        return Summary()
    state, chart, changed_at, changed_by, origin, failure = (dig(values, key) or "" for key in _SUMMARY_KEYS)
    chart = {key: str(dig(chart, key) or "") for key in CHART_KEYS} if chart else None
    return Summary(str(state), chart, str(changed_at), str(changed_by), str(origin), _failure_of(failure))


def _failure_of(values: Any) -> Failure | None:
    at, by, origin, msg, rolled_back, resolved = (dig(values, key) or "" for key in _FAILURE_KEYS)
    return Failure(str(at), str(by), str(origin), str(msg), rolled_back is True, resolved is True) if at else None

"""The result of a search for drift: that of a rollout, but never changed, and failed by any difference."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence

from ..common.objects import Json
from ..common.text import bounded, count, some
from ..plan.outcome import CHANGES, AddonReport
from .addons import summarise, table_of
from .objects import name_of, versions_of

# A failure may be the cause of the rest, and so may a difference.
_BAD = ("failed", "drifted", "not ready")
_CHANGES = {action.value for action in CHANGES}


def summarise_drift(
    addons: Sequence[AddonReport], unlisted: Sequence[str], secrets: Iterable[str], *, with_diff: bool
) -> Json:
    summary = summarise(addons, secrets, with_diff=with_diff)
    report = summary["report"]
    for addon, row, reported in zip(addons, summary["addons"], report["addons"]):
        if addon.status == "drifted":
            differences = _differences(addon, reported)
            row["msg"], reported["msg"] = "\n".join(filter(None, [*differences, addon.problem])), differences[0]
    return {
        **summary,
        "changed": False,
        "failed": any(addon.status in _BAD for addon in addons),
        "msg": _message(summary["addons"]),
        "table": table_of(summary["addons"], with_deleted=any(each.is_removed for each in addons), is_plan=True),
        "report": {**report, "msg": _message(report["addons"])},
        "unlisted_bundles": list(unlisted),
    }


def _message(rows: Sequence[Json]) -> str:
    by_cause: dict[tuple[str, str], list[str]] = {}
    for row in (row for status in _BAD for row in rows if row["status"] == status):
        by_cause.setdefault((row["status"], row["msg"]), []).append(row["name"])
    paragraphs = [f"{some(names)} {status}: {cause}".split("\n") for (status, cause), names in by_cause.items()]
    tally = ", ".join(f"{number} {status}" for status, number in Counter(row["status"] for row in rows).items())
    return "\n".join([*bounded(paragraphs), f"{count(len(rows), 'add-on')}: {tally}."])


def _differences(addon: AddonReport, row: Json) -> list[str]:
    found = []
    for each in (each for each in row["objects"] if each["action"] in _CHANGES):
        paths = some([change["path"] for change in each.get("changes", ())])
        found.append(f"{name_of(each)} would be {each['action']}" + (f" ({paths})" if paths else ""))
    found += [report.untried for report in addon.patches if report.untried]
    found += [f"the {hook['event']} hook {name_of(hook)} would run" for hook in row.get("hooks", ())]
    if not found:
        chart = row.get("chart")
        return [
            f"the chart {chart['name']} {versions_of(row)} would be installed or upgraded"
            if chart
            else "the bundle's record would change"
        ]
    return [found[0], *([f"  also: {some(found[1:])}"] if found[1:] else ())]

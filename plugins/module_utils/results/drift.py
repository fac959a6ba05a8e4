"""The result of a search for drift: that of a rollout, but never changed, and failed by any difference."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence

from ..common.objects import Json
from ..common.text import bounded, count, some
from ..plan.outcome import CHANGES, AddonReport
from .addons import summarise
from .objects import name_of, versions_of

# A failure may be the cause of the rest, and so may a difference.
_BAD = ("failed", "drifted", "not ready")
_CHANGES = {action.value for action in CHANGES}


def summarise_drift(
    addons: Sequence[AddonReport], unlisted: Sequence[str], secrets: Iterable[str], *, with_diff: bool
) -> Json:
    summary = summarise(addons, secrets, with_diff=with_diff)
    rows = summary["addons"]
    for addon, row in zip(addons, rows):
        if addon.status == "drifted":
            row["msg"] = "\n".join(filter(None, [*_differences(addon, row), addon.problem]))
    by_cause: dict[tuple[str, str], list[str]] = {}
    for row in (row for status in _BAD for row in rows if row["status"] == status):
        by_cause.setdefault((row["status"], row["msg"]), []).append(row["name"])
    paragraphs = [f"{some(names)} {status}: {cause}".split("\n") for (status, cause), names in by_cause.items()]
    tally = ", ".join(f"{number} {status}" for status, number in Counter(row["status"] for row in rows).items())
    message = "\n".join([*bounded(paragraphs), f"{count(len(rows), 'add-on')}: {tally}."])
    return {**summary, "changed": False, "failed": bool(by_cause), "msg": message, "unlisted_bundles": list(unlisted)}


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

"""Build the result of a rollout: a row for each add-on, and the same as a table."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence

from ..common.objects import Json
from ..common.text import aligned, bounded, count, one_line, some
from ..engine.root_cause import root_cause
from ..plan.outcome import Action, AddonReport, Outcome, Report
from .masking import Masker
from .objects import (
    chart_keys,
    describe,
    describe_for_report,
    diffs_of,
    message_of,
    rollback_in_words,
    versions_of,
)
from .plan import plan_lines
from .review import MAX_KEPT_SHOWN, WOULD
from .risks import risks_of, risks_of_hooks

_CHART_KEYS = ("chart", "previous_chart", "chart_event", "changed_values")


def summarise(addons: Sequence[AddonReport], secrets: Iterable[str], *, with_diff: bool, check: bool = False) -> Json:
    reports = [report for addon in addons for report in addon.reports]
    masker = Masker.of(reports, secrets)
    reported = [_reported_row(addon, masker, check) for addon in addons]
    rows = [_row(addon, row, masker, check) for addon, row in zip(addons, reported)]
    diffs = [diff for report in reports for diff in diffs_of(report, masker)] if with_diff else []
    summary = {
        "changed": any(row["changed"] for row in rows),
        "failed": any(addon.status in ("failed", "skipped") for addon in addons),
        "msg": _message(rows),
        "addons": rows,
        "table": table_of(rows, with_deleted=any(addon.is_removed for addon in addons), is_plan=check),
        "report": {"msg": _message(reported), "addons": reported},
        **({"plan": plan_lines(reported)} if check else {}),
    }
    return {**summary, "diff": diffs} if diffs else summary


def plan_of_task(name: str, report: Report, secrets: Iterable[str]) -> list[str]:
    """Return the plan of a plain task, as that of an add-on with this name."""
    addon = AddonReport(name, "failed" if report.failed else "applied", False, report, (), "", 0, {})
    return plan_lines([_reported_row(addon, Masker.of([report], secrets), check=True)])


def heading(result: Json) -> str:
    clusters = [row["cluster"] for row in result["addons"]] if "addons" in result else [result["cluster"]]
    names = (f"{each['context']} ({each['server']})" if each["context"] else each["server"] for each in clusters)
    return one_line(f"{'Plan for' if 'plan' in result else 'Cluster'} {some(list(dict.fromkeys(names)))}")


def notes_of(row: Json) -> list[str]:
    """Return the lines that show a chart's notes after an install or an upgrade, beginning with an empty one."""
    if not (row.get("chart_event") and row["notes"].strip()):
        return []
    # Control characters could rewrite the user's terminal.
    lines = ("".join(filter(str.isprintable, line.expandtabs())) for line in row["notes"].strip("\n").split("\n"))
    return [
        "",
        f"Notes of {one_line(row.get('name') or row['chart']['name'])}:",
        *(f"  {line}".rstrip() for line in lines),
    ]


def _reported_row(addon: AddonReport, masker: Masker, check: bool) -> Json:
    """Plans and reports are made of this alone. A chart's notes, for one, may hold a password."""
    outcomes = _outcomes(addon)
    tally = Counter(outcome.action for outcome in outcomes)
    chart = chart_keys(addon.own) if addon.own else {}
    hook_risks = risks_of_hooks(addon.own.hooks, masker) if addon.own else []
    return {
        "name": addon.name,
        "status": "planned" if check and addon.status in ("ready", "applied", "removed") else addon.status,
        "changed": any(report.changed for report in addon.reports),
        "created": tally[Action.CREATED],
        "updated": tally[Action.UPDATED] + tally[Action.RECREATED],
        "unchanged": tally[Action.UNCHANGED],
        "pruned": tally[Action.PRUNED],
        "deleted": tally[Action.DELETED],
        "rolled_back": tally[Action.ROLLED_BACK],
        "msg": _cause(addon) or one_line(_outcome_in_words(addon, check)),
        **{key: chart.get(key) for key in _CHART_KEYS},
        "takeover": bool(addon.own and addon.own.is_takeover),
        "hooks": [{**hook, **risks} for hook, risks in zip(chart.get("hooks", ()), hook_risks)],
        "objects": [
            {**describe_for_report(each, masker), **risks_of(each, masker)} for each in outcomes if _is_notable(each)
        ],
    }


def _row(addon: AddonReport, reported: Json, masker: Masker, check: bool) -> Json:
    """Add what only the task's result has: whole messages, and all values that are not known to be secret."""

    def with_risks_masked(described: Json) -> Json:
        return {**described, **masker.body({key: described[key] for key in ("rights", "images") if key in described})}

    outcomes = _outcomes(addon)
    kept = [f"{each.identity}: {one_line(each.reason)}" for each in outcomes if each.action is Action.KEPT]
    objects = zip(reported["objects"], filter(_is_notable, outcomes))
    chart = chart_keys(addon.own) if addon.own else {}
    if len(kept) > MAX_KEPT_SHOWN:
        kept = [*kept[:MAX_KEPT_SHOWN], f"and {len(kept) - MAX_KEPT_SHOWN} more"]
    return {
        **{key: value for key, value in reported.items() if key not in (*_CHART_KEYS, "takeover", "hooks")},
        "cluster": addon.cluster,
        "kept": kept,
        "objects": [{**with_risks_masked(each), **describe(outcome, masker)} for each, outcome in objects],
        "ready": reported["status"] in ("ready", "in sync"),
        "seconds": round(addon.seconds, 1),
        "msg": _outcome_in_words(addon, check),
        **(chart and {**chart, "hooks": list(map(with_risks_masked, reported["hooks"]))}),
    }


def _outcomes(addon: AddonReport) -> list[Outcome]:
    return [outcome for report in addon.reports for outcome in report.outcomes]


def _cause(addon: AddonReport) -> str:
    return addon.problem if addon.status == "skipped" else root_cause(addon.reports, addon.problem)


def _is_notable(outcome: Outcome) -> bool:
    if outcome.action in (Action.UNCHANGED, Action.ABSENT):
        return outcome.reason.startswith(("not ready", "not gone"))
    return True


def _outcome_in_words(addon: AddonReport, check: bool) -> str:
    own = [message_of(addon.own, check=check)] if addon.own else []
    patched = [
        f"patch_existing[{index}]: {message_of(report, check=check)}" for index, report in enumerate(addon.patches)
    ]
    problem = patched[-1] if addon.patches and addon.patches[-1].failed else addon.problem
    if problem:
        return "\n".join([problem, *(rollback_in_words(addon.own) if addon.own else ())])
    return " ".join(own if addon.status == "failed" else [*own, *patched])


def _message(rows: Sequence[Json]) -> str:
    tally = Counter(row["status"] for row in rows)
    closing = f"{count(len(rows), 'add-on')}: {', '.join(f'{number} {status}' for status, number in tally.items())}."
    by_cause: dict[str, list[str]] = {}
    for row in rows:
        if row["status"] == "failed":
            by_cause.setdefault(row["msg"], []).append(row["name"])
    paragraphs = [f"{some(names)}: {cause}".split("\n") for cause, names in by_cause.items()]
    skipped = [row["name"] for row in rows if row["status"] == "skipped"]
    lines = [*bounded(paragraphs), *([f"Skipped as a result: {some(skipped, 10)}."] if skipped else ())]
    return "\n".join([*lines, closing]) if rows else "No add-ons."


def table_of(rows: Sequence[Json], *, with_deleted: bool, is_plan: bool) -> list[str]:
    counts = ["created", "updated", "unchanged", "pruned", *(["deleted"] if with_deleted else ())]
    counts += ["rolled_back"] if any(row["rolled_back"] for row in rows) else []
    answers = {"applied": "not awaited"}
    titles = {"rolled_back": "rolled back", **(WOULD if is_plan else {})}
    cells = [["add-on", *(titles.get(name, name) for name in counts), "status", "seconds"]]
    for row in rows:
        answer = answers.get(row["status"], row["status"])
        cells.append([row["name"], *(str(row[name]) for name in counts), answer, f"{row['seconds']:.1f}"])
    if any(row.get("chart") for row in rows):
        cells = [[*line, version] for line, version in zip(cells, ["chart", *map(versions_of, rows)])]
    lines = aligned(cells, right=range(1, len(counts) + 3))
    kept = [f"{row['name']} kept {each.removeprefix('and ')}" for row in rows for each in row["kept"]]
    if any("`allow_data_loss`" in each for each in kept):
        kept.append("`allow_data_loss` is set on an add-on, or for one run in `bootstrap_override`.")
    return [*lines, *kept]

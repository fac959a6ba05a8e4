"""The result of a task that writes: the same shape for one object or many, and on failure the root cause first."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from ..cluster.causes import summary_of_error, summary_of_message, without_values
from ..cluster.errors import Cause
from ..common.objects import Json
from ..common.text import bounded, count, one_line, some
from ..engine.root_cause import depth_of_cause
from ..plan.outcome import CHANGES, Action, Outcome, Report, of_which_assumed
from .changes import change_keys
from .diff import describe_change
from .masking import Masker

_HINTS = {
    Cause.NAMESPACE_MISSING: "add the Namespace to the input, or set `create_namespace: true`",
    Cause.WEBHOOK_DOWN: "the webhook's own controller must be running and reachable from the API server",
}


def build_result(report: Report, secrets: Iterable[str] = (), *, with_diff: bool, check: bool = False) -> Json:
    masker = Masker.of([report], secrets)
    tally = Counter(outcome.action for outcome in report.outcomes)
    result = {
        "changed": report.changed,
        "failed": report.failed,
        "msg": message_of(report, check=check),
        "objects": [describe(outcome, masker) for outcome in report.outcomes],
        "summary": {action.value: tally[action] for action in Action},
        **chart_keys(report),
    }
    diffs = diffs_of(report, masker) if with_diff else []
    return {**result, "diff": diffs} if diffs else result


def chart_keys(report: Report) -> Json:
    hooks = [
        {"event": each.event, **each.identity.describe(each.api_version), "action": each.action}
        for each in report.hooks
    ]
    keys = {
        "chart": report.chart,
        "previous_chart": report.previous_chart,
        "chart_event": report.chart_event,
        "changed_values": report.changed_values,
        "notes": report.notes,
        "hooks": hooks,
    }
    return keys if report.chart else {}


def name_of(described: Json) -> str:
    return f"{described['kind']} {'/'.join(filter(None, (described.get('namespace'), described['name'])))}"


def versions_of(row: Json) -> str:
    """Return the installed version of a chart, followed by the wanted one if that differs."""
    if not row.get("chart"):
        return ""
    previous, wanted = row["previous_chart"], row["chart"]["version"]
    installed = "none" if previous is None else previous.get("version") or "unknown"
    return one_line(wanted if installed == wanted else f"{installed} -> {wanted}")


def message_of(report: Report, *, check: bool = False) -> str:
    if report.failed:
        return "\n".join([_failure(report.outcomes, report.problems, check), *rollback_in_words(report)])
    is_only_change = report.record_changed and not any(outcome.changed for outcome in report.outcomes)
    assumed = [each.identity for each in report.outcomes if each.is_assumed_ready]
    notes = [
        f"the bundle's record {'would change' if check else 'changed'}" if is_only_change and not report.hooks else "",
        _hooks_in_words(report),
        f"all {report.awaited}{of_which_assumed(assumed)}" if report.awaited and not check else "",
    ]
    return report.untried or "; ".join([_tally(report.outcomes, check), *filter(None, notes)]) + "."


def rollback_in_words(report: Report) -> list[str]:
    rollback = report.rollback
    if rollback is None or not (rollback.restored or rollback.deleted or rollback.not_undone or rollback.problems):
        return []
    by_reason: defaultdict[str, list[object]] = defaultdict(list)
    for subject, reason in rollback.not_undone:
        by_reason[reason].append(subject)
    paragraphs = [[f"Not undone: {some(subjects, 10)}: {reason}."] for reason, subjects in by_reason.items()]
    paragraphs += [f"After the rollback: {problem}".split("\n") for problem in rollback.problems]
    done = {"Restored": rollback.restored, "Deleted": rollback.deleted}
    sentences = [f"{verb} {some(subjects, 10)}." for verb, subjects in done.items() if subjects]
    total = f"Rolled back {count(len(rollback.restored) + len(rollback.deleted), 'object')}."
    return [" ".join([*sentences, total]), *bounded(paragraphs)]


def diffs_of(report: Report, masker: Masker) -> list[Json]:
    hooks = (
        Outcome(each.identity, each.api_version, "", Action.CREATED, reason=f"{each.event} hook", after=each.body)
        for each in report.hooks
    )
    changes = (outcome for outcome in (*report.outcomes, *hooks) if outcome.action in CHANGES)
    return [describe_change(outcome, masker) for outcome in changes if outcome.before or outcome.after]


def describe(outcome: Outcome, masker: Masker) -> Json:
    description = {
        **outcome.identity.describe(outcome.api_version),
        "source": outcome.source,
        "attempts": outcome.attempts,
        "action": outcome.action.value,
    }
    if outcome.error:
        description["error"] = one_line(str(outcome.error))
    if outcome.reason:
        description["reason"] = one_line(outcome.reason)
    if outcome.removes_itself:
        description["removes_itself"] = True
    if outcome.job_run:
        description["job_run"] = outcome.job_run._asdict()
    return {**description, **change_keys(outcome, masker)}


def describe_for_report(outcome: Outcome, masker: Masker) -> Json:
    description = {**outcome.identity.describe(outcome.api_version), "action": outcome.action.value}
    if outcome.error:
        description["error"] = summary_of_error(outcome.error)
    if outcome.reason:
        shorten = summary_of_message if outcome.is_reason_quoted else without_values
        description["reason"] = one_line(shorten(outcome.reason))
    return {**description, **change_keys(outcome, masker, is_for_report=True)}


def _hooks_in_words(report: Report) -> str:
    if not report.hooks:
        return ""
    verb = "would run" if report.hooks[0].action == "would run" else "ran"
    return f"{count(len(report.hooks), 'hook')} {verb} ({some([each.identity for each in report.hooks])})"


def _tally(outcomes: Sequence[Outcome], check: bool) -> str:
    tally = Counter(outcome.action for outcome in outcomes)
    words = {action: f"would be {action.value}" if check and action in CHANGES else action.value for action in Action}
    counts = ", ".join(f"{tally[action]} {words[action].replace('_', ' ')}" for action in Action if tally[action])
    return f"{count(len(outcomes), 'object')}: {counts}" if outcomes else "No objects"


def _failure(outcomes: Sequence[Outcome], problems: Sequence[str], check: bool) -> str:
    by_cause: defaultdict[str, list[Outcome]] = defaultdict(list)
    for outcome in sorted((outcome for outcome in outcomes if outcome.error), key=depth_of_cause):
        if str(outcome.error) not in problems:
            by_cause[str(outcome.error).replace(f'"{outcome.identity.name}"', '""')].append(outcome)
    paragraphs = [*(_paragraph(alike) for alike in by_cause.values()), *(problem.split("\n") for problem in problems)]
    skipped = Counter(outcome.reason for outcome in outcomes if outcome.action is Action.SKIPPED and outcome.reason)
    paragraphs += [[f"{count(number, 'object')} skipped because {reason}."] for reason, number in skipped.items()]
    lines = bounded(paragraphs)
    return "\n".join([*lines, f"{_tally(outcomes, check)}."] if len(outcomes) > 1 else lines)


def _paragraph(alike: Sequence[Outcome]) -> list[str]:
    first = alike[0]
    verb = "failed" if not first.lingers else "is not gone" if len(alike) == 1 else "are not gone"
    if not first.lingers and first.attempts > 1:
        verb += f" after {first.attempts} attempts"
    places = [f"{outcome.identity} ({outcome.error_source or outcome.source})" for outcome in alike]
    cause = one_line(str(first.error))
    lines = [f"{places[0]} {verb}: {cause}"] if len(alike) == 1 else [f"{len(alike)} objects {verb}: {cause}"]
    if len(alike) > 1:
        lines.append(f"  {some(places)}")
    hint = next((text for known, text in _HINTS.items() if known is getattr(first.error, "cause", None)), None)
    return [*lines, f"  hint: {hint}"] if hint else lines

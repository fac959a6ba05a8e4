"""The result of an apply: the same shape for one object or many, and on failure the root cause first."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence

from ..cluster.failures import NAMESPACE_GONE, Cause
from ..objects import Json, has_ttl
from ..text import bounded, count, one_line, some
from .entry import CHANGES, Action, Entry
from .order import apply_tier

_HINTS = {
    Cause.NAMESPACE_MISSING: "add the Namespace to the input, or set `create_namespace: true`",
    Cause.WEBHOOK_DOWN: "the webhook's own controller must be running and reachable from the API server",
}


def build_result(entries: Sequence[Entry], problems: Sequence[str], *, record_changed: bool, note: str = "") -> Json:
    """`problems` are failures of the run as a whole, already worded."""
    shown = [entry for entry in entries if not entry.implicit or entry.changed or entry.error]
    tally = Counter(entry.action for entry in shown)
    failed = bool(problems) or any(entry.error for entry in shown)
    changed = any(entry.changed for entry in shown)
    if failed:
        message = _failure(shown, problems)
    else:
        record = "; the bundle's record changed" if record_changed and not changed else ""
        message = f"{_tally(shown)}{record}{note}."
    result = {
        "changed": changed or record_changed,
        "failed": failed,
        "msg": message,
        "objects": [_describe(entry) for entry in shown],
        "summary": {action.value: tally[action] for action in Action},
    }
    diffs = [entry.diff for entry in shown if entry.diff and entry.action in CHANGES]
    return {**result, "diff": diffs} if diffs else result


def _describe(entry: Entry) -> Json:
    description = {
        **entry.identity.describe(entry.api_version),
        "source": entry.source,
        "attempts": entry.attempts,
        "action": (entry.action or Action.SKIPPED).value,
    }
    if entry.error:
        description["error"] = one_line(str(entry.error))
    if entry.reason:
        description["reason"] = one_line(entry.reason)
    if has_ttl(entry.body):
        description["removes_itself"] = True
    return description


def _tally(entries: Sequence[Entry]) -> str:
    tally = Counter(entry.action for entry in entries)
    counts = ", ".join(f"{tally[action]} {action.value}" for action in Action if tally[action])
    return f"{count(len(entries), 'object')}: {counts}" if entries else "No objects"


def _failure(entries: Sequence[Entry], problems: Sequence[str]) -> str:
    by_cause: defaultdict[str, list[Entry]] = defaultdict(list)
    for entry in sorted((entry for entry in entries if entry.error), key=_depth_of_cause):
        if str(entry.error) not in problems:
            by_cause[str(entry.error).replace(f'"{entry.identity.name}"', '""')].append(entry)
    paragraphs = [*(_paragraph(alike) for alike in by_cause.values()), *(problem.split("\n") for problem in problems)]
    skipped = Counter(entry.reason for entry in entries if entry.action is Action.SKIPPED and entry.reason)
    paragraphs += [[f"{count(number, 'object')} skipped because {reason}."] for reason, number in skipped.items()]
    lines = bounded(paragraphs)
    return "\n".join([*lines, f"{_tally(entries)}."] if len(entries) > 1 else lines)


def _depth_of_cause(entry: Entry) -> tuple[bool, bool, int]:
    """What ran out of time has often been waiting for what was refused, or for a namespace."""
    cause = getattr(entry.error, "cause", None)
    concerns_namespace = cause in NAMESPACE_GONE or entry.identity.built_in_kind == "Namespace"
    return not concerns_namespace, getattr(entry.error, "passing", False), apply_tier(entry.identity)


def _paragraph(alike: Sequence[Entry]) -> list[str]:
    first = alike[0]
    verb = "failed" if first.action is Action.FAILED else "is not gone" if len(alike) == 1 else "are not gone"
    if first.action is Action.FAILED and first.attempts > 1:
        verb += f" after {first.attempts} attempts"
    places = [f"{entry.identity} ({entry.source})" for entry in alike]
    cause = one_line(str(first.error))
    lines = [f"{places[0]} {verb}: {cause}"] if len(alike) == 1 else [f"{len(alike)} objects {verb}: {cause}"]
    if len(alike) > 1:
        lines.append(f"  {some(places)}")
    hint = next((text for known, text in _HINTS.items() if known is getattr(first.error, "cause", None)), None)
    return [*lines, f"  hint: {hint}"] if hint else lines

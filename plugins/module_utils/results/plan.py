"""What check mode found, for a person to review. It reads the rows of the result, whose values are masked."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Sequence
from typing import Any

from ..common.objects import Json, pointer
from ..common.text import count, one_line, some
from ..plan.prune_filters import HOLDS_DATA
from .changes import MARK_LOCATION
from .objects import versions_of

_MAX_CREATED = 5
_MAX_UPDATED = 8
_MAX_FIELDS = 5
_MAX_DELETED = 50
_MAX_VALUE_LENGTH = 100


def plan_lines(rows: Sequence[Json]) -> list[str]:
    lines = [line for row in rows for line in _addon(row)]
    deletions = [(row, each) for row in rows for each in _having(row, "pruned", "deleted")]
    if deletions:
        deletions.sort(key=lambda pair: not _may_lose_data(pair[1]))
        shown = max(_MAX_DELETED, sum(_may_lose_data(each) for _row, each in deletions))
        lines += [*([""] if lines else ()), "Would be DELETED:"]
        lines += [f"  - {_with_reason(each)} ({row['name']})" for row, each in deletions[:shown]]
        lines += _rest("  - ", [each for _row, each in deletions[shown:]])
    return [*lines, *([""] if lines else ()), _totals(rows)]


def _may_lose_data(deleted: Json) -> bool:
    """A reason says what goes along."""
    return deleted["kind"] in HOLDS_DATA or bool(deleted.get("reason"))


def _addon(row: Json) -> list[str]:
    created = _having(row, "created")
    lines = [f"  + {_name(each)}" for each in created]
    if len(created) > _MAX_CREATED:
        lines = [f"  + {count(len(created), 'object')}: {_kinds(created)}"]
    lines += [f"  ! {_with_reason(each)} (deleted and created again)" for each in _having(row, "recreated")]
    lines += _updates(_having(row, "updated"))
    restarted = [_name(each) for each in row["objects"] if each.get("restarts")]
    lines += [f"  restarts the pods of {some(restarted, 10)}"] if restarted else []
    lines += [f"  runs the {hook['event']} hook {_name(hook)}" for hook in row.get("hooks", ())]
    lines += [f"  keeps {kept.removeprefix('and ')}" for kept in row["kept"]]
    if row["status"] in ("failed", "skipped"):
        lines.append(f"  could not be checked: {one_line(row['msg'].splitlines()[0], 300)}")
    elif row["changed"] and not lines and not _having(row, "pruned", "deleted"):
        lines.append(f"  {one_line(row['msg'])}")
    chart = f" (chart {row['chart']['name']} {versions_of(row)})" if row.get("chart") else ""
    return [one_line(f"{row['name']}{chart}:"), *lines] if lines else []


def _updates(updated: Sequence[Json]) -> list[str]:
    """A change that many objects share, such as a version label, is said once."""
    fields = [[_field(change) for change in each["changes"]] for each in updated]
    tally = Counter(line for own in fields for line in set(own))
    shared = [line for line, number in sorted(tally.items()) if number > 2]
    lines = []
    for number in sorted({tally[line] for line in shared}, reverse=True):
        lines += [f"  ~ {number} objects", *_capped([line for line in shared if tally[line] == number], 0)]
    rest = [(each, [line for line in own if line not in shared]) for each, own in zip(updated, fields)]
    rest = [(each, own) for each, own in rest if own or not each["changes"] or each.get("more_changes")]
    rest.sort(key=lambda pair: not pair[0].get("restarts"))
    for each, own in rest[:_MAX_UPDATED]:
        lines.append(f"  ~ {_with_reason(each)}")
        lines += _capped(own, each.get("more_changes", 0)) or ["      no value is known to change"]
    return lines + _rest("  ~ ", [each for each, _own in rest[_MAX_UPDATED:]])


def _capped(fields: Sequence[str], unlisted: int) -> list[str]:
    more = len(fields[_MAX_FIELDS:]) + unlisted
    return [f"      {line}" for line in (*fields[:_MAX_FIELDS], *([f"and {count(more, 'more field')}"] * bool(more)))]


def _field(change: Json) -> str:
    if change["path"] == pointer(*MARK_LOCATION):
        return "the digest of its ConfigMaps and Secrets"
    return f"{one_line(change['path'], 200)}: {_value(change['before'])} -> {_value(change['after'])}"


def _value(value: Any) -> str:
    if value is None:
        return "(none)"
    # Quotes and escapes only where they say something.
    is_plain = isinstance(value, str) and value and value == one_line(value)
    text = value if is_plain else json.dumps(value, ensure_ascii=False)
    text = "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)
    return text if len(text) <= _MAX_VALUE_LENGTH else f"{text[:48]}...{text[-49:]}"


def _totals(rows: Sequence[Json]) -> str:
    if not any(row["changed"] for row in rows):
        is_complete = not any(row["status"] in ("failed", "skipped") for row in rows)
        return "Nothing would change." if is_complete else "The plan is incomplete."
    created, updated, pruned, deleted, unchanged = (
        sum(row[key] for row in rows) for key in ("created", "updated", "pruned", "deleted", "unchanged")
    )
    return f"{created} to create, {updated} to update, {pruned + deleted} to delete, {unchanged} unchanged."


def _having(row: Json, *actions: str) -> list[Json]:
    return [each for each in row["objects"] if each["action"] in actions]


def _name(described: Json) -> str:
    return one_line(f"{described['kind']} {'/'.join(filter(None, (described['namespace'], described['name'])))}")


def _with_reason(described: Json) -> str:
    return _name(described) + (f": {one_line(described['reason'], 200)}" if described.get("reason") else "")


def _kinds(objects: Sequence[Json]) -> str:
    tally = Counter(one_line(each["kind"]) for each in objects)
    return some([f"{number} {kind}" for kind, number in tally.most_common()], 12)


def _rest(prefix: str, objects: Sequence[Json]) -> list[str]:
    return [f"{prefix}and {len(objects)} more: {_kinds(objects)}"] if objects else []

"""The result of a rollout: a row for each add-on, and the same as a table."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from ..common.objects import Identity, Json
from ..common.text import bounded, count, some
from ..execute.rollout import Addon

_MAX_KEPT_SHOWN = 20


def summarise(addons: Sequence[Addon], *, check_mode: bool) -> Json:
    results = {addon: _results(addon) for addon in addons}
    rows = [_row(addon, results[addon], check_mode) for addon in addons]
    diffs = [diff for addon in addons for result in results[addon] for diff in result.get("diff", ())]
    summary = {
        "changed": any(row["changed"] for row in rows),
        "failed": any(addon.went_wrong for addon in addons),
        "msg": _message(rows),
        "addons": rows,
        "table": _table(rows, with_deleted=any(addon.is_removed for addon in addons)),
    }
    return {**summary, "diff": diffs} if diffs else summary


def _results(addon: Addon) -> list[Json]:
    if addon.status not in ("applied", "removed", "failed"):
        return []
    return addon.patches if _only_patches(addon) else [*addon.earlier_passes, addon.run.result(), *addon.patches]


def _only_patches(addon: Addon) -> bool:
    return bool(addon.patches) and not addon.run.entries


def _was_awaited(addon: Addon) -> bool:
    waiters = addon.options["patch_existing"] if _only_patches(addon) else [addon.options]
    return any(options["wait"] for options in waiters) or bool(addon.options["wait_for"])


def _outcome_in_words(addon: Addon, results: Sequence[Json]) -> str:
    own = [result["msg"] for result in results[: len(results) - len(addon.patches)]]
    patched = [f"patch_existing[{index}]: {result['msg']}" for index, result in enumerate(addon.patches)]
    return addon.problem or " ".join([*own[-1:], *(() if addon.went_wrong else patched)])


def _row(addon: Addon, results: Sequence[Json], check_mode: bool) -> Json:
    objects = {
        Identity("", item["kind"], item["namespace"] or "", item["name"]): item
        for result in results
        for item in result["objects"]
    }
    tally = Counter(item["action"] for result in results for item in result["objects"])
    kept = [f"{identity}: {item['reason']}" for identity, item in objects.items() if item["action"] == "kept"]
    is_ready = addon.status == "applied" and _was_awaited(addon) and not check_mode
    return {
        "name": addon.name,
        "status": "ready" if is_ready else addon.status,
        "changed": any(result["changed"] for result in results),
        "created": tally["created"],
        "updated": tally["updated"] + tally["recreated"],
        "unchanged": tally["unchanged"],
        "pruned": tally["pruned"],
        "deleted": tally["deleted"],
        "kept": kept[:_MAX_KEPT_SHOWN] + [f"and {len(kept) - _MAX_KEPT_SHOWN} more"] * (len(kept) > _MAX_KEPT_SHOWN),
        "ready": is_ready,
        "seconds": round(addon.seconds, 1),
        "msg": _outcome_in_words(addon, results),
    }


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


def _table(rows: Sequence[Json], *, with_deleted: bool) -> list[str]:
    counts = ["created", "updated", "unchanged", "pruned", *(["deleted"] if with_deleted else ())]
    answers = {"ready": "yes", "applied": "not awaited"}
    cells = [["add-on", *counts, "ready", "seconds"]]
    for row in rows:
        answer = answers.get(row["status"], row["status"])
        cells.append([row["name"], *(str(row[name]) for name in counts), answer, f"{row['seconds']:.1f}"])
    widths = [max(map(len, column)) for column in zip(*cells)]
    lines = [
        "  ".join([line[0].ljust(widths[0]), *(cell.rjust(width) for cell, width in zip(line[1:], widths[1:]))])
        for line in cells
    ]
    return lines + [f"{row['name']} kept {kept}" for row in rows for kept in row["kept"]]

"""The report on all hosts, as a comment on a pull request."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from ..common.objects import Json
from ..common.text import count, one_line, some
from .drift import name_of
from .objects import versions_of
from .status import status_cells

# GitHub takes 65,536 characters in a comment.
MAX_BYTES = 60_000
_MAX_TABLE_BYTES = 30_000
_MAX_COLUMNS = 30
_MAX_OBJECTS = 20
_MAX_CHANGES = 5
_FINE = ("ok", "changed")
_BAD_ADDON = ("failed", "skipped", "drifted", "not ready")
_DELETIONS = ("pruned", "deleted")
_TITLES = {"bootstrap": "Bootstrap", "teardown": "Teardown", "drift": "Drift"}


def as_markdown(report: Json) -> str:
    # Trouble first, so that it is never what gets cut.
    hosts = sorted(report["hosts"], key=lambda host: (host["status"] in _FINE, host["status"] == "ok"))
    is_plan = report["check_mode"] or report["playbook"] == "drift"
    if report["playbook"] == "status":
        return "\n".join(_within(_status(report["hosts"]), MAX_BYTES)) + "\n"
    title = _TITLES[report["playbook"]] + (" plan" if is_plan and report["playbook"] != "drift" else "")
    tally = ", ".join(f"{number} {status}" for status, number in Counter(host["status"] for host in hosts).items())
    lines = [f"## {title}", "", f"{count(len(hosts), 'cluster')}: {tally}.", ""]
    lines += ["Nothing was written. The changes are those that a real run would make.", ""] if is_plan else []
    lines += _within(_table(hosts), _MAX_TABLE_BYTES)
    details = [list(_details(host)) for host in hosts if host["status"] != "ok" or host["unlisted_bundles"]]
    for index, section in enumerate(details):
        lines += _within(section, max((MAX_BYTES - _size(lines)) // (len(details) - index), 1500))
    return "\n".join(_within(lines, MAX_BYTES)) + "\n"


def code(text: object) -> str:
    """Only in a code span does a forge make nothing of markup, addresses, @names and #numbers."""
    flat = one_line(str(text))
    fence = "`" * (max(map(len, re.findall("`+", flat)), default=0) + 1)
    return f"{fence} {flat} {fence}" if len(fence) > 1 or not flat else f"`{flat}`"


def _status(hosts: Sequence[Json]) -> Iterator[str]:
    head, *rows = status_cells({each["host"]: each for each in hosts})
    yield from ("## Status", "", _table_row(head), _table_row(["---"] * len(head)))
    yield from (_table_row(code(cell) if cell else "" for cell in row) for row in rows)
    yield ""
    yield from (f"- {code(each['host'])}: {code(each['msg'])}" for each in hosts if each["status"] != "ok")


def _table(hosts: Sequence[Json]) -> Iterator[str]:
    every = list(dict.fromkeys(addon["name"] for host in hosts for addon in host["addons"]))
    names, more = every[:_MAX_COLUMNS], every[_MAX_COLUMNS:]
    yield _table_row(["Cluster", "Result", *map(code, names)])
    yield _table_row(["---"] * (len(names) + 2))
    for host in hosts:
        addons = {addon["name"]: addon for addon in host["addons"] if host["status"] != "unreachable"}
        status = host["status"] if host["status"] in _FINE else f"**{host['status']}**"
        yield _table_row(
            [code(host["host"]), status, *(_cell(addons[name]) if name in addons else "" for name in names)]
        )
    if more:
        yield from ("", f"The table has no room for {count(len(more), 'more add-on')}.")


def _table_row(cells: Iterable[str]) -> str:
    # A pipe ends a cell even in a code span. Parsers disagree on backslashes before it, so those are set apart.
    return "| " + " | ".join(cell.replace("\\|", "\\ |").replace("|", "\\|") for cell in cells) + " |"


def _cell(addon: Json) -> str:
    words = [f"{addon[key]} {key}" for key in ("created", "updated", *_DELETIONS) if addon[key]]
    if addon["status"] in _BAD_ADDON:
        words = [f"**{addon['status']}**"]
    elif not words and addon["status"] in ("ready", "applied", "removed", "planned"):
        words = ["changed" if addon["changed"] else "unchanged"]
    version = f" {code(versions_of(addon))}" if addon["chart"] else ""
    return ", ".join(words or [addon["status"]]) + version


def _details(host: Json) -> Iterator[str]:
    yield from ("", f"### {code(host['host'])}: {host['status']}", "")
    if host["cluster"]:
        context = host["cluster"]["context"]
        yield from (f"Server {code(host['cluster']['server'])}" + (f", context {code(context)}" if context else ""), "")
    if host["status"] == "unreachable" or not host["addons"]:
        yield f"- {code(host['msg'])}"
    if host["unlisted_bundles"]:
        yield f"- Bundles that are not in the list: {some(list(map(code, host['unlisted_bundles'])), 20)}"
    for addon in host["addons"] if host["status"] != "unreachable" else ():
        if addon["changed"] or addon["objects"] or addon["status"] in _BAD_ADDON:
            yield from _addon_details(addon)


def _addon_details(addon: Json) -> Iterator[str]:
    yield f"- {code(addon['name'])}: {_cell(addon)}" + (
        f": {code(addon['msg'])}" if addon["status"] in _BAD_ADDON else ""
    )
    objects = sorted(addon["objects"], key=lambda each: (each["action"] not in _DELETIONS, each["action"] == "created"))
    for each in objects[:_MAX_OBJECTS]:
        action = f"**{each['action']}**" if each["action"] in _DELETIONS else each["action"].replace("_", " ")
        note = each.get("error") or each.get("reason")
        restarts = ", restarts its pods" if each.get("restarts") else ""
        yield f"  - {action} {code(name_of(each))}{restarts}" + (f": {code(note)}" if note else "")
        changes = each.get("changes", [])
        for change in changes[:_MAX_CHANGES]:
            yield f"    - {code(change['path'])}: {_value(change['before'])} → {_value(change['after'])}"
        if len(changes) > _MAX_CHANGES:
            yield f"    - and {count(len(changes) - _MAX_CHANGES + each.get('more_changes', 0), 'more field')}"
    if len(objects) > _MAX_OBJECTS:
        yield f"  - and {count(len(objects) - _MAX_OBJECTS, 'more object')}"
    for hook in addon["hooks"]:
        yield f"  - {code(hook['event'])} hook {code(name_of(hook))} {hook['action']}"


def _value(value: object) -> str:
    return "not set" if value is None else code(json.dumps(value, ensure_ascii=False))


def _within(lines: Iterable[str], room: int) -> list[str]:
    """Whole lines only, as half a code span would be markup."""
    every, notice = list(lines), ["", "The rest is left out for its size. A report in JSON has it all."]
    if _size(every) <= room:
        return every
    kept: list[str] = []
    room -= _size(notice)
    for line in every:
        room -= _size([line])
        if room < 0:
            break
        kept.append(line)
    return kept + notice


def _size(lines: Iterable[str]) -> int:
    return sum(len(line.encode()) + 1 for line in lines)

"""Format the report on all hosts as Markdown, to fit into a comment on a pull request."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from ..common.checksums import checksum_of
from ..common.objects import Json, canonical_json
from ..common.text import count, one_line, some
from .objects import versions_of
from .review import BAD, DELETIONS, WOULD, Line, Review, Style
from .status import status_cells, status_details

# GitHub takes 65,536 characters in a comment.
MAX_BYTES = 60_000
_MAX_TABLE_BYTES = 30_000
_MAX_COLUMNS = 30
_MIN_BYTES_OF_HOST = 1500
_FOLD, _END_OF_FOLD = "<details>", ("", "</details>")
_FINE = ("ok", "changed", "would change")
_MAX_NAMES_IN_HEADING = 20
_TITLES = {"bootstrap": "Bootstrap", "teardown": "Teardown", "drift": "Drift"}


def markdown_part(head: Json, host: Json) -> str:
    """Return all that `as_markdown` needs of one host. Its size is bounded, however large the host's plan is."""
    if head["playbook"] == "status":
        return json.dumps(host)
    part: Json = {"status": _in_mood(host["status"], _is_plan(head)), "risks": [], "rest": [], "diffs": []}
    is_reachable = host["status"] != "unreachable"
    part["cells"] = {addon["name"]: _cell(addon, _is_plan(head)) if is_reachable else "" for addon in host["addons"]}
    part["has_section"] = host["status"] != "ok" or bool(host["unlisted_bundles"])
    if part["has_section"]:
        review = Review(_addons_of(host), _STYLE, is_plan=_is_plan(head))
        part["risks"] = _truncated(_risks(host, review), MAX_BYTES)
        part["rest"] = _truncated(_folded("All other changes", _items(review.rest())), MAX_BYTES)
        part["diffs"] = _truncated(_folded("Diffs", map(_fenced, host.get("diffs", ()))), MAX_BYTES)
    # The Markdown may be cut, and does not show every value. Two plans are the same only if all their data is.
    plan = checksum_of(canonical_json([part, host["addons"], host.get("diffs")]).encode())
    return json.dumps({**part, "plan": plan, "host": host["host"], "cluster": host["cluster"]})


def as_markdown(head: Json, parts: Iterable[str]) -> str:
    hosts = list(map(json.loads, parts))
    if head["playbook"] == "status":
        return "\n".join(_truncated(_status(hosts), MAX_BYTES)) + "\n"
    # Trouble comes first, so that it is never what gets cut.
    hosts.sort(key=lambda host: (host["status"] in _FINE, host["status"] == "ok"))
    title = _TITLES[head["playbook"]] + (" plan" if _is_plan(head) and head["playbook"] != "drift" else "")
    tally = ", ".join(f"{number} {status}" for status, number in Counter(host["status"] for host in hosts).items())
    lines = [f"## {title}", "", f"{count(len(hosts), 'cluster')}: {tally}.", ""]
    if _is_plan(head):
        lines += ["Nothing was written. The changes are those that a real run would make.", ""]
    hosts = _grouped(hosts)
    lines += _truncated(_table(hosts), _MAX_TABLE_BYTES)
    # The risks of every cluster get their room before the rest of any.
    room, sections = MAX_BYTES - _size(lines), []
    for section in ("risks", "rest", "diffs"):
        sections.append(_share_room([host[section] for host in hosts if host["risks"]], room))
        room -= sum(map(_size, sections[-1]))
    lines += (line for of_host in zip(*sections) for section in of_host for line in section)
    return "\n".join(_truncated(lines, MAX_BYTES)) + "\n"


def _grouped(hosts: Sequence[Json]) -> list[Json]:
    """Return one part for all hosts that have the same plan or result, with their names and servers at its top."""
    groups: dict[str, list[Json]] = {}
    for host in hosts:
        groups.setdefault(host["plan"], []).append(host)
    parts = []
    for group in groups.values():
        first, names = group[0], [code(each["host"]) for each in group]
        heading = ["", f"### {some(names, _MAX_NAMES_IN_HEADING)}: {first['status']}", "", *_servers(group), ""]
        risks = [*heading, *first["risks"]] if first["has_section"] else []
        parts.append({**first, "names": ", ".join(names), "risks": risks})
    return parts


def _servers(hosts: Sequence[Json]) -> list[str]:
    lines = []
    for host in (each for each in hosts if each["cluster"]):
        server, context = host["cluster"]["server"], host["cluster"]["context"]
        place = code(server) + (f", context {code(context)}" if context else "")
        lines.append(f"- {code(host['host'])}: server {place}" if len(hosts) > 1 else f"Server {place}")
    note = "Values that are not shown may differ between these clusters."
    return [note, *_folded("Servers", lines)] if len(hosts) > 1 else lines


def _is_plan(head: Json) -> bool:
    return bool(head["check_mode"] or head["playbook"] == "drift")


def code(text: object) -> str:
    """Put text into a code span, where a forge does not interpret markup, addresses, @names and #numbers."""
    flat = one_line(str(text), 2000)
    fence = _fence_for(flat)
    return f"{fence} {flat} {fence}" if len(fence) > 1 or not flat else f"`{flat}`"


_STYLE = Style(code, "→", max_created=50, max_updated=1000, max_deleted=1000)


def _status(hosts: Sequence[Json]) -> Iterator[str]:
    entries = {each["host"]: each for each in hosts}
    head, *rows = status_cells(entries)
    yield from ("## Status", "", _table_row(head), _table_row(["---"] * len(head)))
    yield from (_table_row(code(cell) if cell else "" for cell in row) for row in rows)
    yield ""
    yield from (f"- {code(each['host'])}: {code(each['msg'])}" for each in hosts if each["status"] != "ok")
    yield from _items(status_details(entries, code))


def _table(hosts: Sequence[Json]) -> Iterator[str]:
    every = list(dict.fromkeys(name for host in hosts for name in host["cells"]))
    names, more = every[:_MAX_COLUMNS], every[_MAX_COLUMNS:]
    yield _table_row(["Cluster", "Result", *map(code, names)])
    yield _table_row(["---"] * (len(names) + 2))
    for host in hosts:
        status = host["status"] if host["status"] in _FINE else f"**{host['status']}**"
        yield _table_row([host["names"], status, *(host["cells"].get(name, "") for name in names)])
    if more:
        yield from ("", f"The table has no room for {count(len(more), 'more add-on')}.")


def _table_row(cells: Iterable[str]) -> str:
    # A pipe ends a cell even in a code span. Parsers disagree on backslashes before it, so those are set apart.
    return "| " + " | ".join(cell.replace("\\|", "\\ |").replace("|", "\\|") for cell in cells) + " |"


def _cell(addon: Json, is_plan: bool) -> str:
    counts = [(addon[key], key) for key in ("created", "updated", *DELETIONS) if addon[key]]
    words = [f"{WOULD[key]} {number}" if is_plan else f"{number} {key}" for number, key in counts]
    if addon["status"] in BAD:
        words = [f"**{addon['status']}**"]
    elif not words and addon["status"] in ("ready", "applied", "removed", "planned"):
        words = [_in_mood("changed", is_plan) if addon["changed"] else "unchanged"]
    version = f" {code(versions_of(addon))}" if addon["chart"] else ""
    return ", ".join(words or [addon["status"]]) + version


def _in_mood(status: str, is_plan: bool) -> str:
    return "would change" if is_plan and status == "changed" else status


def _addons_of(host: Json) -> list[Json]:
    return [] if host["status"] == "unreachable" else host["addons"]


def _risks(host: Json, review: Review) -> Iterator[str]:
    if not _addons_of(host):
        yield f"- {code(host['msg'])}"
    if host["unlisted_bundles"]:
        yield f"- Bundles that are not in the list: {some(list(map(code, host['unlisted_bundles'])), 20)}"
    for title, lines in review.risks().items():
        yield from ("", f"**{title}**", "", *_items(lines))


def _items(lines: Iterable[Line]) -> Iterator[str]:
    # Unescaped, a leading sign would begin a list of its own.
    return ("  " * depth + "- " + re.sub(r"^[-+~]", r"\\\g<0>", text) for depth, text in lines)


def _folded(title: str, lines: Iterable[str]) -> list[str]:
    inner = list(lines)
    return ["", f"{_FOLD}<summary>{title}</summary>", "", *inner, *_END_OF_FOLD] if inner else []


def _fenced(diff: str) -> str:
    """Return a diff as a code block in one string, so that it is never cut in half."""
    fence = _fence_for(diff).ljust(3, "`")
    return f"{fence}diff\n{diff}\n{fence}"


def _fence_for(text: str) -> str:
    return "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)


def _share_room(parts: Sequence[list[str]], room: int) -> list[list[str]]:
    """Cut the parts to fit. Each has an equal share of the room, and what a short one leaves goes to the others."""
    fitted = list(parts)
    for done, index in enumerate(sorted(range(len(parts)), key=lambda index: _size(parts[index]))):
        share = min(max(room // (len(parts) - done), _MIN_BYTES_OF_HOST), room)
        fitted[index] = _truncated(parts[index], share)
        room -= _size(fitted[index])
    return fitted


def _truncated(lines: Iterable[str], room: int) -> list[str]:
    """Return the lines that fit, and a notice if that is not all. Half a line could be half a code span."""
    every, notice = list(lines), ["", "The rest is left out for its size."]
    if not every or _size(every) <= room:
        return every
    kept: list[str] = []
    room -= _size([*_END_OF_FOLD, *notice])
    for line in every:
        room -= _size([line])
        if room < 0:
            break
        kept.append(line)
    if sum(line.startswith(_FOLD) for line in kept) > kept.count(_END_OF_FOLD[-1]):
        kept += _END_OF_FOLD
    return kept + notice


def _size(lines: Sequence[str]) -> int:
    return len("".join(lines).encode()) + len(lines)

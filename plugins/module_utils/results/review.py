"""List a cluster's changes in the order of their risk, for the terminal and for Markdown alike.

It reads the rows under the key `report` of a result, which have only the values that may be shown.
"""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from ..common.objects import Json
from ..common.text import count, one_line, some
from ..common.trees import leaves_of, pointer
from ..plan.rights import BINDINGS, ROLES
from .changes import CONFIG_DIGEST_PATH
from .objects import name_of, versions_of
from .shown import HIDDEN

BAD = ("failed", "skipped", "drifted", "not ready")
DELETIONS = ("pruned", "deleted")
WOULD = {"created": "would create", "updated": "would update", "pruned": "would prune", "deleted": "would delete"}
MAX_KEPT_SHOWN = 20
_MAX_FIELDS = 5
_MAX_VALUE_PATHS = 20
_MAX_VALUE_LENGTH = 100
_FOR_HOOKS = ("ServiceAccount", *ROLES, *BINDINGS)

# How deep it is indented, and its text.
Line = tuple[int, str]


class Style(NamedTuple):
    # Makes text from outside harmless.
    quote: Callable[[str], str]
    arrow: str
    # Past so many, the rest is counted by kind.
    max_created: int
    max_updated: int
    max_deleted: int


class Review:
    def __init__(self, rows: Sequence[Json], style: Style, *, is_plan: bool) -> None:
        self._rows = rows
        self._style = style
        self._quote = style.quote
        self._is_plan = is_plan
        self._objects = [(row, each) for row in rows for each in row["objects"]]

    def risks(self) -> dict[str, list[Line]]:
        """Return the changes that a reviewer must not miss, under their titles."""
        deleted = "Would be DELETED" if self._is_plan else "DELETED"
        sections = {
            "Trouble": self._trouble(),
            f"{deleted}, and can LOSE DATA" if self._is_plan else f"{deleted}, with their data": self._data_loss(),
            deleted: self._deletions(),
            "New or wider rights": self._rights(),
            "Images and restarts": [*self._images(), *self._restarts()],
            "Hooks": self._hooks(),
        }
        listed = {title: list(lines) for title, lines in sections.items()}
        return {title: lines for title, lines in listed.items() if lines}

    def rest(self) -> list[Line]:
        """Return all other changes, by add-on."""
        lines: list[Line] = []
        for row in self._rows:
            own = [*self._values(row), *self._created(row), *self._updates(row), *self._others(row)]
            if not (own or row["objects"] or row.get("hooks")) and row["changed"] and row["status"] not in BAD:
                own = [(1, self._quote(row["msg"]))]
            chart = self._quote(f"{row['chart']['name']} {versions_of(row)}") if row.get("chart") else ""
            # A teardown's deletions are all among the risks.
            if own or (chart and row["changed"] and not row["deleted"]):
                title = self._quote(row["name"]) + (f" (chart {chart})" if chart else "")
                lines += [(0, f"{title}:" if own else title), *own]
        return lines

    def _trouble(self) -> Iterator[Line]:
        for row in (row for row in self._rows if row["status"] in BAD):
            is_unchecked = self._is_plan and row["status"] in ("failed", "skipped")
            cause = self._quote(row["msg"])
            yield 0, f"{self._quote(row['name'])} {'could not be checked' if is_unchecked else row['status']}: {cause}"

    def _data_loss(self) -> Iterator[Line]:
        return (self._deletion(row, each) for row, each in self._objects if each.get("loses_data"))

    def _deletions(self) -> Iterator[Line]:
        found = [
            (row, each)
            for row, each in self._objects
            if each["action"] in (*DELETIONS, "recreated") and not each.get("loses_data")
        ]
        found.sort(key=lambda pair: not pair[1].get("reason"))
        yield from (self._deletion(*pair) for pair in found[: self._style.max_deleted])
        yield from self._more(0, "-", [each for _row, each in found[self._style.max_deleted :]])
        for row in self._rows:
            if row.get("takeover") and row["status"] not in BAD:
                yield 0, f"- Helm's history of the release, which is taken over ({self._quote(row['name'])})"

    def _deletion(self, row: Json, deleted: Json) -> Line:
        text = f"{self._with_reason(deleted)} ({self._quote(row['name'])})"
        return 0, f"! {text}; it is then created again" if deleted["action"] == "recreated" else f"- {text}"

    def _rights(self) -> Iterator[Line]:
        for _row, each in self._objects:
            rights = [self._quote(right) for right in each.get("rights", ())]
            if len(rights) == 1:
                yield 0, f"{self._name(each)}: {rights[0]}"
            elif rights:
                yield 0, f"{self._name(each)}:"
                yield from ((1, right) for right in rights)
        for row in self._rows:
            if rights := list(dict.fromkeys(each for hook in row.get("hooks", ()) for each in hook.get("rights", ()))):
                yield 0, f"the hooks of {self._quote(row['name'])}: {'; '.join(map(self._quote, rights))}"

    def _images(self) -> Iterator[Line]:
        users: dict[tuple[str | None, str], list[str]] = {}
        for _row, each in self._objects:
            for image in each.get("images", ()):
                users.setdefault((image["before"], image["after"]), []).append(self._name(each))
        for (old, new), names in sorted(users.items(), key=lambda item: item[0][0] is None):
            change = f"{self._quote(old)} {self._style.arrow} {self._quote(new)}" if old else self._quote(new)
            yield 0, f"{change} in {some(names)}"

    def _restarts(self) -> Iterator[Line]:
        return ((0, f"restarts the pods of {self._name(each)}") for _row, each in self._objects if each.get("restarts"))

    def _hooks(self) -> Iterator[Line]:
        for row in self._rows:
            hooks = row.get("hooks", ())
            helpers = [each for each in hooks if each["kind"] in _FOR_HOOKS and each["action"] != "failed"]
            for hook in (each for each in hooks if each not in helpers):
                text = f"the {self._quote(hook['event'])} hook {self._name(hook)}"
                images = ", ".join(self._quote(each["after"]) for each in hook.get("images", ()))
                text = f"runs {text}" if self._is_plan else f"{text} {hook['action']}"
                yield 0, f"{text} ({images})" if images else text
            if distinct := list({name_of(each): each for each in helpers}.values()):
                yield 0, f"for the hooks of {self._quote(row['name'])}: {self._kinds(distinct)}"

    def _values(self, row: Json) -> list[Line]:
        """Return the paths of the values that a chart's upgrade changes. Any of the values may be a secret."""
        if row.get("chart_event") != "upgrade":
            return []
        if row["changed_values"] is None:
            return [(1, "values: the earlier ones are unknown")]
        paths = [self._quote(one_line(path, 200)) for path in row["changed_values"]]
        return [(1, f"values: {some(paths, _MAX_VALUE_PATHS)}")] if paths else []

    def _created(self, row: Json) -> list[Line]:
        created = _having(row, "created")
        if len(created) > self._style.max_created:
            return [(1, f"+ {count(len(created), 'object')}: {self._kinds(created)}")]
        return [(1, f"+ {self._name(each)}") for each in created]

    def _updates(self, row: Json) -> Iterator[Line]:
        """Yield the updates. A change that many objects share, such as a version label, is listed once."""
        updated = _having(row, "updated")
        # Where there is no room for all, the changes that show a value come first.
        fields = [[self._field(change) for change in sorted(each["changes"], key=_shows_no_value)] for each in updated]
        tally = Counter(line for own in fields for line in set(own))
        shared = [line for line, number in sorted(tally.items()) if number > 2]
        for number in sorted({tally[line] for line in shared}, reverse=True):
            yield 1, f"~ {number} objects"
            yield from _capped([line for line in shared if tally[line] == number], 0)
        rest = [(each, [line for line in own if tally[line] <= 2]) for each, own in zip(updated, fields)]
        rest = [(each, own) for each, own in rest if own or not each["changes"] or each.get("more_changes")]
        rest.sort(key=lambda pair: (all(map(_shows_no_value, pair[0]["changes"])), not pair[0].get("restarts")))
        for each, own in rest[: self._style.max_updated]:
            yield 1, f"~ {self._with_reason(each)}"
            yield from _capped(own, each.get("more_changes", 0)) or [(2, "no value is known to change")]
        yield from self._more(1, "~", [each for each, _own in rest[self._style.max_updated :]])

    def _others(self, row: Json) -> Iterator[Line]:
        kept, limit = _having(row, "kept"), MAX_KEPT_SHOWN
        yield from ((1, f"keeps {self._with_reason(each)}") for each in kept[:limit])
        if len(kept) > limit:
            yield 1, f"keeps {len(kept) - limit} more"
        others = _having(row, "failed", "rolled_back", "unchanged", "absent")
        for each in others[: self._style.max_updated]:
            yield 1, f"{each['action'].replace('_', ' ')}: {self._with_reason(each)}"

    def _field(self, change: Json) -> str:
        if change["path"] == pointer(*CONFIG_DIGEST_PATH):
            return "the digest of its ConfigMaps and Secrets"
        before, after = (self._value(change[side]) for side in ("before", "after"))
        is_hidden = change["before"] == change["after"] == HIDDEN
        how = "changed" if is_hidden else f"{before} {self._style.arrow} {after}"
        return f"{self._quote(one_line(change['path'], 200))}: {how}"

    def _value(self, value: Any) -> str:
        if value is None:
            return "(none)"
        # Quotes and escapes only where they say something.
        is_plain = isinstance(value, str) and value and value == one_line(value)
        text = value if is_plain else json.dumps(value, ensure_ascii=False)
        text = "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)
        return self._quote(text if len(text) <= _MAX_VALUE_LENGTH else f"{text[:48]}...{text[-49:]}")

    def _name(self, described: Json) -> str:
        return self._quote(name_of(described))

    def _with_reason(self, described: Json) -> str:
        reason = described.get("error") or described.get("reason")
        return self._name(described) + (f": {self._quote(one_line(reason, 300))}" if reason else "")

    def _kinds(self, objects: Sequence[Json]) -> str:
        tally = Counter(each["kind"] for each in objects)
        return self._quote(some([f"{number} {kind}" for kind, number in tally.most_common()], 12))

    def _more(self, depth: int, sign: str, objects: Sequence[Json]) -> list[Line]:
        return [(depth, f"{sign} and {len(objects)} more: {self._kinds(objects)}")] if objects else []


def _shows_no_value(change: Json) -> bool:
    return all(leaf in (None, HIDDEN) for leaf in leaves_of([change["before"], change["after"]]))


def _capped(fields: Sequence[str], unlisted: int) -> list[Line]:
    more = len(fields[_MAX_FIELDS:]) + unlisted
    lines = [(2, line) for line in fields[:_MAX_FIELDS]]
    if more:
        lines.append((2, f"and {count(more, 'more field')}"))
    return lines


def _having(row: Json, *actions: str) -> list[Json]:
    return [each for each in row["objects"] if each["action"] in actions]

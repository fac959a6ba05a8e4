"""Keep secret values out of the objects that people are shown, wherever in them they are."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from ..common.objects import Json, dig
from ..common.redaction import MASK, distinctive, may_be_in, redact, searchable_text, secret_values
from ..common.trees import map_leaves
from ..plan.outcome import Report

_NAMES = (("apiVersion",), ("kind",), ("metadata", "name"), ("metadata", "namespace"))
SECRET_DATA = ("data", "stringData")
OLD_VALUE = "(hidden, old value)"


class Masker:
    def __init__(self, values: Iterable[str]) -> None:
        """A short value is masked only where it is a whole text, or "1" would blank a part of every version."""
        self._whole = set(values) - {""}
        self._within = distinctive(self._whole)

    @classmethod
    def of(cls, reports: Iterable[Report], known: Iterable[str]) -> Masker:
        """Return a masker for the known values, and for those that Secrets had before the run."""
        replaced = (each.before for report in reports for each in report.outcomes)
        return cls({*known, *(value for body in replaced for value in secret_values(body))})

    def text(self, text: str) -> str:
        return MASK if text in self._whole else redact(text, self._within)

    def leaf(self, value: Any) -> Any:
        if isinstance(value, str):
            return self.text(value)
        return MASK if isinstance(value, int) and not isinstance(value, bool) and str(value) in self._within else value

    def body(self, body: Json) -> Json:
        """Return the object with its secret values masked. Its kind, name and namespace are left as they are."""
        # One search of all its text is much quicker than one of each string.
        text = searchable_text(body) if self._whole else ""
        own = Masker(value for value in self._whole if may_be_in(text, value))
        if not own._whole:
            return body
        return map_leaves(body, lambda at, value: value if at in _NAMES else own.leaf(value))

    def sides(self, before: Json | None, after: Json | None) -> tuple[Json | None, Json | None]:
        """Mask both sides of a change. A value that a secret replaces was most likely one too, so it is hidden."""
        old, new = (self.body(body) if body else None for body in (before, after))
        if before and after and new != after:
            old = _replaced_hidden(before, old, after, new)
        return old, new


def with_values_hidden(secret: Json) -> Json:
    return {**secret, **{key: _hidden(secret[key], "(hidden)") for key in secret.keys() & SECRET_DATA}}


def _hidden(value: Any, mask: str) -> Any:
    """Replace each value with the mask. The shape is kept, so that a change can be looked up in it."""
    return map_leaves(value, lambda _at, _leaf: mask)


def _replaced_hidden(before: Any, old: Any, after: Any, new: Any) -> Any:
    """Hide in `old` what a secret replaces. `old` and `new` are `before` and `after` with known values masked."""
    if before == after or after == new:
        return old
    if isinstance(before, dict) and isinstance(after, dict):
        return {key: _replaced_hidden(before[key], old[key], after.get(key), new.get(key)) for key in before}
    if isinstance(before, list) and isinstance(after, list):
        added = [(item, shown) for item, shown in zip(after, new) if item != shown and item not in before]

        def item_hidden(item: Any, shown: Any) -> Any:
            successor = next((pair for pair in added if dig(pair[0], "name") == dig(item, "name")), None)
            return _replaced_hidden(item, shown, *successor) if successor and item not in after else shown

        return list(map(item_hidden, before, old))
    if isinstance(before, str) and isinstance(after, str) and "\n" in before:
        kept = set(after.split("\n"))
        return "\n".join(line if line in kept else OLD_VALUE for line in old.split("\n"))
    return _hidden(before, OLD_VALUE)

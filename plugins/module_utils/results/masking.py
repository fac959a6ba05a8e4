"""Keep secret values out of the objects that people are shown, wherever in them they are."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from ..common.objects import Json
from ..common.redaction import MASK, distinctive, redact

_NAMES = (("apiVersion",), ("kind",), ("metadata", "name"), ("metadata", "namespace"))


class Masker:
    def __init__(self, values: Iterable[str]) -> None:
        """A short value is masked only where it is a whole text, or "1" would blank a part of every version."""
        self._whole = set(values) - {""}
        self._within = distinctive(self._whole)

    def text(self, text: str) -> str:
        return MASK if text in self._whole else redact(text, self._within)

    def body(self, body: Json) -> Json:
        """What names the object stays."""
        return self._masked(body, ()) if self._whole else body

    def _masked(self, value: Any, at: tuple[str, ...]) -> Any:
        if isinstance(value, dict):
            return {key: self._masked(item, (*at, key)) for key, item in value.items()}
        if isinstance(value, list):
            return [self._masked(item, at) for item in value]
        if isinstance(value, str):
            return value if at in _NAMES else self.text(value)
        return MASK if isinstance(value, int) and not isinstance(value, bool) and str(value) in self._within else value

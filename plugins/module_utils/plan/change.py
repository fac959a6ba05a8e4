"""Define `Change`, the decision about one object. apply.py and removal.py make it, and the engine carries it out."""

from __future__ import annotations

import enum
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from ..common.objects import Json
from ..fields.fieldsets import Path
from .affected import Affected


class Verb(enum.Enum):
    CREATE = enum.auto()
    UPDATE = enum.auto()
    RECREATE = enum.auto()
    DELETE = enum.auto()
    # Not deleted, although the input or the record asked for it.
    KEEP = enum.auto()
    NOTHING = enum.auto()


@dataclass(frozen=True)
class Change:
    verb: Verb
    # What to apply.
    body: Json = field(default_factory=dict)
    notes: Sequence[str] = ()
    warnings: Sequence[str] = ()
    # The object afterwards, as the server's dry run has it, or else a local merge.
    predicted: Json | None = None

    # Take the fields that others own.
    force: bool = False
    # `body` was made from the live object, so it needs that resourceVersion as a precondition.
    needs_precondition: bool = False
    # A JSON patch to send first, for what an apply cannot do, and the fields that it removes.
    patch: Sequence[Json] = ()
    removed: Sequence[Path] = ()
    # After `patch`, the change is decided again.
    is_preliminary: bool = False
    # The merge key of each list in which the manifest repeats one. Such an object cannot be applied at all.
    duplicate_keys: Mapping[str, tuple[str, ...]] = field(default_factory=dict)

    # For KEEP: the bundle's record goes on listing the object.
    stays_recorded: bool = False
    # For KEEP: the reason is a loss of data, of which the user is warned.
    prevents_loss: bool = False
    # What the write would affect besides its object.
    affected: Affected | None = None

    @property
    def reason(self) -> str:
        return "; ".join(self.notes)

    def noting(self, *notes: str) -> Change:
        return replace(self, notes=(*self.notes, *notes))

    def warning(self, *warnings: str) -> Change:
        return replace(self, warnings=(*self.warnings, *warnings))


def keep(reason: str, *, stays_recorded: bool = False, prevents_loss: bool = False) -> Change:
    return Change(Verb.KEEP, notes=[reason], stays_recorded=stays_recorded, prevents_loss=prevents_loss)

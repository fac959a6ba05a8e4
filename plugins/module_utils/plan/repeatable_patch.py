"""Make a JSON patch (RFC 6902) idempotent, by finding the operations that are still to do. patch.py sends those.

Messages name paths and never values, which may be a Secret's.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

from ..common.errors import SlipwayError
from ..common.objects import Json, copy_json, same_json
from ..common.trees import LIST_INDEX, MISSING, parse_pointer, value_at_pointer


class ServerDefaults(Protocol):
    """Answers what depends on the API server's defaults."""

    def stores_as(self, path: str, item: Any, value: Any) -> bool:
        """Return whether the server would store the value as this item of the list at the path."""

    def ignores(self, operations: list[Json]) -> bool:
        """Return whether the operations would leave the stored object as it is."""


class Patched(NamedTuple):
    document: Json
    # Plain RFC 6902, which turns the given document into this one. Empty if they are the same.
    operations: list[Json]


def apply_operations(document: Json, operations: Sequence[Json], server: ServerDefaults | None = None) -> Patched:
    """Apply the operations that are not done yet. Raise if a second run would change the document again."""
    patched = _Pass(document, server).run(operations)
    if patched.operations:
        try:
            again = _Pass(patched.document, server).run(operations, is_live=False).operations
        except _PatchError as error:
            raise SlipwayError(f"`json_patch` would fail on a second run, so nothing is changed: {error}") from None
        if again:
            first = next((each for each in again if each["op"] in ("remove", "move")), again[0])
            raise SlipwayError(
                f"`json_patch` would {first['op']} {first.get('from', first['path'])} again on every run, so nothing "
                "is changed; before an operation on a list's index, put a `test` that says which item is meant"
            )
    return patched


class _PatchError(SlipwayError):
    pass


class _Pass:
    """One application of a patch to a copy of a document."""

    def __init__(self, document: Json, server: ServerDefaults | None) -> None:
        self._original = document
        self._document = copy_json(document)
        self._server = server
        self._done: list[Json] = []
        self._tests: list[Json] = []
        # For each list, the items that earlier operations stand for: to add a value twice takes two of them.
        self._claimed: dict[str, list[Any]] = {}

    def run(self, operations: Sequence[Json], *, is_live: bool = True) -> Patched:
        """Perform the operations, and return those that changed something.

        A failed `test` is accepted if a later operation changes the tested value and nothing is left to do: the patch
        has then been applied before. `is_live` is false for a document that the server does not have, and so cannot be
        asked about.
        """
        # Conditions that the patch itself makes false. They are no fault where nothing is left to do.
        outdated: list[_PatchError] = []
        for index, operation in enumerate(operations):
            place = f"json_patch[{index}] ({operation['op']} {operation['path']})"
            try:
                unmet = self._perform(operation)
            except _PatchError as error:
                raise _PatchError(f"{place}: {error}") from None
            if unmet:
                state = "does not exist" if self._get(unmet) is MISSING else "has another value"
                outdated.append(_PatchError(f"{place} failed: {unmet} {state}"))
                if not any(self._alters(later, unmet) for later in operations[index + 1 :]):
                    raise outdated[-1]
        if same_json(self._document, self._original):
            return Patched(self._document, [])
        if outdated and is_live and self._server and self._server.ignores(self._done):
            return Patched(copy_json(self._original), [])
        if outdated:
            raise outdated[0]
        return Patched(self._document, self._done)

    def _perform(self, operation: Json) -> str:
        """Perform one operation, unless it is done already.

        Return the path of a `test` that fails, or of a `copy`'s missing source. Otherwise return an empty string.
        """
        op, path = operation["op"], operation["path"]
        if op == "test":
            self._tests.append(operation)
            return "" if same_json(self._get(path), operation["value"]) else path
        if op == "add":
            self._add(path, operation["value"])
        elif op == "replace":
            self._replace(path, operation["value"])
        elif op == "remove":
            self._remove(path)
        elif op == "move":
            self._move(operation["from"], path)
        elif op == "copy":
            if self._get(operation["from"]) is MISSING:
                return operation["from"]
            self._add(path, self._get(operation["from"]))
        return ""

    def _add(self, path: str, value: Any) -> None:
        """Add a value, unless the path is a position in a list that has the value already."""
        parent = self._get(_parent(path))
        is_position = path.endswith("/-") or LIST_INDEX.fullmatch(_key(path))
        if isinstance(parent, list) and is_position:
            claimed = self._claimed.setdefault(_parent(path), [])
            there = self._find_equivalent(_parent(path), _without(parent, claimed), value)
            claimed.append(value if there is MISSING else there)
            if there is not MISSING:
                return
        self._put(path, value)

    def _find_equivalent(self, pointer: str, items: list[Any], value: Any) -> Any:
        """Return the item that is the value, or one that the server would store it as. That may take a request."""
        for item in items:
            if same_json(item, value):
                return item
        for item in items:
            if self._server and self._server.stores_as(pointer, item, value):
                return item
        return MISSING

    def _replace(self, path: str, value: Any) -> None:
        """Replace a value if it differs. The path must exist, unless a key gets a null, false, 0 or empty value."""
        # The server leaves out most empty values, so the second run finds no path.
        may_be_left_out = not value and isinstance(self._get(_parent(path)), dict)
        if self._get(path) is MISSING and not may_be_left_out:
            raise _PatchError("the path does not exist; `add` would set it")
        if not same_json(self._get(path), value):
            if isinstance(self._get(_parent(path)), list):
                self._delete(path)
            self._put(path, value)

    def _remove(self, path: str) -> None:
        """Remove a value, unless it is gone, or no item of its list passes the `test` operations before this one."""
        parent, passes_tests = self._get(_parent(path)), self._take_tests(path)
        # If no item passes the tests, an earlier run has removed it, and its index may now have another item.
        is_gone = isinstance(parent, list) and not any(map(passes_tests, parent))
        if not is_gone and self._get(path) is not MISSING:
            self._delete(path)

    def _move(self, source: str, path: str) -> None:
        """Move a value, unless it has left the source and is at the destination already."""
        value, passes_tests = self._get(source), self._take_tests(source)
        if value is MISSING or not passes_tests(value):
            parent = self._get(_parent(path))
            arrived = parent if isinstance(parent, list) and path.endswith("/-") else [self._get(path)]
            if any(item is not MISSING and passes_tests(item) for item in arrived):
                return
        if value is MISSING:
            raise _PatchError(f"{source} does not exist")
        self._delete(source)
        self._put(path, value)

    def _take_tests(self, path: str) -> Callable[[Any], bool]:
        """Use up the `test` operations so far for this path, and return a function that checks a value against them."""
        tests = [test for test in self._tests if _is_within(test["path"], path)]
        self._tests = [test for test in self._tests if not _is_within(test["path"], path)]
        return lambda item: all(
            same_json(value_at_pointer(item, test["path"][len(path) :]), test["value"]) for test in tests
        )

    def _alters(self, operation: Json, pointer: str) -> bool:
        """Return whether an operation may change the value at the pointer."""
        op = operation["op"]
        if op == "test":
            return False
        paths = [operation["path"], operation["from"]] if op == "move" else [operation["path"]]
        # To add or remove an item shifts its neighbours.
        paths = [_parent(at) if op != "replace" and isinstance(self._get(_parent(at)), list) else at for at in paths]
        return any(_is_within(pointer, path) or _is_within(path, pointer) for path in paths)

    def _get(self, pointer: str) -> Any:
        return value_at_pointer(self._document, pointer)

    def _put(self, path: str, value: Any) -> None:
        """Set a key or insert an item, and note that as an operation to send."""
        parent, key = self._get(_parent(path)), _key(path)
        if isinstance(parent, dict):
            parent[key] = copy_json(value)
        elif not isinstance(parent, list):
            raise _PatchError(f"there is no mapping or list at {_parent(path)}")
        elif key == "-" or (LIST_INDEX.fullmatch(key) and int(key) <= len(parent)):
            parent.insert(len(parent) if key == "-" else int(key), copy_json(value))
        else:
            raise _PatchError(f"the list at {_parent(path)} takes an index up to {len(parent)}, or -")
        self._done.append({"op": "add", "path": path, "value": copy_json(value)})

    def _delete(self, path: str) -> None:
        parent = self._get(_parent(path))
        del parent[int(_key(path)) if isinstance(parent, list) else _key(path)]
        self._done.append({"op": "remove", "path": path})


def _parent(pointer: str) -> str:
    return pointer.rpartition("/")[0]


def _key(pointer: str) -> str:
    return parse_pointer(pointer)[-1]


def _is_within(pointer: str, outer: str) -> bool:
    return f"{pointer}/".startswith(f"{outer}/")


def _without(items: Sequence[Any], taken: Sequence[Any]) -> list[Any]:
    """Return the items without one copy of each of the `taken` values."""
    rest = list(items)
    for value in taken:
        index = next((index for index, item in enumerate(rest) if same_json(item, value)), None)
        if index is not None:
            del rest[index]
    return rest

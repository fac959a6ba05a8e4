"""Find misspelt kinds, names and namespaces in `ignore_fields`, `readiness` and `wait_exclude`, before any request.

A rule may well match nothing. But one that nearly matches an object has a typing mistake, and would have no effect.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..common.objects import Json, group_of, is_built_in
from ..common.text import is_near_miss
from .matching import Matcher, names_kind, spellings

RULE_OPTIONS = ("ignore_fields", "readiness", "wait_exclude")
# Custom kinds come close to the short built-in ones, as Rule does to Role.
_SHORTEST_DISTINCT_KIND = 5


def misspelt_rules(options: Json, bodies: Sequence[Json], default_namespace: str) -> Iterator[str]:
    """Yield a fault for each rule of an apply or an add-on that matches nothing, but nearly matches its input."""
    if not any(options[name] for name in RULE_OPTIONS):
        return
    matcher = Matcher(bodies, default_namespace)
    objects = [
        {
            "kind": body["kind"],
            "group": group_of(body["apiVersion"]),
            "name": body["metadata"]["name"],
            "namespace": matcher.namespace_of(body),
        }
        for body in bodies
    ]
    # An add-on's `wait_for` and `patch_existing` use its `readiness` too.
    steps = [*options.get("wait_for", ()), *options.get("patch_existing", ())]
    awaited = [each for step in steps for each in _selected_kinds(step)]
    for name in RULE_OPTIONS:
        candidates = [*objects, *awaited] if name == "readiness" else objects
        yield from _faults(name, options[name], candidates, is_shared=name in options.get("shared_rules", ()))


def misspelt_readiness(options: Json) -> Iterator[str]:
    """Yield a fault for each rule of a wait or a patch that nearly matches a kind that it selects."""
    return _faults("readiness", options["readiness"], _selected_kinds(options), is_shared=False)


def _selected_kinds(options: Json) -> list[Json]:
    return [
        _kind_and_group({**each, "kind": each.get("kind") or "Pod"}) for each in options.get("objects") or [options]
    ]


def _kind_and_group(selection: Json) -> Json:
    kind, _dot, suffix = str(selection["kind"]).partition(".")
    api_version = selection.get("api_version")
    if api_version:
        return {"kind": kind, "group": group_of(str(api_version))}
    return {"kind": kind, "group": suffix.lower() or None}


def _faults(option: str, rules: Sequence[Json] | None, objects: Sequence[Json], *, is_shared: bool) -> Iterator[str]:
    for index, rule in enumerate(rules or ()):
        if option == "readiness":
            wanted = _kind_and_group(rule)
        else:
            wanted = {"kind": rule["kind"] or None, "name": rule["name"], "namespace": rule["namespace"]}
        differences = [[key for key in wanted if _differs(key, wanted[key], each[key])] for each in objects]
        if not all(differences):
            continue
        for keys, each in zip(differences, objects):
            if all(_is_mistyped(key, wanted[key], each, is_shared=is_shared) for key in keys):
                given, meant = (" and ".join(f"{key} {side[key]!r}" for key in keys) for side in (wanted, each))
                yield f"`{option}[{index}]`: {given} matches nothing; did you mean {meant}?"
                break


def _differs(key: str, word: str | None, actual: str | None) -> bool:
    if word is None or actual is None:
        return False
    return not (names_kind(word, actual) or names_kind(actual, word)) if key == "kind" else word != actual


def _is_mistyped(key: str, word: str, found: Json, *, is_shared: bool) -> bool:
    """Return whether a word in a rule is a typing mistake for this object's kind, name or namespace.

    A rule that add-ons share may be meant for a similar name in another add-on, so fewer differences count.
    """
    if key != "kind":
        return word.strip().lower() == found[key].lower() or (not is_shared and is_near_miss(word, found[key]))
    kind = found["kind"]
    # Only `readiness` takes a group after the kind.
    if names_kind(word.strip().partition(".")[0], kind):
        return True
    is_distinct = found["group"] is not None and is_built_in(found["group"]) and len(kind) >= _SHORTEST_DISTINCT_KIND
    return (is_distinct or not is_shared) and any(is_near_miss(word, each) for each in spellings(kind)[:2])

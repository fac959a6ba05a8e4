"""Random edits of Kubernetes objects, such as people and controllers make."""

import copy

UNTOUCHED = {("apiVersion",), ("kind",), ("status",), ("metadata",)}


def mutated(body, random):
    """A copy with one thing changed, added, removed, emptied or moved."""
    body = copy.deepcopy(body)
    labels = body["metadata"].setdefault("labels", {})
    places = [(labels, "example.org/added"), *_places(body, ())]
    parent, key = random.choice(places)
    value = parent.get(key) if isinstance(parent, dict) else parent[key]
    way = random.random()
    if way < 0.25 and value is not None:
        del parent[key]
    elif way < 0.3:
        parent[key] = None
    elif way < 0.45:
        parent[key] = type(value)() if value is not None else ""
    else:
        parent[key] = _altered(value, random)
    return body


def _places(value, path):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        here = (*path, key)
        is_bookkeeping = path == ("metadata",) and key not in ("labels", "annotations")
        if here not in UNTOUCHED and not is_bookkeeping:
            yield value, key
        if here != ("status",) and not is_bookkeeping:
            yield from _places(value[key], here)


def _altered(value, random):
    if isinstance(value, bool):
        return not value
    if isinstance(value, (int, float)):
        return value + 1
    if isinstance(value, dict):
        return {**value, "added": "x"}
    if isinstance(value, list) and value:
        twin = {**value[0], "name": "added"} if isinstance(value[0], dict) else value[0]
        return random.choice([value[::-1], value[1:], [*value, twin], [twin, *value]])
    return f"{value or ''}0"

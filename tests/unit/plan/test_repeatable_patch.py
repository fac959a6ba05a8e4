import copy
import functools
import random

import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.common.errors import SlipwayError
from ansible_collections.slipway.k8s.plugins.module_utils.plan.repeatable_patch import apply_operations

DOCUMENT = {"l": ["a", "b", "c"], "m": {"x": 1}}


def operations(*steps):
    """Each step is (op, path), with the value or the source after it."""
    return [dict(zip(("op", "path", "from" if step[0] in ("move", "copy") else "value"), step)) for step in steps]


@pytest.mark.parametrize(
    ("steps", "change"),
    [
        ([("add", "/l/-", "d")], {"l": [*"abcd"]}),
        ([("add", "/l/-", "d"), ("add", "/l/-", "d")], {"l": [*"abcdd"]}),
        ([("add", "/l/-", "a"), ("add", "/l/-", "d")], {"l": [*"abcd"]}),
        ([("add", "/l/0", "y"), ("add", "/l/0", "z")], {"l": [*"zyabc"]}),
        ([("add", "/n", []), ("add", "/n/-", 1)], {"n": [1]}),
        ([("add", "/m/a~1b", None)], {"m": {"x": 1, "a/b": None}}),
        ([("replace", "/m/x", True)], {"m": {"x": True}}),
        ([("replace", "/l/0", "c")], {"l": [*"cbc"]}),
        ([("remove", "/m/x"), ("remove", "/no/such")], {"m": {}}),
        ([("remove", "/l/2")], {"l": [*"ab"]}),
        ([("test", "/l/0", "a"), ("remove", "/l/0"), ("test", "/l/0", "b"), ("remove", "/l/0")], {"l": ["c"]}),
        ([("test", "/m/x", 1), ("replace", "/m/x", 2)], {"m": {"x": 2}}),
        ([("test", "/l/0", "a"), ("add", "/l/0", "z")], {"l": [*"zabc"]}),
        ([("move", "/m/y", "/m/x")], {"m": {"y": 1}}),
        ([("test", "/l/0", "a"), ("move", "/l/-", "/l/0")], {"l": [*"bca"]}),
        ([("copy", "/l/-", "/m/x")], {"l": [*"abc", 1]}),
        ([("copy", "/m/y", "/m/x"), ("remove", "/m/x")], {"m": {"y": 1}}),
    ],
)
def test_a_patch_takes_effect_once(steps, change):
    first = apply_operations(DOCUMENT, operations(*steps))
    assert first.operations
    assert first.document == {**DOCUMENT, **change}
    assert apply_operations(first.document, operations(*steps)) == (first.document, [])


@pytest.mark.parametrize(
    ("steps", "fault"),
    [
        ([("remove", "/l/0")], "would remove /l/0 again on every run"),
        ([("move", "/l/1", "/l/0")], "again on every run"),
        ([("test", "/l/0", "b"), ("remove", "/l/0")], "json_patch[0] (test /l/0) failed"),
        ([("test", "/m/x", True)], "/m/x has another value"),
        ([("test", "/m/x", 5), ("replace", "/m/x", 2)], "/m/x has another value"),
        ([("test", "/m/y", 5), ("replace", "/m/x", 1)], "/m/y does not exist"),
        ([("replace", "/m/y", 1)], "the path does not exist"),
        ([("add", "/n/-", 1)], "no mapping or list at /n"),
        ([("add", "/l/9", 1)], "an index up to 3"),
        ([("move", "/m/y", "/m/z")], "/m/z does not exist"),
        ([("copy", "/m/x", "/m/z")], "/m/z does not exist"),
    ],
)
def test_a_patch_is_refused(steps, fault):
    with pytest.raises(SlipwayError) as caught:
        apply_operations(DOCUMENT, operations(*steps))
    assert fault in str(caught.value)


def random_step(chance):
    paths = ["/l/0", "/l/1", "/l/2", "/l/-", "/m/x", "/m/y", "/n"]
    op = chance.choice(["add", "add", "remove", "replace", "move", "copy", "test"])
    operand = chance.choice(paths if op in ("move", "copy") else ["a", "b", "z", 1, 2])
    return (op, chance.choice(paths), operand)[: 2 if op == "remove" else 3]


def replayed(document, sent):
    """What a server makes of plain `add` and `remove` operations."""
    document = copy.deepcopy(document)
    for operation in sent:
        *parents, key = operation["path"].split("/")[1:]
        holder = functools.reduce(dict.get, parents, document)
        if operation["op"] == "remove":
            del holder[int(key) if isinstance(holder, list) else key]
        elif isinstance(holder, list):
            holder.insert(len(holder) if key == "-" else int(key), operation["value"])
        else:
            holder[key] = operation["value"]
    return document


def test_a_random_patch_is_refused_or_leaves_nothing_for_a_second_run():
    chance, document, changes = random.Random(1), copy.deepcopy(DOCUMENT), 0
    for _patch in range(3000):
        patch = operations(*(random_step(chance) for _step in range(chance.randint(1, 4))))
        try:
            first = apply_operations(document, patch)
        except SlipwayError:
            continue
        on_server = replayed(DOCUMENT, first.operations)
        assert on_server == first.document, patch
        assert apply_operations(on_server, patch) == (on_server, []), patch
        changes += bool(first.operations)
    assert document == DOCUMENT
    assert changes > 500

import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.common import trees
from ansible_collections.slipway.k8s.plugins.module_utils.common.objects import same_json
from ansible_collections.slipway.k8s.plugins.module_utils.common.trees import MISSING

TREE = {"a/b": [None, "text"], "0": {}}


@pytest.mark.parametrize(
    ("path", "expected"),
    [("", TREE), ("/a~1b/0", None), ("/0", {})]
    + [(f"/a~1b/{rest}", MISSING) for rest in ("2", "-1", "01", "*", "1/0", "0/key")],
)
def test_a_pointer_gives_its_value_or_missing(path, expected):
    assert same_json(trees.value_at_pointer(TREE, path), expected)


def test_an_index_may_have_leading_zeros_on_request():
    assert trees.values_matching(TREE, "/a~1b/01") == ["text"]


def test_a_wildcard_matches_any_key_or_index():
    assert [trees.part_matches(part, 1) for part in ("*", "1", "2", "1*")] == [True, True, False, False]


def test_a_walk_gives_parents_first():
    assert [trees.pointer(*at) for at, _value in trees.walk(TREE)] == ["", "/a~1b", "/a~1b/0", "/a~1b/1", "/0"]


def test_converting_leaves_keeps_the_shape():
    assert trees.map_leaves(TREE, lambda at, _value: at[-1]) == {"a/b": [0, 1], "0": {}}


def test_the_caller_decides_how_deep_two_trees_are_paired():
    left, right = {"a": [1], "b": {"c": 1}}, {"a": [2], "b": {}}
    assert list(trees.zip_trees(left, right, trees.are_mappings)) == [(("a",), [1], [2]), (("b", "c"), 1, MISSING)]
    assert list(trees.zip_trees(left, right, trees.have_same_keys)) == [(("a", 0), 1, 2), (("b",), {"c": 1}, {})]

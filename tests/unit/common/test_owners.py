from ansible_collections.slipway.k8s.plugins.module_utils.common.owners import ancestors_among, garbage_after


def owned_by(*uids):
    return {"metadata": {"ownerReferences": [{"apiVersion": "v1", "kind": "Pod", "uid": uid} for uid in uids]}}


OBJECTS = {
    "grandchild": owned_by("child"),
    "child": owned_by("root"),
    "shared": owned_by("root", "other"),
    "other": owned_by(),
    "orphan": owned_by("gone"),
}


def test_an_object_is_garbage_once_all_of_its_owners_are_deleted():
    assert set(garbage_after({"root"}, OBJECTS, ())) == {"child", "grandchild"}


def test_an_absent_owner_of_a_listed_kind_counts_as_deleted_unless_it_is_unrelated():
    assert "orphan" in garbage_after({"root"}, OBJECTS, [("", "Pod")])
    assert "orphan" not in garbage_after({"root"}, OBJECTS, [("", "Pod")], {"gone"})


def test_owners_are_followed_only_as_far_as_asked():
    def ancestors(**limits):
        return list(ancestors_among(OBJECTS["grandchild"], {"root"}, lambda _body, ref: OBJECTS[ref["uid"]], **limits))

    assert ancestors(levels=2, only_controllers=False) == ["root"]
    assert ancestors(levels=1, only_controllers=False) == []
    assert ancestors(levels=2, only_controllers=True) == []

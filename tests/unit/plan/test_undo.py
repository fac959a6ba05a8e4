import random

import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.common.objects import Identity, identity_of
from ansible_collections.slipway.k8s.plugins.module_utils.common.resources import CONFIG_MAPS
from ansible_collections.slipway.k8s.plugins.module_utils.formats.record import InventoryEntry, Origin
from ansible_collections.slipway.k8s.plugins.module_utils.plan.journal import Journal, Write
from ansible_collections.slipway.k8s.plugins.module_utils.plan.operations import Apply, Create, Delete, Reply
from ansible_collections.slipway.k8s.plugins.module_utils.plan.outcome import Action
from ansible_collections.slipway.k8s.plugins.module_utils.plan.target import Target
from ansible_collections.slipway.k8s.plugins.module_utils.plan.undo import (
    Undo,
    is_applied_since,
    restored_inventory,
    undo,
)
from ansible_collections.slipway.k8s.plugins.module_utils.transforms.json_patch import json_patch
from support.managed_fields import applied, manifest, stored, updated


def state(ours, theirs=None, uid="u1", kind="ConfigMap", **metadata):
    entries = [applied("slipway", manifest(kind, data=ours))]
    entries += [updated("someone", manifest(kind, data=theirs))] if theirs else []
    body = manifest(kind, metadata={"resourceVersion": "7", **metadata}, data={**ours, **(theirs or {})})
    return stored(body, *entries, uid=uid)


def history(*sides, is_lost=False):
    """A write for each pair of before and after."""
    journal, known = Journal(), sides[0][0] or sides[0][1]
    target = Target(known, "shop.yaml", identity_of(known), CONFIG_MAPS)
    for before, after in sides:
        write = Apply(target, Action.UPDATED if before else Action.CREATED, after, before, after)
        operation = write if after else Delete(target, Action.PRUNED, before=before)
        journal.add(Write(operation, None if is_lost else Reply(after or {}, is_new=not before)))
    return journal[target]


def data_after(operation):
    return json_patch(operation.before, operation.body)["data"]


OLD, NEW = state({"a": "old"}), state({"a": "new", "b": "new"})


def test_an_update_is_taken_back_only_from_the_version_that_was_read():
    operation = undo(history((OLD, NEW)), NEW, "slipway").operation
    assert data_after(operation) == OLD["data"]
    assert operation.request("slipway").body[-1] == {"op": "add", "path": "/metadata/resourceVersion", "value": "7"}


def test_an_update_that_never_arrived_needs_no_undoing():
    assert undo(history((OLD, NEW), is_lost=True), OLD, "slipway") == Undo(restores=True)


@pytest.mark.parametrize("seed", range(30))
def test_undoing_leaves_exactly_what_others_wrote_before_between_and_after(seed):
    chance = random.Random(seed)
    ours = first = {"a": "0", "b": "0"}
    theirs, sides = {}, []
    for step in range(4):
        changed = {key: str(step + 1) for key in chance.sample("abc", 2)}
        sides.append((state(ours, theirs), state(changed, theirs)))
        ours, theirs = (
            changed,
            {**theirs, **dict.fromkeys(chance.sample("xyz", chance.randrange(3)), f"their {step}")},
        )
    assert data_after(undo(history(*sides), state(ours, theirs), "slipway").operation) == {**first, **theirs}


def test_a_field_that_someone_has_changed_again_stays_and_is_named():
    result = undo(history((OLD, NEW)), state({"b": "new"}, {"a": "theirs"}), "slipway")
    assert data_after(result.operation) == {"a": "theirs"}
    assert "/data/a" in result.remainder


def test_a_new_object_is_deleted_as_it_was_read():
    request = undo(history((None, NEW)), NEW, "slipway").operation.request("slipway")
    assert (request.method, request.body["preconditions"]) == ("DELETE", {"uid": "u1", "resourceVersion": "7"})


@pytest.mark.parametrize(
    ("current", "remainder"),
    [
        (None, ""),
        (state(NEW["data"], uid="u2"), ""),
        (state(NEW["data"], {"x": "theirs"}), "someone else has since written .data.x"),
        (
            state(NEW["data"], annotations={"helm.sh/resource-policy": "keep"}),
            "it is annotated helm.sh/resource-policy: keep",
        ),
    ],
)
def test_what_is_no_longer_only_our_creation_is_not_deleted(current, remainder):
    assert undo(history((None, NEW)), current, "slipway") == Undo(remainder=remainder)


def test_a_namesake_that_we_updated_after_ours_went_is_not_deleted():
    theirs = state({"a": "new"}, {"x": "theirs"}, uid="u2")
    assert undo(history((None, NEW), (state({}, {"x": "theirs"}, uid="u2"), theirs)), theirs, "slipway") == Undo()


def test_a_pruned_object_comes_back_unless_it_held_data():
    operation = undo(history((OLD, None)), None, "slipway").operation
    assert (type(operation), operation.body["data"], "uid" in operation.body["metadata"]) == (
        Create,
        OLD["data"],
        False,
    )
    assert undo(history((state({}, kind="PersistentVolumeClaim"), None)), None, "slipway").operation is None


@pytest.mark.parametrize(
    ("current", "is_lost", "expected"),
    [
        (NEW, False, False),
        (state({"b": "new"}, {"a": "theirs"}), False, False),
        (state({"a": "fixed", "b": "new"}), False, True),
        (OLD, False, True),
        (OLD, True, False),
    ],
)
def test_only_our_own_manager_with_other_values_shows_a_later_run(current, is_lost, expected):
    assert is_applied_since(history((OLD, NEW), is_lost=is_lost), current, "slipway") is expected


def test_the_record_goes_back_apart_from_what_stays():
    line = InventoryEntry("v1", "u1", origin=Origin.CREATED)
    same, pruned, new, kept = (Identity("", "Secret", "shop", name) for name in ("same", "pruned", "new", "kept"))
    now = {same: line._replace(api_version="v2"), new: line, kept: line}

    restored = restored_inventory(now, {same: line, pruned: line}, [kept], {pruned: "u3"})

    assert restored == {same: line, pruned: line._replace(uid="u3"), kept: line}


SOMEONE_ELSES = stored(
    manifest("ConfigMap", data={"a": "theirs"}),
    updated("someone", manifest("ConfigMap", data={"a": "theirs"})),
    uid="u2",
)


def test_an_object_that_someone_created_just_before_our_write_is_not_deleted():
    journal, target = Journal(), history((None, NEW)).target
    journal.add(Write(Apply(target, Action.CREATED, NEW), Reply(NEW, is_new=False)))
    assert undo(journal[target], NEW, "slipway") == Undo(
        remainder="someone else created it just before this task wrote to it"
    )


def test_after_a_lost_reply_only_an_object_that_looks_like_ours_is_deleted():
    unanswered = history((None, NEW), is_lost=True)
    assert undo(unanswered, SOMEONE_ELSES, "slipway") == Undo()
    assert isinstance(undo(unanswered, NEW, "slipway").operation, Delete)


def test_an_update_is_not_taken_back_from_another_object_of_that_name():
    assert undo(history((OLD, NEW)), state(NEW["data"], uid="u2"), "slipway") == Undo(
        remainder="it has been deleted since"
    )


def test_a_pruned_job_is_not_run_again():
    job = {**state({}, kind="Job"), "apiVersion": "batch/v1"}
    assert undo(history((job, None)), None, "slipway") == Undo(
        remainder="it was pruned, and a new one would not be the same"
    )


def test_a_pruned_object_counts_as_restored_only_if_the_new_one_is_ours():
    pruned = history((OLD, None))
    assert undo(pruned, SOMEONE_ELSES, "slipway") == Undo(
        remainder="it was pruned, and someone else has made a new one"
    )
    assert undo(pruned, state(OLD["data"], uid="u2"), "slipway") == Undo(restores=True)

import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.bundles.record import Member
from ansible_collections.slipway.k8s.plugins.module_utils.plan.turn import Turn

FREE = {"a": Member("v1", "u1"), "b": Member("v1", "u2")}


def begin(run, members, keys="ab"):
    turn = Turn(run, members)
    turn.covered.update(keys)
    return turn


def write(turn, members):
    turn.note_sending(members)
    turn.note_stored(members)
    return members


def test_a_later_run_takes_the_lines_and_contests_those_that_may_be_written():
    first = begin("first", FREE)
    record = write(first, first.with_writes_to(["a"], first.taken(FREE)))
    second = begin("second", record)
    assert second.must_take_over(record)
    record = write(second, second.given_back(second.taken(record)))

    first.note_stored(record, is_news=True)

    assert (record, second.contested, first.lost) == (FREE, {"a"}, {"a", "b"})
    assert first.taken(record) == FREE


def test_runs_on_different_members_do_not_disturb_each_other():
    first = begin("first", FREE, "a")
    record = write(first, first.taken(FREE))
    second = begin("second", record, "b")
    assert not second.must_take_over(record)
    first.note_stored(write(second, second.taken(record)), is_news=True)
    assert (first.held, first.lost, second.held) == ({"a"}, set(), {"b"})


def test_a_run_does_not_take_what_was_marked_after_it_began():
    slow, quick = begin("slow", FREE), begin("quick", FREE, "a")
    assert {key: line.run for key, line in slow.taken(quick.taken(FREE)).items()} == {"a": "quick", "b": "slow"}
    assert slow.lost == {"a"}


@pytest.mark.parametrize(("is_whole", "lost"), [(True, {"a", "b"}), (False, set())])
def test_a_run_on_the_whole_bundle_gives_way_to_one_that_came_and_went_before_its_first_write(is_whole, lost):
    turn = begin("slow", FREE)
    turn.is_for_whole_bundle = is_whole
    turn.note_stored(FREE, is_news=True)
    assert turn.lost == lost


def test_a_line_that_the_run_removed_is_not_lost_when_the_reply_is():
    turn = begin("only", FREE)
    remaining = {"a": write(turn, turn.taken(FREE))["a"]}
    turn.note_sending(remaining)
    turn.note_stored(remaining, is_news=True)
    assert (turn.held, turn.lost) == ({"a"}, set())

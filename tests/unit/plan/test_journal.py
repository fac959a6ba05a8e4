import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.common.errors import SlipwayError
from ansible_collections.slipway.k8s.plugins.module_utils.common.objects import identity_of
from ansible_collections.slipway.k8s.plugins.module_utils.common.resources import CONFIG_MAPS
from ansible_collections.slipway.k8s.plugins.module_utils.plan.journal import Journal, Write
from ansible_collections.slipway.k8s.plugins.module_utils.plan.operations import Apply, Delete, Patch, Replace, Reply
from ansible_collections.slipway.k8s.plugins.module_utils.plan.outcome import Action
from ansible_collections.slipway.k8s.plugins.module_utils.plan.target import Target, bookkeeping
from support.managed_fields import config_map

OLD, NEW = config_map("a"), config_map("ab")
TARGET = Target(NEW, "shop.yaml", identity_of(NEW), CONFIG_MAPS)
CREATE, UPDATE = Apply(TARGET, Action.CREATED, NEW), Apply(TARGET, Action.UPDATED, NEW, OLD, NEW)
MAKE_WAY = Delete(TARGET, Action.RECREATED, before=OLD, successor=NEW)


@pytest.mark.parametrize(
    ("writes", "action"),
    [
        ([], "unchanged"),
        ([Write(Patch(TARGET, None, [], OLD), Reply(OLD))], "unchanged"),
        ([Write(CREATE, Reply(NEW, is_new=True))], "created"),
        ([Write(CREATE, Reply(NEW))], "updated"),
        ([Write(CREATE, None)], "created"),
        ([Write(CREATE, None), Write(UPDATE, Reply(NEW))], "updated"),
        ([Write(MAKE_WAY, None), Write(CREATE, Reply(NEW, is_new=True))], "recreated"),
    ],
)
def test_the_action_comes_from_the_writes_of_all_attempts(writes, action):
    journal = Journal()
    for write in writes:
        journal.add(write)
    journal.set_result(TARGET, Action.UNCHANGED)
    [outcome] = journal.report("slipway").outcomes
    assert (outcome.action.value, outcome.changed) == (action, action != "unchanged")


def test_an_object_that_fails_after_a_lost_reply_counts_as_changed():
    journal = Journal()
    journal.add(Write(UPDATE, None))
    journal.fail(TARGET, SlipwayError("no reply"))
    report = journal.report("slipway")
    assert (report.failed, report.changed, report.outcomes[0].after["data"]) == (True, True, NEW["data"])


@pytest.mark.parametrize("action", [None, Action.UPDATED])
def test_bookkeeping_is_no_object_of_the_result(action):
    journal = Journal()
    journal.add(Write(Replace(bookkeeping(CONFIG_MAPS, TARGET.identity), action, NEW, OLD), Reply(NEW)))
    report = journal.report("slipway")
    assert (report.outcomes, report.changed, len(journal.writes)) == ([], action is not None, 1)


def test_a_section_has_its_own_objects_and_shares_the_order_of_writes():
    journal = Journal()
    journal.sub_journal().add(Write(UPDATE, Reply(NEW)))
    assert (list(journal), [each.operation for each in journal.writes]) == ([], [UPDATE])

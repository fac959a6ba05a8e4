import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.formats.render import RenderStatus
from ansible_collections.slipway.k8s.plugins.module_utils.plan.intent import Intent, Scope, intent_of
from ansible_collections.slipway.k8s.plugins.module_utils.plan.phases import ReleaseState, phases_of
from support.managed_fields import policy

WHOLE, NAMED, NOTHING = Scope.BUNDLE, Scope.NAMED, Scope.NOTHING
NEW_CHART = ReleaseState(RenderStatus.PENDING_INSTALL, runs_hooks=True, has_pre_hooks=True, is_render_unsaved=True)
DEPLOYED = ReleaseState(RenderStatus.DEPLOYED, runs_hooks=True, has_render=True)


def words(scope, state, is_absent=False):
    halves = phases_of(Intent(is_absent, scope), state)
    return " | ".join(" ".join(phase.name.lower() for phase in half) for half in halves).strip()


@pytest.mark.parametrize(
    ("options", "objects", "has_unrendered_chart", "scope"),
    [
        ({}, ["a"], False, NAMED),
        ({"prune": True}, ["a"], False, WHOLE),
        ({"prune": True}, [], False, NOTHING),
        ({"prune": True}, None, False, NOTHING),
        ({"state": "absent"}, None, False, WHOLE),
        ({"state": "absent"}, ["a"], False, NAMED),
        ({"state": "absent"}, [], False, NOTHING),
        ({"state": "absent"}, [], True, WHOLE),
        ({"state": "absent", "prune": True}, ["a"], False, WHOLE),
        ({"state": "absent", "prune": True}, [], False, NOTHING),
    ],
)
def test_empty_input_never_stands_for_the_whole_bundle(options, objects, has_unrendered_chart, scope):
    intent = intent_of(policy(**options), objects, has_unrendered_chart=has_unrendered_chart)
    assert (intent.scope, intent.is_empty) == (scope, objects == [] and not has_unrendered_chart)


@pytest.mark.parametrize(
    ("scope", "state", "expected"),
    [
        (NAMED, ReleaseState(), "objects patches wait gates |"),
        (WHOLE, ReleaseState(), "objects patches wait gates | prune"),
        (NOTHING, ReleaseState(has_render=True), "patches gates |"),
        (WHOLE, ReleaseState(has_render=True), "objects patches wait gates | prune drop_render"),
        (NAMED, ReleaseState(has_render=True), "objects patches wait gates |"),
        (WHOLE, DEPLOYED, "objects patches wait gates | prune"),
        (
            WHOLE,
            NEW_CHART,
            "save_render foundations pre_hooks objects patches wait post_hooks mark_deployed gates | prune",
        ),
        (NAMED, NEW_CHART._replace(runs_hooks=False), "save_render objects patches wait mark_deployed gates |"),
        (
            NOTHING,
            NEW_CHART._replace(has_pre_hooks=False),
            "save_render foundations patches post_hooks mark_deployed gates |",
        ),
        (WHOLE, DEPLOYED._replace(helm_has_release=True), "save_render objects patches wait gates | prune retire_helm"),
    ],
)
def test_the_phases_of_an_apply(scope, state, expected):
    assert words(scope, state) == expected


@pytest.mark.parametrize(
    ("scope", "state", "expected"),
    [
        (NOTHING, DEPLOYED, "|"),
        (NAMED, DEPLOYED, "| delete"),
        (WHOLE, ReleaseState(), "| delete"),
        (WHOLE, DEPLOYED, "| pre_hooks mark_uninstalling delete post_hooks drop_render delete_kept"),
        (WHOLE, DEPLOYED._replace(status=RenderStatus.UNINSTALLING), "| delete post_hooks drop_render delete_kept"),
        (WHOLE, ReleaseState(has_render=True), "| delete drop_render delete_kept"),
    ],
)
def test_a_teardown_touches_hooks_and_render_only_if_it_is_of_the_whole_bundle(scope, state, expected):
    assert words(scope, state, is_absent=True) == expected

"""A release goes whole or not at all, and nothing goes while someone may still want it."""

import pytest

from sandbox import Respond
from support.addons import addon, column, statuses
from support.engine import actions, reasons
from support.objects import CustomKind, claim, config_map, job, secret
from support.releases import hook, hooks_of, one_helm, saved_render

pytestmark = one_helm
LOGIN = secret("login", {"password": "{{ randAlphaNum 24 }}"})
SETUP, BACKUP = hook(config_map("setup"), "pre-install"), hook(config_map("backup"), "pre-delete")
MAY_FAIL = "{{ if .Values.broken }}{{ fail .Values.broken }}{{ end }}"


@pytest.fixture
def chart(chart):
    return chart.templates(LOGIN, claim("data"), SETUP, BACKUP).write("templates/check.yaml", MAY_FAIL)


@pytest.fixture
def state(live, untouched_keys=("uid", "deletionTimestamp")):
    """What a rename or a refusal must leave as it is."""

    def read():
        found = [live(each) or {"metadata": {}} for each in (LOGIN, claim("data"), SETUP, BACKUP)]
        return [(each.get("data"), *map(each["metadata"].get, untouched_keys)) for each in found]

    return read


def shop(name, chart, values=None, release="shop", **options):
    return {"name": name, "helm": chart(values, release=release), "wait": False, **options}


def removed(name):
    return {"name": name, "state": "absent", "wait": False}


@pytest.mark.parametrize("nothing", ["definition", "src"])
def test_a_teardown_with_empty_input_does_nothing_and_says_so(app, chart, proxy, tmp_path, nothing):
    app.apply(helm=chart())
    (tmp_path / "comments.yaml").write_text("# Nothing here yet.\n")
    proxy.clear()

    result = app.apply(state="absent", **{nothing: [] if nothing == "definition" else str(tmp_path / "comments.yaml")})

    assert (proxy.writes(), result["changed"]) == ([], False)
    assert "The input has no objects, so nothing is deleted" in result["warnings"]
    assert not app.apply(helm=chart())["changed"]


def test_a_rename_whose_render_fails_deletes_nothing(fleet, chart, state):
    fleet.addons(shop("old", chart))
    before = state()

    result = fleet.addons(shop("new", chart, {"broken": "no such mode"}), removed("old"), fails=True)

    assert statuses(result) == {"new": "failed", "old": "skipped"}
    assert "may have moved to the chart of new" in column(result["addons"], "msg")["old"]
    assert state() == before


@pytest.mark.parametrize("check_first", [False, True])
def test_a_rename_moves_the_release_with_nothing_changed(fleet, chart, state, api, namespace, check_first):
    fleet.addons(shop("old", chart))
    before = state()

    for check in [True, False] if check_first else [False]:
        result = fleet.addons(shop("new", chart), removed("old"), check=check)
        assert [(hooks_of(row), row["created"], row["deleted"]) for row in result["addons"]] == [([], 0, 0)] * 2

    assert state() == before
    assert (len(saved_render(api, namespace, "new")), saved_render(api, namespace, "old")) == (1, [])
    assert not fleet.addons(shop("new", chart), removed("old"))["changed"]
    [row] = fleet.addons(removed("new"))["addons"]
    assert (hooks_of(row), row["deleted"]) == ([("pre-delete", "backup")], 2)


def test_a_rename_with_new_values_is_an_upgrade_that_prunes(fleet, chart, live):
    chart.templates(config_map("stays"), config_map("goes"), SETUP, hook(config_map("migrate"), "pre-upgrade"))
    fleet.addons(shop("old", chart))
    chart.templates(config_map("stays"), SETUP, hook(config_map("migrate"), "pre-upgrade"))

    result = fleet.addons(shop("new", chart), removed("old"))

    assert hooks_of(result["addons"][0]) == [("pre-upgrade", "migrate")]
    assert (bool(live(config_map("stays"))), live(config_map("goes"))) == (True, None)


def test_a_rename_that_would_start_another_release_over_the_same_objects_is_refused(fleet, chart, state):
    fleet.addons(shop("old", chart, release=None))
    before = state()

    result = fleet.addons(shop("new", chart, release=None), removed("old"), fails=True)

    assert "set `release: old` under `helm`" in result["msg"]
    assert state() == before


@pytest.mark.parametrize("trouble", ["not selected", "not saved"])
def test_the_old_name_stays_until_the_new_one_has_the_release(fleet, chart, state, proxy, trouble):
    fleet.addons(shop("old", chart))
    before = state()
    proxy.fail(Respond(403, "no more Secrets"), method="POST", path_contains="/secrets")

    only = ["old"] if trouble == "not selected" else []
    assert statuses(fleet.addons(shop("new", chart), removed("old"), only=only, fails=True))["old"] == "skipped"

    proxy.intercept(None)
    fleet.addons(shop("new", chart), removed("old"))
    assert state() == before


@pytest.mark.parametrize(("values", "gone"), [({}, True), ({"broken": "no such mode"}, False)])
def test_what_moves_into_a_chart_that_is_not_selected_is_kept(fleet, chart, live, values, gone):
    stays, moves, goes = map(config_map, ("stays", "moves", "goes"))
    fleet.addons(addon("plain", stays, moves, goes))

    result = fleet.addons(addon("plain", stays), shop("new", chart.templates(moves), values), only=["plain"])

    assert actions(result["addons"][0]) == {"moves": "kept", "goes": "pruned" if gone else "kept"}
    assert (bool(live(moves)), live(goes) is None) == (True, gone)


def test_a_teardown_whose_render_is_deleted_is_refused_with_the_way_on(app, chart, state, api, namespace, live):
    app.apply(helm=chart())
    before = state()
    api.delete("v1", "Secret", "slipway-render-app", namespace)

    message = app.apply(state="absent", fails=True)["msg"]

    assert "has been deleted" in message
    assert "`hooks: false`" in message
    assert state() == before
    assert actions(app.apply(state="absent", helm=chart(hooks=False))) == {"login": "deleted", "data": "deleted"}
    assert live(config_map("slipway-bundle-app")) is None


@pytest.mark.parametrize("policy", ["hook-failed", "before-hook-creation"])
def test_an_object_that_becomes_a_hook_is_not_pruned(app, chart, live, policy):
    settings = config_map("settings")
    app.apply(helm=chart.templates(config_map("member"), settings)())
    chart.templates(config_map("member"), hook(settings, "pre-upgrade", policy=policy))

    for check in (True, False):
        assert reasons(app.apply(helm=chart(), check=check))["settings"] == "the chart has made a hook of it"

    assert not app.apply(helm=chart())["changed"]
    assert live(settings)


def test_a_bundle_that_drops_its_chart_keeps_the_render_until_its_successor_has_it(fleet, chart, state):
    fleet.addons(shop("old", chart))
    before = state()
    fleet.addons(addon("old"), shop("new", chart, {"broken": "no such mode"}), fails=True)
    fleet.addons(addon("old"), shop("new", chart))
    assert state() == before


def test_a_templated_crd_changes_only_after_the_pre_upgrade_hooks(app, chart, live):
    widgets = CustomKind()
    app.apply(helm=chart.templates(widgets.definition)())
    widgets.definition["spec"]["names"]["categories"] = ["things"]
    app.apply(helm=chart.templates(widgets.definition, hook(job("check", "failed"), "pre-upgrade"))(), fails=True)
    assert "categories" not in live(widgets.definition)["spec"]["names"]

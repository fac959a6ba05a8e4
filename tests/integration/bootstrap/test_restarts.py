"""`restart_on_change` for a ConfigMap or Secret of another add-on."""

import pytest

from sandbox import Respond
from support.addons import addon, column
from support.approval import approve
from support.objects import config_map, deployment, secret
from support.releases import Chart, one_helm

WEB = deployment("web", container={"envFrom": [{"configMapRef": {"name": "shared"}}, {"secretRef": {"name": "login"}}]})
ORDERS = {"after the owner": (["config"], []), "before the owner": ([], ["app"]), "at the same time": ([], [])}


def addons(value="1", password="first-password", order="after the owner", **options):
    app_needs, config_needs = ORDERS[order]
    config = [config_map("shared", {"a": value}), secret("login", {"a": password}), config_map("unused", {"a": value})]
    return [
        addon("config", *config, needs=config_needs),
        addon("app", WEB, needs=app_needs, **{"restart_on_change": True, **options}),
    ]


@pytest.fixture
def fleet(engine, namespace):
    return engine.but(defaults={"bundle_namespace": namespace}, with_needs=False)


@pytest.fixture
def template(live):
    return lambda: live(WEB)["spec"]["template"]


@pytest.mark.parametrize("order", ORDERS)
def test_a_change_rolls_once_as_the_plan_says(fleet, template, live, tmp_path, order):
    fleet.addons(*addons(order=order))
    for new in addons("2", order=order), addons("2", "second-password", order):
        before = template()
        plan = approve(fleet, tmp_path / "plan.json", *new)
        assert [each["restarts"] for each in plan["addons"][1]["objects"]] == [True]
        assert column(fleet.addons(*new, approved=str(tmp_path / "plan.json"))["addons"], "updated")["app"] == 1
        assert template() != before
        assert live(WEB)["status"]["observedGeneration"] == live(WEB)["metadata"]["generation"]
        assert not fleet.addons(*new)["changed"]
    assert "annotations" not in live(config_map("unused"))["metadata"]


def test_the_answer_is_the_same_whichever_addons_are_selected(fleet, template):
    fleet.addons(*addons())
    first = template()
    fleet.addons(*addons("2"))
    second = template()
    assert not fleet.addons(*addons("1"), only=["app"])["changed"]
    fleet.addons(*addons("1"), only=["config"])
    assert template() == second
    assert "app drifted" in fleet.addons(*addons("1"), drift=True, fails=True)["msg"]
    fleet.addons(*addons("1"), only=["app"])
    assert template() == first != second


@pytest.mark.parametrize("change", [config_map("shared", {"a": "2", "b": "1"}), config_map("shared", {"a": "1"})])
def test_what_was_installed_without_it_rolls_at_the_first_change(fleet, template, edit, change):
    config, app = addon("config", config_map("shared", {"a": "1", "b": "1"})), addons()[1]
    for each in config, {**app, "needs": []}:
        fleet.addons(each)
    edit(config_map("shared"), {"data": {"theirs": "1"}})
    before = template()
    assert not fleet.addons(config, app)["changed"]
    fleet.addons(addon("config", change), app)
    assert template() != before


def test_a_refused_change_rolls_nothing(fleet, template, proxy):
    fleet.addons(*addons(order="at the same time"))
    before = template()
    proxy.intercept(lambda each: Respond(403, "no") if each.is_write and each.path.endswith("/shared") else None)
    fleet.addons(*addons("2", order="at the same time"), fails=True)
    assert template() == before


def test_a_late_restart_that_fails_is_rolled_back(fleet, template, proxy):
    fleet.addons(*addons(order="before the owner"))
    config, app = addons("2", order="before the owner", rollback=True)
    app["definition"].append(config_map("new"))
    proxy.intercept(lambda each: Respond(403, "no") if each.is_write and each.path.endswith("/web") else None)
    assert column(fleet.addons(config, app, fails=True)["addons"], "rolled_back")["app"] == 1


def test_a_secret_that_may_not_be_read_is_named(fleet, proxy):
    proxy.fail(Respond(403, "no"), path_contains="/secrets/login")
    result = fleet.addons(addon("config"), addons()[1])
    assert "cannot follow Secret" in result["warnings"][0]


@one_helm
def test_charts_follow_and_are_followed(fleet, template, helm, tmp_path):
    owner = Chart(tmp_path / "config").templates(secret("login", {"a": "password-{{ .Values.a }}"}))
    app = {"name": "app", "helm": Chart(tmp_path / "app").templates(WEB)(), "restart_on_change": True}
    fleet.addons({"name": "config", "helm": owner({"a": 1})}, app)
    before, new = template(), [{"name": "config", "helm": owner({"a": 2})}, app]
    fleet.addons(*new)
    assert template() != before
    assert not fleet.addons(*new)["changed"]

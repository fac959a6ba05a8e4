"""What a plan must show, and must not, of values that are close to its list of fields."""

import json

import pytest

from support.addons import addon
from support.objects import CustomKind, config_map, deployment, job, secret
from support.releases import Chart, hook, one_helm


@pytest.fixture
def plan(engine, namespace):
    fleet = engine.but(defaults={"bundle_namespace": namespace, "wait": False})

    def after(old, new):
        fleet.addons(addon("app", *old))
        result = fleet.addons(addon("app", *new), check=True)
        return "\n".join(result["plan"]), json.dumps(result["report"])

    return after


def test_a_secret_that_looks_like_an_image_or_a_number_is_not_shown(plan):
    kind = CustomKind()

    def objects(number):
        password, pin = f"1.{number}-marked", 4815162300 + number
        env = [
            {"name": f"A{n}", "value": f"reg.example.org/robot:{each}"} for n, each in enumerate((password, "marked"))
        ]
        return [
            kind.definition,
            secret("login", {"password": password, "pin": str(pin)}),
            deployment("web", replicas=0, container={"image": "reg.example.org/app:1", "env": env[:number]}),
            kind("disk", {"pin": pin, "image": f"https://me:marked{number}@example.org/a.img"}),
        ]

    for text in plan(objects(1), objects(2)):
        assert "/spec/pin" in text
        assert not any(each in text for each in ("marked", "48151623"))


def test_an_image_that_another_container_has_already_is_shown(plan):
    def web(image):
        return [deployment("web", replicas=0, container={"image": image}, pod_spec={"initContainers": [init]})]

    init = {"name": "init", "image": "app:2"}
    assert "app:1 -> app:2 in Deployment" in plan(web("app:1"), web("app:2"))[0]


def test_changes_with_a_value_come_before_those_without(plan):
    def objects(text, is_privileged):
        container = {"args": [f"{text}{n}" for n in range(6)], "securityContext": {"privileged": is_privileged}}
        settings = (config_map(f"c{n}", {f"key{n}": text}) for n in range(10))
        return [*settings, deployment("web", replicas=0, container=container)]

    assert "/privileged: false -> true" in plan(objects("a", False), objects("b", True))[0]


@one_helm
def test_the_diff_shows_what_a_hook_runs(engine, tmp_path, helm):
    hooks = job("migrate", container={"args": ["drop-database"]}), secret("login", {"password": "marked"})
    chart = Chart(tmp_path / "app").templates(config_map("a"), *(hook(each, "pre-install") for each in hooks))
    diff = json.dumps(engine.addons({"name": "app", "helm": chart()}, check=True, diff=True)["diff"])
    assert ("drop-database" in diff, "pre-install hook" in diff) == (True, True)
    assert not any(each in diff for each in ("marked", "bWFya2Vk"))

"""What a result says of the fields that change, and of the cluster."""

import json

from ansible_collections.slipway.k8s.plugins.module_utils.common.objects import RESTART_KEY
from ansible_collections.slipway.k8s.plugins.module_utils.fields.compare import fields_of_others
from sandbox import eventually
from support.engine import reasons
from support.objects import CustomKind, config_map, container, deployment, encoded, secret


def changes(result):
    return {each["name"]: [tuple(change.values()) for change in each.get("changes", ())] for each in result["objects"]}


def checked_and_real(engine, *bodies, **options):
    checked, real = (engine.apply(*bodies, check=check, **options) for check in (True, False))
    assert changes(checked) == changes(real)
    return real


def test_an_update_lists_its_changes_and_names_the_cluster(engine):
    assert engine.apply(config_map("a"), check=True)["msg"] == "1 object: 1 would be created."
    engine.apply(config_map("a", {"key": "1", "gone": "1"}))

    result = checked_and_real(engine, config_map("a", {"key": "2"}, labels={"a.org/b": "c"}))

    expected = [("/data/gone", "1", None), ("/data/key", "1", "2"), ("/metadata/labels/a.org~1b", None, "c")]
    assert changes(result) == {"a": expected}
    assert result["cluster"]["server"].startswith("https://127.")
    assert result["cluster"]["context"]
    for other in (engine.info(kind="ConfigMap"), engine.wait(kind="Nonsense", wait_timeout=0, fails=True)):
        assert other["cluster"] == result["cluster"]


def test_changes_are_bounded_and_show_where_long_text_differs(engine):
    def version(word):
        return config_map("a", {f"key{number}": f"{'x' * 900}{word}{'y' * 900}" for number in range(60)})

    engine.apply(version("old"))
    (described,) = engine.apply(version("new"))["objects"]

    assert (len(described["changes"]), described["more_changes"]) == (50, 10)
    assert all("new" in each["after"] and len(each["after"]) <= 200 for each in described["changes"])


def test_secret_values_and_the_restart_key_are_masked(engine, live):
    web = deployment("web", container={"envFrom": [{"secretRef": {"name": "s"}}]})
    engine.apply(secret("s", {"key": "first-value"}, annotations={"copy": "is first-value"}), web)
    updated = secret("s", {"key": "second-value"}, annotations={"copy": "is second-value"})

    result = checked_and_real(engine, updated, web, restart_on_change=True)

    assert len(changes(result)["s"]) == 3
    assert [each.get("restarts") for each in result["objects"]] == [None, True]
    key = live(updated)["metadata"]["annotations"][RESTART_KEY]
    for text in ("first-value", "second-value", encoded("first-value"), encoded("second-value"), key):
        assert text not in json.dumps(result)


def test_what_a_controller_writes_in_between_is_told_apart(engine, live):
    web = deployment("web", container={"env": [{"name": "B", "value": "1"}]})
    engine.apply(web, wait=True)
    before = live(web)
    container(web)["env"].insert(0, {"name": "A", "value": "1"})

    result = checked_and_real(engine, web)

    assert changes(result)["web"] == [("/spec/template/spec/containers/0/env/0", None, {"name": "A", "value": "1"})]
    revision = "deployment.kubernetes.io/revision"
    eventually(lambda: live(web)["metadata"]["annotations"][revision] == "2")
    others = fields_of_others(before, live(web), "slipway")
    assert {each for each in others if each[0] != "status"} == {("metadata", "annotations", revision)}
    web["spec"]["replicas"] = 3
    assert "restarts" not in engine.apply(web)["objects"][0]


def test_the_diff_of_a_new_crd_has_no_schema(engine):
    (diff,) = engine.apply(CustomKind().definition, check=True, diff=True)["diff"]

    assert "schema: (not shown)" in diff["after"]
    assert "openAPIV3Schema" not in diff["after"]


def test_a_secret_in_a_status_is_masked_in_the_objects_reason(engine):
    kind = CustomKind()
    status = {"conditions": [{"type": "Ready", "status": "False", "message": "cannot log in with marker-7Qx9"}]}
    objects = [kind.definition, {**kind("db"), "status": status}, secret("login", {"password": "marker-7Qx9"})]
    result = engine.apply(*objects, wait=True, wait_timeout=1, fails=True)
    assert "cannot log in with ****" in reasons(result)["db"]
    assert "marker-7Qx9" not in str(result)

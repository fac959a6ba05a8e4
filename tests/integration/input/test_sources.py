"""What the cluster receives for input that needs tidying, and that it receives nothing for bad input."""

import json

import pytest
import yaml

from support.engine import actions
from support.objects import CustomKind, config_map, deployment, manifest, unique


def text_of(*objects):
    return yaml.safe_dump_all(objects)


def test_inputs_combine_and_each_object_names_its_source(engine, tmp_path):
    (tmp_path / "directory").mkdir()
    (tmp_path / "a, b.yaml").write_text(text_of(config_map("file-1"), config_map("file-2")))
    (tmp_path / "directory/c.json").write_text(json.dumps(config_map("directory")))
    (tmp_path / "d.yml").write_text(text_of(config_map("glob")))
    result = engine.apply(
        src=[tmp_path / "a, b.yaml", tmp_path / "directory", tmp_path / "*.yml"],
        definition=[config_map("mapping"), None, "\n" + text_of(config_map("text"))],
    )
    assert [(item["name"], item["source"].removeprefix(f"{tmp_path}/")) for item in result["objects"]] == [
        ("file-1", "a, b.yaml:1"),
        ("file-2", "a, b.yaml:8"),
        ("directory", "directory/c.json:1"),
        ("glob", "d.yml:1"),
        ("mapping", "definition[0]"),
        ("text", "definition[2]:2"),
    ]
    assert result["summary"]["created"] == 6


@pytest.mark.parametrize("option", ["definition", "resource_definition", "inline"])
def test_every_form_of_a_definition_is_the_same_object(engine, option):
    body = config_map("same", {"no": "yes", "date": "2024-01-02"})
    forms = [body, [body], [[body]], text_of(body), json.dumps(body), {"kind": "List", "items": [body]}]
    assert [actions(engine.apply(**{option: form}))["same"] for form in forms] == ["created", *["unchanged"] * 5]


def test_all_bad_input_is_reported_together_and_nothing_is_sent(engine, proxy, tmp_path):
    (tmp_path / "good.yaml").write_text(text_of(config_map("good")))
    (tmp_path / "syntax.yaml").write_text("kind: ConfigMap\na: b: c\n")
    (tmp_path / "page.yaml").write_text("<html>Sign in</html>")
    (tmp_path / "dangling.yaml").symlink_to(tmp_path / "nowhere")
    result = engine.apply({"kind": "ConfigMap"}, src=[tmp_path, tmp_path / "missing.yaml"], bundle="b", fails=True)
    lines = result["msg"].replace(f"{tmp_path}/", "").split("\n")
    starts = [
        "dangling.yaml: cannot be read",
        "missing.yaml: no such file",
        "page.yaml:1: this is an HTML",
        "syntax.yaml:2: invalid YAML",
        "definition[0]: `apiVersion` is missing",
    ]
    assert [line[: len(start)] for line, start in zip(lines, starts)] == starts
    assert (result["changed"], result["objects"], proxy.requests) == (False, [], [])


def test_an_identical_repeat_is_applied_once_and_silently(engine, proxy):
    result = engine.apply(config_map("twice"), config_map("twice"))
    assert (len(result["objects"]), len(proxy.writes()), result["warnings"]) == (1, 1, [])


def test_of_a_differing_repeat_the_last_wins_and_both_places_are_named(engine, live, namespace):
    result = engine.apply(config_map("twice", {"v": "1"}), config_map("twice", {"v": "2"}, namespace=namespace))
    assert live(config_map("twice"))["data"] == {"v": "2"}
    [warning] = result["warnings"]
    assert "between definition[0] and definition[1]" in warning


def test_an_export_applies_as_a_new_object_without_the_servers_fields(engine, cluster, api, proxy, namespace):
    body = deployment("web", namespace=namespace, replicas=0)
    cluster.kubectl("apply", "-f", "-", stdin=json.dumps(body))
    exported = api.get("apps/v1", "Deployment", "web", namespace)
    api.delete("apps/v1", "Deployment", "web", namespace)
    exported["status"] = {"replicas": 9}
    exported["spec"]["template"]["metadata"]["creationTimestamp"] = None
    assert actions(engine.apply(exported)) == {"web": "created"}
    sent = proxy.writes()[0].body.decode()
    dropped = ("status", "resourceVersion", "uid", "managedFields", "creationTimestamp", "last-applied")
    assert [word for word in dropped if word in sent] == []


def test_status_stays_where_the_kind_has_no_status_subresource(engine, live):
    kind = CustomKind(status=False)
    body = kind("a", status={"note": "mine"})
    engine.apply(kind.definition, body)
    assert live(body)["status"] == {"note": "mine"}


def test_a_second_run_with_generate_name_creates_nothing(engine):
    body = {**config_map(""), "metadata": {"generateName": "run-"}}
    [(name, action)] = actions(engine.apply(body)).items()
    assert (name[:4], action) == ("run-", "created")
    assert actions(engine.apply(body)) == {name: "unchanged"}


def test_a_namespace_on_a_cluster_scoped_object_is_dropped(engine):
    role = manifest("rbac.authorization.k8s.io/v1", "ClusterRole", unique(), namespace="no-such-namespace")
    [item] = engine.apply(role)["objects"]
    assert (item["namespace"], item["action"]) == (None, "created")
    assert not engine.apply(role)["changed"]


def test_any_character_arrives_as_it_was_written(engine, live):
    body = config_map("text", {"all": "".join(map(chr, [*range(0x250), 0x2028, 0x2029, 0xFEFF, 0xFFFE, 0x1F6A2]))})
    engine.apply(definition=text_of(body))
    assert live(body)["data"] == body["data"]


def test_an_object_at_the_depth_limit_is_applied_and_compared(engine, live):
    kind, spec = CustomKind(), {"leaf": 1}
    for _level in range(198):
        spec = {"a": spec}
    engine.apply(kind.definition, json.dumps(kind("deep", spec)), diff=True)
    assert live(kind("deep"))["spec"] == spec
    assert not engine.apply(json.dumps(kind("deep", spec)))["changed"]

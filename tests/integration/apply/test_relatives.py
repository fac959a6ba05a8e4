"""Objects that several managers have written to: taking them over, changing them and deleting them."""

import json

import pytest

from support.engine import actions, assert_unchanged, reasons
from support.objects import config_map, container, deployment, manifest, service, unique

FROM_FIELD = {"name": "A", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}
NEW_IMAGE = [{"op": "replace", "path": "/spec/template/spec/containers/0/image", "value": "example.invalid/app:2"}]


def with_env(*env):
    return deployment("a", replicas=0, container={"env": list(env)})


def container_part(**fields):
    return manifest(
        "apps/v1", "Deployment", "a", spec={"template": {"spec": {"containers": [{"name": "app", **fields}]}}}
    )


def variables(*names):
    return [{"name": name, "value": "1"} for name in names]


@pytest.fixture
def applied_by(cluster, namespace):
    def apply(manager, body):
        flags = ("--server-side", "--force-conflicts", f"--field-manager={manager}")
        cluster.kubectl("apply", *flags, "-n", namespace, "-f", "-", stdin=json.dumps(body))

    return apply


@pytest.mark.parametrize(
    ("body", "change", "manager"),
    [
        (with_env(), NEW_IMAGE, "pipeline"),
        (with_env(), NEW_IMAGE, "OpenAPI-Generator"),
        (with_env(), {"metadata": {"annotations": {"seen": "yes"}}}, "OpenAPI-Generator"),
        (service("a"), {"spec": {"ports": [{"port": 81}]}}, "operator"),
    ],
)
def test_the_manifest_that_made_an_object_deletes_it_after_others_edits(engine, edit, live, body, change, manager):
    engine.apply(body)
    edit(body, change, manager=manager)
    assert actions(engine.apply(body, state="absent")) == {"a": "deleted"}
    assert live(body) is None


def test_a_port_added_to_another_appliers_service_is_only_taken_back(engine, applied_by, live):
    theirs = service("a", ports=[{"name": "http", "port": 80}])
    applied_by("argocd-controller", theirs)
    addition = manifest("v1", "Service", "a", spec={"ports": [{"name": "metrics", "port": 90}]})
    engine.apply(addition)
    assert actions(engine.apply(addition, state="absent")) == {"a": "updated"}
    assert [port["name"] for port in live(theirs)["spec"]["ports"]] == ["http"]


def test_a_service_of_ours_that_another_applier_added_to_is_deleted(engine, applied_by):
    engine.apply(service("a"))
    applied_by("operator", manifest("v1", "Service", "a", spec={"sessionAffinity": "ClientIP"}))
    assert actions(engine.apply(service("a"), state="absent")) == {"a": "deleted"}


def test_an_aggregated_role_of_ours_is_deleted(engine, applied_by):
    name, rbac = unique(), "rbac.authorization.k8s.io/v1"
    role = manifest(rbac, "ClusterRole", name, aggregationRule={"clusterRoleSelectors": [{"matchLabels": {name: "y"}}]})
    engine.apply(role)
    rules = [{"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}]
    applied_by("clusterrole-aggregation-controller", manifest(rbac, "ClusterRole", name, rules=rules))
    assert actions(engine.apply(role, state="absent")) == {name: "deleted"}


def test_one_of_two_added_list_items_is_taken_back(engine, made_by, live):
    made_by("helm", with_env(*variables("THEIRS")))
    engine.apply(container_part(env=variables("X", "Y")))
    for action in ("updated", "kept"):
        assert actions(engine.apply(container_part(env=variables("X")), state="absent")) == {"a": action}
        assert {each["name"] for each in container(live(with_env()))["env"]} == {"THEIRS", "Y"}


def test_a_required_field_is_not_taken_back(engine, made_by, untouched):
    before, addition = made_by("helm", with_env()), container_part(image="example.invalid/app:2")
    engine.apply(addition)
    assert "cannot do without what the manifest set" in engine.apply(addition, state="absent", fails=True)["msg"]
    assert untouched(before)


def test_always_leaves_what_others_added_to_an_object_that_the_bundle_created(app, proxy, edit):
    app.apply(config_map("a"), adopt="always")
    edit(config_map("a"), {"data": {"theirs": "1"}}, manager="OpenAPI-Generator")
    assert_unchanged(app, proxy, config_map("a"), adopt="always")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (with_env(*variables("A")), with_env(FROM_FIELD)),
        (service("a"), service("a", ports=[{"port": 81}])),
        (
            deployment("a", replicas=0, container={"resources": {"limits": {"cpu": "1"}}}),
            deployment("a", replicas=0, container={"resources": {"requests": {"cpu": "2"}}}),
        ),
    ],
)
def test_a_takeover_that_switches_between_alternatives_settles_in_one_run(engine, proxy, made_by, old, new):
    made_by("helm", old)
    assert "removed" in reasons(engine.apply(new, adopt="always"))["a"]
    assert_unchanged(engine, proxy, new, adopt="always")


def test_a_write_between_a_repair_and_its_apply_does_not_hide_what_was_removed(engine, proxy, made_by, edit):
    old, new = (service("a", ports=[{"name": "http", "port": port}]) for port in (80, 81))
    made_by("helm", old)
    writes = []

    def disturb(request):
        writes.extend([request] * request.is_write)
        if request.is_write and len(writes) == 2:
            edit(old, {"metadata": {"annotations": {"seen": "yes"}}})

    proxy.intercept(disturb)
    result = engine.apply(new, diff=True)
    assert len(writes) > 2
    assert "removed .spec.ports[port=80" in reasons(result)["a"]
    assert "port: 80" in str(result["diff"])


def test_the_manifest_that_replaced_the_only_port_of_a_service_does_not_delete_it(engine, made_by, untouched):
    before = made_by("helm", service("a", ports=[{"name": "http", "port": 80}]))
    change = manifest("v1", "Service", "a", spec={"ports": [{"name": "http", "port": 81}]})
    engine.apply(change)
    engine.apply(change, state="absent", fails=None)
    assert untouched(before)


def test_a_line_of_the_first_release_is_torn_down_after_a_pipeline_set_the_image(app, record, edit):
    app.apply(with_env())
    line = json.loads(record()["data"]["objects"])
    del line["origin"]
    edit(record(), {"data": {"objects": json.dumps(line)}})
    edit(with_env(), NEW_IMAGE, manager="pipeline")
    assert actions(app.apply(state="absent")) == {"a": "deleted"}

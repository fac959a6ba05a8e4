"""Changes that a plain server-side apply refuses on every run, and that must get through on the first."""

import copy

import pytest

from sandbox import eventually
from support.engine import actions, assert_unchanged
from support.objects import CustomKind, container, deployment, encoded, pod, service

STRING, INTEGER = {"type": "string"}, {"type": "integer"}
STRINGS = {"type": "object", "additionalProperties": STRING}


def schema(**properties):
    return {"type": "object", "properties": properties}


@pytest.fixture
def gets_through(engine, proxy):
    """Check mode predicts the actions and writes nothing, the first run does them, and the next has nothing to do."""

    def run(body, expected, **options):
        expected = expected if isinstance(expected, dict) else {body["metadata"]["name"]: expected}
        proxy.clear()
        predicted = engine.apply(body, check=True, retry_timeout=10, fails=None, **options)
        assert proxy.writes() == []
        assert actions(engine.apply(body, retry_timeout=10, **options)) == expected
        assert (actions(predicted), predicted["failed"]) == (expected, False), predicted["msg"]
        assert_unchanged(engine, proxy, body, **options)

    return run


@pytest.mark.parametrize(
    ("spec", "stored"),
    [
        ({"size": 1, "note": None, "limits": None}, {"size": 1}),
        ({"parts": [{"name": "x", "note": None}]}, {"parts": [{"name": "x"}]}),
        ({"size": 1, "note": None, "optional": None}, {"size": 1, "optional": None}),
    ],
    ids=["fields", "in a list", "beside a nullable field"],
)
def test_a_custom_resource_is_created_without_its_nulls(engine, live, gets_through, spec, stored):
    parts = {"type": "array", "items": schema(name=STRING, note=STRING)}
    optional = {**STRING, "nullable": True}
    kind = CustomKind(spec_schema=schema(size=INTEGER, note=STRING, limits=STRINGS, parts=parts, optional=optional))
    engine.apply(kind.definition, wait=True)
    gets_through(kind("a", spec), "created")
    assert live(kind("a"))["spec"] == stored


@pytest.mark.parametrize("emptied", [{}, None], ids=["empty", "null"])
@pytest.mark.parametrize("tags", [STRINGS, schema(team=STRING)], ids=["map", "object"])
def test_a_map_of_a_custom_resource_can_be_emptied(engine, live, gets_through, tags, emptied):
    kind = CustomKind(spec_schema=schema(size=INTEGER, tags=tags))
    engine.apply(kind.definition, kind("a", {"size": 1, "tags": {"team": "a"}}))
    gets_through(kind("a", {"size": 1, "tags": emptied}), "updated")
    assert not live(kind("a"))["spec"].get("tags")


def versions_served(api, kind):
    return {each["version"] for each in api.request("GET", f"/apis/{kind.group}")["versions"]}


def test_a_resource_moves_on_from_a_version_that_its_crd_has_dropped(engine, api, live, edit, gets_through):
    kind = CustomKind(spec_schema=schema(size=INTEGER, note=STRING), versions=("v1", "v1beta1"))
    old = {**kind("a"), "apiVersion": f"{kind.group}/v1beta1"}
    engine.apply(kind.definition, old)
    edit(old, {"spec": {"note": "theirs"}}, manager="operator")
    del kind.definition["spec"]["versions"][1]
    engine.apply(kind.definition)
    eventually(lambda: versions_served(api, kind) == {"v1"} and live(old) is None)
    gets_through(kind("a", {"size": 2}), "updated")
    assert live(kind("a"))["spec"] == {"size": 2, "note": "theirs"}


def test_a_resource_takes_changes_in_a_version_with_a_new_default(engine, api, live, edit, gets_through):
    kind = CustomKind(spec_schema=schema(size=INTEGER), status=True)
    engine.apply(kind.definition, kind("a"))
    edit(kind("a"), {"status": {"phase": "Running"}}, manager="operator", subresource="status")
    [first] = kind.definition["spec"]["versions"]
    second = {**copy.deepcopy(first), "name": "v2"}
    second["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"]["tier"] = {**STRING, "default": "basic"}
    kind.definition["spec"]["versions"] = [{**first, "storage": False}, second]
    engine.apply(kind.definition)
    moved = {**kind("a"), "apiVersion": f"{kind.group}/v2"}
    eventually(lambda: live(moved))
    for size in (2, 3, 4):
        gets_through({**moved, "spec": {"size": size}}, "updated")
        assert (live(moved)["spec"], live(moved)["status"]) == ({"size": size, "tier": "basic"}, {"phase": "Running"})


def test_a_crd_drops_a_conversion_webhook_whose_ca_bundle_was_injected(cluster, engine, live, edit, gets_through):
    kind = CustomKind()
    hooked = copy.deepcopy(kind.definition)
    # With one version there is nothing to convert, so it is never called.
    webhook = {"conversionReviewVersions": ["v1"], "clientConfig": {"service": {"name": "a", "namespace": "default"}}}
    hooked["spec"]["conversion"] = {"strategy": "Webhook", "webhook": webhook}
    engine.apply(hooked, wait=True)
    injected = {"webhook": {"clientConfig": {"caBundle": encoded(cluster.ca_file.read_text())}}}
    edit(hooked, {"spec": {"conversion": injected}}, manager="cainjector")
    gets_through(kind.definition, "updated")
    assert live(hooked)["spec"]["conversion"] == {"strategy": "None"}


def with_ports(**ports):
    listed = [{"name": name, "containerPort": number} for name, number in ports.items()]
    return deployment("a", replicas=0, container={"ports": listed})


def ports_of(body):
    return [(port["name"], port["containerPort"]) for port in container(body)["ports"]]


@pytest.mark.parametrize("action", ["created", "updated"])
def test_a_container_may_list_a_port_twice(engine, live, gets_through, action):
    if action == "updated":
        engine.apply(with_ports(http=8080))
    twice = with_ports(http=8080, metrics=8080)
    gets_through(twice, action)
    assert ports_of(live(twice)) == [("http", 8080), ("metrics", 8080)]
    gets_through(with_ports(http=8080, metrics=9090), "updated")
    assert ports_of(live(twice)) == [("http", 8080), ("metrics", 9090)]


def test_a_write_between_the_dry_runs_of_a_doubled_port_is_no_change(engine, proxy, edit):
    twice = with_ports(http=8080, metrics=8080)
    engine.apply(twice)
    pending = [{"metadata": {"annotations": {"theirs": "1"}}}]

    def write_meanwhile(request):
        if request.headers["Content-Type"] == "application/json-patch+json" and pending:
            edit(twice, pending.pop())

    proxy.intercept(write_meanwhile)
    assert_unchanged(engine, proxy, twice)
    assert not pending


ALTERNATIVES = {
    "probe": [{"container": {"readinessProbe": {handler: {"port": 80}}}} for handler in ("httpGet", "tcpSocket")],
    "volume": [
        {"pod_spec": {"volumes": [{"name": "v", **source}]}}
        for source in ({"configMap": {"name": "c"}}, {"secret": {"secretName": "s"}})
    ],
    "variable": [
        {"container": {"env": [{"name": "V", **source}]}}
        for source in ({"value": "1"}, {"valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}})
    ],
}


@pytest.mark.parametrize(("old", "new"), ALTERNATIVES.values(), ids=ALTERNATIVES)
def test_only_the_manifests_alternative_is_left_after_a_rollout_undo(
    cluster, engine, namespace, live, gets_through, old, new
):
    old, new = deployment("a", replicas=0, **old), deployment("a", replicas=0, **new)
    for body in (old, new):
        engine.apply(body, wait=True)
    wanted = live(new)["spec"]["template"]
    cluster.kubectl("rollout", "undo", "-n", namespace, "deployment/a")
    assert live(new)["spec"]["template"] != wanted
    gets_through(new, "updated")
    assert live(new)["spec"]["template"] == wanted


@pytest.mark.parametrize("maker", ["kubectl create", "kubectl apply --server-side", "helm"])
def test_a_named_port_of_a_service_that_another_tool_made_moves(made_by, live, untouched, gets_through, maker):
    before = made_by(maker, service("a", ports=[{"name": "http", "port": 80}]))
    gets_through(service("a", ports=[{"name": "http", "port": 8080}]), "updated")
    assert [(port["name"], port["port"]) for port in live(before)["spec"]["ports"]] == [("http", 8080)]
    assert untouched(before)


@pytest.mark.parametrize("maker", ["helm", "kubectl create"])
def test_a_named_port_of_a_container_that_another_tool_made_moves(made_by, live, untouched, gets_through, maker):
    before = made_by(maker, with_ports(http=80))
    gets_through(with_ports(http=8080), "updated")
    assert ports_of(live(before)) == [("http", 8080)]
    assert untouched(before)


def test_a_renamed_service_keeps_its_node_port(app, live, gets_through):
    app.apply(service("old", type="NodePort"))
    ports = [{"port": 80, "nodePort": live(service("old"))["spec"]["ports"][0]["nodePort"]}]
    app.apply(service("old", type="NodePort", ports=ports))
    gets_through(service("new", type="NodePort", ports=ports), {"new": "created", "old": "pruned"}, **app.defaults)
    assert live(service("new"))["spec"]["ports"][0]["nodePort"] == ports[0]["nodePort"]
    assert live(service("old")) is None


@pytest.mark.parametrize("wording", [{}, {"message": "pick a size and stay with it"}], ids=["no message", "a message"])
def test_a_field_with_a_transition_rule_is_recreated_whatever_the_wording(engine, live, gets_through, wording):
    size = {**INTEGER, "x-kubernetes-validations": [{"rule": "self == oldSelf", **wording}]}
    kind = CustomKind(spec_schema=schema(size=size))
    engine.apply(kind.definition, kind("a"))
    gets_through(kind("a", {"size": 2}), "recreated", recreate=True)
    assert live(kind("a"))["spec"] == {"size": 2}


@pytest.mark.parametrize(
    ("old", "new"), [(["app"], ["app", "proxy"]), (["app", "proxy"], ["app"])], ids=["more", "fewer"]
)
def test_a_pod_whose_containers_change_is_recreated(engine, live, gets_through, old, new):
    def having(names):
        return pod("a", containers=[{"name": name, "image": "example.invalid/app:1"} for name in names])

    engine.apply(having(old), wait=True)
    gets_through(having(new), "recreated", recreate=True)
    assert [each["name"] for each in live(pod("a"))["spec"]["containers"]] == new

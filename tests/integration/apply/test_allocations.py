"""Node ports and cluster IPs that move between the Services of one run."""

import json

import pytest

from sandbox import Gateway, Respond, eventually
from support.addons import addon, statuses
from support.approval import approve
from support.engine import actions, assert_unchanged
from support.objects import service


def on_port(name, port):
    return service(name, type="NodePort", ports=[{"port": 80, "nodePort": port}])


@pytest.fixture
def free(api, namespace):
    """Returns the spec of a Service that is gone again, whose port and address are therefore free."""

    def allocate():
        body = service("probe", type="NodePort")
        spec = api.create({**body, "metadata": {"name": "probe", "namespace": namespace}})["spec"]
        api.delete("v1", "Service", "probe", namespace)
        return spec

    return allocate


@pytest.fixture
def ports(free):
    found = set()
    while len(found) < 3:
        found.add(free()["ports"][0]["nodePort"])
    return list(found)


@pytest.fixture
def moves(app, proxy, live):
    """Check mode and the real run agree, and leave the Services as their manifests say."""

    def run(bodies, expected, **options):
        for check in (True, False):
            result = app.apply(*bodies, check=check, diff=True, concurrency=1, **options)
            assert actions(result) == expected
            for body in bodies:
                if port := body["spec"]["ports"][0].get("nodePort"):
                    assert any(f"nodePort: {port}" in each["after"] for each in result["diff"])
        for body in bodies:
            assert live(body)["spec"]["ports"][0].items() >= body["spec"]["ports"][0].items()
        assert_unchanged(app, proxy, *bodies)

    return run


@pytest.mark.parametrize(
    "taker", [None, service("b"), service("b", type="NodePort")], ids=["new", "internal", "exposed"]
)
def test_a_node_port_moves_to_another_service(app, ports, moves, taker):
    app.apply(on_port("a", ports[0]))
    if taker:
        app.apply(on_port("a", ports[0]), taker)
    moves([on_port("b", ports[0]), on_port("a", ports[1])], {"a": "updated", "b": "updated" if taker else "created"})


@pytest.mark.parametrize("names", ["ab", "abc"])
def test_services_swap_their_node_ports(app, ports, moves, names):
    ports = ports[: len(names)]
    app.apply(*map(on_port, names, ports))
    moves(list(map(on_port, names, [*ports[1:], ports[0]])), dict.fromkeys(names, "updated"))


def test_a_swap_that_was_cut_off_is_finished(app, proxy, ports, moves):
    app.apply(on_port("a", ports[0]), on_port("b", ports[1]))
    swapped = [on_port("a", ports[1]), on_port("b", ports[0])]
    proxy.fail(Respond(403, "forbidden"), method="PATCH", path_contains="/services/b")
    assert actions(app.apply(*swapped, fails=True))["b"] == "failed"
    proxy.intercept(None)
    moves(swapped, {"a": "updated", "b": "updated"})


def test_a_port_that_another_service_has_is_not_used_as_a_spare(app, proxy, ports, moves):
    app.apply(on_port("a", ports[0]), on_port("b", ports[1]))
    cause = {"field": "spec.ports[0].nodePort", "message": "provided port is already allocated"}
    refusal = json.dumps({"kind": "Status", "message": cause["message"], "details": {"causes": [cause]}})
    proxy.fail(Gateway(422, refusal), method="PATCH", path_contains="/services/", times=1)
    moves([on_port("a", ports[1]), on_port("b", ports[0])], {"a": "updated", "b": "updated"})


def test_a_cluster_ip_moves_to_another_service(app, free, moves, live):
    address = free()["clusterIP"]
    app.apply(service("a", clusterIP=address))
    bodies = [service("b", clusterIP=address), service("a", clusterIP="None")]
    moves(bodies, {"a": "recreated", "b": "created"}, recreate=True)
    assert live(bodies[0])["spec"]["clusterIP"] == address


@pytest.mark.parametrize("check", [True, False])
def test_a_swap_of_cluster_ips_is_refused_before_any_write(engine, proxy, live, check):
    engine.apply(service("a"), service("b"))
    first, second = (live(service(name))["spec"]["clusterIP"] for name in "ab")
    proxy.clear()
    bodies = [service("a", clusterIP=second), service("b", clusterIP=first)]
    assert "in a run of its own" in engine.apply(*bodies, recreate=True, check=check, fails=True)["msg"]
    assert proxy.writes() == []


@pytest.mark.parametrize("check", [True, False])
def test_two_services_that_ask_for_the_same_are_a_fault_in_the_input(app, proxy, namespace, free, check):
    spec = free()
    port, address = spec["ports"][0]["nodePort"], spec["clusterIP"]
    bodies = [on_port("a", port), on_port("b", port), service("c", clusterIP=address), service("d", clusterIP=address)]
    message = app.apply(*bodies, check=check, fails=True)["msg"]
    assert f"Service {namespace}/b asks for the node port {port}, and so does Service {namespace}/a" in message
    assert f"Service {namespace}/d asks for the cluster IP {address}" in message
    assert proxy.writes() == []


def test_headless_services_and_one_port_for_two_protocols_are_no_fault(engine, ports):
    both = [{"name": each.lower(), "port": 53, "protocol": each, "nodePort": ports[0]} for each in ("TCP", "UDP")]
    engine.apply(
        service("a", clusterIP="None"), service("b", clusterIP="None"), service("c", type="NodePort", ports=both)
    )


@pytest.mark.parametrize("check", [True, False])
@pytest.mark.parametrize("field", ["nodePort", "clusterIP"])
def test_what_another_service_keeps_is_refused_at_once(engine, live, check, field):
    engine.apply(service("a", type="NodePort"))
    spec = live(service("a"))["spec"]
    taker = on_port("b", spec["ports"][0]["nodePort"]) if field == "nodePort" else service("b", clusterIP=spec[field])
    [failed] = engine.apply(taker, check=check, fails=True)["objects"]
    assert ("already allocated" in failed["error"], failed["attempts"]) == (True, 1)


def test_a_node_port_moves_to_another_addon(engine, proxy, namespace, ports):
    fleet = engine.but(defaults={"bundle_namespace": namespace})
    fleet.addons(addon("a", on_port("a", ports[0])))

    def after_the_refusal(request):
        if request.is_write and request.path.endswith("/services/a"):
            eventually(lambda: any(each.status == 422 for each in proxy.requests))

    proxy.intercept(after_the_refusal)
    result = fleet.addons(addon("a", on_port("a", ports[1])), addon("b", on_port("b", ports[0])))
    assert set(statuses(result).values()) == {"ready"}


def test_an_approved_plan_covers_a_swap(engine, namespace, ports, live, tmp_path):
    fleet = engine.but(defaults={"bundle_namespace": namespace})
    fleet.addons(addon("app", on_port("a", ports[0]), on_port("b", ports[1])))
    swapped = addon("app", on_port("a", ports[1]), on_port("b", ports[0]))
    approve(fleet, tmp_path / "plan.json", swapped)
    fleet.addons(swapped, approved=str(tmp_path / "plan.json"))
    assert live(service("a"))["spec"]["ports"][0]["nodePort"] == ports[1]

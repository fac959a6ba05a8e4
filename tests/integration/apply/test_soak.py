"""A thousand objects through a network that fails three requests in ten, to a server that is killed on the way."""

import random
import threading
from collections import Counter

import pytest

from sandbox import Hang, LoseReply, Reset, Respond, eventually
from support.engine import actions, in_background
from support.objects import config_map

FAULTS = {Reset(): 10, LoseReply(): 10, Respond(429): 10, Respond(500): 5, Respond(503): 5, Hang(): 0.5}


@pytest.mark.exhaustive
@pytest.mark.own_cluster(controllers=False, simulated_node=False)
def test_every_object_arrives_and_is_reported_truthfully(cluster, engine, proxy, api, namespace):
    expected = {f"n{number}": ("created", "created", "updated", "unchanged")[number % 4] for number in range(1000)}
    before = {"updated": "old", "unchanged": "new"}
    existing = [config_map(name, {"key": before[action]}) for name, action in expected.items() if action in before]
    engine.apply(*existing, kubeconfig=cluster.kubeconfig)

    tries, lock = Counter(), threading.Lock()

    def unreliable(request):
        # Seeded by the request, so that its fate does not depend on how threads interleave.
        with lock:
            tries[request.method, request.path] += 1
            chance = random.Random(
                f"7 {request.method} {request.path.split('/')[-1]} {tries[request.method, request.path]}"
            )
        return chance.choices(list(FAULTS), list(FAULTS.values()))[0] if chance.random() < 0.3 else None

    proxy.intercept(unreliable)
    bodies = [config_map(name, {"key": "new"}) for name in expected]
    applying = in_background(engine.apply, *bodies, bundle="soak", request_timeout=3)
    eventually(lambda: len(proxy.writes()) > 300)
    cluster.stop_api_server()
    assert not applying.done()
    cluster.start_api_server()

    assert actions(applying.result()) == expected
    stored = {each["metadata"]["name"]: each["data"] for each in api.list("v1", "ConfigMap", namespace)}
    assert stored == {name: {"key": "new"} for name in expected}
    assert {type(request.fault) for request in proxy.requests} >= set(map(type, FAULTS))
    confirmed = set()
    for write in (write for write in proxy.writes() if f"/{namespace}/" in write.path):
        assert write.path not in confirmed
        if write.fault is None and write.status in (200, 201):
            confirmed.add(write.path)

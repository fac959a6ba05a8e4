"""A verdict of "unchanged" against its oracle, the server's own dry run, on our own input and the real add-ons."""

import contextlib
import json
import random
from pathlib import Path

import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.common.objects import WEBHOOKS
from ansible_collections.slipway.k8s.plugins.module_utils.fields.local_apply import applied_locally
from ansible_collections.slipway.k8s.plugins.module_utils.fields.nulls import without_nulls
from ansible_collections.slipway.k8s.plugins.module_utils.fields.proof import proves_unchanged
from sandbox import ApiError, Cluster
from support.engine import Engine, is_valid_input
from support.mutations import mutated
from support.paths import UPSTREAM_ADDONS, upstream_addon

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("proof")]

# A dry run of the largest definitions takes half a second.
QUICK_TO_APPLY = 30_000
UPSTREAM = pytest.param("upstream add-ons", marks=[pytest.mark.upstream, pytest.mark.exhaustive])


@pytest.fixture(scope="module", params=["many kinds", UPSTREAM])
def source(request):
    if request.param == "many kinds":
        return {"src": str(Path(__file__).with_name("many_kinds.yml")), "namespace": "harbour"}
    return {"src": [str(upstream_addon(name)) for name in UPSTREAM_ADDONS]}


@pytest.fixture(scope="module")
def cluster(source):
    """One for each source, with no controllers, so that nothing changes between a verdict and its check."""
    with Cluster(controllers=False, simulated_node=False) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def bodies(cluster, source):
    """What was sent, by path. Webhooks that nothing serves are set to let requests through."""
    with cluster.proxy() as proxy:
        Engine(kubeconfig=proxy.kubeconfig).apply(**source)
        sent = {write.path: json.loads(write.body) for write in proxy.writes()}
    hooked = [body for body in sent.values() if "webhooks" in body]
    for webhook in (webhook for body in hooked for webhook in body["webhooks"]):
        webhook["failurePolicy"] = "Ignore"
    Engine(kubeconfig=cluster.kubeconfig).apply(*hooked)
    return dict(sorted(sent.items()))


@pytest.fixture
def small(cluster, bodies):
    """The objects that tests may edit, with the edits of earlier tests undone."""
    small = {path: body for path, body in bodies.items() if len(json.dumps(body)) < QUICK_TO_APPLY}
    engine = Engine(kubeconfig=cluster.kubeconfig, allow_data_loss=True, fails=None)
    # In one run, custom resources would wait for the pods of a changed webhook, and this cluster runs none.
    engine.apply(*(body for body in small.values() if body["kind"] in WEBHOOKS))
    engine.apply(*small.values(), recreate=True)
    return small


def essence(body):
    metadata = dict(body["metadata"])
    ours = [
        entry["fieldsV1"]
        for entry in metadata.pop("managedFields", ())
        if (entry["manager"], entry["operation"]) == ("slipway", "Apply")
    ]
    return {**body, "metadata": {**metadata, "generation": None}}, ours


def dry_run(api, path, body):
    query = "?fieldManager=slipway&force=true&dryRun=All&fieldValidation=Strict"
    return api.request("PATCH", path + query, body, "application/apply-patch+yaml")


def servers_verdict(api, path, body):
    try:
        outcome = dry_run(api, path, body)
    except ApiError:
        return "failed"
    return "unchanged" if essence(outcome) == essence(api.request("GET", path)) else "updated"


@pytest.mark.usefixtures("small")
def test_every_object_is_unchanged_and_most_are_proved_so(api, bodies):
    proved = [path for path, body in bodies.items() if proves_unchanged(body, api.request("GET", path), "slipway")]
    assert [path for path in proved if servers_verdict(api, path, bodies[path]) != "unchanged"] == []
    assert len(proved) > 0.8 * len(bodies)


def test_no_edit_of_a_manifest_is_wrongly_proved_unchanged(api, small):
    chance = random.Random(1)
    for path, body in small.items():
        live = api.request("GET", path)
        edits = {json.dumps(mutated(body, chance)) for _edit in range(40)} - {json.dumps(body)}
        for edited in map(json.loads, sorted(edits)):
            if proves_unchanged(edited, live, "slipway"):
                assert servers_verdict(api, path, edited) == "unchanged", edited


@pytest.mark.parametrize("source", ["many kinds"], indirect=True)
def test_a_local_merge_gives_what_an_apply_would(api, small):
    """The merged object goes through a dry run too, for the server's defaults."""
    chance, compared = random.Random(1), 0
    for path, body in small.items():
        live = api.request("GET", path)
        for edited in (without_nulls(mutated(body, chance)) for _edit in range(8)):
            try:
                expected = dry_run(api, path, edited)
            except ApiError:
                continue
            local = api.request("PUT", f"{path}?dryRun=All", applied_locally(edited, live, "slipway"))
            assert essence(local)[0] == essence(expected)[0], edited
            compared += 1
    assert compared > 3 * len(small)


@pytest.mark.parametrize("seed", [1, 2])
def test_after_random_drift_the_verdict_is_the_servers(cluster, api, small, seed):
    chance = random.Random(seed)
    for path in small:
        manager = chance.choice(["someone", "someone", "slipway"])
        with contextlib.suppress(ApiError):
            api.request("PUT", f"{path}?fieldManager={manager}", mutated(api.request("GET", path), chance))

    engine = Engine(kubeconfig=cluster.kubeconfig)
    checker = engine.but(check=True, retry_timeout=0, fails=None)
    result = checker.apply(*small.values())

    ours = {path: each["action"] for path, each in zip(small, result["objects"])}
    # Unlike the server, we refuse to replace an atomic list that an unknown manager holds, such as a Role's rules.
    for path, each in zip(small, result["objects"]):
        if each["action"] == "failed" and "would drop what someone else has set" in each["error"]:
            ours[path] = checker.apply(small[path], allow_data_loss=True)["objects"][0]["action"]
    theirs = {path: servers_verdict(api, path, body) for path, body in small.items()}
    # We clear some obstacles that a bare apply fails on, such as a port whose number was edited.
    for path in (path for path in small if (ours[path], theirs[path]) == ("updated", "failed")):
        assert engine.apply(small[path])["changed"]
        assert servers_verdict(api, path, small[path]) == "unchanged"
        theirs[path] = "updated"
    assert ours == theirs
    assert min(result["summary"]["updated"], result["summary"]["unchanged"]) > len(small) / 6


def test_check_mode_predicts_the_real_run(cluster, small):
    engine = Engine(kubeconfig=cluster.kubeconfig, retry_timeout=0, fails=None)
    chance, changed = random.Random(1), 0
    # An edit to these takes effect on other objects, which no dry run can foresee.
    with_effects = ("CustomResourceDefinition", "Namespace", "APIService", "LimitRange", "ResourceQuota", *WEBHOOKS)
    bodies = [body for body in small.values() if body["kind"] not in with_effects]
    for _round in range(3):
        edited = [mutated(body, chance) for body in chance.sample(bodies, min(len(bodies), 50))]
        # An edit that is refused as input would stop the whole task.
        edited = list(filter(is_valid_input, edited))

        checked, real = (
            [
                {key: each.get(key) for key in ("kind", "name", "action", "changes", "restarts")}
                for each in result["objects"]
            ]
            for result in (engine.apply(*edited, check=True), engine.apply(*edited))
        )

        assert checked == real
        changed += sum(bool(each["changes"]) for each in real)
    assert changed > 20

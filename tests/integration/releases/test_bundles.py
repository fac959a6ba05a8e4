"""Bundles that a release installed, in a process of its own, are read whole by this code."""

import json
from dataclasses import dataclass

import pytest

from sandbox import eventually
from support.engine import Engine, actions, assert_unchanged
from support.objects import config_map, deployment, job, manifest, namespace_object, secret, service, unique
from support.playbook import Playbook
from support.released import RELEASES, install_release

# One worker, since the release takes a while to install its bundles.
pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("released bundles")]

ENDINGS = ("prune", "teardown")


@dataclass
class Bundle:
    bodies: list
    # Each is a kubectl command or a manager, with the object that it made before the release ran.
    existing: tuple = ()
    options: dict = None
    earlier: list = None
    kept: tuple = ()


def with_nulls(body):
    body["metadata"].update(creationTimestamp=None, labels=None)
    body["spec"]["template"]["metadata"]["creationTimestamp"] = None
    body["spec"]["template"]["spec"]["volumes"] = None
    body["spec"]["template"]["spec"]["containers"][0].update(resources={}, env=None)
    return {**body, "status": {}}


def bundles(namespace):
    theirs, own = f"{namespace}-theirs", {"field_manager": "platform"}
    return {
        "plain": Bundle([config_map("plain"), secret("token", {"key": "1"}), namespace_object(f"{namespace}-ours")]),
        "gzipped": Bundle([config_map(f"{number}-{'x' * 245}") for number in range(360)]),
        "own-manager": Bundle([service("own"), manifest("v1", "ServiceAccount", "runner")], options=own),
        "part": Bundle([config_map("part", {"extra": "1"})], [("kubectl apply", config_map("part"))], kept=["part"]),
        "adopted": Bundle(
            [deployment("applied", replicas=0), service("created")],
            [("kubectl apply", deployment("applied", replicas=0)), ("kubectl create", service("created"))],
        ),
        "edited": Bundle(
            [deployment("edited", replicas=0, container={"args": ["new"]})], earlier=[deployment("edited", replicas=0)]
        ),
        "nulls": Bundle([with_nulls(deployment("nulls", replicas=0))]),
        "job": Bundle(
            [config_map("schema"), with_nulls(job("migrate", ttlSecondsAfterFinished=0))], options={"wait": True}
        ),
        "misjudged-namespace": Bundle(
            [namespace_object(theirs, labels={"team": "x"})],
            [("kubectl create", namespace_object(theirs))],
            own,
            kept=[theirs],
        ),
        "misjudged-service": Bundle(
            [manifest("v1", "Service", "helms", spec={"type": "NodePort"})],
            [("helm", service("helms"))],
            own,
            kept=["helms"],
        ),
    }


@pytest.fixture(scope="module", params=RELEASES)
def release(request, tmp_path_factory):
    """A collections path."""
    path = tmp_path_factory.mktemp("release")
    install_release(request.param, path)
    return path


@pytest.fixture(scope="module")
def installed(shared_cluster, release, tmp_path_factory):
    """For each ending, a namespace in which the release has installed every bundle."""
    api, kubectl = shared_cluster.api, shared_cluster.kubectl
    namespaces, tasks = {ending: unique() for ending in ENDINGS}, []
    for namespace in namespaces.values():
        api.create(namespace_object(namespace))
        api.apply(manifest("v1", "ServiceAccount", "default", namespace=namespace))
        for name, bundle in bundles(namespace).items():
            for maker, body in bundle.existing:
                if maker.startswith("kubectl "):
                    kubectl(maker.split()[1], "-n", namespace, "-f", "-", stdin=json.dumps(body))
                else:
                    api.create({**body, "metadata": {**body["metadata"], "namespace": namespace}}, manager=maker)
            options = {"bundle": name, "namespace": namespace, "bundle_namespace": namespace, **(bundle.options or {})}
            for bodies in filter(None, (bundle.earlier, bundle.bodies)):
                tasks.append({"slipway.k8s.apply": {"definition": json.dumps(bodies), **options}})
    directory = tmp_path_factory.mktemp("play")
    Playbook(directory, KUBECONFIG=shared_cluster.kubeconfig, ANSIBLE_COLLECTIONS_PATH=release).run(tasks)
    for namespace in namespaces.values():
        kubectl("annotate", "-n", namespace, "deployment/edited", "example.org/owner=shop")
        kubectl("rollout", "restart", "-n", namespace, "deployment/edited")
        assert "objects.gz" in api.get("v1", "ConfigMap", "slipway-bundle-gzipped", namespace)["binaryData"]
    eventually(lambda: not any(api.list("batch/v1", "Job", namespace) for namespace in namespaces.values()))
    return namespaces


@pytest.fixture(params=ENDINGS)
def ending(request):
    return request.param


@pytest.fixture
def namespace(installed, ending):
    return installed[ending]


@pytest.mark.parametrize("name", bundles("any"))
def test_a_bundle_of_the_release_is_unchanged_and_loses_only_its_own(
    app, proxy, namespace, live, record, untouched, ending, name
):
    app, bundle = app.but(bundle=name), bundles(namespace)[name]
    before = {body["metadata"]["name"]: live(body) for body in bundle.bodies if body["kind"] != "Job"}
    if ending == "prune":
        [row] = Engine(kubeconfig=proxy.kubeconfig).bundle_info(name=name, bundle_namespace=namespace)["bundles"]
        assert {each["name"] for each in row["members"]} == {body["metadata"]["name"] for body in bundle.bodies}
        assert (row["changed_by"], row["origin"], row["last_failure"]) == (None, None, None)
        assert_unchanged(app, proxy, *bundle.bodies, **(bundle.options or {}))
        keeper = config_map(f"keeper-{name}")
        done = actions(app.apply(keeper, allow_data_loss=True, **(bundle.options or {})))
        assert actions(app.apply(state="absent", prune=False))[f"keeper-{name}"] == "deleted"
    else:
        done = actions(app.apply(state="absent", prune=False))
    gone = "pruned" if ending == "prune" else "deleted"
    assert {each: done[each] for each in before} == {each: "kept" if each in bundle.kept else gone for each in before}
    assert {each for each, body in before.items() if untouched(body)} == set(bundle.kept)
    assert bundle.kept or record(name) is None

import os

import pytest

from sandbox import ChartRepository, Cluster, RealNodeCluster, eventually
from sandbox.binaries import HELM_RELEASES
from support.engine import Engine
from support.helm import Helm
from support.objects import namespace_object, unique
from support.playbook import Playbook
from support.requirements import require
from support.sops import Sops


@pytest.fixture(scope="session")
def shared_cluster():
    with Cluster() as cluster:
        yield cluster


@pytest.fixture(scope="session")
def real_cluster():
    require(RealNodeCluster, "a real node")
    with RealNodeCluster() as cluster:
        yield cluster


@pytest.fixture
def cluster(request):
    """Shared between tests, unless one is marked `own_cluster`, whose arguments go to Cluster."""
    marker = request.node.get_closest_marker("own_cluster")
    if request.node.get_closest_marker("real_node"):
        yield request.getfixturevalue("real_cluster")
    elif marker is None:
        yield request.getfixturevalue("shared_cluster")
    else:
        with Cluster(**marker.kwargs) as cluster:
            yield cluster


@pytest.fixture
def api(cluster):
    return cluster.api


@pytest.fixture
def namespace(cluster, api):
    name = unique()
    api.create(namespace_object(name))
    # Pods are refused until it exists, and the controller may be slower than a test.
    account = {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "default", "namespace": name}}
    api.apply(account)
    if cluster.has_controllers:
        # A controller writes it into every namespace, where it would otherwise reach a test's webhook or list.
        eventually(lambda: api.get("v1", "ConfigMap", "kube-root-ca.crt", name))
    return name


@pytest.fixture
def proxy(cluster):
    with cluster.proxy() as proxy:
        yield proxy


@pytest.fixture
def other_proxy(cluster):
    """For a second run."""
    with cluster.proxy() as proxy:
        yield proxy


@pytest.fixture
def engine(proxy, namespace):
    """Works in the test's namespace, through the proxy."""
    return Engine(kubeconfig=proxy.kubeconfig, namespace=namespace)


@pytest.fixture
def app(engine, namespace):
    """Applies and prunes the bundle `app`. Its record is in the test's namespace, so that names cannot clash."""
    return engine.but(bundle="app", bundle_namespace=namespace, prune=True)


@pytest.fixture
def record(api, namespace):
    return lambda name="app": api.get("v1", "ConfigMap", f"slipway-bundle-{name}", namespace)


@pytest.fixture
def untouched(live):
    """Whether an object, as it was read earlier, is still there and not being deleted or replaced."""

    def check(before):
        metadata = (live(before) or {}).get("metadata", {})
        return metadata.get("uid") == before["metadata"]["uid"] and "deletionTimestamp" not in metadata

    return check


@pytest.fixture
def playbook(request, tmp_path, proxy):
    if "helm" in request.fixturenames:
        # A playbook takes its environment now.
        request.getfixturevalue("helm")
    return Playbook(tmp_path, KUBECONFIG=proxy.kubeconfig)


@pytest.fixture(params=HELM_RELEASES, ids="helm{}".format)
def helm(request, cluster, monkeypatch, tmp_path_factory):
    """Each major version in turn, on PATH. For one alone: `parametrize("helm", [4], indirect=True)`."""
    helm = Helm(request.param, tmp_path_factory.mktemp("helm"), cluster.kubeconfig)
    for name in [name for name in os.environ if name.startswith("HELM_")]:
        monkeypatch.delenv(name)
    for name, value in helm.environment.items():
        monkeypatch.setenv(name, value)
    return helm


@pytest.fixture
def sops(request, monkeypatch, tmp_path_factory):
    if "helm" in request.fixturenames:
        request.getfixturevalue("helm")
    sops = Sops(tmp_path_factory.mktemp("sops"))
    for name, value in sops.environment.items():
        monkeypatch.setenv(name, value)
    return sops


@pytest.fixture
def repository():
    with ChartRepository() as repository:
        yield repository


@pytest.fixture
def live(api, namespace):
    """The cluster's copy of a manifest, or None."""

    def get(body):
        metadata = body["metadata"]
        return api.get(body["apiVersion"], body["kind"], metadata["name"], metadata.get("namespace", namespace))

    return get


@pytest.fixture
def edit(api, namespace):
    """Patch the cluster's copy of a manifest, as someone else."""

    def patch(body, change, manager="someone", **options):
        metadata = body["metadata"]
        place = (metadata["name"], metadata.get("namespace", namespace))
        return api.patch(body["apiVersion"], body["kind"], *place, change, manager=manager, **options)

    return patch


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.get_closest_marker("own_cluster"):
            item.add_marker(pytest.mark.slow)
        if getattr(item, "callspec", None) and item.callspec.params.get("helm") == 3:
            item.add_marker(pytest.mark.helm3)
        if item.get_closest_marker("real_node") and item.path.parent.name in ("helm", "pods", "wait"):
            # One worker runs all that share the real node, so that it is started once.
            item.add_marker(pytest.mark.xdist_group("real node"))

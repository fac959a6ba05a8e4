import pytest

from sandbox import RealNodeCluster
from support.engine import Engine
from support.objects import pod
from support.playbook import Playbook

IDLE = {"image": RealNodeCluster.image}


@pytest.fixture
def engine(cluster, api, namespace):
    """Not through the proxy, which takes no streams."""
    yield Engine(kubeconfig=cluster.kubeconfig, namespace=namespace)
    api.request("DELETE", f"/api/v1/namespaces/{namespace}/pods?gracePeriodSeconds=0")


@pytest.fixture
def playbook(cluster, tmp_path):
    return Playbook(tmp_path, KUBECONFIG=cluster.kubeconfig)


@pytest.fixture
def start(api, namespace):
    def create(name, script=None, container=None, **spec):
        command = {"command": ["sh", "-c", script]} if script else {}
        return api.create(pod(name, namespace=namespace, container={**IDLE, **command, **(container or {})}, **spec))

    return create


@pytest.fixture
def box(engine, start):
    """For a pod that does nothing, and does not work in /."""
    start("box", container={"workingDir": "/tmp"})
    return engine.but(name="box")


@pytest.fixture
def sh(box):
    return lambda script, *arguments: box.exec(command=["sh", "-ec", script, "sh", *arguments])["stdout"]

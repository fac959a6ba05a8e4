import json

import pytest


@pytest.fixture(params=["kubectl apply", "kubectl apply --server-side", "kubectl create", "kubernetes.core"])
def predecessor(request, cluster, api, namespace):
    def make(body):
        if request.param == "kubernetes.core":
            api.create({**body, "metadata": {**body["metadata"], "namespace": namespace}}, manager="OpenAPI-Generator")
        else:
            cluster.kubectl(*request.param.split()[1:], "-n", namespace, "-f", "-", stdin=json.dumps(body))

    return make


@pytest.fixture
def kubectl_apply(cluster, namespace):
    return lambda body, *flags: cluster.kubectl("apply", *flags, "-n", namespace, "-f", "-", stdin=json.dumps(body))


@pytest.fixture
def made_by(cluster, api, namespace, engine, live):
    """Makes an object with a kubectl command, with a task that has no bundle, or as the manager of that name."""

    def make(maker, body):
        if maker.startswith("kubectl "):
            cluster.kubectl(*maker.split()[1:], "-n", namespace, "-f", "-", stdin=json.dumps(body))
        elif maker == "a task":
            engine.apply(body)
        else:
            api.create({**body, "metadata": {"namespace": namespace, **body["metadata"]}}, manager=maker)
        return live(body)

    return make

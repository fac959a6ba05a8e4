import contextlib

import pytest

from sandbox import ApiError, Cluster, Webhook, eventually
from support.engine import Engine
from support.objects import manifest, unique, webhook_configuration


@pytest.fixture(scope="package")
def cluster():
    """Not the shared one, whose tests count nodes."""
    with Cluster() as cluster, cordons_in_force_at_once(cluster):
        yield cluster


@contextlib.contextmanager
def cordons_in_force_at_once(cluster):
    """The scheduler may hear of a new pod before it hears of a cordon. Refused here, it chooses again."""
    api = cluster.api

    def review(request):
        node = api.get("v1", "Node", request["object"]["target"]["name"])
        if node and node["spec"].get("unschedulable"):
            pod = api.get("v1", "Pod", request["name"], request["namespace"])
            return {"allowed": "node.kubernetes.io/unschedulable" in str(pod and pod["spec"].get("tolerations"))}
        return None

    def is_called():
        binding = manifest("v1", "Binding", "none", target={"name": "none"})
        with contextlib.suppress(ApiError):  # there is no such pod
            api.request("POST", "/api/v1/namespaces/default/pods/none/binding", binding)
        return webhook.calls

    with Webhook(cluster, review) as webhook:
        webhook.start()
        configuration = webhook_configuration(webhook, "cordons", ["pods/binding"], ["CREATE"])
        del configuration["webhooks"][0]["namespaceSelector"]
        api.create(configuration)
        eventually(is_called)
        yield


class Site:
    """A node to drain and a spare one, which only this test's pods choose."""

    def __init__(self, cluster, namespace):
        self.api, self.namespace = cluster.api, namespace
        self.node, self.spare = (cluster.add_node(unique(each), site=namespace) for each in ("node", "spare"))
        self.name = self.node.name

    def place(self, *bodies, ready=None):
        """On the first node, with `ready` of their pods in the end."""

        def count(pods):
            return sum(pod["metadata"]["labels"]["app"] in apps for pod in pods)

        apps = {each["metadata"]["name"] for each in bodies}
        self.cordon(self.spare.name)
        for body in bodies:
            spec = body["spec"] if body["kind"] == "Pod" else body["spec"]["template"]["spec"]
            spec.setdefault("nodeSelector", {"site": self.namespace})
            spec.setdefault("nodeName", self.name if body["kind"] == "Pod" else None)
            self.api.create({**body, "metadata": {**body["metadata"], "namespace": self.namespace}})
        wanted = sum(each["spec"].get("replicas", 1) for each in bodies)
        eventually(lambda: count(self.pods(self.name)) >= wanted)
        eventually(lambda: count(self.ready(self.name)) >= (wanted if ready is None else ready))
        self.cordon(self.spare.name, None)

    def budget(self, app, name=None, **spec):
        spec = {"selector": {"matchLabels": {"app": app}}, **spec}
        self.api.create(manifest("policy/v1", "PodDisruptionBudget", name or app, namespace=self.namespace, spec=spec))

        def status():
            return self.api.get("policy/v1", "PodDisruptionBudget", name or app, self.namespace)["status"]

        eventually(
            lambda: status().get("observedGeneration") and status()["currentHealthy"] == len(self.ready(app=app))
        )

    def pods(self, node=None, app=None):
        found = self.api.list("v1", "Pod", self.namespace, labelSelector=f"app={app}" if app else "")
        return [each for each in found if node in (None, each["spec"].get("nodeName"))]

    def ready(self, node=None, app=None):
        def is_ready(pod):
            return ("Ready", "True") in ((each["type"], each["status"]) for each in pod["status"].get("conditions", ()))

        return list(filter(is_ready, self.pods(node, app)))

    def cordon(self, name, value=True):
        self.api.patch("v1", "Node", name, None, {"spec": {"unschedulable": value}}, manager="kubectl")

    def is_cordoned(self, name=None):
        return self.api.get("v1", "Node", name or self.name)["spec"].get("unschedulable", False)


@pytest.fixture
def site(cluster, api, namespace):
    site = Site(cluster, namespace)
    yield site
    api.delete("v1", "Namespace", namespace)
    for node in (site.node, site.spare):
        node.stop()
        api.delete("v1", "Node", node.name)


@pytest.fixture
def drain(site, proxy):
    engine = Engine(kubeconfig=proxy.kubeconfig)
    return lambda **options: engine.drain(**{"name": site.name, "wait_timeout": 60, **options})

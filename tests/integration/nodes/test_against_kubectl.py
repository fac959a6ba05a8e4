"""Which pods go, and which a budget is over, on seeded random input. No controller runs, so nothing moves."""

import itertools
import random
import re

import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.common.selectors import selects
from sandbox import Cluster, eventually
from support.engine import Engine, actions, in_background
from support.objects import manifest, pod, unique, workload

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("nodes")]


@pytest.fixture(scope="module")
def cluster():
    with Cluster(controllers=False) as cluster:
        yield cluster


def random_pod(chance, name, node, owners):
    volumes = chance.choice([[], [{"name": "scratch", "emptyDir": {}}], [{"name": "host", "hostPath": {"path": "/"}}]])
    body = pod(name, chance.choice(["ready", "ready", "imagepull", "succeeded", "failed"]), volumes=volumes)
    body["spec"] |= {"nodeName": node, "restartPolicy": "Never", "automountServiceAccountToken": False}
    body["metadata"]["labels"]["tier"] = chance.choice("ab")
    if owner := chance.choice([*owners, None]):
        reference = {key: {**owner, **owner["metadata"]}[key] for key in ("apiVersion", "kind", "name", "uid")}
        body["metadata"]["ownerReferences"] = [{**reference, "controller": chance.random() < 0.8}]
        if owner["kind"] == "Node":
            body["metadata"]["annotations"]["kubernetes.io/config.mirror"] = "digest"
    return body


@pytest.mark.parametrize("seed", range(2))
def test_kubectl_agrees_on_which_pods_go_and_which_block(cluster, api, namespace, seed):
    chance, node = random.Random(seed), cluster.add_node(unique("node")).name
    owners = [api.create(workload(kind, "app", namespace=namespace)) for kind in ("ReplicaSet", "DaemonSet")]
    for number in range(30):
        body = random_pod(chance, f"pod-{number}", node, [*owners, api.get("v1", "Node", node)])
        api.create({**body, "metadata": {**body["metadata"], "namespace": namespace}})
    eventually(lambda: all("podIP" in each["status"] for each in api.list("v1", "Pod", namespace)))

    seen = set()
    for force, emptydir, selector in itertools.product((False, True), (False, True), ("tier", "tier=a")):
        flags = [f"--force={force}", f"--delete-emptydir-data={emptydir}", f"--pod-selector={selector}"]
        theirs = cluster.kubectl("drain", node, "--dry-run=server", "--ignore-daemonsets", *flags, check=False)
        options = {"force": force, "delete_emptydir_data": emptydir, "pod_selectors": [selector]}
        ours = Engine(kubeconfig=cluster.kubeconfig).drain(
            name=node, check=True, fails=theirs.returncode != 0, **options
        )

        action, text = ("failed", theirs.stderr) if theirs.returncode else ("deleted", theirs.stdout)
        assert {name for name, each in actions(ours).items() if each == action} == set(re.findall(r"pod-\d+", text))
        seen.add(action)
    assert seen == {"failed", "deleted"}


def random_budgets(chance, app):
    """Return budgets with the status that their controller would give them."""
    budgets = []
    for number in range(chance.choice([0, 1, 1, 1, 2])):
        needed, healthy = chance.randint(0, 3), chance.randint(1, 3)
        policy = chance.choice(["AlwaysAllow", "IfHealthyBudget"])
        spec = {"selector": {"matchLabels": {"app": app}}, "minAvailable": needed, "unhealthyPodEvictionPolicy": policy}
        status = {"expectedPods": 3, "desiredHealthy": needed, "currentHealthy": healthy, "observedGeneration": 1}
        status["disruptionsAllowed"] = max(0, healthy - needed)
        budgets.append((manifest("policy/v1", "PodDisruptionBudget", f"{app}-{number}", spec=spec), status))
    return budgets


@pytest.mark.parametrize("seed", [0, *(pytest.param(each, marks=pytest.mark.exhaustive) for each in range(1, 6))])
def test_a_drain_finishes_wherever_kubectl_does(cluster, api, namespace, seed):
    def set_up(node):
        """Return the budgets that an operator deletes once it sees the cordon."""
        chance, lifted = random.Random(seed), []
        for app in (f"{node}-{number}" for number in range(10)):
            state = chance.choice(["ready", "ready", "crashloop", "imagepull", "succeeded"])
            api.create(pod(app, state, namespace=namespace, nodeName=node, automountServiceAccountToken=False))
            budgets = random_budgets(chance, app)
            for index, (body, status) in enumerate(budgets):
                api.create({**body, "metadata": {**body["metadata"], "namespace": namespace}})
                path = api.path(body["apiVersion"], body["kind"], body["metadata"]["name"], namespace)
                api.request("PATCH", f"{path}/status", {"status": status}, "application/merge-patch+json")
                if index or (not status["disruptionsAllowed"] and (state == "ready" or chance.random() < 0.8)):
                    lifted.append(path)
        eventually(lambda: all("podIP" in each["status"] for each in pods_on(node)))
        return lifted

    def pods_on(node):
        return api.list("v1", "Pod", namespace, fieldSelector=f"spec.nodeName={node}")

    def operate(node, lifted):
        eventually(lambda: api.get("v1", "Node", node)["spec"].get("unschedulable"))
        for path in lifted:
            api.request("DELETE", path)

    theirs, ours = (cluster.add_node(unique("node")).name for _each in range(2))
    lifted = {node: set_up(node) for node in (theirs, ours)}
    # kubectl gets the best case, in which the operator has acted before the first eviction.
    cluster.kubectl("cordon", theirs)
    operate(theirs, lifted[theirs])
    kubectl = cluster.kubectl("drain", theirs, "--force", "--timeout=4s", check=False)
    operator = in_background(operate, ours, lifted[ours])
    timeout = 2 if kubectl.returncode else 30
    Engine(kubeconfig=cluster.kubeconfig).drain(
        name=ours, force=True, wait_timeout=timeout, fails=bool(kubectl.returncode)
    )

    operator.result()
    assert kubectl.returncode or not pods_on(ours)


def test_a_selector_selects_what_it_does_for_the_server(api, namespace):
    chance = random.Random(0)
    for number, values in enumerate(itertools.product(("x", "y", None), repeat=2)):
        body = pod(f"pod-{number}", namespace=namespace)
        body["metadata"]["labels"] = {key: value for key, value in zip("ab", values, strict=True) if value}
        api.create(body)
    pods = api.list("v1", "Pod", namespace)
    spellings = {"In": "{} in ({})", "NotIn": "{} notin ({})", "Exists": "{}", "DoesNotExist": "!{}"}
    for _round in range(100):
        labels = {key: chance.choice("xy") for key in chance.sample("ab", chance.randint(0, 1))}
        expressions = [
            {"key": chance.choice("ab"), "operator": each, "values": chance.sample("xyz", chance.randint(1, 2))}
            for each in chance.sample(sorted(spellings), chance.randint(0, 2))
        ]
        words = [spellings[each["operator"]].format(each["key"], ",".join(each["values"])) for each in expressions]
        theirs = api.list("v1", "Pod", namespace, labelSelector=",".join([*words, *map("=".join, labels.items())]))
        ours = [each for each in pods if selects({"matchLabels": labels, "matchExpressions": expressions}, each)]
        assert [each["metadata"]["name"] for each in ours] == [each["metadata"]["name"] for each in theirs]
    assert not selects(None, pods[0])

"""What a failed wait says."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.common.feedback import Feedback
from sandbox import Respond, eventually
from support.engine import in_background
from support.objects import CustomKind, claim, config_map, deployment, pod, unique


@pytest.fixture
def message_for(engine):
    """The lines of a failure, once the cluster has got far enough for it to contain `expected`."""

    def message(expected, *bodies, **options):
        def attempt():
            text = engine.apply(*bodies, wait=True, wait_timeout=0.1, fails=True, **options)["msg"]
            return text.splitlines() if re.search(expected, text) else print(text)

        return eventually(attempt)

    return message


def test_a_workload_is_followed_down_to_its_pods(message_for, namespace):
    bodies = [deployment("web", "crashloop", replicas=2), config_map("a"), config_map("b")]
    headline, cause, rest, _tally = message_for(
        r"0 of 2 replicas available; .*CrashLoop.*\n  2 pods: .*CrashLoop", *bodies
    )
    assert re.match(rf"Deployment {namespace}/web is not ready after \d+s: 0 of 2 replicas available; ", headline)
    assert 'container "app" is in CrashLoopBackOff' in headline
    form = r'  2 pods: container "app" is in CrashLoopBackOff \(exit code \d+, \d+ restarts?\), e\.g\. web-\S+'
    assert re.fullmatch(form, cause)
    assert rest == "2 other objects are ready."


def test_progress_names_what_holds_up_the_pods(engine):
    feedback = Feedback()
    running = in_background(engine.apply, deployment("web", "crashloop"), wait=True, feedback=feedback)
    eventually(lambda: any("CrashLoopBackOff" in line for line in feedback.progress()))
    engine.apply(deployment("web"))
    running.result()


def test_the_message_comes_even_if_events_and_logs_cannot_be_read(message_for, proxy):
    for path in ("/events", "/log"):
        proxy.fail(Respond(403, "forbidden"), path_contains=path)
    lines = message_for("is running but not ready", deployment("web", "unready"))
    assert "forbidden" not in str(lines)
    assert {"events", "log"} <= {request.path.rpartition("/")[2] for request in proxy.requests if request.fault}


def test_pods_that_cannot_be_created_are_explained(message_for):
    # The event comes before the Deployment's status does, and at first stands on a line below.
    lines = message_for(r"\A.*serviceaccount", deployment("web", pod_spec={"serviceAccountName": "missing"}))
    assert 'serviceaccount "missing" not found' in lines[0]


def test_an_unbound_pvc_is_named_beside_the_pod_that_needs_it(message_for):
    volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
    bodies = [deployment("db", pod_spec={"volumes": volumes}), claim("data", storageClassName="missing")]
    lines = message_for(r'cannot be scheduled.*\n.*PersistentVolumeClaim data: .*"missing" not found', *bodies)
    assert "unbound" in lines[1]


def test_a_custom_resource_is_followed_down_to_the_workload_it_owns(engine, message_for, edit, live):
    kind = CustomKind(status=True)
    engine.apply(kind.definition, kind("db"))
    same = {"status": "False", "message": "waiting for members"}
    found = [{"type": name, **same} for name in ("Ready", "Synced", "Healthy")]
    found.append({"type": "Backup", "status": "False", "message": "no bucket"})
    edit(kind("db"), {"status": {"conditions": found}}, subresource="status")
    child = deployment("db-members", "imagepull")
    owner = {"apiVersion": kind.api_version, "kind": "Widget", "name": "db", "uid": live(kind("db"))["metadata"]["uid"]}
    child["metadata"]["ownerReferences"] = [owner]
    engine.apply(child)
    text = "\n".join(message_for("cannot pull the image", kind("db")))
    assert (text.count("waiting for members"), text.count("no bucket")) == (1, 1)


def test_the_condition_of_a_part_is_told_beside_the_summary(engine, edit, message_for):
    kind = CustomKind("Gateway", status=True)
    engine.apply(kind.definition, kind("web"))
    summary = {"type": "Programmed", "status": "False", "message": "a listener is invalid"}
    cause = {"type": "ResolvedRefs", "status": "False", "message": "the Secret tls does not exist"}
    edit(
        kind("web"), {"status": {"conditions": [summary], "listeners": [{"conditions": [cause]}]}}, subresource="status"
    )
    lines = message_for("a listener is invalid", kind("web"))
    assert re.search("/status/listeners/0.*the Secret tls does not exist", lines[1])


def test_a_missing_namespace_is_named(engine):
    name = unique()
    for selection in {"label_selectors": ["app=web"]}, {"objects": [{"kind": "Deployment", "name": "web"}]}:
        message = engine.wait(**selection, namespace=name, wait_timeout=0, fails=True)["msg"]
        assert f"the namespace {name} does not exist" in message.splitlines()[0]


@pytest.mark.own_cluster(controllers=False, simulated_node=False)
def test_500_pods_make_a_short_message_and_few_requests(engine, proxy, api, namespace):
    def fail(number):
        api.create(pod(f"p{number}", app="web", namespace=namespace))
        waiting = {"reason": "CreateContainerConfigError", "message": f"cause {max(number - 440, 0)}"}
        status = {"name": "app", "image": "i", "imageID": "", "ready": False, "restartCount": 0}
        change = {"status": {"containerStatuses": [{**status, "state": {"waiting": waiting}}]}}
        api.patch("v1", "Pod", f"p{number}", namespace, change, subresource="status")

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(fail, range(500)))
    lines = engine.wait(label_selectors=["app=web"], wait_timeout=0, fails=True)["msg"].splitlines()
    assert lines[0].startswith("441 Pod objects are not ready")
    assert lines[-1].endswith("more causes")
    assert len(lines) <= 30
    assert len(proxy.requests) <= 4

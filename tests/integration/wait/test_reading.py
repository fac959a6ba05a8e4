"""What a wait reads, and what it says of that."""

import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.common.feedback import Feedback
from sandbox import eventually
from support.objects import config_map, deployment, manifest, pod, unique

NOWHERE = {"nodeSelector": {"no": "node"}}


def test_progress_gives_no_count_while_nothing_matches(engine, begin):
    feedback = Feedback()
    waiting = begin(kind="ConfigMap", label_selectors=["app=late"], feedback=feedback)
    [line] = feedback.progress()
    assert line.startswith("waiting for ConfigMap objects in ")
    engine.apply(config_map("late", labels={"app": "late"}))
    waiting.result()


@pytest.mark.parametrize("body", [pod("held", **NOWHERE), config_map("held")], ids=lambda body: body["kind"])
def test_a_read_returns_a_terminating_object(engine, api, namespace, body):
    api.create({**body, "metadata": {"name": "held", "namespace": namespace, "finalizers": ["example.org/hold"]}})
    api.delete("v1", body["kind"], "held", namespace)
    options = {"state": "present", "min_count": 0, "return_resources": True, "wait_timeout": 0}
    [found] = engine.wait(kind=body["kind"], name="held", **options)["resources"]
    assert found["metadata"]["deletionTimestamp"]
    api.patch("v1", body["kind"], "held", namespace, {"metadata": {"finalizers": None}})


def test_a_kind_that_is_in_two_groups_is_warned_of(engine, api):
    word = unique("twin").replace("-", "")
    kind, groups = word.capitalize(), [f"{each}.{word}.example.org" for each in ("one", "two")]
    for group in groups:
        version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": {"type": "object"}}}
        names = {"kind": kind, "plural": f"{word}s"}
        spec = {"group": group, "scope": "Namespaced", "names": names, "versions": [version]}
        engine.apply(
            manifest("apiextensions.k8s.io/v1", "CustomResourceDefinition", f"{word}s.{group}", spec=spec), wait=True
        )

    def warnings(**options):
        feedback = Feedback()
        engine.wait(kind=kind, name="a", state="absent", wait_timeout=0, feedback=feedback, **options)
        return " ".join(feedback.warnings)

    eventually(lambda: f"several API groups ({groups[0]}/v1, {groups[1]}/v1)" in warnings())
    assert warnings(api_version=f"{groups[1]}/v1") == ""


def test_the_cost_of_a_failed_wait_follows_the_input_and_not_the_namespace(engine, proxy):
    engine.apply(*(pod(f"other-{index}", schedulingGates=[{"name": "never"}]) for index in range(70)))
    proxy.clear()
    ours = [pod("x", **NOWHERE), pod("y", **NOWHERE), deployment("web", pod_spec=NOWHERE)]
    assert "2 Pod objects are not ready" in engine.apply(*ours, wait=True, wait_timeout=1, fails=True)["msg"]
    lists = [each for each in proxy.requests if each.path.endswith(("/pods", "/events")) and each.method == "GET"]
    broad = [each for each in lists if not each.is_watch and not {"fieldSelector", "labelSelector"} & set(each.query)]
    assert [each.query["limit"] for each in broad] == ["30"]


def test_objects_in_a_crowd_are_still_watched(engine, begin):
    engine.apply(*(config_map(f"other-{index}") for index in range(70)), config_map("x"))
    objects = [{"kind": "ConfigMap", "name": name} for name in "xy"]
    waiting = begin(objects=objects, poll_interval=3600)
    engine.apply(config_map("y"))
    assert waiting.result(60)["msg"] == "2 objects are ready."

"""`logs`, beside `kubectl logs`."""

import re
import tarfile

import pytest
import yaml

from sandbox import RealNodeCluster
from support.objects import deployment, job
from support.paths import ROOT

pytestmark = pytest.mark.real_node


def runs(script, name="app"):
    return {"name": name, "image": RealNodeCluster.image, "command": ["sh", "-c", script]}


def test_a_jobs_log_is_read_whole_or_from_its_end(engine, cluster, namespace):
    engine.apply(job("count", container=runs("seq 9; echo; echo é")), wait=True)
    result = engine.logs(kind="Job", name="count")
    assert result["log"] == cluster.kubectl("logs", "job/count", "-n", namespace).stdout
    assert (result["log_lines"], result["changed"]) == ([*"123456789", "", "é"], False)
    by_label = engine.but(label_selectors=["app=count"])
    assert [by_label.logs(tail_lines=each)["log_lines"] for each in (0, 3)] == [[], ["9", "", "é"]]
    assert by_label.logs(since_seconds=3600, check=True)["log"] == result["log"]
    assert "the pod has ended" in engine.logs(name=result["pod"], wait_for="never", fails=True)["msg"]
    assert "previous terminated container" in engine.logs(name=result["pod"], previous=True, fails=True)["msg"]
    assert "does not exist" in engine.logs(name="none", retry_timeout=0, fails=True)["msg"]


def test_all_containers_of_all_pods(engine):
    spec = {"containers": [runs(f"echo {name}; sleep 600", name) for name in "ab"], "terminationGracePeriodSeconds": 0}
    web = deployment("web", replicas=2, pod_spec={**spec, "initContainers": [runs("echo init", "init")]})
    engine.apply(web, wait=True)
    logs = engine.but(kind="Deployment", name="web")
    for name in "ab":
        assert len(logs.logs(container=name, all_pods=True, wait_for=f"^{name}$")["results"]) == 2
    assert logs.logs()["log"] == "a\n"
    assert [each["log"] for each in logs.logs(all_containers=True)["results"]] == ["a\n", "b\n", "init\n"]
    assert len(logs.logs(all_containers=True, all_pods=True)["results"]) == 6
    engine.apply(web, state="absent")


def test_a_line_is_waited_for_and_a_restart_keeps_the_previous_log(engine, start):
    volume = {"volumes": [{"name": "state", "emptyDir": {}}]}
    script = "test -e /s/go && exec sleep 600; echo first; until test -e /s/go; do sleep 0.1; done; echo last; sleep 2"
    start("app", script, {"volumeMounts": [{"name": "state", "mountPath": "/s"}]}, **volume)
    app = engine.but(name="app")
    assert app.logs(wait_for="^first$")["log"] == "first\n"
    missed = app.logs(wait_for="last", wait_timeout=0, fails=True)
    assert ("nothing in the log matches" in missed["msg"], missed["log"], missed["pod"]) == (True, "first\n", "app")
    app.exec(command="touch /s/go")
    engine.wait(name="app", fields={"/status/containerStatuses/0/restartCount": 1})
    assert app.logs(previous=True)["log_lines"] == ["first", "last"]


def test_the_example_of_the_manual(engine, playbook, namespace):
    pod_spec = {"terminationGracePeriodSeconds": 0}
    web = deployment("web", container=runs("echo listening; sleep 600"), pod_spec=pod_spec)
    engine.apply(web)
    playbook.write("files/pages/index.html", "open")
    tasks = yaml.safe_load(re.search(r"```yaml\n(.*?)```", (ROOT / "docs/pods.md").read_text(), re.S)[1])

    outcome = playbook.run(tasks, module_defaults={"group/slipway.k8s.k8s": {"namespace": namespace}})

    with tarfile.open(playbook.directory / "backups/pages.tgz") as archive:
        assert archive.extractfile("pages/index.html").read() == b"open"
    assert outcome.last["log_lines"] == ["listening"]
    engine.apply(web, state="absent")

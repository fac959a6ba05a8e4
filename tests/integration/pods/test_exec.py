"""`exec`, and how the three modules find their pod."""

import contextlib
import json
import random
import threading

import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.cluster import channels
from sandbox import ConnectProxy, RealNodeCluster, eventually
from sandbox.cutter import Cutter
from sandbox.server import hang_up
from support.engine import in_background
from support.objects import deployment, role_with_binding, service, unique

pytestmark = pytest.mark.real_node
IDLE = {"image": RealNodeCluster.image}


def test_output_and_exit_code_are_those_that_kubectl_gets(box, cluster, namespace):
    command = ["sh", "-c", 'printf "[%s]\\n" "$@"; echo complaint >&2; exit 3', "sh", "", "a b", "$HOME;&+%20", "é"]
    result = box.exec(command=command, fails=True)
    theirs = cluster.kubectl("exec", "box", "-n", namespace, "--", *command, check=False)
    assert (result["rc"], result["stdout_lines"]) == (theirs.returncode, theirs.stdout.splitlines())
    assert (result["stderr"], result["pod"], result["changed"]) == ("complaint", "box", True)
    assert result["msg"].endswith("exit code 3: complaint")
    assert box.exec(command="echo '$HOME  x' | cat")["stdout"] == "$HOME  x | cat"


def test_input_is_closed_and_no_character_is_split(box):
    text = "é€😀x" * 1_000_000
    assert box.exec(command="cat", stdin=text)["stdout"] == text
    assert box.exec(command="wc -c", stdin="")["stdout"] == "0"
    assert box.exec(command="cat")["stdout_lines"] == []
    assert box.exec(command=["printf", r"\377a"])["stdout"] == "\ufffda"


def test_too_much_output_points_to_copy_and_a_timeout_is_no_success(box):
    assert "larger than 16 MiB; write it to a file, and fetch" in box.exec(command="yes", fails=True)["msg"]
    result = box.exec(command="sleep 600", timeout=0.5, fails=True)
    assert (result["rc"], "has not ended after 0.5s" in result["msg"]) == (None, True)


@pytest.mark.versions
def test_check_mode_runs_nothing(playbook, sh, namespace):
    task = {"slipway.k8s.exec": {"name": "box", "namespace": namespace, "command": "touch ran"}, "register": "out"}
    playbook.run([task, {"ansible.builtin.assert": {"that": ["out is skipped", "out is not changed"]}}], "--check")
    assert sh("ls") == ""


def test_a_quiet_command_goes_on_and_a_silent_peer_is_given_up(box, sh, cluster, monkeypatch):
    class Silencer(Cutter):
        def _copy(self, source, target, direction):
            with contextlib.suppress(OSError):
                while data := source.recv(65536):
                    if not silent.is_set():
                        target.sendall(data)
            hang_up(target)

    silent = threading.Event()
    monkeypatch.setattr(channels, "_PING_SECONDS", 0.1)
    box.exec(command="sleep 2")
    with Silencer(cluster) as relay:
        command = ["sh", "-c", "touch started; sleep 600"]
        running = in_background(box.exec, command=command, kubeconfig=relay.kubeconfig, timeout=20, fails=True)
        eventually(lambda: sh("ls") == "started")
        silent.set()
        assert "has not answered" in running.result()["msg"]


def test_a_workload_has_only_the_pods_that_it_owns(engine, api, namespace):
    first = deployment("web", container=IDLE, pod_spec={"terminationGracePeriodSeconds": 0})
    second = {**first, "metadata": {"name": "web-canary"}}
    empty = {**first, "metadata": {"name": "empty"}, "spec": {**first["spec"], "replicas": 0}}
    engine.apply(first, second, empty, service("web"), wait=True)

    def owners(kind, name):
        results = engine.exec(kind=kind, name=name, all_pods=True, command="true")["results"]
        return sorted(each["pod"].rsplit("-", 2)[0] for each in results)

    assert [owners("deploy", name) for name in ("web", "web-canary")] == [["web"], ["web-canary"]]
    assert owners("svc", "web") == ["web", "web-canary"]
    assert "has no pod" in engine.logs(kind="deploy", name="empty", retry_timeout=0, fails=True)["msg"]
    engine.apply(first, second, state="absent")

    # An adopted ReplicaSet is not named after its Deployment.
    old = deployment("old", container=IDLE, pod_spec={"terminationGracePeriodSeconds": 0})
    metadata = {"name": "bare", "labels": old["spec"]["template"]["metadata"]["labels"]}
    engine.apply({**old, "kind": "ReplicaSet", "metadata": metadata}, wait=True)
    engine.apply(old, wait=True)
    assert owners("deploy", "old") == ["bare"]
    engine.apply(old, state="absent")


def test_a_running_pod_is_resized(engine, start, live):
    def resize(**container):
        return {"spec": {"containers": [{"name": "app", **container}]}}

    body = start("app", container={"resources": {"requests": {"cpu": "10m"}}})
    patch = engine.but(kind="Pod", name="app", subresource="resize").patch
    more = resize(resources={"requests": {"cpu": "20m"}})
    assert [patch(merge=more, check=check)["changed"] for check in (True, False, False)] == [True, True, False]
    assert live(body)["spec"]["containers"][0]["resources"] == {"requests": {"cpu": "20m"}}
    assert "not /spec/containers/0/image" in patch(merge=resize(image="other"), fails=True)["msg"]
    assert "has no subresource resize" in patch(kind="sa", name="default", merge=more, fails=True)["msg"]


def test_each_failure_has_its_cause(box, engine, start, api, namespace, cluster):
    not_run = box.exec(command="no-such-program", fails=True)
    assert "executable file not found" in not_run["msg"]
    assert not not_run["changed"]
    assert 'no container "db", only app' in box.exec(command="true", container="db", fails=True)["msg"]
    assert "/none does not exist" in engine.exec(name="none", command="true", retry_timeout=0, fails=True)["msg"]
    start("stuck", nodeSelector={"no": "node"})
    start("done", "true", restartPolicy="Never")
    engine.wait(name="done", fields={"/status/phase": "Succeeded"})
    assert "has ended as Succeeded" in engine.exec(name="done", command="true", retry_timeout=999, fails=True)["msg"]
    stuck = engine.but(name="stuck", command="true", retry_timeout=0, fails=True)
    eventually(lambda: "cannot be scheduled" in stuck.exec()["msg"])

    user = unique("user")
    for verbs, resource, cause in (
        (["get"], "pods", 'resource "pods/exec"'),
        (["get", "create"], "pods/exec", "code 0"),
    ):
        for each in role_with_binding(user, [("", [resource], verbs)], namespace):
            api.create(each)
        eventually(lambda cause=cause: cause in box.exec(command="true", impersonate_user=user, fails=None)["msg"])


def test_a_pod_is_found_by_labels_or_workload_once_it_runs(engine, api, namespace):
    early = in_background(engine.exec, label_selectors=["app=web"], command="hostname")
    web = deployment("web", replicas=2, container=IDLE, pod_spec={"terminationGracePeriodSeconds": 0})
    engine.apply(web, service("web"), wait=True)
    names = sorted(each["metadata"]["name"] for each in api.list("v1", "Pod", namespace))

    assert early.result()["stdout"] == early.result()["pod"] in names
    assert engine.exec(kind="svc", name="web", command="hostname")["stdout"] in names
    every = engine.but(kind="deploy", name="web", all_pods=True)
    assert sorted(each["stdout"] for each in every.exec(command="hostname")["results"]) == names
    partly = every.exec(command=["sh", "-c", f"test $(hostname) = {names[0]}"], fails=True)
    assert (names[0] in partly["msg"], names[1] in partly["msg"]) == (False, True)
    engine.apply(web, state="absent")


def test_the_default_container_is_kubectls_and_any_other_can_be_named(engine, start, cluster, namespace, edit):
    def named(name, **more):
        return {**IDLE, "name": name, "env": [{"name": "WHO", "value": name}], **more}

    gate = named("gate", command=["sh", "-c", "until test -e /go; do sleep 0.1; done"])
    body = start(
        "two", containers=[named("a"), named("b")], initContainers=[named("side", restartPolicy="Always"), gate]
    )
    two, who = engine.but(name="two"), ["sh", "-c", "echo $WHO"]
    assert [two.exec(command=who, container=each)["stdout"] for each in ("side", "gate")] == ["side", "gate"]
    assert "is not running" in two.copy(content="x", dest="/x", retry_timeout=0, fails=True)["msg"]
    two.copy(content="kept", dest="/note", container="gate")
    assert two.exec(command="cat /note", container="gate")["stdout"] == "kept"
    two.exec(command="touch /go", container="gate", fails=None)
    for default in (None, "b", "missing"):
        edit(body, {"metadata": {"annotations": {"kubectl.kubernetes.io/default-container": default}}})
        assert two.exec(command=who)["stdout"] == cluster.kubectl("exec", "two", "-n", namespace, "--", *who).stdout[0]
    two.copy(content="x", dest="/x", container="b")
    assert [two.exec(command="ls /x", container=each, fails=None)["rc"] for each in "ab"] == [1, 0]


def test_a_cut_stream_is_never_a_success_and_never_sent_again(box, sh, cluster):
    chance, whole, endings = random.Random(0), sh("seq 30000"), set()
    for number in range(16):
        with Cutter(cluster, to_client=chance.choice([chance.randrange(12_000), chance.randrange(200_000)])) as cutter:
            command = ["sh", "-c", f"echo >> run-{number}; seq 30000"]
            result = box.exec(command=command, kubeconfig=cutter.kubeconfig, fails=None)
        assert (result["rc"], result["stdout"] == whole) in ((0, True), (None, False), (None, True))
        assert (result["failed"], result["changed"]) == (result["rc"] is None, True)
        endings.add(result["rc"])
    assert endings == {0, None}
    assert set(sh("for each in run-*; do wc -l < $each; done").split()) == {"1"}


@pytest.mark.parametrize("is_https", [False, True])
def test_a_stream_has_the_connections_proxy_authority_and_exec_plugin(box, cluster, is_https):
    version = "client.authentication.k8s.io/v1"
    answer = json.dumps({"apiVersion": version, "kind": "ExecCredential", "status": {"token": cluster.admin_token}})
    plugin = {"apiVersion": version, "command": "echo", "args": [answer], "interactiveMode": "Never"}
    config, text = cluster.kubeconfig_for(user={"exec": plugin}), "0123456789" * 800_000
    with ConnectProxy(cluster.ca if is_https else None) as gateway:
        config["clusters"][0]["cluster"]["proxy-url"] = gateway.url
        assert box.exec(command="cat", stdin=text, kubeconfig=config)["stdout"] == text
    assert len(gateway.tunnels) == 1


@pytest.mark.versions
def test_no_log_hides_all_and_output_is_no_template(playbook, box, namespace):
    task = {"name": "box", "namespace": namespace, "command": "cat"}
    outcome = playbook.run(
        [
            {"slipway.k8s.exec": {**task, "stdin": "{{ 'hunter' ~ 22 }}"}, "no_log": True},
            {"slipway.k8s.exec": {**task, "command": ["printf", r"\173\173 1 + 1 \175\175"]}, "register": "out"},
            {"ansible.builtin.assert": {"that": "out.stdout | length == 11"}},
            {"slipway.k8s.exec": {**task, "stdin": "far", "all_pods": True}, "async": 60, "poll": 1},
        ],
        "-vvv",
        vars={"ansible_async_dir": str(playbook.directory)},
    )
    assert "hunter22" not in outcome.output
    assert outcome.last["results"][0]["stdout"] == "far"


def test_a_kind_that_has_no_pods_is_refused(engine):
    assert "selects no pods" in engine.exec(name="default", kind="sa", command="true", fails=True)["msg"]

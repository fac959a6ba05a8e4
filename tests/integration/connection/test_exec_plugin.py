import json
import os
import threading
import time

import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.cluster import credentials
from support.engine import Engine, in_background
from support.objects import config_map

API_VERSION = "client.authentication.k8s.io/v1"
# Its nth run prints the file answer-n, or else answer-1.
SCRIPT = """#!/bin/sh
cd "$(dirname "$0")"
echo "$KUBERNETES_EXEC_INFO" | grep . >> runs
printf '%s\\n' "$@" "$GREETING" > arguments
cat "answer-$(grep -c . runs)" 2>/dev/null || cat answer-1
"""


@pytest.fixture
def plugin(write, tmp_path):
    def install(*statuses, script=SCRIPT, **settings):
        write("bin/plugin", script).chmod(0o755)
        for number, status in enumerate(statuses, 1):
            answer = {"apiVersion": API_VERSION, "kind": "ExecCredential", "status": status}
            write(f"bin/answer-{number}", json.dumps(answer))
        command = str(tmp_path / "bin/plugin")
        return {"exec": {"apiVersion": API_VERSION, "command": command, "interactiveMode": "Never", **settings}}

    return install


@pytest.fixture
def runs(tmp_path):
    return lambda: [json.loads(line) for line in (tmp_path / "bin/runs").read_text().splitlines()]


def in_seconds(seconds):
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() + seconds))


def test_a_null_in_env_is_an_empty_value(whoami, plugin, config, account, tmp_path):
    user, token = account("robot")
    assert whoami(kubeconfig=config(plugin({"token": token}, env=[{"name": "GREETING", "value": None}]))) == user
    assert (tmp_path / "bin/arguments").read_text() == "\n"


def test_a_plugin_is_called_as_kubectl_calls_it(as_in_kubectl, plugin, runs, write, config, account, tmp_path):
    user, token = account("robot")
    settings = {"args": ["two words", "$HOME;"], "env": [{"name": "GREETING", "value": "hello"}]}
    entry = plugin({"token": token}, command="./bin/plugin", provideClusterInfo=True, **settings)
    extension = {"name": "client.authentication.k8s.io/exec", "extension": {"audience": "a"}}
    assert as_in_kubectl(write("config", config(entry, extensions=[extension])))["username"] == user
    assert runs()[-1] == runs()[0]
    assert (tmp_path / "bin/arguments").read_text() == "two words\n$HOME;\nhello\n"


def test_a_plugin_can_give_a_certificate(as_in_kubectl, plugin, write, config, cluster):
    pair = cluster.ca.issue("carol")
    entry = plugin({"clientCertificateData": pair.cert_pem.decode(), "clientKeyData": pair.key_pem.decode()})
    assert as_in_kubectl(write("config", config(entry)))["username"] == "carol"


def test_a_plugin_is_not_run_for_a_user_with_a_certificate(as_in_kubectl, plugin, write, config, certificate_user):
    entry = {**plugin(script="#!/bin/sh\nexit 1"), **certificate_user("carol")}
    assert as_in_kubectl(write("config", config(entry)))["username"] == "carol"


@pytest.mark.parametrize("lifetime", [240, -3600], ids=["short-lived", "our clock is ahead"])
def test_a_plugin_runs_once_for_a_whole_task(plugin, runs, config, cluster, namespace, lifetime):
    entry = plugin({"token": cluster.admin_token, "expirationTimestamp": in_seconds(lifetime)})
    Engine(kubeconfig=config(entry), namespace=namespace).apply(*(config_map(f"c{index}") for index in range(40)))
    assert len(runs()) == 1


def test_an_expired_credential_is_renewed(connect, plugin, config, account, monkeypatch):
    (old_user, old_token), (new_user, new_token) = account("old"), account("new")
    ask = connect(
        kubeconfig=config(plugin({"token": old_token, "expirationTimestamp": in_seconds(600)}, {"token": new_token}))
    )
    assert [ask()["username"], ask()["username"]] == [old_user, old_user]
    later = time.time() + 601
    monkeypatch.setattr(credentials, "time", type("Clock", (), {"time": lambda: later}))
    assert ask()["username"] == new_user


def test_many_refusals_of_one_token_cause_one_renewal(connect, plugin, runs, config, account, proxy):
    user, token = account("renewed")
    all_sent = threading.Barrier(4, timeout=60)

    def hold_until_all_are_sent(request):
        if request.headers["Authorization"] == "Bearer revoked":
            all_sent.wait()

    proxy.intercept(hold_until_all_are_sent)
    ask = connect(kubeconfig=config(plugin({"token": "revoked"}, {"token": token}), server=proxy.url))
    answers = [in_background(ask) for _ in range(all_sent.parties)]
    assert {answer.result()["username"] for answer in answers} == {user}
    assert len(runs()) == 2


def test_a_token_that_is_still_refused_after_one_renewal_fails(plugin, runs, config):
    engine = Engine(kubeconfig=config(plugin({"token": "wrong"}, {"token": "wrong too"})))
    assert "does not accept the credentials" in engine.apply(config_map("a"), retry_timeout=3600, fails=True)["msg"]
    assert len(runs()) == 2


def failing_on(*numbers):
    return SCRIPT.replace("cat ", f"case $(grep -c . runs) in {'|'.join(map(str, numbers))}) exit 1;; esac\ncat ", 1)


def test_a_plugin_that_fails_once_at_the_start_is_run_again(whoami, plugin, config, cluster):
    assert whoami(kubeconfig=config(plugin({"token": cluster.admin_token}, script=failing_on(1)))) == "admin"


@pytest.mark.parametrize("failures", [[2], [2, 3, 4]], ids=["once", "for a while"])
def test_a_plugin_that_fails_in_mid_run_is_retried(plugin, runs, config, cluster, namespace, monkeypatch, failures):
    monkeypatch.setattr(credentials, "_FAILURE_LIFETIME", 0.1)
    answers = [{"token": "revoked"}, *[{"token": cluster.admin_token}] * 4]
    engine = Engine(kubeconfig=config(plugin(*answers, script=failing_on(*failures))), namespace=namespace)
    assert engine.apply(*(config_map(f"c{index}") for index in range(20)))["summary"]["created"] == 20
    assert len(runs()) == len(failures) + 2


def test_a_plugin_may_print_yaml(as_in_kubectl, plugin, write, config, cluster):
    status = f"status:\n  token: {cluster.admin_token}\n  expirationTimestamp: {in_seconds(600)}\n"
    write("bin/answer-1", f"---\napiVersion: {API_VERSION}\nkind: ExecCredential\n{status}")
    assert as_in_kubectl(write("config", config(plugin())))["username"] == "admin"


def test_an_agent_that_the_plugin_leaves_running_is_not_waited_for(whoami, plugin, config, cluster, tmp_path):
    os.mkfifo(tmp_path / "release")
    entry = plugin({"token": cluster.admin_token}, script=f"{SCRIPT}cat ../release > /dev/null &\n")
    try:
        assert whoami(kubeconfig=config(entry)) == "admin"
    finally:
        (tmp_path / "release").write_text("")


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"script": "#!/bin/sh\necho 'run sso login' >&2; echo s3cret; exit 3"}, "exit code 3: run sso login"),
        ({"script": "#!/bin/sh\necho s3cret"}, "did not print JSON"),
        ({"script": "#!/bin/sh\necho 'token: [s3cret'"}, "did not print JSON or YAML"),
        ({"script": "#!/bin/sh\necho '{}'"}, "neither a token nor a client certificate"),
        ({"command": "no-such-plugin", "installHint": "Install it."}, "No such file or directory. Install it."),
        ({"env": [{"name": "A=B", "value": "s3cret"}]}, "cannot be run"),
        ({"command": None}, "needs a `command`"),
    ],
)
def test_a_failing_plugin_is_explained_and_nothing_is_sent_anonymously(plugin, config, proxy, settings, cause):
    engine = Engine(kubeconfig=config(plugin(**settings), server=proxy.url))
    message = engine.apply(config_map("a"), retry_timeout=3600, fails=True)["msg"]
    assert cause in message
    assert "s3cret" not in message
    assert proxy.requests == []

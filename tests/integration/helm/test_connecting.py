import base64
import json
import os

import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.cluster.errors import Cause, ClusterError
from sandbox import ConnectProxy, Gateway, Reset, Respond
from support.helm import render, write_chart

LOOKUP = '{{ (lookup "v1" "ServiceAccount" .Release.Namespace "default").metadata.uid }}'


@pytest.fixture
def chart(helm, tmp_path):
    return {"chart": write_chart(tmp_path / "shop", {"templates/NOTES.txt": LOOKUP})}


@pytest.fixture
def uid(api, namespace):
    return api.get("v1", "ServiceAccount", "default", namespace)["metadata"]["uid"]


def test_helm_connects_as_the_task_does_whatever_the_environment_says(chart, engine, cluster, uid, monkeypatch):
    pair = cluster.ca.issue("carol", groups=["system:masters"])
    parts = {"client-certificate-data": pair.cert_pem, "client-key-data": pair.key_pem}
    config = cluster.kubeconfig_for(user={key: base64.b64encode(pem).decode() for key, pem in parts.items()})
    with cluster.proxy() as other, ConnectProxy() as tunnel:
        config["clusters"][0]["cluster"].update({"proxy-url": tunnel.url, "tls-server-name": "kubernetes.default"})
        monkeypatch.setenv("KUBECONFIG", str(other.kubeconfig))
        monkeypatch.setenv("HELM_KUBEAPISERVER", other.url)
        monkeypatch.setenv("HELM_KUBECONTEXT", "other")
        assert render(engine, chart, kubeconfig=config).notes == uid
    assert tunnel.tunnels
    assert other.connections == 0


def test_an_exec_plugin_runs_once(chart, engine, cluster, uid, tmp_path):
    version = "client.authentication.k8s.io/v1"
    answer = json.dumps({"apiVersion": version, "kind": "ExecCredential", "status": {"token": cluster.admin_token}})
    script = ["-c", 'echo run >> "$0"; echo "$1"', str(tmp_path / "runs"), answer]
    config = cluster.kubeconfig_for(user={"exec": {"apiVersion": version, "command": "sh", "args": script}})
    assert render(engine, chart, kubeconfig=config).notes == uid
    assert (tmp_path / "runs").read_text() == "run\n"


def test_a_lookup_has_the_rights_of_the_impersonated_user(chart, engine, cluster):
    options = {"kubeconfig": None, "host": cluster.url, "api_key": cluster.admin_token, "ca_cert": cluster.ca_file}
    with pytest.raises(ClusterError, match=r'shop/templates/NOTES\.txt:1.*User "nobody" cannot get') as raised:
        render(engine, chart, **options, impersonate_user="nobody")
    assert raised.value.cause is Cause.FORBIDDEN


@pytest.mark.parametrize(
    ("fault", "path"), [(Reset(), None), (Respond(503), "/apis"), (Gateway(404), "/serviceaccounts/")], ids=str
)
def test_an_outage_is_transient_and_never_an_empty_lookup(chart, engine, proxy, fault, path):
    proxy.fail(fault, path_contains=path)
    with pytest.raises(ClusterError) as raised:
        render(engine, chart)
    assert raised.value.transient
    assert raised.value.cause is not Cause.KIND_NOT_SERVED


def test_nothing_is_cached_in_the_users_home(chart, helm, engine, monkeypatch):
    monkeypatch.setenv("HOME", str(helm.home))
    render(engine, chart)
    assert os.listdir(helm.home) == []

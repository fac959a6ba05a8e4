import base64
import contextlib
import json
import os

import pytest
import yaml

from ansible_collections.slipway.k8s.plugins.module_utils.cluster.session import Session
from ansible_collections.slipway.k8s.plugins.module_utils.cluster.shared_credentials import shared_credentials
from ansible_collections.slipway.k8s.plugins.module_utils.common.feedback import Feedback
from ansible_collections.slipway.k8s.plugins.module_utils.options.wait import check_wait
from ansible_collections.slipway.k8s.plugins.plugin_utils.arguments import plain
from support.objects import manifest

REVIEW = {"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"}


@pytest.fixture(autouse=True)
def bare_environment(cluster, monkeypatch, tmp_path):
    """No default may lead to a cluster or proxy of the person who runs the tests.

    The cluster comes first, because it finds its programs under the real home.
    """
    for name in list(os.environ):
        if name.startswith(("K8S_AUTH_", "KUBE")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    # Each call of the engine here stands for a playbook of its own.
    monkeypatch.setattr(shared_credentials, "_memory", None)


@pytest.fixture
def connect():
    """Gives a function that asks the server who it is talking to, over one connection as a task has it."""
    with contextlib.ExitStack() as sessions:

        def open_session(**options):
            session = Session(check_wait(plain(options)), Feedback(), concurrency=8)
            sessions.callback(session.close)
            path = "/apis/authentication.k8s.io/v1/selfsubjectreviews"
            return lambda: session.client.send("POST", path, REVIEW)[1]["status"]["userInfo"]

        yield open_session


@pytest.fixture
def whoami(connect):
    return lambda **options: connect(**options)()["username"]


@pytest.fixture
def as_in_kubectl(cluster, connect):
    """The identity for a kubeconfig file, once kubectl has been seen to get the same."""

    def identity(path):
        theirs = json.loads(cluster.kubectl("--kubeconfig", path, "auth", "whoami", "-o", "json").stdout)
        ours = connect(kubeconfig=path)()
        assert ours == theirs["status"]["userInfo"]
        return ours

    return identity


@pytest.fixture
def write(tmp_path):
    def write_file(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        content = content if isinstance(content, (str, bytes)) else yaml.safe_dump(content)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write_file


@pytest.fixture
def config(cluster):
    """A kubeconfig. Keywords, with - spelt _, change its cluster, and None removes a setting."""

    def build(user=None, **settings):
        kubeconfig = cluster.kubeconfig_for(user=user)
        entry = kubeconfig["clusters"][0]
        merged = {**entry["cluster"], **{key.replace("_", "-"): value for key, value in settings.items()}}
        entry["cluster"] = {key: value for key, value in merged.items() if value is not None}
        return kubeconfig

    return build


@pytest.fixture
def account(api, namespace):
    """Makes a service account, and gives its user name and a token."""

    def create(name):
        api.create(manifest("v1", "ServiceAccount", name, namespace=namespace))
        reply = api.request("POST", api.path("v1", "ServiceAccount", name, namespace) + "/token", {"spec": {}})
        return f"system:serviceaccount:{namespace}:{name}", reply["status"]["token"]

    return create


@pytest.fixture
def certificate_user(cluster):
    def issue(name):
        pair = cluster.ca.issue(name)
        parts = {"client-certificate-data": pair.cert_pem, "client-key-data": pair.key_pem}
        return {key: base64.b64encode(pem).decode() for key, pem in parts.items()}

    return issue

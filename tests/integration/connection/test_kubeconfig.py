"""Which cluster and which user a kubeconfig, the options and the environment stand for."""

import base64
import json
import os

import pytest
import yaml

from ansible_collections.slipway.k8s.plugins.module_utils.cluster import connection
from ansible_collections.slipway.k8s.plugins.module_utils.common.errors import InputError
from sandbox import Respond
from support.engine import Engine
from support.objects import config_map


@pytest.mark.versions
def test_a_token_identifies_its_service_account(as_in_kubectl, write, config, account):
    user, token = account("robot")
    assert as_in_kubectl(write("config", config({"token": token})))["username"] == user


@pytest.mark.versions
def test_an_inline_certificate_identifies_its_subject(as_in_kubectl, write, config, certificate_user):
    assert as_in_kubectl(write("config", config(certificate_user("carol"))))["username"] == "carol"


def test_paths_in_a_kubeconfig_are_relative_to_it(as_in_kubectl, write, config, cluster):
    pair = cluster.ca.issue("carol", groups=["crew"])
    for name, pem in {"ca.crt": cluster.ca.pem, "carol.crt": pair.cert_pem, "carol.key": pair.key_pem}.items():
        write(f"kube/pki/{name}", pem.replace(b"\n", b"\r\n"))
    user = {"client-certificate": "pki/carol.crt", "client-key": "../kube/pki/carol.key"}
    path = write("kube/config", config(user, certificate_authority="pki/ca.crt", certificate_authority_data=None))
    assert as_in_kubectl(path)["groups"] == ["crew", "system:authenticated"]


def test_a_token_file_wins_over_a_token(as_in_kubectl, write, config, account):
    user, token = account("robot")
    write("token", token + "\n")
    assert as_in_kubectl(write("config", config({"tokenFile": "token", "token": "stale"})))["username"] == user


def test_a_rotated_token_file_is_read_again_after_a_401(connect, write, config, account, proxy):
    (old_user, old_token), (new_user, new_token) = account("old"), account("new")
    ask = connect(kubeconfig=config({"tokenFile": str(write("token", old_token))}, server=proxy.url))
    assert ask()["username"] == old_user
    write("token", new_token)
    proxy.fail(Respond(401), times=1)
    assert ask()["username"] == new_user


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("dump", [yaml.safe_dump, json.dumps])
def test_a_kubeconfig_saved_on_windows_works(whoami, write, config, dump, encoding):
    assert whoami(kubeconfig=write("config", dump(config()).replace("\n", "\r\n").encode(encoding))) == "admin"


def test_of_several_files_the_first_to_set_something_wins(whoami, write, config, certificate_user, monkeypatch):
    first = {"current-context": "mine", "users": [{"name": "sandbox", "user": certificate_user("first")}]}
    second = config(certificate_user("second"))
    second["users"].append({"name": "other", "user": certificate_user("other")})
    second["contexts"].append({"name": "mine", "context": {"cluster": "sandbox", "user": "sandbox"}})
    second["contexts"][0]["context"]["user"] = "other"
    paths = [write("empty", ""), write("first", first), "/no/such/file", write("second", second)]
    joined = os.pathsep.join(map(str, paths))
    assert whoami(kubeconfig=paths) == whoami(kubeconfig=joined) == whoami(kubeconfig=[first, second]) == "first"
    assert whoami(kubeconfig=paths, context="sandbox") == "other"
    monkeypatch.setenv("KUBECONFIG", joined)
    assert whoami() == "first"


def test_each_source_of_a_connection_wins_over_those_after_it(
    whoami, write, config, certificate_user, account, cluster, monkeypatch
):
    with pytest.raises(InputError, match="No cluster to connect to"):
        whoami()
    user, token = account("pod")
    write("account/ca.crt", cluster.ca.pem)
    monkeypatch.setattr(connection, "_SERVICE_ACCOUNT", str(write("account/token", token).parent))
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", str(cluster.port))
    assert whoami() == user
    write(".kube/config", config(certificate_user("home")))
    assert whoami() == "home"
    for variable in ("KUBECONFIG", "K8S_AUTH_KUBECONFIG"):
        monkeypatch.setenv(variable, str(write(variable, config(certificate_user(variable)))))
        assert whoami() == variable
    assert whoami(cluster={"kubeconfig": config(certificate_user("cluster"))}) == "cluster"
    assert whoami(kubeconfig=config(), cluster={"kubeconfig": config(certificate_user("cluster"))}) == "admin"


def test_a_pod_works_in_its_own_namespace(write, cluster, namespace, monkeypatch):
    write("account/ca.crt", cluster.ca.pem)
    write("account/namespace", namespace)
    monkeypatch.setattr(connection, "_SERVICE_ACCOUNT", str(write("account/token", cluster.admin_token).parent))
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", str(cluster.port))
    assert Engine().apply(config_map("a"))["objects"][0]["namespace"] == namespace


def test_the_context_gives_the_default_namespace(config, namespace):
    kubeconfig = config()
    kubeconfig["contexts"][0]["context"]["namespace"] = namespace
    assert Engine(kubeconfig=kubeconfig).apply(config_map("a"))["objects"][0]["namespace"] == namespace


def test_a_named_kubeconfig_that_is_missing_does_not_lead_to_another_cluster(whoami, write, config):
    write(".kube/config", config())
    with pytest.raises(InputError, match=r"^/no/such/file: no such file, named by `kubeconfig`"):
        whoami(kubeconfig="/no/such/file")


@pytest.mark.parametrize("as_variables", [False, True])
@pytest.mark.parametrize("names", [("ca_cert", "client_cert", "client_key"), ("ssl_ca_cert", "cert_file", "key_file")])
def test_certificate_options_work_under_every_name(whoami, write, cluster, monkeypatch, names, as_variables):
    pair = cluster.ca.issue("carol")
    paths = (cluster.ca_file, write("crt", pair.cert_pem), write("key", pair.key_pem))
    options = {"host": cluster.url, **dict(zip(names, paths))}
    for name in list(options) if as_variables else ():
        monkeypatch.setenv(f"K8S_AUTH_{name.upper()}", str(options.pop(name)))
    assert whoami(**options) == "carol"


def test_an_awx_credential_needs_no_kubeconfig_and_ignores_a_broken_one(whoami, write, cluster, account, monkeypatch):
    user, token = account("awx")
    write(".kube/config", "]")
    for name, value in {"HOST": f"127.0.0.1:{cluster.port}/", "API_KEY": token, "VERIFY_SSL": "False"}.items():
        monkeypatch.setenv(f"K8S_AUTH_{name}", value)
    assert whoami() == user
    assert whoami(api_key=cluster.admin_token) == "admin"


def test_an_api_key_replaces_the_kubeconfigs_user(whoami, config, certificate_user, cluster):
    assert whoami(kubeconfig=config(certificate_user("carol")), api_key=cluster.admin_token) == "admin"
    assert whoami(kubeconfig={**config(), "users": []}, api_key=cluster.admin_token) == "admin"


def test_a_host_replaces_the_server_and_its_tls_name(whoami, config, cluster):
    assert whoami(kubeconfig=config(server="https://127.0.0.1:1", tls_server_name="old"), host=cluster.url) == "admin"


def test_a_user_and_password_are_sent_as_basic_authentication(config, proxy):
    """The API server itself no longer takes them, but gateways in front of it do."""
    basic = {"username": "jürgen", "password": "pass:word"}
    for options in ({"kubeconfig": config(basic, server=proxy.url)}, {"kubeconfig": proxy.kubeconfig, **basic}):
        proxy.clear()
        Engine().wait(readyz=True, **options)
        [header] = {request.headers["Authorization"] for request in proxy.requests}
        assert header == "Basic " + base64.b64encode("jürgen:pass:word".encode()).decode()


def test_the_kubeconfig_can_impersonate(as_in_kubectl, write, config, cluster):
    persona = {"as": "jürgen", "as-uid": "7", "as-groups": ["a", "b"], "as-user-extra": {"example.org/why": ["p", "q"]}}
    assert as_in_kubectl(write("config", config({"token": cluster.admin_token, **persona}))) == {
        "username": "jürgen",
        "uid": "7",
        "groups": ["a", "b", "system:authenticated"],
        "extra": {"example.org/why": ["p", "q"]},
    }


def test_options_and_variables_can_impersonate(connect, config, cluster, monkeypatch):
    kubeconfig = config({"token": cluster.admin_token, "as": "other", "as-groups": ["others"]})
    expected = {"username": "ida", "groups": ["a", "b", "system:authenticated"]}
    assert connect(kubeconfig=kubeconfig, impersonate_user="ida", impersonate_groups=["a", "b"])() == expected
    monkeypatch.setenv("K8S_AUTH_IMPERSONATE_USER", "ida")
    monkeypatch.setenv("K8S_AUTH_IMPERSONATE_GROUPS", "a, b")
    assert connect(kubeconfig=kubeconfig)() == expected


BROKEN = {
    "config:1: invalid YAML": lambda config: "a: b: c",
    "config: the kubeconfig is empty": lambda config: "",
    "config: not a kubeconfig": lambda config: "- a",
    "config: is encrypted with Ansible Vault": lambda config: "$ANSIBLE_VAULT;1.1;AES256\n00\n",
    "no current-context is set; give `context` (it has sandbox)": lambda config: {**config(), "current-context": ""},
    "no context is named 'prod' (it has sandbox)": lambda config: {**config(), "current-context": "prod"},
    "no user is named 'sandbox'": lambda config: {**config(), "users": None},
    "`clusters` must be a list": lambda config: {**config(), "clusters": {"a": 1}},
    "cluster 'sandbox' has no `server`": lambda config: config(server=None),
    "not a valid http or https URL": lambda config: config(server="https://127.0.0.1:port"),
    "`insecure-skip-tls-verify` must be true or false": lambda config: config(insecure_skip_tls_verify="no"),
    "certificate-authority-data of 'sandbox' is not base64": lambda config: config(certificate_authority_data="%"),
    "not a PEM certificate": lambda config: config(certificate_authority_data="aGk="),
    "gone.crt: cannot be read": lambda config: config({"client-certificate": "gone.crt"}),
    "gone.token: cannot be read": lambda config: config({"tokenFile": "gone.token"}),
    "must be given together": lambda config: config({"client-key-data": "aGk="}),
    "not a matching": lambda config: config({"client-key-data": "aGk=", "client-certificate-data": "aGk="}),
    "the token is empty, or has a line break": lambda config: config({"token": "one\ntwo"}),
    "does not accept the credentials": lambda config: config({"token": "wrong"}),
    "not an http, https or socks5 URL": lambda config: config(proxy_url="ftp://127.0.0.1:1"),
}


@pytest.mark.parametrize("cause", BROKEN)
def test_a_bad_kubeconfig_fails_both_modules_without_being_waited_out(write, config, cause):
    engine = Engine(kubeconfig=write("config", BROKEN[cause](config)), fails=True)
    assert cause in engine.apply(config_map("a"), retry_timeout=3600)["msg"]
    assert cause in engine.wait(wait_timeout=3600)["msg"]

"""TLS, proxies, and where a credential may go."""

import base64
import socket
import ssl
import sys
import tempfile

import pytest
from integration.input.web import Web

from ansible_collections.slipway.k8s.plugins.module_utils.common.errors import SlipwayError
from sandbox import CertificateAuthority, ConnectProxy, Respond
from support.engine import Engine
from support.objects import config_map, encoded

pytestmark = pytest.mark.versions


@pytest.fixture
def gateway():
    with ConnectProxy() as gateway:
        yield gateway


@pytest.fixture
def named_server(cluster, monkeypatch):
    """The environment's proxy is never used for loopback, so the server needs a name. No lookup leaves the machine."""
    resolve = socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda _host, *rest, **more: resolve("127.0.0.1", *rest, **more))
    return f"https://kubernetes.default:{cluster.port}"


def test_a_wrong_authority_fails_at_once(config, proxy):
    wrong = base64.b64encode(CertificateAuthority().pem).decode()
    engine = Engine(kubeconfig=config(server=proxy.url, certificate_authority_data=wrong), fails=True)
    assert "is not trusted" in engine.apply(config_map("a"), retry_timeout=3600)["msg"]
    assert (proxy.connections, proxy.requests) == (1, [])
    assert "is not trusted" in engine.wait(readyz=True, wait_timeout=3600)["msg"]


def test_verification_is_on_unless_it_is_turned_off(whoami, config):
    unknown, insecure = (config(certificate_authority_data=None, insecure_skip_tls_verify=on) for on in (False, True))
    assert whoami(kubeconfig=insecure) == whoami(kubeconfig=unknown, verify_ssl=False) == "admin"
    for options in ({"kubeconfig": unknown}, {"kubeconfig": insecure, "validate_certs": True}):
        with pytest.raises(SlipwayError, match="is not trusted"):
            whoami(**options)


def test_without_an_authority_the_systems_are_trusted(whoami, config, cluster, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(cluster.ca_file))
    assert whoami(kubeconfig=config(certificate_authority_data=None)) == "admin"


def test_an_authority_bundle_may_have_comments(as_in_kubectl, write, config, cluster):
    bundle = (
        "\ufeff# Zürich\n".encode() + CertificateAuthority().pem + b"subject=sandbox\n" + cluster.ca.pem + b"# end\n"
    )
    path = write("config", config(certificate_authority_data=base64.b64encode(bundle).decode()))
    assert as_in_kubectl(path)["username"] == "admin"


def test_the_tls_server_name_is_the_one_that_is_verified(whoami, config, named_server, gateway):
    unlisted = named_server.replace("kubernetes.default", "unlisted.invalid")
    assert whoami(kubeconfig=config(server=unlisted, tls_server_name="kubernetes.default")) == "admin"
    assert whoami(kubeconfig=config(tls_server_name="kubernetes.default"), proxy=gateway.url) == "admin"
    for options in ({}, {"proxy": gateway.url}):
        with pytest.raises(SlipwayError, match=r"not trusted.*unlisted\.invalid"):
            whoami(kubeconfig=config(tls_server_name="unlisted.invalid"), **options)


def test_a_key_never_has_a_name_on_disk(whoami, config, certificate_user, tmp_path, monkeypatch):
    kubeconfig, load, seen = config(certificate_user("carol")), ssl.SSLContext.load_cert_chain, []

    def load_and_look(*arguments, **options):
        seen.append(list(tmp_path.iterdir()))
        return load(*arguments, **options)

    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(ssl.SSLContext, "load_cert_chain", load_and_look)
    assert whoami(kubeconfig=kubeconfig) == "carol"
    assert seen == [[]]


def test_a_redirect_is_not_followed(engine, proxy, cluster):
    with Web(cluster.ca) as elsewhere:
        proxy.fail(Respond(307, headers={"Location": f"{elsewhere.url}/login?state=private"}))
        message = engine.apply(config_map("a"), fails=True)["msg"]
    assert f"redirects to {elsewhere.url}/login, and redirects are not followed" in message
    assert elsewhere.requests == []


@pytest.mark.parametrize("scheme", ["http://", ""])
def test_as_in_kubectl_a_kubeconfigs_token_is_not_sent_in_the_clear(write, config, cluster, scheme):
    with Web() as web:
        path = write("config", config(server=f"{scheme}127.0.0.1:{web.port}"))
        cluster.kubectl("--kubeconfig", path, "get", "--raw", "/api/v1", check=False)
        assert "is not a Kubernetes API server" in Engine(kubeconfig=path).apply(config_map("a"), fails=True)["msg"]
    agents = {(headers["User-Agent"].split("/")[0], headers["Authorization"]) for _target, headers in web.requests}
    assert agents == {("kubectl", None), ("slipway.k8s", None)}


def test_the_kubeconfigs_proxy_is_used_whatever_the_environment_says(
    as_in_kubectl, write, config, gateway, cluster, monkeypatch
):
    monkeypatch.setenv("NO_PROXY", "*")
    path = write("config", config(proxy_url=gateway.url.replace("://", "://me:p%40ss@")))
    assert as_in_kubectl(path)["username"] == "admin"
    seen = [(target, headers["Proxy-Authorization"], headers["Authorization"]) for target, headers in gateway.tunnels]
    assert seen == [(f"127.0.0.1:{cluster.port}", f"Basic {encoded('me:p@ss')}", None)] * 2


def test_the_proxy_option_wins_and_takes_headers(whoami, config, gateway, monkeypatch):
    kubeconfig = config(proxy_url="http://127.0.0.1:1")
    assert whoami(kubeconfig=kubeconfig, proxy=gateway.url, proxy_headers={"proxy_basic_auth": "a:b"}) == "admin"
    monkeypatch.setenv("K8S_AUTH_PROXY", gateway.url)
    monkeypatch.setenv("K8S_AUTH_PROXY_HEADERS_PROXY_BASIC_AUTH", "a:b")
    assert whoami(kubeconfig=kubeconfig) == whoami(kubeconfig=kubeconfig, no_proxy="127.0.0.0/8") == "admin"
    assert [headers["Proxy-Authorization"] for _target, headers in gateway.tunnels] == [f"Basic {encoded('a:b')}"] * 2


@pytest.mark.parametrize(("no_proxy", "tunnels"), [("other.example", 1), ("other.example, .default", 0)])
def test_the_environments_proxy_and_exceptions_hold(
    whoami, config, gateway, named_server, monkeypatch, no_proxy, tunnels
):
    monkeypatch.setenv("HTTPS_PROXY", gateway.url)
    monkeypatch.setenv("NO_PROXY", no_proxy)
    assert whoami(kubeconfig=config(server=named_server)) == "admin"
    assert len(gateway.tunnels) == tunnels


def test_an_https_proxy_may_have_its_certificate_from_the_clusters_authority(as_in_kubectl, write, config, cluster):
    with ConnectProxy(cluster.ca) as gateway:
        assert as_in_kubectl(write("config", config(proxy_url=gateway.url)))["username"] == "admin"
        assert len(gateway.tunnels) == 2


def test_the_systems_authorities_vouch_for_a_proxy_but_not_for_the_cluster(whoami, write, config, monkeypatch, cluster):
    company = CertificateAuthority()
    with ConnectProxy(company) as gateway:
        with pytest.raises(SlipwayError, match="not trusted"):
            whoami(kubeconfig=config(proxy_url=gateway.url))
        monkeypatch.setenv("SSL_CERT_FILE", str(write("system.pem", company.pem + cluster.ca.pem)))
        assert whoami(kubeconfig=config(proxy_url=gateway.url)) == "admin"
        other = base64.b64encode(CertificateAuthority().pem).decode()
        with pytest.raises(SlipwayError, match="not trusted"):
            whoami(kubeconfig=config(proxy_url=gateway.url, certificate_authority_data=other))


def test_an_intermediate_authority_is_enough_also_where_python_has_no_name_for_that(config, monkeypatch):
    monkeypatch.delattr(ssl, "VERIFY_X509_PARTIAL_CHAIN", raising=False)
    intermediate = CertificateAuthority(CertificateAuthority())
    with Web(intermediate) as web:
        kubeconfig = config(server=web.url, certificate_authority_data=base64.b64encode(intermediate.pem).decode())
        assert "not a Kubernetes API server" in Engine(kubeconfig=kubeconfig).apply(config_map("a"), fails=True)["msg"]


def test_a_socks_proxy_says_which_library_it_needs(whoami, config, monkeypatch):
    monkeypatch.setitem(sys.modules, "socks", None)
    monkeypatch.delitem(sys.modules, "urllib3.contrib.socks", raising=False)
    with pytest.raises(SlipwayError, match="needs the Python library PySocks"):
        whoami(kubeconfig=config(proxy_url="socks5://127.0.0.1:1"))


def test_a_proxy_that_is_down_is_named_without_its_password(config):
    engine = Engine(kubeconfig=config(), proxy="http://me:s3cret@127.0.0.1:1")
    message = engine.apply(config_map("a"), retry_timeout=0, fails=True)["msg"]
    assert "through the proxy: Connection refused" in message
    assert "s3cret" not in message

"""The provider renews with a service account's token, so that the real API server can say whose it is."""

import base64
import json
import subprocess
import sys

import pytest
import yaml
from integration.input.web import Web, answer

from ansible_collections.slipway.k8s.plugins.module_utils.common.errors import SlipwayError
from sandbox import CertificateAuthority
from support.paths import COLLECTIONS, ROOT

EXPIRED = "e30.{}.e30".format(base64.urlsafe_b64encode(b'{"exp": 1}').decode().rstrip("="))

pytestmark = pytest.mark.versions


@pytest.fixture
def provider(cluster):
    with Web(cluster.ca) as web:
        web.serve("/.well-known/openid-configuration", answer(json.dumps({"token_endpoint": f"{web.url}/token"})))
        yield web


@pytest.fixture
def oidc(provider, write, config, cluster):
    def kubeconfig(token, authority=cluster.ca.pem):
        settings = {
            "idp-issuer-url": provider.url,
            "client-id": "c",
            "id-token": token,
            "refresh-token": "first-refresh",
        }
        if authority:
            settings["idp-certificate-authority"] = write("idp.crt", authority).name
        return write("config", config({"auth-provider": {"name": "oidc", "config": settings}}))

    return kubeconfig


def test_a_valid_token_is_used_without_asking_the_provider(whoami, oidc, provider, account):
    user, token = account("person")
    assert whoami(kubeconfig=oidc(token)) == user
    assert provider.requests == []


@pytest.mark.parametrize("persist", [False, True])
def test_a_renewed_token_is_saved_only_on_request(whoami, oidc, provider, account, persist):
    user, token = account("person")
    provider.serve("/token", answer(json.dumps({"access_token": "a", "id_token": token, "refresh_token": "next"})))
    path = oidc(EXPIRED)
    expected = yaml.safe_load(path.read_text())
    assert whoami(kubeconfig=path, persist_config=persist) == user
    if persist:
        expected["users"][0]["user"]["auth-provider"]["config"].update({"id-token": token, "refresh-token": "next"})
        assert path.stat().st_mode & 0o077 == 0
    assert yaml.safe_load(path.read_text()) == expected


@pytest.mark.parametrize("authority", [None, CertificateAuthority().pem], ids=["system", "wrong"])
def test_a_provider_that_is_not_trusted_is_told_nothing(whoami, oidc, provider, authority):
    with pytest.raises(SlipwayError, match=r"auth-provider 'oidc' of user 'sandbox' failed: .*CERTIFICATE_VERIFY"):
        whoami(kubeconfig=oidc(EXPIRED, authority))
    assert provider.requests == []


def test_the_library_is_needed_for_an_auth_provider_alone(oidc, write, config):
    program = """
import sys
sys.modules["kubernetes"] = None
from support.engine import Engine
for path in sys.argv[1:]:
    result = Engine().wait(kind="Namespace", name="default", kubeconfig=path, fails=None)
    print(result["msg"] if result["failed"] else "connected")
"""
    command = [sys.executable, "-c", program, write("plain", config()), oidc(EXPIRED)]
    search_path = {"PYTHONPATH": f"{COLLECTIONS}:{ROOT / 'tests'}"}
    plain, needy = subprocess.run(
        command, env=search_path, capture_output=True, text=True, check=True
    ).stdout.splitlines()[:2]
    assert plain == "connected"
    assert f"Cannot import kubernetes in {sys.executable}" in needy

import os

import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.cluster.proxy import proxy_for


@pytest.fixture(autouse=True)
def proxy_in_the_environment(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("https_proxy", "gate:3128")


@pytest.mark.parametrize(
    ("host", "no_proxy", "is_direct"),
    [
        ("api.example.org", "", False),
        ("api.example.org", "*", True),
        ("api.example.org", "a, EXAMPLE.org", True),
        ("api.example.org", "*.example.org", True),
        ("example.org", ".example.org", False),
        ("badexample.org", "example.org", False),
        ("api.example.org:6443", "example.org:6443", True),
        ("api.example.org:6443", "example.org:443", False),
        ("10.1.2.3:6443", "10.0.0.0/8", True),
        ("10.1.2.3", "2.3,10.1.2.4", False),
        ("[fd00::1]:6443", "[fd00::1]:6443", True),
        ("[fd00::1]", "fd00::/8", True),
        ("[fd00::1:443]", "fd00::1:443", True),
        ("localhost:6443", "", True),
        ("127.0.0.2", "", True),
    ],
)
def test_exceptions_are_matched_as_go_matches_them(monkeypatch, host, no_proxy, is_direct):
    monkeypatch.setenv("NO_PROXY", no_proxy)
    assert proxy_for(f"https://{host}") == (None if is_direct else "http://gate:3128")


def test_each_scheme_has_its_own_variable():
    assert proxy_for("http://example.org") is None

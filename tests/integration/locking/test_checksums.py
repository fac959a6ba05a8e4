"""`helm.checksum` and the cache."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from integration.input.web import Web, answer

from ansible_collections.slipway.k8s.plugins.module_utils.common.checksums import checksum_of
from ansible_collections.slipway.k8s.plugins.module_utils.inputs.cache import Cache
from sandbox import ChartRepository
from support.addons import addon
from support.engine import assert_unchanged
from support.objects import config_map
from support.paths import COLLECTIONS
from support.releases import hooks_of, one_helm
from support.requirements import oci_registry

pytestmark = one_helm


@pytest.fixture
def app(app, tmp_path):
    return app.but(cache=str(tmp_path / "cache"), retry_timeout=0)


def test_the_same_archive_from_anywhere_is_no_upgrade(app, publish, shop, proxy, repository, tmp_path):
    archive = publish("1.0.0")
    checksum = checksum_of(archive.read_bytes())
    app.apply(helm=shop("1.0.0"))
    with ChartRepository() as mirror:
        sources = [
            shop(checksum=checksum),
            shop("1.0.0", checksum=checksum.upper(), repo=f"{mirror.url}/"),
            {"chart": mirror.add(archive), "checksum": checksum_of(archive.read_bytes(), "sha512:")},
            {"chart": str(archive), "checksum": checksum},
            {"chart": str(archive)},
        ]
        for source in sources:
            assert_unchanged(app, proxy, helm=source)


def test_a_chart_that_is_published_again_is_refused_until_its_checksum_is_changed(app, publish, shop, proxy, says):
    first = checksum_of(publish("1.0.0").read_bytes())
    app.apply(helm=shop("1.0.0", checksum=first))
    second = checksum_of(publish("1.0.0", "second").read_bytes())
    proxy.clear()

    message = app.apply(helm=shop("1.0.0", checksum=first), cache=None, fails=True)["msg"]

    assert f"the checksum is {second}, not the expected {first}" in message
    assert "bootstrap_lock_update" in message
    assert proxy.requests == []
    assert hooks_of(app.apply(helm=shop("1.0.0", checksum=second))) == [("pre-upgrade", "hook")]
    assert says() == "1.0.0 second"


def test_a_warm_cache_is_asked_first_and_a_damaged_copy_is_fetched_anew_or_named(
    app, publish, shop, repository, tmp_path
):
    helm = shop(checksum=checksum_of(publish("1.0.0").read_bytes()))
    app.apply(helm=helm)
    [copy] = (tmp_path / "cache").iterdir()
    repository.requests.clear()
    app.apply(helm={**helm, "values": {"tag": 2}})
    assert repository.requests == []

    copy.write_bytes(copy.read_bytes()[:100])
    app.apply(helm={**helm, "values": {"tag": 3}})
    assert checksum_of(copy.read_bytes()) == helm["checksum"]

    copy.write_bytes(b"")
    repository.failures["/index.yaml"] = [503] * 100
    assert f"Its copy {copy} is damaged" in app.apply(helm={**helm, "values": {"tag": 4}}, fails=True)["msg"]
    assert not app.apply(helm={**helm, "values": {"tag": 3}})["changed"]


def test_a_chart_that_is_missing_offline_stops_every_addon(engine, helm, namespace, shop, proxy):
    missing = {"name": "shop", "needs": ["first"], "helm": shop(checksum=checksum_of(b"")), "retry_timeout": 0}
    message = engine.addons(addon("first"), missing, defaults={"bundle_namespace": namespace}, fails=True)["msg"]
    assert message.startswith("add-on shop: chart ")
    assert "does not have it: run the playbook `lock`" in message
    assert proxy.writes() == []


def test_a_chart_in_a_registry_is_cached_too(app, publish, helm, says):
    archive = publish("1.0.0")
    with oci_registry() as registry:
        helm.run("push", archive, registry.url, "--plain-http")
        source = {"chart": f"{registry.url}/shop", "plain_http": True, "checksum": checksum_of(archive.read_bytes())}
        app.apply(helm=source, check=True)
    app.apply(helm=source)
    assert says() == "1.0.0 first"


def test_a_cache_that_cannot_be_written_is_an_error_unless_it_is_the_default(app, tmp_path, monkeypatch, helm):
    data = json.dumps(config_map("fetched")).encode()
    (tmp_path / "file").touch()
    with Web() as web:
        src = {"url": web.serve("/a", answer(data)), "checksum": checksum_of(data)}
        assert "cannot be written" in app.apply(src=src, cache=str(tmp_path / "file"), fails=True)["msg"]
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "file"))
    warnings = []
    assert Cache(None, warnings.append).fetch(checksum_of(data), lambda: data, "source") == data
    assert "cannot be written" in warnings[0]


def test_twenty_at_once_fetch_once_and_one_that_is_killed_leaves_no_half(tmp_path, helm):
    data, cache, fetches = b"content", Cache(str(tmp_path / "cache")), []
    script = (
        f"import os, sys; from {Cache.__module__} import Cache\n"
        f"Cache(sys.argv[1]).fetch({checksum_of(data)!r}, lambda: os.kill(os.getpid(), 9), 'source')"
    )
    killed = subprocess.run([sys.executable, "-c", script, cache.directory], env={"PYTHONPATH": str(COLLECTIONS)})
    assert killed.returncode == -9
    assert cache.get(checksum_of(data)) is None

    with ThreadPoolExecutor(20) as pool:
        found = list(
            pool.map(lambda _n: cache.fetch(checksum_of(data), lambda: fetches.append(1) or data, "source"), range(20))
        )

    assert (found, fetches) == ([data] * 20, [1])
    assert len(os.listdir(cache.directory)) == 1

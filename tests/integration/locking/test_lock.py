"""The playbook `lock`, and `bootstrap_lock`."""

import json
from functools import partial

import pytest
import urllib3
import yaml
from integration.input.web import Web, answer

from ansible_collections.slipway.k8s.plugins.module_utils.common.checksums import checksum_of
from ansible_collections.slipway.k8s.plugins.module_utils.common.errors import InputError
from ansible_collections.slipway.k8s.plugins.module_utils.common.feedback import Feedback
from ansible_collections.slipway.k8s.plugins.module_utils.options.addons import check_addons
from ansible_collections.slipway.k8s.plugins.plugin_utils.locking import LockUpdater
from sandbox import ChartRepository, eventually
from sandbox.chart_servers import PASSWORD, USERNAME
from support.addons import addon
from support.objects import config_map
from support.releases import one_helm
from support.requirements import oci_registry


def row_of(outcome, name):
    return next(line.split() for line in outcome.stdout.splitlines() if line.startswith(f"{name} "))


@pytest.mark.versions
@one_helm
def test_an_upgrade_is_taken_back_with_the_earlier_lock_while_the_repository_is_down(
    run, publish, shop, says, tmp_path
):
    lock = tmp_path / "cluster.lock"
    with ChartRepository() as repository, Web() as web:
        url = web.serve("/a.yaml", answer(json.dumps(config_map("fetched")).encode()))
        addons = [{"name": "shop", "helm": shop(repo=repository.url)}, {"name": "plain", "src": url}]
        publish("1.0.0", to=repository)
        run("lock", addons, "--check")
        assert not lock.exists()
        assert not (tmp_path / "cache").exists()
        run("lock", addons)
        earlier = lock.read_bytes()
        publish("1.1.0", to=repository)
        publish("2.0.0", to=repository)

        again = run("lock", addons)
        assert row_of(again, "shop") == ["shop", "shop", "^1.0", "1.0.0", "1.1.0", "2.0.0"]
        assert (again.last["changed"], lock.read_bytes()) == (False, earlier)
        run("lock", addons, bootstrap_lock_update="shop")

    run("bootstrap", addons)
    assert says() == "1.1.0 first"
    lock.write_bytes(earlier)
    assert "1.1.0 -> 1.0.0" in run("bootstrap", addons).stdout
    assert says() == "1.0.0 first"


def test_hosts_lock_their_own_versions_and_share_what_is_fetched(run, publish, shop, playbook, helm, tmp_path):
    with ChartRepository(needs_login=True) as repository, oci_registry() as registry:
        publish("1.0.0", to=repository)
        helm.run("push", publish("1.1.0", to=repository), registry.url, "--plain-http")
        login = {"repo": repository.url, "username": USERNAME, "password": PASSWORD}
        addons = [
            {"name": "shop", "helm": shop("{{ version }}", **login)},
            {"name": "oci", "helm": {"chart": f"{registry.url}/shop", "plain_http": True}},
            {"name": "url", "helm": {**login, "repo": None, "chart": f"{repository.url}/shop-1.1.0.tgz?token=s3cr3t"}},
        ]
        hosts = {f"c{number}": {"version": "1.0.0" if number else "1.1.0"} for number in range(4)}
        outcome = run("lock", addons, "-i", playbook.write("hosts.yml", {"all": {"hosts": hosts}}))

    text = (tmp_path / "cluster.lock").read_text()
    versions = {name: [each["version"] for each in own] for name, own in yaml.safe_load(text)["addons"].items()}
    assert versions == {"oci": ["1.1.0"], "shop": ["1.0.0", "1.1.0"], "url": ["1.1.0"]}
    assert repository.requests.count("/shop-1.0.0.tgz") == 1
    assert outcome.stdout.count("newest allowed") == 1
    assert row_of(outcome, "oci")[-3:] == ["1.1.0", "1.1.0", "added"]
    assert not any(secret in text + outcome.output for secret in (PASSWORD, USERNAME, "s3cr3t"))


@one_helm
def test_charts_of_one_name_from_two_repositories_are_locked_apart(run, publish, shop, tmp_path):
    lock = tmp_path / "cluster.lock"
    with ChartRepository() as other:
        first, second = (
            checksum_of(publish("1.0.0").read_bytes()),
            checksum_of(publish("1.0.0", "other", other).read_bytes()),
        )
        addons = [{"name": "a", "helm": shop()}, {"name": "b", "helm": shop(repo=other.url)}]
        run("lock", addons)
        assert [own[0]["checksum"] for own in yaml.safe_load(lock.read_text())["addons"].values()] == [first, second]

        # As release 1.2 wrote it.
        lock.write_text(lock.read_text().replace(second, first))
        assert "add-on b: chart " in run("lock", addons, fails=True).last["msg"]


def test_the_lock_has_the_tag_that_was_pulled(helm, publish, tmp_path):
    with oci_registry() as registry:
        helm.run("push", publish("v1.4.5"), registry.url, "--plain-http")
        place, http = f"http://{registry.host}/v2/charts/shop/manifests", urllib3.PoolManager()
        kind = "application/vnd.oci.image.manifest.v1+json"
        manifest = http.request("GET", f"{place}/v1.4.5", headers={"Accept": kind}).data
        assert http.request("PUT", f"{place}/1.4.5", body=manifest, headers={"Content-Type": kind}).status == 201
        chart = {"chart": f"{registry.url}/shop", "version": "1.4.5", "plain_http": True}
        [row] = lock_directly(tmp_path, {"name": "shop", "helm": chart})
    assert row["entry"]["version"] == "1.4.5"


def locker(tmp_path, *addons, answers=None, cache=None):
    given = {"addons": list(addons), "lock": str(tmp_path / "lock"), "cache": str(cache or tmp_path / "cache")}
    options = {**check_addons(given), "update": []}
    return partial(
        LockUpdater(options, None, Feedback(), {} if answers is None else answers, check=False).run, options["addons"]
    )


def lock_directly(tmp_path, *addons, **options):
    return locker(tmp_path, *addons, **options)()


@pytest.fixture
def web():
    with Web() as web:
        yield web


def test_a_second_run_keeps_the_first_ones_entry_and_a_link_stays_a_link(web, tmp_path):
    url = web.serve("/a", answer(json.dumps(config_map("a"))))
    (tmp_path / "lock").symlink_to("real.lock")
    for run in [locker(tmp_path, {"name": name, "src": url}) for name in "ab"]:
        run()
    assert list(yaml.safe_load((tmp_path / "real.lock").read_text())["addons"]) == ["a", "b"]


@pytest.mark.parametrize("reply", ["", "<html><body>Sign in</body></html>"])
def test_a_reply_with_no_objects_is_not_locked(web, tmp_path, reply):
    with pytest.raises(InputError, match=f"add-on a: {web.url}/a"):
        lock_directly(tmp_path, {"name": "a", "src": web.serve("/a", answer(reply))})
    assert not (tmp_path / "lock").exists()


@one_helm
def test_a_cached_checksum_does_not_pass_for_another_version(publish, shop, tmp_path):
    checksum = checksum_of(publish("1.0.0").read_bytes())
    publish("2.0.0")
    lock_directly(tmp_path, {"name": "shop", "helm": shop("1.0.0", checksum=checksum)})
    with pytest.raises(InputError, match="the checksum is"):
        lock_directly(tmp_path, {"name": "shop", "helm": shop("2.0.0", checksum=checksum)})


def test_each_host_gets_its_cache_filled(web, tmp_path):
    answers, src = {}, web.serve("/a", answer(json.dumps(config_map("a"))))
    for cache in (tmp_path / "one", tmp_path / "two"):
        lock_directly(tmp_path, {"name": "a", "src": src}, answers=answers, cache=cache)
        assert len(list(cache.iterdir())) == 1


def test_a_tag_with_a_build_can_be_pulled_again(helm, publish, tmp_path):
    with oci_registry() as registry:
        helm.run("push", publish("3.0.0+b1"), registry.url, "--plain-http")
        shop = {"name": "shop", "helm": {"chart": f"{registry.url}/shop:3.0.0_b1", "plain_http": True}}
        rows = [lock_directly(tmp_path, shop, cache=tmp_path / name)[0] for name in ("one", "two")]
    assert [row["change"] for row in rows] == ["added", ""]


def test_a_server_that_is_down_is_waited_for_once(web, tmp_path):
    answers = {}
    for path, retry_timeout in (("/a", 0), ("/a", 3600), ("/b", 3600)):
        src = web.serve(path, answer(status=503))
        with pytest.raises(InputError, match="HTTP 503"):
            lock_directly(tmp_path, {"name": "a", "src": src, "retry_timeout": retry_timeout}, answers=answers)
    assert [path for path, _headers in web.requests] == ["/a", "/b"]


def test_a_killed_run_writes_no_lock(playbook, web, tmp_path):
    def body():
        web.closing.wait(60)
        yield json.dumps(config_map("a")).encode()

    variables = {"bootstrap_lock": "lock", "bootstrap_addons": [{"name": "a", "src": web.serve("/a", answer(body()))}]}
    process = playbook.start("slipway.k8s.lock", "-e", f"@{playbook.write('vars.yml', variables)}")
    eventually(lambda: web.requests, timeout=60)
    process.kill()
    process.wait()
    # The worker has the same pipes, so this returns when it is gone too.
    process.communicate(timeout=30)
    assert not (tmp_path / "lock").exists()


@one_helm
def test_the_role_addon_honours_the_lock(run, publish, shop, playbook, namespace, says):
    publish("1.0.0")
    run("lock", [{"name": "shop", "helm": shop()}])
    publish("1.1.0")
    variables = {"addon_name": "shop", "addon_helm": shop(), "addon_options": {"bundle_namespace": namespace}}
    role = {"role": "slipway.k8s.addon", "addon_namespace": namespace, **variables}
    playbook.run([], "-e", "bootstrap_lock=cluster.lock", roles=[role])
    assert says() == "1.0.0 first"


def test_a_remote_base_is_named(run, playbook):
    playbook.write("overlay/kustomization.yaml", {"resources": ["../base"]})
    playbook.write("base/kustomization.yaml", {"resources": ["https://me:s3cr3t@git.example.invalid/a//b?ref=main"]})
    output = " ".join(run("lock", [{"name": "app", "kustomize": "overlay"}]).output.split())
    assert "add-on app: kustomize fetches https://git.example.invalid/a//b, which cannot be locked" in output


ENTRY = "format: 1\naddons:\n  shop:\n    - {chart: shop, asked: ^1.0, version: VERSION, checksum: 'CHECKSUM'}\n"


@pytest.fixture
def locked(engine, publish, shop, namespace, tmp_path):
    checksum = checksum_of(publish("1.0.0").read_bytes())

    def apply(text, encoding="utf-8", version="1.0.0", chart=None, **options):
        if text is not None:
            (tmp_path / "lock").write_bytes(
                text.replace("CHECKSUM", checksum).replace("VERSION", version).encode(encoding)
            )
        defaults, lock = {"bundle_namespace": namespace}, str(tmp_path / "lock")
        addons = [addon("first"), {"name": "shop", "helm": chart or shop()}]
        return engine.addons(*addons, lock=lock, cache=str(tmp_path / "cache"), defaults=defaults, **options)

    return apply


@one_helm
def test_a_lock_holds_however_it_is_saved_and_wherever_the_repository_moves(locked, shop):
    locked(ENTRY)
    for encoding in ("utf-8-sig", "utf-16"):
        assert not locked(f"# A note\n{ENTRY}".replace("\n", "\r\n"), encoding)["changed"]
    assert not locked(ENTRY, chart=shop(repo="http://127.0.0.1:1/mirror/", values={}))["changed"]
    assert "its version is 1.0.0" in locked(ENTRY, version="1.0.1", fails=True)["msg"]
    assert locked("damaged: [", state="absent")["changed"]


@one_helm
@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (None, "does not exist; run the playbook `lock`"),
        ("", "is damaged: it needs `format: 1`"),
        (f"<<<<<<< HEAD\n{ENTRY}=======\n", "is damaged: line 2 is not valid YAML. Restore it"),
        (ENTRY + ENTRY.partition("addons:\n")[2], "is damaged: line 5 repeats the key shop"),
        (ENTRY.replace("format: 1", "format: 2"), "has format 2, and this release reads up to 1; upgrade"),
        (ENTRY.replace("CHECKSUM", "sha256:abc"), "a checksum of the add-on shop is not"),
        (ENTRY.replace("^1.0", "^2.0"), "does not have the chart shop ^1.0; run the playbook `lock`"),
        (ENTRY.replace("CHECKSUM", "sha256:" + "0" * 64), "bootstrap_lock_update"),
    ],
)
def test_a_lock_that_cannot_be_used_names_the_addon_and_the_way_on(locked, proxy, text, cause):
    message = locked(text, fails=True)["msg"]
    assert message.startswith("add-on shop: ")
    assert cause in message
    assert proxy.writes() == []

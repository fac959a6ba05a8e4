import contextlib
import gzip
import json
import os
import re
import ssl
import tarfile

import pytest
from integration.input.web import Web, answer

from ansible_collections.slipway.k8s.plugins.module_utils.common.checksums import checksum_of
from ansible_collections.slipway.k8s.plugins.module_utils.common.errors import InputError
from ansible_collections.slipway.k8s.plugins.module_utils.sandbox.ports import LOOPBACK, port_of, reserve_port
from sandbox import CertificateAuthority, ChartRepository
from sandbox.chart_servers import BASIC_LOGIN, PASSWORD, USERNAME
from sandbox.server import Server, connect
from sandbox.splice import splice
from support.engine import Engine, in_background
from support.helm import render, write_chart
from support.requirements import oci_registry

LOGIN = {"username": USERNAME, "password": PASSWORD}
one_helm = pytest.mark.parametrize("helm", [4], indirect=True)


@pytest.fixture
def package(helm, tmp_path):
    return lambda version: helm.package(write_chart(tmp_path / "shop", {}, version=version, appVersion="7"))


@pytest.fixture
def authority(tmp_path):
    authority = CertificateAuthority()
    (tmp_path / "ca.pem").write_bytes(authority.pem)
    return authority


@pytest.fixture
def version(engine):
    def pulled(**helm):
        with engine.chart(helm, retry_timeout=20) as chart:
            return chart.info()["version"]

    return pulled


@pytest.fixture
def reference(engine):
    def of(**helm):
        with engine.chart(helm) as chart:
            return chart.reference()

    return of


def contents(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def test_a_directory_has_the_files_that_helm_packages(helm, engine, tmp_path):
    rules = (
        "# comment\n*.bak\n/top\ndocs/\nfiles/*.md\n  spaced  \n[^k]?.txt\n\\#*\\#\n[!a].log\n[a\\-c].ini\n[x-z].cfg\n"
    )
    names = "a.bak files/b.bak top files/top docs/a files/docs files/a.md files/deep/a.md spaced k1.txt j1.txt"
    names += " templates/#a.yaml# #b a.log b.log -.ini b.ini y.cfg w.cfg"
    files = dict.fromkeys([*names.split(), "templates/.swap", ".hidden"], "x")
    path = write_chart(tmp_path / "shop", {".helmignore": rules, **files})
    (path / "linked").symlink_to("files/deep")
    with tarfile.open(helm.package(path)) as archive, engine.chart({"chart": path}) as chart:
        assert sorted(f"shop/{name}" for name in chart.files()) == sorted(archive.getnames())


@pytest.mark.parametrize("rule", ["[a", "[]", "[a-]", "\\", "**/a"])
def test_a_rule_that_helm_cannot_read_is_named(helm, version, tmp_path, rule):
    path = write_chart(tmp_path / "shop", {".helmignore": f"*.bak\n{rule}\n"})
    assert helm.run("template", path, check=False).returncode
    with pytest.raises(InputError, match=r"\.helmignore:2: "):
        version(chart=path)


@pytest.mark.parametrize("damage", ["header", "cut header", "cut and not compressed", "no end mark"])
def test_an_archive_is_read_whole_or_refused_as_by_helm(helm, engine, tmp_path, damage):
    archive = helm.package(write_chart(tmp_path / "shop", {"templates/a.yaml": "# a"}))
    tar = gzip.decompress(archive.read_bytes())
    at = tar.rindex(b"shop/templates/a.yaml")
    variants = {
        "header": gzip.compress(tar[:at] + b"x" + tar[at + 1 :]),
        "cut header": gzip.compress(tar[: at + 100]),
        "cut and not compressed": tar[:at],
        "no end mark": gzip.compress(tar[: at + 1024]),
    }
    archive.write_bytes(variants[damage])
    is_refused = damage != "no end mark"
    assert bool(helm.run("template", archive, check=False).returncode) == is_refused
    refusal = pytest.raises(InputError, match="not a chart's archive") if is_refused else contextlib.nullcontext()
    with refusal, engine.chart({"chart": archive}) as chart:
        assert "templates/a.yaml" in chart.files()


@pytest.mark.parametrize("line", ["appVersion: 20240101.1", "appVersion: yes", "appversion: v7", "appVersion: 1.10"])
def test_a_charts_metadata_is_read_as_by_helm(helm, engine, tmp_path, line):
    files = {"Chart.yaml": f"name: shop\nversion: 1.0.0\n{line}", "templates/a.yaml": "a: <{{ .Chart.AppVersion }}>"}
    path = write_chart(tmp_path / "shop", files)
    with engine.chart({"chart": path}) as chart:
        assert f"<{chart.info()['app_version']}>" in helm.run("template", path).stdout


def test_a_url_is_asked_for_what_helm_asks_for(helm, package, version, tmp_path):
    """Without this header, some servers describe the file instead of sending it."""
    with Web() as web:
        url = web.serve("/shop.tgz", answer(package("1.0.0").read_bytes()))
        helm.run("pull", url, "--destination", tmp_path)
        version(chart=url)
    theirs, ours = (headers.get("Accept") for _path, headers in web.requests)
    assert ours == theirs


def test_a_login_follows_a_redirect_to_https_on_the_same_host(helm, package, version, authority, tmp_path):
    ca_cert = tmp_path / "ca.pem"
    with ChartRepository(needs_login=True, authority=authority) as repository, Web() as web:
        url = web.serve("/shop.tgz", answer(b"", status=301, headers={"Location": repository.add(package("1.0.0"))}))
        helm.run("pull", url, "-d", tmp_path, "--ca-file", ca_cert, "--username", USERNAME, "--password", PASSWORD)
        assert version(chart=url, ca_cert=ca_cert, **LOGIN) == "1.0.0"


def test_a_url_in_a_repository_of_the_users_gets_its_authority(helm, package, version, authority, tmp_path):
    with ChartRepository(authority=authority) as repository:
        url = repository.add(package("1.0.0"))
        helm.run("repo", "add", "mine", repository.url, "--ca-file", tmp_path / "ca.pem")
        assert version(chart=url) == "1.0.0"


@one_helm
def test_a_url_gets_the_login_of_the_nearest_repository(helm, package, version):
    with Web() as web:
        url = web.serve("/team/shop.tgz", answer(package("1.0.0").read_bytes()))
        for name, path, password in (("team", "/team", PASSWORD), ("all", "", "another")):
            web.serve(f"{path}/index.yaml", answer("apiVersion: v1"))
            helm.run("repo", "add", name, web.url + path, "--username", USERNAME, "--password", password)
        version(chart=url)
    assert web.requests[-1][1]["Authorization"] == f"Basic {BASIC_LOGIN}"


def test_values_reach_templates_as_they_do_from_helms_own_files(helm, engine, tmp_path):
    template = "{apiVersion: v1, kind: ConfigMap, metadata: {name: v}, data: {v: {{ toJson .Values | b64enc }} }}"
    path = write_chart(tmp_path / "shop", {"templates/v.yaml": template, "values.yaml": "gone: 1\nmap: {kept: 1}"})
    texts = {
        "a.yaml": "\ufeffmap: {a: 1, b: {c: 2}}\r\nlist: [1, 2]\r\nflag: yes\r\noctal: 010\r\nday: 2024-01-01\r\n",
        "empty.yaml": "# nothing\n",
        "b.yaml": 'map: {b: {d: 1.5}}\nlist: [3]\ngone: null\nbig: 12345678\ntext: "😀 \\x85\\u2028 {{ x }} a,b=c\\n"',
    }
    for name, text in texts.items():
        (tmp_path / name).write_bytes(text.encode())
    files = [tmp_path / name for name in texts]
    (ours,) = render(engine, {"chart": path, "values_files": files}).objects
    assert f"v: {ours.body['data']['v']} " in helm.run("template", path, *(f"--values={file}" for file in files)).stdout


@pytest.mark.parametrize("length", [4095, 4096])
def test_values_of_any_length_reach_the_chart(helm, engine, tmp_path, length):
    template = "{apiVersion: v1, kind: ConfigMap, metadata: {name: v}, data: {v: '{{ .Values.v }}' }}"
    values = {"v": "x" * (length - len('{"v": ""}'))}
    path = write_chart(tmp_path / "shop", {"templates/v.yaml": template})
    assert render(engine, {"chart": path, "values": values}).objects[0].body["data"] == values


@one_helm
@pytest.mark.parametrize(
    ("asked", "locked", "warns"), [("2.0.0", "", True), ("^2", "2.0.0", True), ("^1", "1.0.0", False)]
)
def test_an_outdated_subchart_is_named(helm, tmp_path, asked, locked, warns):
    lock = {"Chart.lock": json.dumps({"dependencies": [{"name": "db", "version": locked}]})} if locked else {}
    path = write_chart(tmp_path / "shop", lock, dependencies=[{"name": "db", "version": asked}])
    helm.package(write_chart(tmp_path / "db", {}, name="db")).rename(tmp_path / "db.tgz")
    (path / "charts").mkdir()
    (tmp_path / "db.tgz").rename(path / "charts/db-1.0.0.tgz")
    warnings = Engine().render(helm={"chart": str(path)}).get("warnings", [])
    assert ["db 2.0.0, but charts/ has 1.0.0" in each for each in warnings] == [True] * warns


def test_another_build_than_the_one_named_is_refused(package, version):
    with ChartRepository() as repository:
        repository.add(package("1.0.0+aws"))
        for asked in ("1.0.0", "1.0.0+aws"):
            assert version(chart="shop", repo=repository.url, version=asked) == "1.0.0+aws"
        with pytest.raises(InputError, match=r"1\.0\.0\+gcp"):
            version(chart="shop", repo=repository.url, version="1.0.0+gcp")


def index_pointing_to(web, url):
    entry = {"apiVersion": "v2", "name": "shop", "version": "1.0.0", "urls": [url]}
    web.serve("/index.yaml", answer(json.dumps({"apiVersion": "v1", "entries": {"shop": [entry]}})))
    return {"chart": "shop", "repo": web.url}


def test_an_index_may_point_into_a_registry_without_tls(helm, package, version):
    with oci_registry() as registry, Web() as web:
        helm.run("push", package("1.0.0"), registry.url, "--plain-http")
        assert version(**index_pointing_to(web, f"{registry.url}/shop:1.0.0"), plain_http=True) == "1.0.0"


def test_the_login_goes_to_a_second_host_only_if_that_is_asked_for(helm, package, version):
    with ChartRepository(needs_login=True) as archives, Web() as web:
        chart = {**index_pointing_to(web, archives.add(package("1.0.0"))), **LOGIN}
        # What the user allows for a login of their own does not hold for the task's.
        helm.run("repo", "add", "mine", web.url, "--username", USERNAME, "--password", PASSWORD, "--pass-credentials")
        assert version(chart="shop", repo=web.url) == "1.0.0"
        with pytest.raises(InputError, match=r"only with `helm\.pass_credentials`"):
            version(**chart)
        assert version(**chart, pass_credentials=True) == "1.0.0"


@one_helm
def test_an_empty_password_matters_only_to_a_pull(package, version, engine, tmp_path):
    with ChartRepository(needs_login=True) as repository:
        repository.add(archive := package("1.0.0"))
        chart = {"chart": "shop", "repo": repository.url, "checksum": checksum_of(archive.read_bytes()), **LOGIN}
        engine.defaults["cache"] = str(tmp_path / "cache")
        with pytest.raises(InputError, match="one is empty"):
            version(**{**chart, "password": ""})
        assert version(**chart) == version(**{**chart, "password": ""}) == "1.0.0"


@one_helm
def test_a_download_trusts_a_home_made_authority(package, version, tmp_path, monkeypatch):
    """From 3.13, Python's defaults refuse it. Helm accepts it."""
    authority = CertificateAuthority(is_home_made=True)
    (tmp_path / "ca.pem").write_bytes(authority.pem)

    def strict(create=ssl.create_default_context):
        context = create()
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    monkeypatch.setattr(ssl, "create_default_context", strict)
    with ChartRepository(authority=authority) as repository:
        for chart in ({"chart": repository.add(package("1.0.0"))}, {"chart": "shop", "repo": repository.url}):
            assert version(**chart, ca_cert=tmp_path / "ca.pem") == "1.0.0"


def test_a_repository_with_a_login(helm, engine, package, version, reference, authority, tmp_path):
    with ChartRepository(needs_login=True, authority=authority) as repository:
        url, _newer = repository.add(package("1.0.0")), repository.add(package("v1.1.0"))
        trusting = {"chart": "shop", "repo": repository.url + "/", "ca_cert": tmp_path / "ca.pem"}
        with engine.chart({**trusting, **LOGIN, "version": "^1"}) as chart:
            assert chart.reference() == reference(chart="shop", repo=repository.url, version="1.1.0")
            assert chart.info() == {"name": "shop", "version": "v1.1.0", "app_version": "7"}
        assert repository.requests == ["/index.yaml", "/shop-v1.1.0.tgz"]
        assert version(chart=url, ca_cert=tmp_path / "ca.pem", **LOGIN) == "1.0.0"
        with pytest.raises(InputError, match=r"401 Unauthorized.*helm\.username"):
            version(**trusting)
        with pytest.raises(InputError, match=r"not trusted.*helm\.ca_cert"):
            version(chart="shop", repo=repository.url, **LOGIN)
        with pytest.raises(InputError, match=r'"shop" matching 9\.9\.9 not found'):
            version(**trusting, **LOGIN, version="9.9.9")


def test_the_users_own_login_to_a_repository_is_used_and_left_alone(helm, package, version):
    with ChartRepository(needs_login=True) as repository:
        url = repository.add(package("1.0.0"))
        helm.run("repo", "add", "mine", repository.url, "--username", USERNAME, "--password-stdin", stdin=PASSWORD)
        repository.add(package("2.0.0"))
        before = contents(helm.home)
        pulls = [in_background(version, chart="shop", repo=repository.url, version=each) for each in ("1", "2", "1")]
        assert [pull.result() for pull in pulls] == ["1.0.0", "2.0.0", "1.0.0"]
        assert version(chart=url) == "1.0.0"
        assert contents(helm.home) == before
        with pytest.raises(InputError, match=r"mine/shop: no such file.*helm\.repo"):
            version(chart="mine/shop")


def test_transient_failures_of_a_pull_are_retried(engine, package, version):
    with ChartRepository() as repository:
        repository.add(package("1.0.0"))
        repository.failures = {"/index.yaml": [503], "/shop-1.0.0.tgz": [429]}
        assert version(chart="shop", repo=repository.url) == "1.0.0"
        assert not any(repository.failures.values())
        repository.requests.clear()
        with pytest.raises(InputError, match="404"):
            version(chart="shop", repo=f"{repository.url}/wrong")
        assert repository.requests == ["/wrong/index.yaml"]


def test_a_registry_with_a_login(helm, package, version, reference, authority, tmp_path):
    logins = helm.home / "config/registry/config.json"
    logins.parent.mkdir(parents=True)
    with oci_registry(needs_login=True, authority=authority) as registry:
        logins.write_text(json.dumps({"auths": {registry.host: {"auth": BASIC_LOGIN}}}))
        ca, chart = {"ca_cert": tmp_path / "ca.pem"}, f"{registry.url}/shop"
        pushes = [
            helm.run("push", package(each), registry.url, "--ca-file", ca["ca_cert"]) for each in ("1.0.0", "1.1.0")
        ]
        digest = re.search(r"sha256:\w+", pushes[0].stdout + pushes[0].stderr)[0]
        before = contents(helm.home)
        assert version(chart=f"{chart}@{digest}", **ca) == "1.0.0"
        assert contents(helm.home) == before
        logins.unlink()
        assert reference(chart="shop", repo=registry.url, **ca, **LOGIN) == reference(chart=f"{chart}:1.1.0")
        with pytest.raises(InputError, match=r"helm\.username"):
            version(chart=chart, version="1.0.0", **ca)
        with pytest.raises(InputError, match=r"9\.9\.9.*not found"):
            version(chart=chart, version="9.9.9", **ca, **LOGIN)


def test_a_pull_from_a_registry_outlasts_dropped_connections(helm, package, version):
    drops = [True] * 3

    def forward(client):
        if not (drops and drops.pop()):
            with connect(LOOPBACK, int(registry.host.rpartition(":")[2])) as upstream:
                splice(client, upstream)

    bound = reserve_port()
    with oci_registry() as registry, contextlib.closing(Server(bound, forward)) as front:
        helm.run("push", package("1.0.0"), registry.url, "--plain-http")
        front.listen()
        assert version(chart=f"oci://{LOOPBACK}:{port_of(bound)}/charts/shop:1.0.0", plain_http=True) == "1.0.0"
    assert not drops


def test_a_registry_without_tls(helm, package, version):
    with oci_registry(needs_login=True) as registry:
        helm.run("push", package("1.0.0"), registry.url, "--plain-http", "--username", USERNAME, "--password", PASSWORD)
        assert version(chart=f"{registry.url}/shop", plain_http=True, **LOGIN) == "1.0.0"
        # On loopback, Helm 3 does without TLS of its own accord.
        if helm.major > 3:
            with pytest.raises(InputError, match=r"helm\.plain_http"):
                version(chart=f"{registry.url}/shop", **LOGIN)


def test_a_reference_needs_no_helm_and_no_request(reference, proxy, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    first = write_chart(tmp_path / "a/shop", {"values.yaml": "a: 1"})
    second = write_chart(tmp_path / "b/shop", {"values.yaml": "a: 1", ".git/HEAD": "ref"})
    os.utime(second / "values.yaml", (0, 0))
    assert reference(chart=first) == reference(chart=second)
    (second / "values.yaml").write_text("a: 2")
    assert reference(chart=first) != reference(chart=second)
    with ChartRepository() as repository:
        registry = repository.url.replace("http", "oci")
        references = {
            reference(chart="shop", repo=repository.url, version="1.0.0"),
            reference(chart="shop", repo=repository.url, version="1.0.1"),
            reference(chart="mall", repo=repository.url, version="1.0.0"),
            reference(chart=f"{repository.url}/get?chart=a", version="1.0.0"),
            reference(chart=f"{repository.url}/get?chart=b", version="1.0.0"),
            reference(chart=f"{registry}/shop", version="1.0.0"),
            reference(chart=f"{registry}/shop@sha256:{'0' * 64}"),
        }
    assert len(references) == 7
    assert repository.requests == proxy.requests == []


def test_a_missing_or_old_helm_says_how_to_get_one(engine, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    path = write_chart(tmp_path / "shop", {})
    with engine.chart({"chart": path}) as chart:
        assert chart.crds("demo", "default") == []
    with pytest.raises(InputError, match=r"not on PATH.*helm\.sh/docs"):
        render(engine, {"chart": path})
    (tmp_path / "helm").write_text("#!/bin/sh\necho v3.16.4+g7877b45\n")
    (tmp_path / "helm").chmod(0o755)
    with pytest.raises(InputError, match=r"v3\.16\.4, which is too old.*3\.17"):
        render(engine, {"chart": path})


@one_helm
@pytest.mark.parametrize("remote_src", [False, True])
def test_archives_and_values_files_are_found_as_src_is(package, engine, monkeypatch, tmp_path, remote_src):
    package("1.0.0").rename(tmp_path / "shop.tgz")
    (tmp_path / "a,b.yaml").write_text("a: {b: 1, c: 1}")
    monkeypatch.chdir(tmp_path)
    helm = {"chart": "shop.tgz", "values_files": "a,b.yaml", "values": {"a": {"c": None}}}
    with engine.chart(helm, remote_src=remote_src) as chart:
        assert (chart.info()["version"], chart.values) == ("1.0.0", {"a": {"b": 1, "c": None}})


@pytest.mark.parametrize(
    ("helm_option", "message"),
    [
        ({"chart": "."}, "is not a chart: it has no Chart.yaml"),
        ({"chart": "list.yaml"}, "list.yaml: is not a chart's archive"),
        ({"chart": "shop", "values_files": ["list.yaml"]}, "list.yaml:1: expected a mapping"),
        ({"chart": "shop", "values_files": ["none.yaml"]}, "none.yaml: no such file"),
        ({"chart": "shop", "version": "2.0.0"}, "its version is 1.0.0, but `helm.version` is 2.0.0"),
    ],
)
def test_bad_local_input_is_named(reference, monkeypatch, tmp_path, helm_option, message):
    write_chart(tmp_path / "shop", {})
    (tmp_path / "list.yaml").write_text("- a")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=re.escape(message)):
        reference(**helm_option)


def redirect(url):
    return answer(status=302, headers={"Location": url})


@pytest.mark.parametrize("path", ["/index.yaml", "/shop.tgz"])
@pytest.mark.parametrize("has_tls", [False, True])
@one_helm
def test_a_repositorys_login_does_not_follow_a_redirect_elsewhere(package, version, authority, tmp_path, path, has_tls):
    with Web(authority) as web, Web(authority if has_tls else None) as other:
        web.serve("/shop.tgz", answer(package("1.0.0").read_bytes()))
        chart = {**index_pointing_to(web, "shop.tgz"), **LOGIN, "ca_cert": tmp_path / "ca.pem"}
        web.serve(path, redirect(other.serve(path, web.next_answer(path))))
        with contextlib.nullcontext() if has_tls else pytest.raises(InputError, match="less secure"):
            assert version(**chart) == "1.0.0"
    assert [headers["Authorization"] for _path, headers in other.requests] == ([None] if has_tls else [])
    assert {headers["Authorization"] for _path, headers in web.requests} == {f"Basic {BASIC_LOGIN}"}


@one_helm
def test_a_login_is_never_passed_from_https_to_http(package, version, authority, tmp_path):
    with Web(authority) as web, Web() as plain:
        chart = index_pointing_to(web, plain.serve("/shop.tgz", answer(package("1.0.0").read_bytes())))
        assert version(**chart, **LOGIN, ca_cert=tmp_path / "ca.pem", pass_credentials=True) == "1.0.0"
    assert [headers["Authorization"] for _path, headers in plain.requests] == [None]


def test_the_version_is_the_one_that_helm_pulls(helm, package, version):
    with ChartRepository() as repository:
        for each in ("1.0.0+a", "1.0.0+b", "1.10.0", "1.9.0", "2.0.0-rc.1"):
            repository.add(package(each))
        for asked in ("", "1.0.0+a", "1.0.0+b", "~1.9", ">1.0.0-0"):
            shown = helm.run("show", "chart", "shop", "--repo", repository.url, f"--version={asked}").stdout
            assert f"version: {version(chart='shop', repo=repository.url, version=asked)}\n" in shown


@pytest.mark.parametrize("flags", [("--ca-file", "ca.pem"), ("--insecure-skip-tls-verify",)])
@one_helm
def test_the_users_trust_in_a_repository_applies(helm, package, version, authority, tmp_path, monkeypatch, flags):
    monkeypatch.chdir(tmp_path)
    with ChartRepository(authority=authority) as repository:
        repository.add(package("1.0.0"))
        helm.run("repo", "add", "mine", repository.url, *flags)
        assert version(chart="shop", repo=repository.url) == "1.0.0"

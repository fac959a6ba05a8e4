"""Archives as servers really send them, values files as people really save them, and charts inside kustomize."""

import os

import pytest
from integration.input.web import Web, answer

from ansible_collections.slipway.k8s.plugins.module_utils.common.checksums import checksum_of
from support.engine import actions
from support.objects import config_map
from support.releases import Chart, one_helm


@pytest.fixture
def web():
    with Web() as web:
        yield web


@pytest.fixture
def archive(app, helm):
    return helm.package(app.templates(config_map("member"))).read_bytes()


@one_helm
def test_an_archive_may_be_labelled_as_compressed_for_the_way(release, web, archive):
    url = web.serve("/app.tgz", answer(archive, headers={"Content-Encoding": "gzip"}))
    assert actions(release.apply(helm={"chart": url, "checksum": checksum_of(archive)})) == {"member": "created"}


@one_helm
def test_a_redirect_keeps_the_login_on_the_same_server_only(release, web, archive):
    with Web() as other:
        last = other.serve("/last", answer(archive))
        second = web.serve("/second", answer(b"", status=302, headers={"Location": last}))
        first = web.serve("/first", answer(b"", status=302, headers={"Location": second}))
        release.apply(helm={"chart": first, "username": "me", "password": "secret"})
    assert [["Authorization" in headers for _path, headers in each.requests] for each in (web, other)] == [
        [True, True],
        [False],
    ]


def test_a_values_file_with_several_documents_is_read_as_by_helm_or_refused(release, app, helm, tmp_path, live):
    (tmp_path / "values.yaml").write_text("a: first\n---\na: second\n")
    app.templates(config_map("member", {"a": "{{ .Values.a }}"}))
    theirs = helm.run("template", app, "--values", tmp_path / "values.yaml").stdout

    result = release.apply(helm=app(values_files=[str(tmp_path / "values.yaml")]), fails="first" in theirs)

    if result["failed"]:
        assert "values.yaml: has several documents" in result["msg"]
    else:
        assert live(config_map("member"))["data"]["a"] in theirs


@pytest.mark.parametrize("helm", [3], indirect=True)
def test_a_kustomization_may_use_charts_if_allowed(engine, helm, cluster, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{cluster.bin}{os.pathsep}{os.environ['PATH']}")
    Chart(tmp_path / "charts" / "app").templates(config_map("{{ .Release.Name }}")).write("values.yaml", {})
    (tmp_path / "kustomization.yaml").write_text("helmCharts: [{name: app, releaseName: shop}]")

    assert "set `kustomize_helm: true`" in engine.apply(kustomize=str(tmp_path), fails=True)["msg"]
    assert actions(engine.apply(kustomize=str(tmp_path), kustomize_helm=True)) == {"shop": "created"}

import base64

import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.cluster.errors import Cause, ClusterError
from support.helm import write_chart
from support.objects import config_map, unique

FACTS = """apiVersion: v1
kind: ConfigMap
metadata: {name: facts}
data:
  found: {{ dig "data" "a" "nothing" (lookup "v1" "ConfigMap" .Release.Namespace "facts") | quote }}
  missing: {{ lookup "v1" "Secret" .Release.Namespace "missing" | toJson | quote }}
  minor: {{ .Capabilities.KubeVersion.Minor | quote }}
  kinds: "{{ .Capabilities.APIVersions.Has "apps/v1/Deployment" }} {{ .Capabilities.APIVersions.Has "v1/Pod" }}"
  boats: "{{ .Capabilities.APIVersions.Has "rendering.example.org/v1/Boat" }}"
  release: "{{ .Release.Name }} {{ .Release.IsUpgrade }}"
"""
PASSWORD = (
    '{{ define "password" }}{{ $_ := set .Values "p" (.Values.p | default (randAlpha 20)) }}{{ .Values.p }}{{ end }}'
)
SECRET = '{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {p: {{ include "password" . }} }}'
BOAT = {"apiVersion": "rendering.example.org/v1", "kind": "Boat", "metadata": {"name": "b"}}


def crd(kind):
    spec = {"group": "rendering.example.org", "names": {"kind": kind}, "versions": [{"name": "v1", "served": True}]}
    head = {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition"}
    return {**head, "metadata": {"name": kind.lower()}, "spec": spec}


@pytest.mark.parametrize("is_upgrade", [False, True])
def test_a_render_sees_the_cluster_and_has_its_own_notes(helm, engine, proxy, cluster, namespace, tmp_path, is_upgrade):
    engine.apply({**config_map("facts"), "data": {"a": "theirs"}})
    proxy.clear()
    notes = 'Log in with {{ include "password" . }}{{ .Values.unset }}\n---\n"é"\n'
    templates = {"facts.yaml": FACTS, "_p.tpl": PASSWORD, "secret.yaml": SECRET, "NOTES.txt": notes}
    path = write_chart(tmp_path / "shop", {f"templates/{name}": text for name, text in templates.items()})
    with engine.chart({"chart": path}) as chart:
        (secret, facts), notes = chart.render("web", namespace, is_upgrade=is_upgrade, checked=True)
    assert facts.source == "chart shop/templates/facts.yaml"
    assert facts.body["data"] == {
        "found": "theirs",
        "missing": "{}",
        "minor": cluster.version.partition(".")[2],
        "kinds": "true true",
        "boats": "false",
        "release": f"web {str(is_upgrade).lower()}",
    }
    assert notes == f'Log in with {base64.b64decode(secret.body["data"]["p"]).decode()}\n---\n"é"'
    assert {request.method for request in proxy.requests} == {"GET"}


def test_a_render_reads_once_what_it_looks_up_again(helm, engine, proxy, namespace, tmp_path):
    engine.apply(config_map("there"))
    proxy.clear()
    lookups = "".join(
        f'{{{{ lookup "v1" "ConfigMap" .Release.Namespace "{each}" | empty }}}} ' for each in ("there", "no")
    )
    with engine.chart({"chart": write_chart(tmp_path / "shop", {"templates/NOTES.txt": lookups * 2})}) as chart:
        assert chart.render("web", namespace, is_upgrade=False, checked=True).notes.split() == ["false", "true"] * 2
    assert [each.path.rpartition("/")[2] for each in proxy.requests if "/configmaps/" in each.path] == ["there", "no"]


def test_a_kind_that_is_not_served_needs_an_unchecked_render(helm, engine, cluster, namespace, tmp_path):
    path = write_chart(tmp_path / "shop", {"templates/facts.yaml": FACTS, "templates/boat.yaml": BOAT})
    with engine.chart({"chart": path}) as chart:
        with pytest.raises(ClusterError, match="Boat") as raised:
            chart.render("web", namespace, is_upgrade=False, checked=True)
        facts, boat = chart.render("web", namespace, is_upgrade=False, checked=False, extra_crds=[crd("Boat")]).objects
    assert raised.value.cause is Cause.KIND_NOT_SERVED
    assert boat.body == BOAT
    data = facts.body["data"]
    assert (data["minor"], data["kinds"], data["boats"]) == (cluster.version.partition(".")[2], "true true", "true")


def test_an_unchecked_render_can_look_up_a_kind_that_is_not_served_yet(helm, engine, namespace, tmp_path):
    path = write_chart(
        tmp_path / "shop", {"templates/NOTES.txt": '{{ lookup "no.example.org/v1" "Boat" "" "" | len }}'}
    )
    with engine.chart({"chart": path}) as chart:
        assert chart.render("web", namespace, is_upgrade=False, checked=False) == ([], "0")


def test_crds_obey_the_conditions_of_subcharts_and_need_no_template(helm, engine, tmp_path):
    needs = [{"name": name, "version": "1.0.0", "condition": f"{name}.enabled"} for name in ("packed", "unused")]
    broken = {"templates/a.yaml": '{{ fail "needs the cluster" }}'}
    path = write_chart(tmp_path / "shop", {"crds/a.yaml": crd("Own"), **broken}, dependencies=needs)
    write_chart(path / "charts/unused", {"crds/a.yaml": crd("Unused")})
    packed = write_chart(tmp_path / "packed", {"crds/a.yaml": crd("Packed"), **broken})
    helm.run("package", packed, "--destination", path / "charts")
    with engine.chart({"chart": path, "values": {"unused": {"enabled": False}}}) as chart:
        found = {each.body["metadata"]["name"]: each.source for each in chart.crds("web", unique())}
    assert found == {"own": "chart shop/crds/a.yaml", "packed": "chart shop/charts/packed/crds/a.yaml"}

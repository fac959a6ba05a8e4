"""What a list of add-ons shares: default values, optional files and patches, logins, and the override."""

import json

import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.sandbox.certificates import CertificateAuthority
from sandbox import ChartRepository
from sandbox.chart_servers import PASSWORD, USERNAME
from support.addons import addon, column
from support.engine import Engine
from support.objects import claim, config_map
from support.releases import Chart, hook, hooks_of, one_helm


@pytest.fixture
def fleet(engine, namespace):
    return engine.but(defaults={"bundle_namespace": namespace})


@pytest.fixture
def chart(helm, tmp_path):
    return Chart(tmp_path / "app").templates(config_map("says", {"values": "{{ toJson .Values | b64enc }}"}))


@pytest.fixture
def values(proxy, namespace):
    options = {"name": "app", "bundle_namespace": namespace, "include_values": True}
    return lambda: Engine(kubeconfig=proxy.kubeconfig).bundle_info(**options)["bundles"][0]["values"]


@one_helm
def test_values_are_layered_from_the_defaults_over_the_files_to_the_override(fleet, chart, values, tmp_path, namespace):
    def file(name, **content):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(json.dumps({"from": content}))
        return str(tmp_path / name)

    def layer(name, keys):
        return dict.fromkeys(keys, name)

    file("empty/.gitkeep")
    file("more/2.yaml", **layer("second match", "def"))
    file("more/1.yaml", **layer("first match", "cdef"))
    optional = [
        {"path": str(tmp_path / name), "optional": True} for name in ("none.yaml", "none/*.yaml", "empty", "more/*")
    ]
    shared = {
        "values_files": file("all.yaml", **layer("default file", "abcdef")),
        "values": {"from": layer("default", "bcdef")},
    }
    own = chart({"from": layer("own", "ef")}, values_files=optional)

    fleet.addons(
        {"name": "app", "helm": own},
        addon("plain"),
        defaults={"bundle_namespace": namespace, "helm": shared},
        override={"helm": {"values": {"from": {"f": "override"}}}},
    )

    assert list(values()["from"].values()) == [
        "default file",
        "default",
        "first match",
        "second match",
        "own",
        "override",
    ]


@one_helm
def test_a_file_that_is_not_optional_or_is_a_broken_link_fails(app, chart, tmp_path):
    (tmp_path / "link.yaml").symlink_to("gone.yaml")
    for item in (str(tmp_path / "none/*.yaml"), {"path": str(tmp_path / "link.yaml"), "optional": True}):
        assert "no such file" in app.apply(helm=chart(values_files=[item]), fails=True)["msg"]


def test_an_optional_patch_may_match_nothing(fleet, live, namespace):
    patch = {"name": "a", "merge": {"data": {"key": "patched"}}}
    addons = addon("a"), addon("b")
    fleet.addons(*addons, defaults={"bundle_namespace": namespace, "patches": [patch]}, fails=True)
    fleet.addons(*addons, defaults={"bundle_namespace": namespace, "patches": [{**patch, "optional": True}]})
    assert [live(config_map(name))["data"]["key"] for name in "ab"] == ["patched", "value"]


def test_the_override_reaches_only_the_selected_add_ons(fleet, live):
    fleet.addons(
        addon("a", config_map("a"), claim("a")), addon("b", config_map("b"), claim("b")), override={"wait": False}
    )
    emptied = addon("a"), addon("b", needs=["a"])

    result = fleet.addons(*emptied, only=["b"], with_needs=False, override={"allow_data_loss": True})

    assert column(result["addons"], "pruned") == {"a": 0, "b": 1}
    assert not fleet.addons(*emptied)["changed"]
    assert live(claim("a"))


@one_helm
@pytest.mark.parametrize("override", [{"helm": {"refresh": True}}, {"helm": {"hooks": False}}, {"adopt": "always"}])
def test_the_next_run_without_the_override_is_unchanged(fleet, chart, proxy, override):
    chart.write("templates/hooks.yaml", hook(config_map("hook"), "pre-install,pre-delete"))
    app = {"name": "app", "helm": chart()}
    [first] = fleet.addons(app, override=override)["addons"]
    assert bool(hooks_of(first)) == (override.get("helm") != {"hooks": False})
    proxy.clear()

    assert not fleet.addons(app)["changed"]

    assert proxy.writes() == []
    [removed] = fleet.addons({"name": "app", "state": "absent"})["addons"]
    assert hooks_of(removed) == [("pre-delete", "hook")]


@one_helm
def test_a_teardown_turns_hooks_off_without_naming_the_chart(app, chart):
    app.apply(helm=chart.write("templates/hooks.yaml", hook(config_map("hook"), "pre-delete"))())
    assert hooks_of(app.apply(helm={"hooks": False}, state="absent")) == []


@one_helm
def test_a_login_has_its_authority_and_is_not_shown(helm, run, chart, tmp_path, live):
    authority = CertificateAuthority()
    (tmp_path / "ca.pem").write_bytes(authority.pem)
    with ChartRepository(needs_login=True, authority=authority) as repository:
        repository.add(helm.package(chart))
        logins = [{"url": repository.url, "username": USERNAME, "password": PASSWORD, "ca_cert": "ca.pem"}]
        addons = [{"name": "app", "helm": {"repo": repository.url, "chart": "app"}}]
        outcome = run("bootstrap", addons, "-vvv", bootstrap_logins=logins)
    assert live(config_map("says"))
    assert PASSWORD.partition("/")[0] not in outcome.output


@pytest.mark.versions
def test_a_lookup_finds_a_file_beside_the_list(playbook, namespace, live):
    playbook.write("site/beside.txt", "found")
    body = config_map("a", {"key": "{{ lookup('file', bootstrap_dir ~ '/beside.txt') }}"})
    playbook.write(
        "other/first.yml", {"bootstrap_addon_defaults": {"namespace": namespace, "bundle_namespace": namespace}}
    )
    playbook.write("site/cluster.yml", {"bootstrap_addons": [addon("a", body)]})

    playbook.run_file("slipway.k8s.bootstrap", "-e@other/first.yml", "-e@site/cluster.yml")

    assert live(body)["data"] == {"key": "found"}
    playbook.write("site/group_vars/all/addons.yml", {"bootstrap_addons": [addon("a", body)]})
    inventory = playbook.write("site/hosts.yml", {"all": {"hosts": {"a": {"ansible_connection": "local"}}}})
    playbook.run_file("slipway.k8s.drift", "-e@other/first.yml", "-i", inventory)


@one_helm
def test_a_template_in_a_directory_of_values_is_rendered_in_its_turn(helm, run, tmp_path, live):
    chart = Chart(tmp_path / "app").templates(config_map("says", {"key": "{{ .Values.a }} {{ .Values.b }}"}))
    (tmp_path / "values").mkdir()
    for name, text in {"1.yaml": "a: one", "2.yaml.j2": "a: '{{ 1 + 1 }}'\nb: two", "3.yaml": "b: three"}.items():
        (tmp_path / "values" / name).write_text(text)
    run("bootstrap", [{"name": "app", "helm": chart(values_files=["values"])}])
    assert live(config_map("says"))["data"] == {"key": "2 three"}

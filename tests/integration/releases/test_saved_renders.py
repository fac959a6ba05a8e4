"""Saved renders and restart marks that a release wrote, in a process of its own, are read whole by this code."""

import base64
import random

import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.common.checksums import checksum_of
from support.engine import Engine, actions, assert_unchanged
from support.objects import config_map, deployment, job, manifest, secret
from support.playbook import Playbook
from support.released import install_release
from support.releases import Chart, hook, hooks_of, names, never_the_same, one_helm, pods_and_secrets, saved_render

pytestmark = [pytest.mark.slow, one_helm]


@pytest.fixture(params=["1.1.0", "1.2.0"])
def released(request, tmp_path, cluster, helm, namespace):
    """Runs `apply` of the release, once for each set of options."""
    install_release(request.param, tmp_path / "release")
    playbook = Playbook(tmp_path, KUBECONFIG=cluster.kubeconfig, ANSIBLE_COLLECTIONS_PATH=tmp_path / "release")
    shared = {"bundle": "app", "namespace": namespace, "bundle_namespace": namespace, "prune": True}
    return lambda fails=False, **options: playbook.run([{"slipway.k8s.apply": {**shared, **options}}], fails=fails)


@pytest.fixture
def chart(tmp_path):
    hooks = [hook(config_map(event), event, policy="hook-succeeded") for event in ("pre-upgrade", "pre-delete")]
    return Chart(tmp_path / "app").templates(*never_the_same(), *hooks)


def test_a_render_in_several_parts_is_unchanged_mends_upgrades_and_tears_down(
    released, app, chart, api, namespace, proxy
):
    noise = random.Random(1)
    large = (config_map(f"n{n}", {"noise": base64.b64encode(noise.randbytes(400_000)).decode()}) for n in range(3))
    released(helm=chart.write("templates/large.yaml", *large)())
    assert len(saved_render(api, namespace)) > 1
    before = [content for _uid, content in pods_and_secrets(api, namespace).values()]

    assert_unchanged(app, proxy, helm=chart())
    api.delete("v1", "Secret", "login", namespace)
    assert actions(app.apply(helm=chart()))["login"] == "created"
    assert [content for _uid, content in pods_and_secrets(api, namespace).values()] == before
    assert hooks_of(app.apply(helm=chart({"tag": 2}), check=True)) == [("pre-upgrade", "pre-upgrade")]
    assert hooks_of(app.apply(state="absent")) == [("pre-delete", "pre-delete")]
    assert names(api, "Secret", namespace) == names(api, "ConfigMap", namespace) == set()


def test_an_install_that_the_release_left_unfinished_keeps_its_password(released, app, chart, live):
    chart.write("templates/check.yaml", hook(job("check", "failed"), "post-install"))
    released(helm=chart(), fails=True)
    password = live(secret("login", {}))["data"]

    assert actions(app.apply(helm=chart(hooks=False))) == {"login": "unchanged", "web": "unchanged"}
    assert live(secret("login", {}))["data"] == password


def test_a_chart_of_the_release_shows_its_version_and_is_not_upgraded_by_a_checksum(
    released, app, chart, helm, repository, proxy, namespace
):
    archive = helm.package(chart)
    repository.add(archive)
    remote = {"repo": repository.url, "chart": "app", "version": "1.0.0"}
    released(helm=remote)

    asked = {"name": "app", "bundle_namespace": namespace, "include_values": True}
    [bundle] = Engine(kubeconfig=proxy.kubeconfig).bundle_info(**asked)["bundles"]
    assert (bundle["values"], bundle["origin"]) == (None, None)
    assert (
        "  values: the earlier ones are unknown" in app.apply(helm={**remote, "values": {"tag": 2}}, check=True)["plan"]
    )
    assert (bundle["chart"]["version"], bundle["state"], bundle["objects"]) == ("1.0.0", "deployed", 2)
    assert_unchanged(app, proxy, helm={**remote, "checksum": checksum_of(archive.read_bytes())})


def test_the_restart_marks_of_the_release_roll_nothing(released, app, proxy):
    sources = [{"configMapRef": {"name": "settings"}}, {"secretRef": {"name": "token"}}]
    web = deployment("web", replicas=0, container={"envFrom": sources})
    bodies = [config_map("settings"), secret("token", {"key": "value"}), web]
    released(definition=bodies, restart_on_change=True)

    assert_unchanged(app, proxy, *bodies, restart_on_change=True)


def policy(name, label):
    return manifest("networking.k8s.io/v1", "NetworkPolicy", name, spec={"podSelector": {"matchLabels": {label: None}}})


@pytest.mark.parametrize("released", ["1.1.0"], indirect=True)
def test_a_blank_that_the_release_dropped_is_put_in_where_no_pod_must_restart(
    released, app, chart, live, api, namespace
):
    web = deployment("api", replicas=0)
    web["spec"]["selector"]["matchLabels"]["tier"] = web["spec"]["template"]["metadata"]["labels"]["tier"] = None
    sealed = config_map("sealed", {"key": "value", "blank": None}, immutable=True)
    released(helm=chart.templates(web, sealed, policy("team", "team"), policy("tier", "tier"))())
    before = pods_and_secrets(api, namespace)

    for check in (True, False):
        result = app.apply(helm=chart(), check=check)
        assert ([name for name, action in actions(result).items() if action != "unchanged"], hooks_of(result)) == (
            ["team"],
            [],
        )
        assert "of NetworkPolicy tier; `refresh: true`" in result["warnings"][0]

    assert pods_and_secrets(api, namespace) == before
    assert app.apply(helm=chart(refresh=True))["warnings"] == []
    assert live(policy("tier", "tier"))["spec"]["podSelector"] == {"matchLabels": {"tier": ""}}
    assert live(web)["spec"]["template"]["metadata"]["labels"]["tier"] == ""


def test_a_render_of_the_release_keeps_a_rotated_password_and_its_heading(released, app, chart, edit, proxy, tmp_path):
    password = '{{ dig "data" "password" (randAlphaNum 8 | b64enc) (lookup "v1" "Secret" .Release.Namespace "kept") }}'
    kept = manifest("v1", "Secret", "kept", data={"password": password})
    (tmp_path / "values.yaml").write_text("USER-SUPPLIED VALUES:\ntag: 2\n")
    helm = chart.write("templates/kept.yaml", kept)(values_files=[str(tmp_path / "values.yaml")])
    released(helm=helm)
    assert_unchanged(app, proxy, helm=helm)

    edit(kept, {"data": {"password": "cm90YXRlZA=="}})

    result = app.apply(helm=helm)
    assert not result["changed"], (result["msg"], actions(result))

"""The module and the lookup `info`."""

import base64
import getpass

import pytest

from sandbox import Gateway, Respond, eventually
from support.objects import CustomKind, config_map, manifest, secret, unique


def names(result):
    return [each["metadata"]["name"] for each in result["resources"]]


def test_objects_are_read_by_name_by_selector_and_as_a_list(engine, api, proxy, namespace):
    engine.apply(secret("a", {}, labels={"app": "web"}), secret("b", {}, finalizers=["example.org/hold"]))
    api.delete("v1", "Secret", "b", namespace)
    proxy.clear()

    assert names(engine.info(kind="Secret", name="b")) == ["b"]
    assert names(engine.info(kind="secrets", label_selectors=["app=web"], check=True)) == ["a"]
    assert names(engine.info(kind="Secret", name="c")) == []
    whole = engine.info(kind="Secret")
    assert [(each["apiVersion"], each["kind"]) for each in whole["resources"]] == [("v1", "Secret")] * 2
    assert (whole["changed"], whole["warnings"], proxy.writes()) == (False, [], [])


@pytest.mark.parametrize(
    ("api_version", "kind", "warns"),
    [("no.example.org/v1", "Gone", False), (None, "Secert", True), ("v1", "Job", True)],
)
def test_a_kind_that_is_not_served_has_no_objects(engine, api_version, kind, warns):
    result = engine.info(api_version=api_version, kind=kind)
    assert (result["resources"], bool(result["warnings"])) == ([], warns)
    assert engine.delete(api_version=api_version, kind=kind, name="a", fails=warns)["summary"]["absent"] == (not warns)


@pytest.mark.parametrize("task", ["info", "delete"])
def test_an_empty_variable_widens_nothing(engine, proxy, task):
    empties = {"name": ["", None], "kind": ["", None], "label_selectors": ["", [], [" "], None]}
    for option, values in {**empties, "field_selectors": ["", [], None]}.items():
        for value in values:
            given = {"kind": "ConfigMap", "field_selectors": ["metadata.name!=a"], option: value}
            assert f"`{option}`" in getattr(engine, task)(**given, fails=True)["msg"]
    assert proxy.requests == []


@pytest.mark.parametrize("task", ["info", "delete"])
@pytest.mark.parametrize("path", ["/", "/apis", "/deployments"])
def test_a_gateways_404_is_not_an_empty_list(engine, proxy, task, path):
    proxy.fail(Gateway(), path_contains=path)
    for selection in ({"name": "web"}, {"label_selectors": ["a"], "api_version": "apps/v1"}):
        result = getattr(engine, task)(kind="Deployment", **selection, retry_timeout=0, fails=True)
        assert "API server" in result["msg"]


def test_transient_errors_are_retried(engine, proxy):
    engine.apply(config_map("a"))
    for task in (engine.info, engine.delete):
        faults = [Respond(503, "starting"), Gateway()]
        proxy.intercept(lambda request, due=faults: due.pop() if due and request.path.endswith("/a") else None)
        assert "1 object" in task(kind="ConfigMap", name="a")["msg"]
        assert faults == []


def test_text_in_secrets_is_decoded_and_other_bytes_are_left(engine):
    values = {"text": "gr\u00fc\u00df\r\n".encode(), "empty": b"", "keystore": b"\xff\x00\xfe"}
    data = {key: base64.b64encode(value).decode() for key, value in values.items()}
    engine.apply(manifest("v1", "Secret", "a", data=data))

    result = engine.info(kind="Secret", decode_secrets=True)

    assert result["resources"][0]["stringData"] == {"text": "gr\u00fc\u00df\r\n", "empty": ""}
    assert result["resources"][0]["data"] == data
    assert "keystore" in result["warnings"][0]
    assert "stringData" not in engine.info(kind="Secret")["resources"][0]


def test_a_kind_in_two_groups_is_read_with_a_warning_and_not_deleted(engine, live):
    kind = unique("Twin").replace("-", "")
    twins = [CustomKind(kind), CustomKind(kind)]
    engine.apply(*(body for twin in twins for body in (twin.definition, twin("a"))))
    versions = [twin("a")["apiVersion"] for twin in twins]

    (warning,) = eventually(lambda: [each for each in engine.info(kind=kind)["warnings"] if "several" in each])
    refusal = engine.delete(kind=kind, name="a", fails=True)["msg"]

    assert all(version in warning and version in refusal for version in versions)
    assert engine.info(kind=kind, api_version=versions[0])["warnings"] == []
    engine.delete(kind=kind, api_version=versions[0], name="a")
    assert [bool(live(twin("a"))) for twin in twins] == [False, True]


def test_text_from_the_cluster_is_never_templated(playbook, api, namespace):
    data = {"sum": "{{ 6 * 7 }}", "broken": "{% if", "list": "[1, 2]"}
    for name in ("a", "b"):
        api.create(config_map(name, data, namespace=namespace, labels={"app": "web"}))
    as_module = {"become": True, "become_method": "su", "become_user": getpass.getuser()}
    query = f"query('slipway.k8s.info', kind='cm', namespace='{namespace}', name=omit, label_selectors='app=web')"
    uses = ["here.resources[0].data", "there.resources[0].data", "lazy[0].data", "fact"]
    tasks = [
        {"slipway.k8s.info": {"kind": "cm", "name": "a"}, "register": "here"},
        {"slipway.k8s.info": {"kind": "cm", "name": "a"}, "register": "there", **as_module},
        {"ansible.builtin.set_fact": {"fact": "{{ lazy[0].data }}"}},
        *({"name": use, "ansible.builtin.debug": {"msg": "{{ " + use + " }}"}} for use in uses),
        {"name": "here", "slipway.k8s.delete": {"kind": "cm", "name": "a"}},
        {"name": "there", "slipway.k8s.delete": {"kind": "cm", "label_selectors": "app=web"}, **as_module},
        {"ansible.builtin.debug": {"msg": "{{ query('slipway.k8s.info', name='') }}"}},
    ]

    outcome = playbook.run(
        tasks,
        vars={"lazy": "{{ " + query + " }}"},
        module_defaults={"group/slipway.k8s.k8s": {"namespace": namespace}},
        environment={"ANSIBLE_REMOTE_TMP": playbook.directory / "remote"},
        fails=True,
    )

    assert "`name` is empty" in outcome.last["msg"], outcome.output
    assert [outcome.named(use)["msg"] for use in uses] == [data] * len(uses)
    assert [outcome.named(task)["summary"]["deleted"] for task in ("here", "there")] == [1, 1]

"""Options that are refused before the task connects."""

import pytest

from support.engine import Engine

LABEL = {"kind": "ConfigMap", "labels": {"a": "b"}}
CM = {"kind": "ConfigMap", "name": "a"}


@pytest.fixture
def engine(tmp_path):
    """A task that got as far as connecting would fail on the missing kubeconfig instead."""
    return Engine(kubeconfig=str(tmp_path / "missing"), fails=True)


@pytest.mark.parametrize(
    ("module", "options", "cause"),
    [
        ("exec", {"command": "true"}, "give either `name` or `label_selectors`"),
        ("exec", {"name": "a"}, "give `command`"),
        ("exec", {"name": "a", "command": "echo 'x"}, "No closing quotation"),
        ("exec", {"name": "a", "command": ["echo", True]}, "`command[1]` must be text"),
        ("exec", {"name": "a", "command": "cat", "stdin": {}}, "`stdin` must be text"),
        ("logs", {"label_selectors": [""]}, "`label_selectors` is empty"),
        ("logs", {"label_selectors": ["a"], "kind": "Job"}, "give the workload's `name`"),
        ("logs", {"name": "a", "wait_for": "("}, "not a regular expression"),
        ("copy", {"name": "a", "dest": "/a"}, "give either `src` or `content`"),
        ("copy", {"name": "a", "content": "", "dest": ""}, "`dest` must be a path"),
        ("copy", {"name": "a", "content": "", "dest": "/a", "mode": 644}, "octal digits in quotes"),
    ],
)
def test_exec_logs_and_copy(engine, module, options, cause):
    assert cause in getattr(engine, module)(**options)["msg"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "give the node's `name`"),
        ({"name": ""}, "not a valid `name`"),
        ({"label_selectors": []}, "`label_selectors` is empty"),
        ({"name": "a", "pod_selectors": None}, "`pod_selectors` is null"),
        ({"name": "a", "pod_selectors": ["a=("]}, "`pod_selectors` 'a=(' is not a selector"),
        ({"name": "a", "grace_period": -1}, "`grace_period` must be between"),
        ({"name": "a", "wait_for_kubelet": True}, "is for the states"),
    ],
)
def test_drain(engine, options, cause):
    assert cause in engine.drain(**options)["msg"]


@pytest.mark.parametrize(
    ("options", "fault"),
    [
        (LABEL, "set `all: true`"),
        ({**LABEL, "name": "", "label_selectors": ["a=b"]}, "`name` is empty"),
        ({**LABEL, "label_selectors": ""}, "`label_selectors` is empty"),
        ({**LABEL, "label_selectors": [], "field_selectors": ["a=b"]}, "`label_selectors` is empty"),
        ({**LABEL, "label_selectors": [None]}, "label_selectors"),
        (CM, "one of the following is required: merge, json_patch"),
        ({**CM, "labels": {"a": True}}, "put it in quotes"),
        ({**CM, "taints": [{"key": "a"}]}, "needs an `effect`"),
        ({**CM, "json_patch": [{"op": "ad"}]}, "did you mean add?"),
        ({**CM, "json_patch": [{"op": "remove", "path": "spec"}]}, "JSON pointer"),
        ({**CM, "json_patch": [{"op": "add", "path": "/a"}]}, "needs `value`"),
    ],
)
def test_patch(engine, options, fault):
    assert fault in engine.patch(**options)["msg"]


@pytest.mark.parametrize(
    ("entry", "fault"),
    [
        ({"kind": "A"}, "`readiness[0]` needs `ready`, `failed` or both"),
        ({"kind": "A", "ready": {}}, "`readiness[0].ready` needs a `condition`, `fields` or"),
        ({"kind": "A", "failed": {"fields": {"status.phase": "x"}}}, "`readiness[0].failed.fields` key 'status.phase'"),
        ({"kind": "", "ready": {"fields": {"/a": 1}}}, "`readiness[0].kind` must be one kind"),
        ({"kind": "A", "api_version": "example.org", "ready": {"fields": {"/a": 1}}}, "`readiness[0].api_version`"),
        ({"kind": "A", "ready": {"condition": {"status": "True"}}}, "type found in readiness -> ready -> condition"),
        ({"kind": "A", "ready": {"feilds": {}}}, "feilds"),
        ({"kind": "A", "ready": "Ready"}, "ready"),
        (None, "readiness"),
    ],
)
def test_readiness_rules(engine, entry, fault):
    assert fault in engine.wait(name="a", readiness=[entry])["msg"]


def test_an_empty_path_does_not_turn_approval_off(engine):
    assert "the path of the approved plan is empty" in engine.addons(approved="")["msg"]


def test_a_word_in_place_of_a_mapping(engine):
    assert engine.wait(name="a", condition="Ready")["msg"].startswith(
        "`condition` must be a mapping, with keys such as type"
    )


def test_options_of_k8s_info_and_k8s_scale_say_what_to_do(engine):
    assert "wait with `slipway.k8s.wait`" in engine.info(kind="Pod", wait=True)["msg"]
    assert "`merge: {spec: {replicas: N}}`" in engine.patch(**CM, replicas=2)["msg"]

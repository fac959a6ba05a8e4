"""What people bring from kubernetes.core."""

import pytest

from support.objects import CustomKind, config_map, deployment, service


def template(name, value):
    return f"apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\ndata:\n  key: '{value}'\n"


@pytest.mark.versions
def test_templates_as_mappings_directories_and_globs(playbook, apply, data_of):
    playbook.write("templates/one.j2", template("one", "{{ word }}"))
    playbook.write("templates/two.j2", template("two", "[[ word ]] {{ $labels.pod }}"))
    playbook.write("templates/folder/a.yaml.j2", template("a", "{{ word }}"))
    playbook.write("templates/folder/deep/b.yml", template("b", "{{ word }}"))
    playbook.write("templates/folder/README.md", "{{ not a template")
    playbook.write("templates/glob-c.yaml.j2", template("c", "{{ word }}"))
    brackets = {"path": "two.j2", "variable_start_string": "[[", "variable_end_string": "]]"}
    tasks = [apply("mapping", template={"path": "one.j2"}), apply("list", template=[brackets, "folder/", "glob-*"])]

    playbook.run(tasks, vars={"word": "hi"})

    assert [data_of(name) for name in ("one", "a", "b", "c")] == [{"key": "hi"}] * 4
    assert data_of("two") == {"key": "hi {{ $labels.pod }}"}


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ({"apply": True}, "unknown option 'apply': it is always on"),
        ({"kind": "Pod"}, "it goes in `definition`"),
        ({"wait_condition": {"type": "Ready"}}, "`condition` of `slipway.k8s.wait`"),
        ({"force": True}, "`recreate: true`"),
        ({"state": "patched"}, "use `slipway.k8s.patch`"),
        ({"template": {"path": "a.j2", "trim_blocks": False}}, "'trim_blocks'; a first line such as `#jinja2:"),
        ({"template": {"variable_end_string": "]]"}}, "a mapping in `template` needs a `path`"),
    ],
)
def test_an_option_of_kubernetes_core_says_what_to_do(engine, proxy, options, advice):
    assert advice in engine.apply(config_map("a"), fails=True, **options)["msg"]
    assert proxy.requests == []


WRONG_TYPES = {
    "number for text": (config_map("a", {"port": 8080}), "data", "quote it, or use `| string`"),
    "boolean for text": (deployment("a", container={"env": [{"name": "A", "value": True}]}), "value", "`| string`"),
    "text for a number": (deployment("a", replicas="0"), "spec.replicas", "remove the quotes, or use `| int`"),
    "text for a boolean": (deployment("a", paused="no"), "spec.paused", "remove the quotes, or use `| bool`"),
    "text for a port": (service("a", ports=[{"port": 80, "targetPort": "80"}]), "targetPort", "`| int`"),
}


@pytest.mark.versions
@pytest.mark.parametrize("state", ["present", "created"])
@pytest.mark.parametrize(("body", "field", "fix"), WRONG_TYPES.values(), ids=WRONG_TYPES)
def test_a_value_of_the_wrong_type_is_named_with_its_fix(engine, body, field, fix, state):
    message = engine.apply(body, state=state, retry_timeout=0, fails=True)["msg"]
    assert field in message
    assert fix in message
    assert not any(noise in message for noise in ("valueUnstructured", "typed patch", "Go struct"))


def test_a_custom_resource_gets_the_same_advice(engine):
    kind = CustomKind(spec_schema={"type": "object", "properties": {"size": {"type": "integer"}}})
    engine.apply(kind.definition, wait=True)
    for state in ("present", "created"):
        assert "`| int`" in engine.apply(kind("a", {"size": "1"}), state=state, fails=True)["msg"]

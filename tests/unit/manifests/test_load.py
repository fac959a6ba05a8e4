import json

import pytest
import yaml

from ansible_collections.slipway.k8s.plugins.module_utils.common import limits
from ansible_collections.slipway.k8s.plugins.module_utils.manifests.load import Source, load
from support.objects import config_map


def document(name, rest=""):
    return f"apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\n{rest}"


def names(bodies):
    return [body["metadata"]["name"] for body in bodies]


def test_empty_documents_are_skipped_and_each_object_knows_its_line(manifests):
    text = f"# top\n---\n--- # note\n{document('a')}---\n# only a comment\n---\n\n{document('b')}...\n---\n"
    assert [manifest.source for manifest in manifests(text)] == ["in:4", "in:12"]


def test_a_separator_inside_a_block_scalar_is_text(read):
    [body] = read(document("a", "data:\n  inner: |\n    one\n    ---\n    two\n"))
    assert body["data"]["inner"] == "one\n---\ntwo\n"


def test_the_items_of_a_list_have_their_own_lines(manifests):
    item = "  - metadata: {name: %s}\n"
    found = manifests("apiVersion: v1\nkind: ConfigMapList\nitems:\n" + item % "a" + item % "b")
    assert [(each.body["kind"], each.source) for each in found] == [("ConfigMap", "in:4"), ("ConfigMap", "in:5")]


def test_json_may_be_an_array_concatenated_or_mixed_with_yaml(read):
    a, b, c = (json.dumps(config_map(name)) for name in "abc")
    assert names(read(f"[{a}, {b}]{c}\n---\n{document('d')}---\n{a}")) == list("abcda")


def test_the_pure_python_parser_reads_the_same(read, refusal, monkeypatch):
    text = document("a", "data: &data {a: '1', b: y}\nagain: *data\n")
    expected = read(text)
    monkeypatch.delattr(yaml, "CSafeLoader", raising=False)
    assert read(text) == expected
    assert refusal(document("a", "x: [\n")).startswith("in:6: invalid YAML")


def test_every_fault_is_reported_with_its_line(refusal):
    documents = [
        document("fine"),
        "apiVersion: v1\nKind: ConfigMap\n",
        "kind: ConfigMap\n",
        "apiVersion: v1\nkind: ConfigMap\n",
        "a: b: c\n",
        "just words\n",
        document(7),
        document("a", "  labels: {version: 1.0}\n"),
    ]
    lines = refusal("---\n".join(documents)).split("\n")
    assert lines.pop(3).startswith("in:14: invalid YAML at column 5")
    assert lines == [
        "in:6: `kind` is missing (found 'Kind')",
        "in:9: `apiVersion` is missing",
        "in:11: the ConfigMap has no `metadata.name`",
        "in:16: expected an object, found text",
        "in:18: `metadata.name` must be text, not a number; quote it, or use `| string`",
        "in:23: `metadata.labels` key 'version' must be text, not a number; quote it, or use `| string`",
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("<!DOCTYPE html>\n<title>404</title>", "an HTML or XML page"),
        (document("a").replace("  ", "\t"), "spaces, not tabs"),
        (f"```yaml\n{document('a')}```\n", "Markdown fence"),
        (document("a").replace(": ", ":\xa0", 1), "no-break space"),
        (document("a", "<<<<<<< HEAD\nx: 1\n=======\n"), "merge conflict"),
        ('{\n  // why\n  "kind": "ConfigMap"\n}', "// comments"),
        ('{"kind": "ConfigMap" "a": 1}', "invalid JSON at column 22"),
        ('{"kind": NaN}', "NaN cannot be sent"),
        (document("{{ name }}"), "is this a template"),
        ("{% if x %}\n" + document("a"), "give it as `template`"),
        (document("a", "x: \x1b[0m\n"), "control character"),
        (document("../b"), "not a valid `metadata.name`"),
        (document("a") + document("b"), "a `---` is missing"),
        ("apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\n", "give its directory as `kustomize`"),
        ("replicaCount: 2\n", "not a Kubernetes object"),
    ],
)
def test_a_common_mistake_is_named(refusal, text, cause):
    message = refusal(text)
    assert message.startswith("in:")
    assert cause in message


@pytest.mark.parametrize(
    "text", [document("a", "data: {k: a, k: b}\n"), json.dumps(config_map("a", {"k": "a"}))[:-2] + ', "k": "b"}}']
)
def test_the_last_of_a_repeated_key_wins_with_a_warning(read, warnings, text):
    assert read(text)[0]["data"] == {"k": "b"}
    assert [warning.partition(": ")[2] for warning in warnings] == ["the key 'k' is repeated; the last one wins"]


def test_overriding_a_merged_key_is_no_repeat(read, warnings):
    [body] = read(document("a", "base: &base {a: x, b: x}\ndata: {<<: *base, b: z}\n"))
    assert (body["data"], warnings) == ({"a": "x", "b": "z"}, [])


def test_changing_an_object_never_changes_its_alias(read):
    item = "- {apiVersion: v1, kind: %s, metadata: %s}\n"
    first, second = read(item % ("Service", "&shared {name: a}") + item % ("ConfigMap", "*shared"))
    first["metadata"]["namespace"] = "changed"
    assert second["metadata"] == {"name": "a"}


def test_a_generated_name_depends_on_the_content_alone(read):
    template = "apiVersion: v1\nkind: ConfigMap\nmetadata: {generateName: run-}\ndata: %s\n---\n"
    first, reordered, other = names(read(template % "{a: b, c: d}" + template % "{c: d, a: b}" + template % "{a: c}"))
    # Clusters hold such names, so a release that derived another would create everything again.
    assert first == reordered == "run-1b5cad6b6d"
    assert other != first


def test_yaml_is_stopped_at_the_line_where_it_passes_the_limit_of_values(refusal, monkeypatch):
    monkeypatch.setattr(limits, "MAX_VALUES", 20)
    assert refusal("- a\n" * 100 + "]").startswith("in:21: more than the limit of 20 keys and values")


def test_a_file_that_ends_inside_a_block_gets_no_last_newline():
    text = b"apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata:\n  key: |\n    line"
    assert load([Source("in", text)], print)[0].body["data"] == {"key": "line"}

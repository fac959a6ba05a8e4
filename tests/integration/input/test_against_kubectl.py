"""Seeded properties: the loader finds in a text what kubectl finds in it."""

import json
import random

import pytest
import yaml

from ansible_collections.slipway.k8s.plugins.module_utils.common.errors import InputError
from ansible_collections.slipway.k8s.plugins.module_utils.manifests.load import Source, load

SEEDS = range(3)
HEAD = "apiVersion: example.org/v1\nkind: Sample\nmetadata: {name: %s}\n"
NUMBER_PIECES = [*"0011789", "+", "-", ".", "_", "e", "E", "0x", "0o", "0b", "0X", "f", ":", "00", "123456789"]
WORDS = [
    *("y", "Y", "n", "N", "yes", "yEs", "NO", "on", "On", "oN", "OFF", "true", "tRUE", "False", "nul", "=", "<"),
    *("0644", "0o644", "08", "1e3", "12:30", "52:54:00:11:22:33", "2024-01-02", "2024-01-02T03:04:05Z", "1.10"),
    *("9223372036854775807", "-9223372036854775808", "1e21", "1e-7", "1e400", "0b-1", "-0", "-0.0", "+.5", "1_000"),
]
TEXT_PIECES = [*WORDS, *" \n\t#'\"\\{}[]:,&*!|>%@`é世🚢\x85\u2028\xa0", "---", "\n---\n", "...", "{{ x }}", ": ", " #"]


@pytest.fixture
def agree(cluster):
    def compare(text):
        output = cluster.kubectl("patch", "--local", "-f", "-", "-p", "{}", "--type", "merge", "-o", "json", stdin=text)
        theirs = list(json_values(output.stdout))
        ours = [manifest.body for manifest in load([Source("sample", text.encode())], lambda _warning: None)]
        assert theirs
        assert dict(leaves(ours)) == dict(leaves(theirs))

    return compare


def json_values(text):
    while text := text.lstrip():
        value, end = json.JSONDecoder().raw_decode(text)
        yield value
        text = text[end:]


def leaves(value, path=()):
    """Python takes True for 1, so each leaf says whether it is a boolean."""
    if isinstance(value, (dict, list)) and value:
        for key, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(child, (*path, key))
    else:
        is_huge = isinstance(value, int) and abs(value) >= 2**63
        yield path, (float(value) if is_huge else value, isinstance(value, bool))


def plain_scalars(chance, number):
    made = ("".join(chance.choices(NUMBER_PIECES, k=chance.randint(1, 6))) for _ in range(number))
    return sorted({text for text in [*WORDS, *made] if text != "-" and not text.endswith(":")})


def random_value(chance, earlier, depth=0):
    """A value that is used again is written as an anchor and an alias."""
    shape = chance.randrange(7 if depth < 3 else 3)
    if shape < 2:
        return random_text(chance)
    if shape == 2:
        return chance.choice([True, False, chance.randint(-999, 999), chance.random()])
    if shape == 3 and earlier:
        return chance.choice(earlier)
    children = [random_value(chance, earlier, depth + 1) for _ in range(chance.randrange(4))]
    earlier.append(children if shape == 4 else {f"k{random_text(chance)}": child for child in children})
    return earlier[-1]


def random_text(chance):
    return "".join(chance.choices(TEXT_PIECES, k=chance.randrange(4)))


def random_object(chance, index):
    earlier = []
    spec = [random_value(chance, earlier) for _ in range(5)]
    return {"apiVersion": "example.org/v1", "kind": "Sample", "metadata": {"name": f"s{index}"}, "spec": spec}


@pytest.mark.parametrize("seed", SEEDS)
def test_plain_values_mean_the_same(agree, seed):
    scalars = plain_scalars(random.Random(seed), 3000)
    agree(HEAD % "values" + "spec:\n" + "".join(f"  'v {text}': {text}\n" for text in scalars))


@pytest.mark.parametrize("seed", SEEDS)
def test_plain_keys_are_spelt_the_same(agree, seed):
    # kubectl cannot spell a key that fits only an unsigned 64-bit integer.
    scalars = [text for text in plain_scalars(random.Random(seed), 3000) if len(text) < 16]
    agree(HEAD % "keys" + "spec:\n" + "".join(f"  'k {text}':\n    {text}: 1\n" for text in scalars))


@pytest.mark.parametrize("seed", SEEDS)
def test_streams_in_every_yaml_style_give_the_same_objects(agree, seed):
    chance = random.Random(seed)
    text = "# a stream\n"
    for index in range(150):
        text += chance.choice(["---\n", "--- # note\n", "---\n---\n", "---\n# nothing\n---\n", "---  \n\n"])
        text += yaml.safe_dump(
            random_object(chance, index),
            default_style=chance.choice([None, None, '"', "'", "|", ">"]),
            default_flow_style=chance.choice([False, None, True]),
            allow_unicode=chance.random() < 0.5,
            indent=chance.randint(2, 6),
            width=chance.choice([20, 80, 1000]),
        )
    agree(text)


@pytest.mark.parametrize("seed", SEEDS)
def test_concatenated_json_gives_the_same_objects(agree, seed):
    chance = random.Random(seed)
    agree(
        "".join(
            json.dumps(random_object(chance, index), indent=chance.choice([None, 2, "\t"]), ensure_ascii=index % 2)
            + chance.choice(["", "\n", " \r\n"])
            for index in range(100)
        )
    )


def test_merge_keys_tags_and_repeated_keys_give_the_same_values(agree):
    agree(
        HEAD % "merges"
        + """
spec:
  a: &a {x: 1, z: 1}
  b: &b {x: 2, w: 2}
  first: {<<: *a, x: 3}
  last: {x: 3, <<: *a}
  several: {<<: [*a, *b]}
  twice: {<<: *a, <<: *b}
  quoted: {"<<": *a}
  value: <<
  repeated: {x: 1, x: 2}
  tagged: [!!str 1, !!int "2", !!float 3, !!bool "yes", !!binary aGk=, !unsafe 4, ! 5, !!timestamp 2024-01-02]
"""
    )


def test_lists_are_opened_in_the_same_way(agree):
    agree(
        """
apiVersion: v1
kind: List
items:
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: a}}
---
apiVersion: v1
kind: ConfigMapList
items:
  - {metadata: {name: b}}
---
{apiVersion: v1, kind: List, items: []}
---
{apiVersion: example.org/v1, kind: AllowList, metadata: {name: c}}
"""
    )


@pytest.mark.parametrize("spec", [".inf", "*missing", "[1, 2", "{[1]: 2}", "{~: 1}", "!!int x", "{<<: 1}", '"\\q"'])
def test_what_kubectl_refuses_is_refused(cluster, spec):
    text = HEAD % "bad" + f"spec: {spec}\n"
    assert cluster.kubectl("patch", "--local", "-f-", "-p{}", "--type=merge", stdin=text, check=False).returncode
    with pytest.raises(InputError, match=r"^sample:\d+: "):
        load([Source("sample", text.encode())], lambda _warning: None)

"""Each case runs in a process that may use at most 1 GiB."""

import json
import subprocess
import sys

import pytest

from support.paths import COLLECTIONS

MIB = 2**20
YAML = b"apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n"
JSON = b'{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}, "x": %s}'
PROGRAM = """
import resource, sys
resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
sys.path.insert(0, sys.argv[1])
from ansible_collections.slipway.k8s.plugins.module_utils.common.errors import InputError
from ansible_collections.slipway.k8s.plugins.module_utils.common.files import read
from ansible_collections.slipway.k8s.plugins.module_utils.manifests.load import Source, load
try:
    print(len(load([Source(path, read(path)) for path in sys.argv[2:]], print)), "loaded")
except InputError as error:
    print(error)
"""


def aliases(first, levels):
    rows = (b"a%d: &a%d [%s]\n" % (level + 1, level + 1, b"*a%d, " % level * 9) for level in range(levels))
    return YAML + b"a0: &a0 " + first + b"\n" + b"".join(rows)


def nested(depth):
    return b"[" * (depth - 1) + b"]" * (depth - 1)


def padded(size):
    return (YAML + b"x: ").ljust(size, b"a")


PAST = {
    "bytes": (lambda: padded(64 * MIB + 1), "limit of 64 MiB"),
    "objects": (lambda: JSON % b"1" * 50_001, "limit of 50,000 objects"),
    "empty documents": (lambda: b"---\n" * MIB, "limit of 200,000 documents"),
    "YAML depth": (lambda: YAML + b"x: " + nested(201), "limit of 200 levels"),
    "JSON depth": (lambda: JSON % nested(201), "limit of 200 levels"),
    "runaway YAML depth": (lambda: b"[" * MIB, "limit of 200 levels"),
    "runaway JSON depth": (lambda: JSON % nested(MIB), "limit of 200 levels"),
    "depth by alias": (lambda: YAML + b"a: &a %s\nb: [[*a]]" % nested(199), "limit of 200 levels"),
    "JSON values": (lambda: JSON % (b"[" + b"{}," * (20 * MIB) + b"{}]"), "limit of 5,000,000 keys and values"),
    "values by alias": (lambda: aliases(b"x", 12), "limit of 5,000,000 keys and values"),
    "bytes by alias": (lambda: aliases(b"x" * MIB, 4), "aliases expand to more than the limit of 64 MiB"),
    "lines of a Secret": (
        lambda: b"apiVersion: v1\nkind: Secret\nmetadata: {name: a}\nstringData:\n  a: |\n" + b"    line\n" * MIB,
        "limit of 1,000,000 lines",
    ),
    "faults": (lambda: b"---\n]\n" * MIB, "more faults"),
}
WITHIN = {
    "bytes": (lambda: padded(64 * MIB), 1),
    "escapes": (lambda: JSON % (b'"' + b'\\"' * (31 * MIB) + b'"'), 1),
    "objects": (lambda: (b"---\n" + YAML) * 50_000, 50_000),
    "YAML depth": (lambda: YAML + b"x: " + nested(200), 1),
    "JSON depth": (lambda: JSON % nested(200), 1),
    "values": (lambda: JSON % json.dumps([0] * 4_999_900).encode(), 1),
}


@pytest.fixture
def outcome(tmp_path):
    def run(data, copies=1):
        path = tmp_path / "big.yaml"
        path.write_bytes(data)
        command = [sys.executable, "-c", PROGRAM, COLLECTIONS, *[path.name] * copies]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
        path.unlink()
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


@pytest.mark.parametrize("case", PAST)
def test_input_past_a_limit_is_refused_with_the_file_and_the_limit(outcome, case):
    make, cause = PAST[case]
    message = outcome(make())
    assert message.startswith("big.yaml:")
    assert cause in message


@pytest.mark.parametrize("case", WITHIN)
def test_input_just_within_a_limit_loads(outcome, case):
    make, number = WITHIN[case]
    assert outcome(make()) == f"{number} loaded\n"


def test_the_size_limit_is_for_all_files_together(outcome):
    assert "limit of 64 MiB for one task" in outcome(padded(33 * MIB), copies=2)

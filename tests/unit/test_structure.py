"""The rules of docs/architecture.md that import-linter cannot hold."""

import re
from collections import Counter

import pytest

from support.paths import ROOT

SOURCE = ROOT / "plugins" / "module_utils"
ENGINE = ("fleet/", "release/", "engine/", "query/", "plan/", "bundles/", "formats/")


def files_with(pattern, within=("",)):
    names = (str(path.relative_to(SOURCE)) for path in SOURCE.rglob("*.py") if re.search(pattern, path.read_text()))
    return {name for name in names if name.startswith(within)}


@pytest.mark.parametrize(
    ("pattern", "within", "allowed"),
    [
        (r"client\.send\(", ("",), {"engine/cluster.py", "query/job_outcomes.py"}),
        (r"\.carry_out\(", ("",), {"engine/context.py"}),
        (r"\bDryRunCluster\b", ("",), {"engine/dry_run.py", "tasks/contexts.py"}),
        (r"\boptions(\[\"|\.get\()", ENGINE, {"plan/policy.py"}),
    ],
    ids=["who sends writes", "who journals them", "who chooses check mode", "who reads raw options"],
)
def test_it_is_done_in_one_place(pattern, within, allowed):
    assert files_with(pattern, within) == allowed


# The files outside cluster/ that may use the client, and why the reader will not do for them.
CLIENT_USERS = {
    "engine/cluster.py": "it sends the writes",
    "query/job_outcomes.py": "it sends the one write of `wait`, which must not import the engine",
    "inputs/helm/relay.py": "it passes Helm's requests on as they are",
    "inputs/helm/template.py": "it starts the relay",
    "pods/command.py": "exec is a stream in both directions",
    "readiness/wait_loop.py": "it closes connections that may be dead, and reads nothing through them",
}


def test_everything_else_reads_through_the_reader():
    users = files_with(r"\._?client\b|\bimport .*\bClient\b")
    assert {name for name in users if not name.startswith("cluster/")} == CLIENT_USERS.keys()
    readers = files_with(r"client\.(get|text|stream|forward)\b", tuple(CLIENT_USERS))
    assert readers == {"inputs/helm/relay.py"}


def test_only_the_cluster_folder_builds_the_query_of_a_list():
    assert files_with(r"\"(label|field)Selector\":") == {"cluster/reader.py"}


def test_no_two_classes_share_a_name():
    paths = [*SOURCE.rglob("*.py"), *(ROOT / "plugins" / "plugin_utils").glob("*.py")]
    names = Counter(name for path in paths for name in re.findall(r"(?m)^class ([A-Z]\w*)", path.read_text()))
    assert [name for name, count in names.items() if count > 1] == []


def test_callers_treat_an_install_and_a_teardown_alike():
    assert files_with(r"isinstance\([^)]*\b(Install|Teardown)\b") == set()

"""The rules of docs/architecture.md that import-linter cannot hold."""

import re

import pytest

from support.paths import ROOT

SOURCE = ROOT / "plugins" / "module_utils"
ENGINE = ("fleet/", "release/", "engine/", "query/", "plan/", "bundles/")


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

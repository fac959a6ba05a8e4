import os
import shutil
import subprocess
import sys

import pytest

from support.paths import ROOT

SKIPS = """
import pytest

@pytest.fixture
def missing(): pytest.skip("no tool")
def test_in_a_fixture(missing): pass
def test_in_the_body(): pytest.skip("no tool")
@pytest.mark.skipif(True, reason="no tool")
def test_by_a_mark(): pass
@pytest.mark.xfail(run=False, reason="no tool")
def test_never_run(): pass
def test_that_passes(): pass
"""


@pytest.mark.parametrize(
    ("required", "status", "summary"),
    [("", 0, "1 passed, 4 skipped, 1 xfailed"), ("1", 1, "1 failed, 1 passed, 4 errors")],
)
def test_every_kind_of_skip_fails_when_all_tests_are_required(tmp_path, required, status, summary):
    shutil.copy(ROOT / "tests" / "conftest.py", tmp_path)
    (tmp_path / "test_skips.py").write_text(SKIPS)
    (tmp_path / "test_module.py").write_text("import pytest; pytest.importorskip('no_such_library')")
    environment = {**os.environ, "SLIPWAY_REQUIRE_ALL": required, "PYTEST_ADDOPTS": ""}
    command = [sys.executable, "-m", "pytest", "-q", "--continue-on-collection-errors"]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert (done.returncode, done.stdout.splitlines()[-1].partition(" in ")[0]) == (status, summary)

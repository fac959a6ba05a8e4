"""`ansible-test sanity` on what is shipped."""

import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest
from ansible_test._internal.host_configs import NativePythonConfig
from ansible_test._internal.python_requirements import get_venv_packages

from support.paths import ROOT

pytestmark = pytest.mark.slow

PROGRAMS = Path(sys.executable).parent
PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"


@pytest.fixture
def home():
    """ansible-test keeps its virtual environments under HOME. With get_pip.py it needs only the package index."""
    home = ROOT / ".build" / "sanity"
    pip_version = get_venv_packages(NativePythonConfig(version=PYTHON))["pip"]
    script = home / ".ansible" / "test" / "cache" / f"get_pip_{pip_version.replace('.', '_')}.py"
    script.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(Path(__file__).with_name("get_pip.py"), script)
    for pip_settings in (".config", ".pip"):
        if not (home / pip_settings).is_symlink():
            (home / pip_settings).symlink_to(Path.home() / pip_settings)
    return home


@pytest.mark.timeout(900)
def test_the_built_collection_passes_ansible_test_sanity(tarball, home, tmp_path):
    # Not under the checkout, where ansible-test would skip every file that git ignores, and pass.
    collection = tmp_path / "ansible_collections" / "slipway" / "k8s"
    with tarfile.open(tarball) as archive:
        archive.extractall(collection)
    (collection / "tests").mkdir()
    shutil.copy(ROOT / "tests" / "config.yml", collection / "tests")
    environment = {"HOME": str(home), "PATH": f"{PROGRAMS}{os.pathsep}{os.environ['PATH']}", "LC_ALL": "C.UTF-8"}

    command = [PROGRAMS / "ansible-test", "sanity", "--python", PYTHON, "--color", "no"]
    process = subprocess.run(command, cwd=collection, env=environment, input="", capture_output=True, text=True)

    output = process.stdout + process.stderr
    assert process.returncode == 0, "\n".join(line for line in output.splitlines() if "ERROR" in line) or output
    assert 'Running sanity test "validate-modules"' in output
    assert "All targets skipped" not in output

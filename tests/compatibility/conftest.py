import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support.paths import ROOT


@pytest.fixture(scope="session")
def sources(tmp_path_factory):
    """The checkout's files as they are now, less those that git ignores."""
    directory = tmp_path_factory.mktemp("sources")
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(command, cwd=ROOT, text=True).split("\0"):
        if (ROOT / name).is_file():
            (directory / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, directory / name)
    return directory


@pytest.fixture(scope="session")
def tarball(tmp_path_factory):
    """Built in the checkout itself, with all that development has left there."""
    directory = tmp_path_factory.mktemp("tarball")
    command = [Path(sys.executable).with_name("ansible-galaxy"), "collection", "build", "--output-path", directory]
    subprocess.run(command, cwd=ROOT, stdin=subprocess.DEVNULL, check=True)
    (path,) = directory.iterdir()
    return path

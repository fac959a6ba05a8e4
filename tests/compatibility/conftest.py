import subprocess
import sys
from pathlib import Path

import pytest

from support.paths import ROOT
from tools.dist import copy_sources


@pytest.fixture(scope="session")
def sources(tmp_path_factory):
    """The checkout's files as they are now, less those that git ignores."""
    directory = tmp_path_factory.mktemp("sources")
    copy_sources(directory)
    return directory


@pytest.fixture(scope="session")
def tarball(tmp_path_factory):
    """Built in the checkout itself, with all that development has left there."""
    directory = tmp_path_factory.mktemp("tarball")
    command = [Path(sys.executable).with_name("ansible-galaxy"), "collection", "build", "--output-path", directory]
    subprocess.run(command, cwd=ROOT, stdin=subprocess.DEVNULL, check=True)
    (path,) = directory.iterdir()
    return path

"""The releases, from the history of this checkout."""

import subprocess

import pytest

from .paths import ROOT

RELEASES = {"1.0.0": "44641d4", "1.1.0": "02259ea", "1.2.0": "3c094fa"}


def install_release(version, path):
    """Makes `path` a collections path, and gives the collection's own directory."""
    archive = subprocess.run(["git", "-C", ROOT, "archive", RELEASES[version]], capture_output=True)
    if archive.returncode:
        pytest.skip(f"this checkout's history lacks the release {version}: {archive.stderr.decode().strip()}")
    collection = path / "ansible_collections" / "slipway" / "k8s"
    collection.mkdir(parents=True)
    subprocess.run(["tar", "-x", "-C", collection], input=archive.stdout, check=True)
    return collection

"""Build the tarball for Ansible Galaxy, which requires the address of the repository."""

from __future__ import annotations

import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml

ROOT = Path(__file__).resolve().parents[1]


def copy_sources(directory: Path) -> None:
    """Copy the checkout's files as they are now, without those that git ignores."""
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(command, cwd=ROOT, text=True).split("\0"):
        if (ROOT / name).is_file():
            (directory / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, directory / name)


def build(repository: str, output: Path) -> None:
    with tempfile.TemporaryDirectory() as name:
        copy_sources(Path(name))
        galaxy = Path(name, "galaxy.yml")
        galaxy.write_text(yaml.safe_dump({**yaml.safe_load(galaxy.read_text()), "repository": repository}))
        program = Path(sys.executable).with_name("ansible-galaxy")
        command = [str(program), "collection", "build", "--force", "--output-path", str(output.absolute())]
        subprocess.run(command, cwd=name, stdin=subprocess.DEVNULL, check=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="make dist REPOSITORY=URL", description=__doc__, usage="%(prog)s")
    parser.add_argument("repository")
    parser.add_argument("output", type=Path)
    arguments = parser.parse_args()
    if not arguments.repository.startswith(("https://", "http://")):
        parser.error("REPOSITORY must be the http or https address at which you publish this repository")
    build(arguments.repository, arguments.output)

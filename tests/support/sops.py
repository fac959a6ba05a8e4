"""The real sops, with a new age key."""

import os
import subprocess

import yaml

from sandbox.binaries import install_sops


class Sops:
    """`environment` puts a wrapper on PATH that notes each run of sops, with its arguments."""

    def __init__(self, home):
        self.programs = install_sops()
        self._log = home / "runs"
        self._log.touch()
        self._run("age-keygen", "-o", home / "key")
        self.public_key = self._run("age-keygen", "-y", home / "key").decode().strip()
        (home / "sops").write_text(f'#!/bin/sh\necho "$@" >> {self._log}\nexec {self.programs}/sops "$@"\n')
        (home / "sops").chmod(0o755)
        self.environment = {
            "PATH": os.pathsep.join([str(home), *os.get_exec_path()]),
            "SOPS_AGE_KEY_FILE": str(home / "key"),
            "SOPS_DISABLE_VERSION_CHECK": "1",
        }

    @property
    def runs(self):
        return self._log.read_text().splitlines()

    def write(self, path, *documents, only=None):
        """Each document is text or data. `only` is a pattern for the keys whose values are encrypted."""
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("---\n".join(each if isinstance(each, str) else yaml.safe_dump(each) for each in documents))
        pattern = ["--encrypted-regex", only] if only else []
        self._run("sops", "--config", os.devnull, "encrypt", "--age", self.public_key, *pattern, "--in-place", path)
        return path

    def _run(self, program, *arguments):
        return subprocess.run([self.programs / program, *arguments], capture_output=True, check=True).stdout

"""Gives a new virtual environment its pip, from the package index. ansible-test runs this in place of get-pip.py."""

from __future__ import annotations

import subprocess
import sys

if __name__ == "__main__":
    pinned = [argument for argument in sys.argv[1:] if "==" in argument]
    subprocess.run(["pip", "--python", sys.executable, "install", "--quiet", "--no-compile", *pinned], check=True)

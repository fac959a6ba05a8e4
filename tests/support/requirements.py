"""Skip what this machine cannot run, and say why. In CI every skip is a failure."""

import pytest


def require(kind, what):
    if missing := kind.missing_requirements():
        pytest.skip(f"{what} needs {', '.join(missing)}")

"""Skip what this machine cannot run, and say why. In CI every skip is a failure."""

import pytest

from sandbox import Registry


def require(kind, what):
    if missing := kind.missing_requirements():
        pytest.skip(f"{what} needs {', '.join(missing)}")


def oci_registry(**options):
    require(Registry, "an OCI registry")
    return Registry(**options)

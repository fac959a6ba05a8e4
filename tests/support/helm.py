"""The real helm, with a configuration of the test's own."""

import os
import subprocess
from pathlib import Path

import yaml

from sandbox.binaries import install_helm


class Helm:
    """`environment` puts it on PATH, and keeps the settings of whoever runs the tests out."""

    def __init__(self, major, home, kubeconfig):
        self.major = major
        self.home = home
        self.program = install_helm(major) / "helm"
        self._kubeconfig = kubeconfig
        self.environment = {
            "PATH": os.pathsep.join([str(self.program.parent), *os.get_exec_path()]),
            **{f"HELM_{kind.upper()}_HOME": str(home / kind) for kind in ("config", "cache", "data")},
            "DOCKER_CONFIG": str(home / "docker"),
        }

    def run(self, *arguments, stdin="", check=True):
        """Against the test's cluster, and not through the proxy."""
        done = subprocess.run(
            [self.program, *map(str, arguments)],
            env={**self.environment, "HOME": str(self.home), "KUBECONFIG": str(self._kubeconfig)},
            input=stdin,
            capture_output=True,
            text=True,
        )
        assert not (check and done.returncode), done.stderr
        return done

    def package(self, directory):
        """The path of the chart's archive."""
        return Path(self.run("package", directory, "--destination", self.home).stdout.rpartition(": ")[2].strip())


def write_chart(directory, files, **metadata):
    """Each file is text, bytes, or data to be written as YAML. The keywords go into Chart.yaml."""
    chart = {"apiVersion": "v2", "name": directory.name, "version": "1.0.0", **metadata}
    for name, content in {"Chart.yaml": chart, **files}.items():
        path = directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        content = content if isinstance(content, (str, bytes)) else yaml.safe_dump(content)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return directory


def render(engine, chart, **options):
    """A checked render for an install. `chart` is the `helm` option."""
    with engine.chart(chart, **options) as opened:
        return opened.render("demo", engine.defaults["namespace"], is_upgrade=False, checked=True)

"""Two real nodes with Services and a registry, in networks that nothing can leave."""

from __future__ import annotations

import json
import shlex
import shutil
import subprocess
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import ClassVar

from .images import SYSTEM_PATH
from .platform_images import IMAGES, SYSTEM_PYTHON, install_images, layout_of
from .real_node import RealNodeCluster

_FIRST_REGISTRY_PORT = 5000


class RealPlatform(RealNodeCluster):
    """The registry stands in for the public ones, and has `IMAGES`. Without `cni`, the nodes start as NotReady."""

    node_count = 2
    debian_packages: ClassVar[Mapping[str, str]] = {
        **RealNodeCluster.debian_packages,
        **{name: name for name in ("conntrack", "docker-registry", "iptables", "skopeo")},
        str(SYSTEM_PYTHON): "python3",
    }

    def __init__(self, version: str | None = None, *, cni: bool = True) -> None:
        super().__init__(version)
        self._features = ["services", *["cni"] * cni]
        self._registries: list[str] = []

    def environment(self) -> dict[str, str]:
        inherited = super().environment()
        return {
            **{name: value for name, value in inherited.items() if not name.lower().endswith("_proxy")},
            "PATH": f"{self.directory / 'programs'}:{inherited['PATH']}",
            "SANDBOX_DASK_CHART": str(self._images / "dask-chart"),
        }

    def start_registry(self) -> str:
        """Start an empty registry that the nodes and skopeo can use, and return its host and port."""
        port = _FIRST_REGISTRY_PORT + len(self._registries)
        host, home = f"{self.nodes[0].address}:{port}", self.directory / f"registry-{port}"
        home.mkdir()
        storage = {"filesystem": {"rootdirectory": str(home)}}
        (home / "config.yml").write_text(json.dumps({"version": "0.1", "storage": storage, "http": {"addr": host}}))
        self._launch(home.name, ["docker-registry", "serve", str(home / "config.yml")])
        self._registries.append(host)
        self._route(host, host)
        listeners = [*self.enter(), "ss", "--no-header", "--listening", "--tcp", "src", host]
        self._supervisor.wait_for(lambda: self._run(*listeners), "the registry")
        return host

    def stop_registry(self, host: str) -> None:
        self._supervisor.kill(f"registry-{host.rpartition(':')[2]}")

    def _prepare(self) -> None:
        super()._prepare()
        self._images = install_images()
        # So that skopeo finds the registry under the upstream names, as the nodes do.
        skopeo = [shutil.which("skopeo", path=SYSTEM_PATH) or "", f"--registries-conf={self.directory}/registries.conf"]
        wrapper = self.directory / "programs" / "skopeo"
        wrapper.parent.mkdir()
        wrapper.write_text(f'#!/bin/sh\nexec {shlex.join(skopeo)} "$@"\n')
        wrapper.chmod(0o755)

    def _create_nodes(self) -> None:
        super()._create_nodes()
        second = self._node_pids[1]
        self._run(*self.enter(), "ip", "link", "add", "uplink", "type", "veth", "peer", "uplink", "netns", str(second))
        for index, (node, other) in enumerate((self.nodes, reversed(self.nodes))):
            ip = [*self.enter(index), "ip"]
            self._run(*ip, "address", "add", f"10.200.0.{node.number}/30", "dev", "uplink")
            self._run(*ip, "link", "set", "uplink", "up")
            self._run(*ip, "route", "add", other.pod_range, "via", f"10.200.0.{other.number}", "src", node.address)
        self.registry = self.start_registry()
        for upstream in {image.partition("/")[0] for image in IMAGES}:
            self._route(upstream, self.registry)
        pushers = self._resources.enter_context(ThreadPoolExecutor(2))
        self._pushes = [pushers.submit(self._push, image) for image in IMAGES]

    def _start(self) -> None:
        super()._start()
        for push in self._pushes:
            push.result()

    def _route(self, name: str, host: str) -> None:
        """With `server`, an image that the registry lacks is not looked for anywhere else."""
        settings = self.nodes[0].registry_hosts / name / "hosts.toml"
        settings.parent.mkdir(parents=True)
        # containerd 1.6 ignores a file that has no `host`.
        settings.write_text(f'server = "http://{host}"\n[host."http://{host}"]\n')
        with (self.directory / "registries.conf").open("a") as for_skopeo:
            for_skopeo.write(f'[[registry]]\nprefix = "{name}"\nlocation = "{host}"\ninsecure = true\n')

    def _push(self, image: str) -> None:
        source, target = f"oci:{layout_of(self._images, image)}", f"docker://{self.registry}/{image.partition('/')[2]}"
        self._run(*self.enter(), "skopeo", "copy", "--preserve-digests", "--dest-tls-verify=false", source, target)

    def _run(self, *command: str) -> str:
        environment = {"PATH": SYSTEM_PATH, "HOME": str(self.directory)}
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(f"{' '.join(command)} failed: {done.stderr}")
        return done.stdout

"""The command line: python -m sandbox."""

from __future__ import annotations

import argparse
import signal
import subprocess
import sys

from ansible_collections.slipway.k8s.plugins.module_utils.common.errors import InputError
from ansible_collections.slipway.k8s.plugins.module_utils.sandbox.programs import KUBERNETES_RELEASES

from .binaries import HELM_RELEASES, install, install_helm, install_sops, resolve_version
from .cluster import Cluster
from .platform_images import IMAGES, install_images
from .real_platform import RealPlatform


def keep_up(cluster: Cluster) -> None:
    lines = {"kubeconfig": cluster.kubeconfig, "kubectl": cluster.bin / "kubectl", "helm": install_helm() / "helm"}
    print(f"Kubernetes {KUBERNETES_RELEASES[cluster.version]} is running at {cluster.url}.")
    if isinstance(cluster, RealPlatform):
        print("Its two nodes are real. They reach nothing outside, and have only these images:\n")
        print("".join(f"  {image}\n" for image in (cluster.image, *IMAGES)))
        print(f"To reach pods and Services, put this before a command: {' '.join(cluster.enter())}\n")
    else:
        print("The control plane is real. The node is simulated: pods report a status, but no container runs.\n")
    print("".join(f"  {name + ':':12}{path}\n" for name, path in lines.items()))
    print("Press Ctrl-C to stop the cluster and delete its state.", flush=True)
    while True:
        signal.pause()


def run(cluster: Cluster, command: list[str]) -> int:
    try:
        code = subprocess.call([*cluster.enter(), *command], env=cluster.environment())
    except OSError as error:
        print(f"Cannot run {command[0]}: {error.strerror}", file=sys.stderr)
        return 127
    return code if code >= 0 else 128 - code  # as a shell reports a signal


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m sandbox",
        description="A real Kubernetes control plane with a simulated node, on loopback.",
        epilog=f"SLIPWAY_KUBERNETES_VERSION chooses the version: {' or '.join(KUBERNETES_RELEASES)}.",
    )
    actions = parser.add_subparsers(dest="action", required=True)
    keeping = actions.add_parser("up", help="keep a cluster up until Ctrl-C")
    installing = actions.add_parser("install", help="download the programs ahead of time")
    installing.add_argument("versions", nargs="*", metavar="VERSION")
    running = actions.add_parser("run", help="run a command against a fresh cluster: run -- COMMAND...")
    running.add_argument("command", nargs="+", metavar="COMMAND")
    for action in (keeping, installing, running):
        action.add_argument("--real", action="store_true", help="two real nodes, Services and a registry; needs root")
    for action in (keeping, running):
        action.add_argument("--without-cni", action="store_true", help="with --real: the nodes start as NotReady")
    return parser


def main() -> int:
    parser = build_parser()
    arguments = parser.parse_args()
    try:
        versions = [resolve_version(version) for version in getattr(arguments, "versions", None) or [""]]
    except InputError as error:
        parser.error(str(error))
    if getattr(arguments, "without_cni", False) and not arguments.real:
        parser.error("--without-cni needs --real")
    if arguments.real and (missing := RealPlatform.missing_requirements()):
        sys.exit(f"The real platform needs {', '.join(missing)}.")
    # Leaving by an exception also ends the command that `run` started.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    # A shell starts background jobs with SIGINT ignored, and their children inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        if arguments.action == "install":
            for version in versions:
                print(install(version))
            for major in HELM_RELEASES:
                install_helm(major)
            install_sops()
            if arguments.real:
                install_images()
            return 0
        cluster = RealPlatform(versions[0], cni=not arguments.without_cni) if arguments.real else Cluster(versions[0])
        with cluster:
            if arguments.action == "run":
                return run(cluster, arguments.command)
            keep_up(cluster)
    except KeyboardInterrupt:
        # Ctrl-C is the ordinary way to end `up`.
        return 0 if arguments.action == "up" else 128 + signal.SIGINT
    return 0


if __name__ == "__main__":
    sys.exit(main())

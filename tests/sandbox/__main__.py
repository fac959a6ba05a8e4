"""The command line: python -m sandbox."""

from __future__ import annotations

import argparse
import os
import signal
import subprocess
import sys

from .binaries import HELM_RELEASES, KUBERNETES_RELEASES, install, install_helm, resolve_version
from .cluster import Cluster


def keep_up(version: str) -> None:
    with Cluster(version) as cluster:
        print(
            f"Kubernetes {KUBERNETES_RELEASES[version]} is running at {cluster.url}.\n"
            "The control plane is real. The node is simulated: pods report a status, but no container runs.\n\n"
            f"  kubeconfig: {cluster.kubeconfig}\n"
            f"  kubectl:    {cluster.bin / 'kubectl'}\n"
            f"  helm:       {install_helm() / 'helm'}\n\n"
            "Press Ctrl-C to stop the cluster and delete its state.",
            flush=True,
        )
        while True:
            signal.pause()


def run(version: str, command: list[str]) -> int:
    with Cluster(version) as cluster:
        path = os.pathsep.join([str(install_helm()), *os.get_exec_path(), str(cluster.bin)])
        try:
            code = subprocess.call(command, env={**os.environ, "KUBECONFIG": str(cluster.kubeconfig), "PATH": path})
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
    actions.add_parser("up", help="keep a cluster up until Ctrl-C")
    installing = actions.add_parser("install", help="download the programs ahead of time")
    installing.add_argument("versions", nargs="*", metavar="VERSION")
    running = actions.add_parser("run", help="run a command against a fresh cluster: run -- COMMAND...")
    running.add_argument("command", nargs="+", metavar="COMMAND")
    return parser


def main() -> int:
    parser = build_parser()
    arguments = parser.parse_args()
    try:
        versions = [resolve_version(version) for version in getattr(arguments, "versions", None) or [""]]
    except ValueError as error:
        parser.error(str(error))
    # Leaving by an exception also ends the command that `run` started.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    # A shell starts background jobs with SIGINT ignored, and their children inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        if arguments.action == "run":
            return run(versions[0], arguments.command)
        if arguments.action == "up":
            keep_up(versions[0])
        else:
            for version in versions:
                print(install(version))
            for major in HELM_RELEASES:
                install_helm(major)
    except KeyboardInterrupt:
        # Ctrl-C is the ordinary way to end `up`.
        return 0 if arguments.action == "up" else 128 + signal.SIGINT
    return 0


if __name__ == "__main__":
    sys.exit(main())

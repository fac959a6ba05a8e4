"""Thirty small tasks that change nothing, in each of the ways in which Ansible can run them."""

from __future__ import annotations

import json
import statistics
import tempfile
from pathlib import Path
from typing import Any

import yaml

from sandbox import Cluster
from sandbox.ssh_host import SshHost

from .applying import ROUND_TRIP
from .contenders import CORE, SLIPWAY, Contenders
from .figures import print_table, print_target
from .measuring import timed, wait_until_quiet

LOCAL, LOOP, PLUGIN = "local connection", "one task with a loop", "credential plugin"
SSH, BECOME = "SSH with pipelining", "local module with become"
TARGETS = {LOCAL: 4.5, LOOP: 9, PLUGIN: 7, SSH: 1.5, BECOME: 1.1}
_PLUGIN_SECONDS = 0.5


def small_tasks(runs: int) -> None:
    if missing := SshHost.missing_requirements():
        print(f"\nsmall-tasks is skipped: it needs {', '.join(missing)}.")
        return
    with tempfile.TemporaryDirectory() as name, Cluster() as cluster, cluster.relay(ROUND_TRIP) as relay:
        contenders = Contenders(Path(name), cluster.bin / "kubectl", relay.kubeconfig)
        with_plugin = _with_plugin(relay.kubeconfig, cluster.admin_token, Path(name, "plugin.yaml"))
        for who in (SLIPWAY, CORE):
            timed(contenders.tasks(who, [*_thirty_tasks(who), _loop(who)]))
        wait_until_quiet(cluster)
        seconds = {}
        for way in TARGETS:
            with SshHost({}) as host:
                kubeconfig = with_plugin if way == PLUGIN else relay.kubeconfig
                play = {"environment": {"KUBECONFIG": str(kubeconfig)}, **_play(way, host)}
                commands = {
                    who: contenders.tasks(who, [_loop(who)] if way == LOOP else _thirty_tasks(who), **play)
                    for who in (SLIPWAY, CORE)
                }
                samples = [{who: timed(each) for who, each in commands.items()} for _run in range(runs)]
            if changed := [each.output for run in samples for each in run.values() if "changed=0" not in each.output]:
                raise RuntimeError(f"A run changed something:\n{changed[0][-3000:]}")
            seconds[way] = {who: statistics.median(run[who].seconds for run in samples) for who in commands}
    rows = [(way, f"{each[SLIPWAY]:.2f}", f"{each[CORE]:.2f}") for way, each in seconds.items()]
    print_table("30 small tasks, unchanged, 30 ms round trip", ("", f"{SLIPWAY}, s", f"{CORE}, s"), rows)
    for way, each in seconds.items():
        print_target(f"times as fast as {CORE}, {way}", each[CORE] / each[SLIPWAY], at_least=TARGETS[way])


def _play(way: str, host: SshHost) -> dict[str, Any]:
    if way == BECOME:
        return {"become": True}
    if way == SSH:
        login = {"ansible_host": "sandbox", "ansible_ssh_common_args": f"-F {host.client_config}"}
        return {"vars": {"ansible_connection": "ssh", "ansible_pipelining": True, **login}}
    return {}


def _thirty_tasks(who: str) -> list[dict[str, Any]]:
    """Ten times: apply a ConfigMap, read it, and patch a label."""
    tasks: list[dict[str, Any]] = []
    label = {"metadata": {"labels": {"tier": "small"}}}
    for number in range(10):
        body = _config_map(who, str(number))
        target = {"kind": "ConfigMap", **body["metadata"]}
        if who == CORE:
            steps = {"k8s": {"definition": body}, "k8s_info": target}
            tasks += [{f"{CORE}.{module}": options} for module, options in steps.items()]
            tasks.append({f"{CORE}.k8s": {**target, "state": "patched", "definition": label}})
        else:
            steps = {"apply": {"definition": body}, "info": target, "patch": {**target, **label["metadata"]}}
            tasks += [{f"{SLIPWAY}.{module}": options} for module, options in steps.items()]
    return tasks


def _loop(who: str) -> dict[str, Any]:
    module = f"{CORE}.k8s" if who == CORE else f"{SLIPWAY}.apply"
    return {module: {"definition": _config_map(who, "item-{{ item }}")}, "loop": list(range(30))}


def _config_map(who: str, suffix: str) -> dict[str, Any]:
    metadata = {"name": f"{who}-{suffix}", "namespace": "default"}
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"key": "value"}}


def _with_plugin(kubeconfig: Path, token: str, path: Path) -> Path:
    """Write a copy of the kubeconfig whose user gets the token from a plugin that is as slow as a cloud's."""
    version = "client.authentication.k8s.io/v1beta1"
    credential = path.with_suffix(".json")
    credential.write_text(json.dumps({"apiVersion": version, "kind": "ExecCredential", "status": {"token": token}}))
    arguments = ["-c", f'sleep {_PLUGIN_SECONDS}; cat "$0"', str(credential)]
    config = yaml.safe_load(kubeconfig.read_text())
    for entry in config["users"]:
        entry["user"] = {"exec": {"apiVersion": version, "command": "sh", "args": arguments}}
    path.write_text(yaml.safe_dump(config))
    return path

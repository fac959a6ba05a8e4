"""What the user sees of a task that takes a while, and how they stop it."""

import contextlib
import json
import os
import re
import signal
import sys
import threading
from pathlib import Path

import pytest

from sandbox import After, Hang, eventually
from sandbox.ssh_host import SshHost
from support.objects import config_map, deployment
from support.requirements import require

pytestmark = [pytest.mark.slow, pytest.mark.versions]


@pytest.fixture
def start(playbook):
    """Starts a play as a terminal would: as a process group of its own that has not been told to ignore Ctrl-C."""
    processes = []

    def run(*arguments, **options):
        def heed_ctrl_c():
            signal.signal(signal.SIGINT, signal.SIG_DFL)

        processes.append(playbook.start(*arguments, start_new_session=True, preexec_fn=heed_ctrl_c, **options))
        return processes[-1]

    yield run
    for process in processes:
        process.terminate()


def is_running(process_id):
    try:
        return Path(f"/proc/{process_id}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def test_progress_names_the_host_and_the_cause_and_stays_out_of_the_callbacks_json(playbook, start, api, namespace):
    # The silent hosts come first, so that they have waited longest when the third speaks.
    hosts = {"hidden": {"hide": True}, "quiet": {"tell": False}, "talker": {}}
    common = {"ansible_connection": "local", "hide": False, "tell": True}
    inventory = playbook.write("hosts.yml", {"all": {"hosts": hosts, "vars": common}})
    wait = {"kind": "ConfigMap", "name": "late", "namespace": namespace, "progress": "{{ tell }}"}
    play = playbook.write_play([{"slipway.k8s.wait": wait, "no_log": "{{ hide }}"}], hosts="all")
    log = playbook.write("ansible.log", "")
    variables = {"ANSIBLE_STDOUT_CALLBACK": "json_lines", "RESULTS_FILE": None, "ANSIBLE_LOG_PATH": log}
    process = start(play, "-i", inventory, environment=variables)
    eventually(lambda: "[talker]" in log.read_text())
    api.create(config_map("late", namespace=namespace))
    outcome = playbook.finish(process)
    assert sorted(json.loads(line)["host"] for line in outcome.stdout.splitlines()) == sorted(hosts)
    assert set(re.findall(r"^\[(\w+)\] \d+s: ", outcome.stderr, re.MULTILINE)) == {"talker"}
    assert f"{namespace}/late" in outcome.stderr


def test_ctrl_c_ends_hung_requests_and_the_next_run_converges(playbook, start, apply, proxy, api, namespace):
    objects = [config_map(f"{kind}-{number}") for kind in ("quick", "stuck") for number in range(5)]
    play = playbook.write_play([apply("apply", definition=objects, bundle=namespace, request_timeout=3600)])
    proxy.fail(Hang(), method="PATCH", path_contains="stuck")
    process = start(play)
    eventually(lambda: sum(bool(each.fault or each.status) for each in proxy.writes() if each.method == "PATCH") == 10)
    workers = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
    os.killpg(process.pid, signal.SIGINT)
    playbook.finish(process, fails=True)
    assert workers
    eventually(lambda: not any(map(is_running, workers)))
    proxy.intercept(None)
    summary = playbook.run_file(play).last["summary"]
    assert (summary["unchanged"], summary["created"]) == (5, 5)


def descendants(process_id):
    lists = Path(f"/proc/{process_id}/task").glob("*/children")
    return [each for path in lists for child in path.read_text().split() for each in (child, *descendants(child))]


@pytest.mark.parametrize("way", ["worker", "module", "async"])
def test_a_kill_of_ansible_playbook_alone_stops_all_but_async_tasks(
    playbook, start, apply, as_module, engine, proxy, namespace, live, way
):
    engine.apply(config_map("old"), bundle=namespace)
    keywords = {"worker": {}, "module": as_module, "async": {"async": 60, "poll": 0}}[way]
    task = apply("apply", keywords, definition=config_map("new"), bundle=namespace, prune=True)
    killed = threading.Event()
    proxy.fail(After(lambda request: killed.wait(60)), method="PATCH", path_contains="/new")
    play = playbook.write_play([task, {"slipway.k8s.wait": {"kind": "ConfigMap", "name": "never"}}])
    process = start(play, environment={"ANSIBLE_PIPELINING": "false"})
    eventually(lambda: any(each.fault for each in proxy.requests))
    started = descendants(process.pid)
    process.kill()
    process.wait()
    if way == "module":
        # The module learns of the kill from the end of the worker.
        eventually(lambda: not is_running(started[0]))
    killed.set()
    if way == "async":
        eventually(lambda: not live(config_map("old")))
    else:
        assert started
        eventually(lambda: not any(map(is_running, started)))
        assert live(config_map("old"))
        assert not list(playbook.directory.glob("remote/*/*"))


@contextlib.contextmanager
def host_over_ssh(kubeconfig, playbook):
    """Yield the arguments for ansible-playbook."""
    require(SshHost, "a managed host")
    with SshHost({"root/.kube/config": kubeconfig}) as host:
        variables = {
            "ansible_ssh_common_args": f"-F {host.client_config}",
            "ansible_control_path_dir": str(host.client_config.parent),
            "ansible_python_interpreter": sys.executable,
        }
        yield "-i", playbook.write("hosts", "sandbox"), "-e", json.dumps(variables)


STOPS = {
    "Ctrl-C": lambda process: os.killpg(process.pid, signal.SIGINT),
    "SIGTERM": lambda process: process.terminate(),
    "SIGKILL": lambda process: process.kill(),
}


@pytest.mark.parametrize(
    ("way", "stop", "pipelining"),
    [
        ("become", "Ctrl-C", False),
        ("become", "SIGTERM", False),
        ("ssh", "Ctrl-C", True),
        ("ssh", "SIGTERM", False),
        ("ssh", "SIGKILL", True),
    ],
)
def test_a_stopped_module_releases_its_lease_and_leaves_no_input(
    playbook, start, apply, as_module, engine, proxy, namespace, live, way, stop, pipelining
):
    def is_leased():
        return "lease" in live(config_map("slipway-bundle-app"))["data"]

    bundle = {"bundle": "app", "bundle_namespace": namespace}
    engine.apply(config_map("old"), **bundle)
    stuck = deployment("stuck", "crashloop")
    keywords = as_module if way == "become" else {}
    task = apply("apply", keywords, definition=stuck, prune=True, wait=True, **bundle)
    with host_over_ssh(proxy.kubeconfig, playbook) if way == "ssh" else contextlib.nullcontext(()) as arguments:
        play = playbook.write_play([task], hosts="all" if arguments else "localhost")
        process = start(play, *arguments, environment={"ANSIBLE_PIPELINING": pipelining})
        eventually(lambda: live(stuck))
        assert is_leased()
        assert pipelining or list(playbook.directory.glob("remote/*/AnsiballZ*"))

        STOPS[stop](process)

        eventually(lambda: not is_leased(), timeout=10)
        eventually(lambda: not list(playbook.directory.glob("remote/*/*")), timeout=10)
    assert live(config_map("old"))

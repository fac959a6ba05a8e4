"""A marker goes down every path that a Secret can take, and must come out of none."""

import json
import os
import re
import sys

import pytest
import yaml

from ansible_collections.slipway.k8s.plugins.module_utils.common.errors import InputError
from ansible_collections.slipway.k8s.plugins.plugin_utils import origins
from ansible_collections.slipway.k8s.plugins.plugin_utils.vault_values import vault_values_in_variables
from sandbox import Respond, Webhook, eventually
from support.objects import config_map, encoded, manifest, secret, webhook_configuration

MARKER = "marker-7Qx9-Zebra"
# The module's log, in a file that the test can read.
SYSLOG_TO_FILE = """
import os, sys, syslog
sys.modules["systemd"] = None
def record(*arguments):
    with open(os.environ["SYSLOG_FILE"], "a") as file:
        print(*arguments, file=file)
syslog.syslog = record
"""
SECRET_TEXT = "apiVersion: v1\nkind: Secret\nmetadata: {name: text}\nstringData:\n"
BAD_FILES = {
    "syntax-beside.yaml": f"{SECRET_TEXT}  password: {MARKER}\n a: b\n",
    "syntax-within.yaml": f"{SECRET_TEXT}  password: '{MARKER}\n",
    "alias.yaml": f"{SECRET_TEXT}  password: *{MARKER}\n",
    "tag.yaml": f"{SECRET_TEXT}  password: !!int {MARKER}\n",
    "list.yaml": f"{SECRET_TEXT}  password: [{MARKER}]\n",
    "mapping.yaml": f"{SECRET_TEXT}  password: {{{MARKER}}}\n",
    "plain-data.yaml": f"{SECRET_TEXT}data:\n  password: {MARKER}\n",
    "bare.yaml": MARKER,
    "syntax.json": f'{{"kind": "Secret", "stringData": {{"password": "{MARKER}",,}}}}',
}
BAD_KUSTOMIZATIONS = {
    "literal": {"secretGenerator": [{"name": "a", "literals": [f"password={MARKER}", MARKER]}]},
    "env": {"secretGenerator": [{"name": "a", "envs": ["latin.env"]}]},
    "patch": {"patches": [{"patch": f"stringData:\n  password: {MARKER}\n"}]},
}


def spellings():
    """Base64 has three spellings of a text, according to where in a longer one it begins."""
    return [MARKER, *(encoded(MARKER[start:])[:16] for start in range(3))]


def marked(name, suffix="", **fields):
    return secret(name, {"password": MARKER + suffix}, **fields)


def quote_the_secret(request):
    """As careless webhooks do."""
    name, quoted = request["name"], f"{MARKER} and {json.dumps(request['object'].get('data'))}"
    if name == "denied":
        return {"allowed": False, "status": {"message": f"weak: {quoted}"}}
    return {"warnings": [f"guessable: {quoted}"]} if name == "warned" else None


@pytest.fixture
def careless_cluster(cluster, api, proxy, namespace, playbook):
    def fail_until_progress_is_shown(request):
        if request.is_write and request.path.endswith("secrets/retried"):
            is_shown = re.search(
                r"\[localhost\] \d+s: .*cannot store", (playbook.directory / "ansible.log").read_text()
            )
            return Respond(400 if is_shown else 503, f"cannot store {MARKER}")
        return None

    def is_consulted():
        api.request("POST", api.path("v1", "Secret", None, namespace) + "?dryRun=All", secret("probe", {}))
        return webhook.calls

    cluster.kubectl("apply", "-f", "-", stdin=json.dumps(marked("adopted", namespace=namespace)))
    proxy.intercept(fail_until_progress_is_shown)
    with Webhook(cluster, quote_the_secret) as webhook:
        webhook.start()
        api.create(webhook_configuration(webhook, namespace, resources=["secrets"]))
        eventually(is_consulted)
        yield


@pytest.mark.slow
@pytest.mark.versions
@pytest.mark.usefixtures("careless_cluster")
def test_a_secret_reaches_the_cluster_and_no_output(playbook, apply, as_module, encrypt, cluster, api, namespace):
    # Ansible quotes the playbook around a failed task, so the marker lives where users keep secrets.
    variables = {
        "first": marked("changing"),
        "second": secret("changing", {"other": MARKER + "2"}, annotations={"copy": MARKER + "2"}),
        "adopted": secret("adopted", {"password": "new"}),
        "refused": [
            marked("denied"),
            marked("warned"),
            marked("retried"),
            marked("invalid", type="kubernetes.io/dockerconfigjson"),
            secret("invalid-json", {".dockerconfigjson": MARKER}, type="kubernetes.io/dockerconfigjson"),
            manifest("v1", "Secret", "misspelt", stringdata={"password": MARKER}),
            marked("frozen", "2", immutable=True),
        ],
        "in_role": marked("in-role"),
    }
    api.create(marked("frozen", namespace=namespace, immutable=True))
    playbook.write("vars.yml", encrypt(yaml.safe_dump(variables)))
    for name, text in BAD_FILES.items():
        playbook.write(f"files/bad/{name}", encrypt(text))
    playbook.write("templates/syntax.j2", encrypt(f"{SECRET_TEXT}  password: {MARKER} {{% if %}}"))
    playbook.write("templates/undefined.j2", encrypt(f"{SECRET_TEXT}  password: {MARKER} {{{{ nowhere }}}}"))
    playbook.write("templates/type.j2", encrypt(f"{SECRET_TEXT}  password: {MARKER} {{{{ 1 + 'a' }}}}"))
    playbook.write("templates/codec.j2", "{{ first.stringData.password.encode().decode('utf-32') }}")
    inputs = [playbook.write(f"files/{name}/kustomization.yaml", text) for name, text in BAD_KUSTOMIZATIONS.items()]
    inputs.append(playbook.write("files/env/latin.env", f"password={MARKER}é".encode("latin-1")))

    templates = sorted(os.listdir(playbook.directory / "templates"))
    fails = {"ignore_errors": True}
    watch = {"kind": "Secret", "name": "changing", "namespace": namespace}
    addon = {"name": namespace, "namespace": namespace, "definition": "{{ in_role }}"}
    tasks = [
        apply("create", definition="{{ first }}", bundle="secrets", bundle_namespace=namespace),
        apply("check", {"check_mode": True}, definition="{{ second }}", allow_data_loss=True),
        apply("update", as_module, definition="{{ second }}", allow_data_loss=True),
        {"name": "wait", "slipway.k8s.wait": watch},
        {"name": "fields", "slipway.k8s.wait": {**watch, "fields": {"/data/other": "x"}, "wait_timeout": 0}, **fails},
        apply("delete", {"async": 300, "poll": 1}, definition="{{ second }}", state="absent"),
        apply("adopt", definition="{{ adopted }}"),
        apply("refused", fails, definition="{{ refused }}"),
        apply("refused in a module", {**as_module, **fails}, definition="{{ refused }}", retry_timeout=0),
        apply("bad input", fails, src="bad", template=templates, kustomize=[*BAD_KUSTOMIZATIONS]),
        apply("wrong option", fails, definition="{{ first }}", wait="{{ first }}"),
        {"import_role": {"name": "slipway.k8s.bootstrap"}, "vars": {"bootstrap_addons": [addon]}},
    ]
    environment = {
        "PYTHONPATH": playbook.write("hooks/sitecustomize.py", SYSLOG_TO_FILE).parent,
        "SYSLOG_FILE": playbook.directory / "syslog",
        "ANSIBLE_LOG_PATH": playbook.directory / "ansible.log",
        "PATH": f"{cluster.bin}{os.pathsep}{os.environ['PATH']}",
    }
    outcome = playbook.run(tasks, "--diff", "-vvv", vars_files=["vars.yml"], environment=environment)

    # Each path was really taken.
    assert api.get("v1", "Secret", "in-role", namespace)["data"] == {"password": encoded(MARKER)}
    assert outcome.named("refused")["summary"]["failed"] == len(variables["refused"]) - 1
    assert len(outcome.named("bad input")["msg"].split("\n")) == len(BAD_FILES) + len(BAD_KUSTOMIZATIONS) + len(
        templates
    )
    for sign in ("+  other: (hidden", "-  password: (hidden", "guessable: ****", "weak: ****", "store ****"):
        assert sign in outcome.output
    assert "Invoked with" in environment["SYSLOG_FILE"].read_text()

    files = (path for path in playbook.directory.rglob("*") if path.is_file() and path not in inputs)
    places = {
        "the output": outcome.output,
        "the bundle's record": json.dumps(api.list("v1", "ConfigMap", namespace)),
        "the adopted Secret": json.dumps(api.get("v1", "Secret", "adopted", namespace)),
        **{str(path): path.read_text(errors="replace") for path in files},
    }
    lines = ((place, line) for place, text in places.items() for line in text.splitlines())
    assert [(place, line) for place, line in lines if any(spelling in line for spelling in spellings())] == []


@pytest.mark.versions
def test_a_failure_under_no_log_has_no_values(playbook, api, as_module, namespace):
    api.create(config_map("a", {"key": MARKER}, namespace=namespace))
    wait = {"kind": "ConfigMap", "name": "a", "namespace": namespace, "fields": {"/data/key": "x"}, "wait_timeout": 0}
    task = {"slipway.k8s.wait": wait, "no_log": True, "ignore_errors": True, "register": "waited"}
    show = {"debug": {"msg": "{{ waited.msg }}"}}

    outcome = playbook.run([task, show, {**task, **as_module}, show, {**task, "async": 60, "poll": 1}, show])

    assert MARKER not in outcome.output
    assert outcome.stdout.count(f'"msg": "ConfigMap {namespace}/a: is not ready"') == 3


@pytest.mark.versions
def test_the_file_of_an_async_job_does_not_have_the_input(playbook, apply):
    playbook.run([apply("apply", {"async": 60, "poll": 0}, definition=marked("async"))])

    def finished():
        texts = (path.read_text() for path in playbook.directory.glob("async/*") if path.suffix != ".tmp")
        return next((text for text in texts if '"summary"' in text), None)

    eventually(finished)
    # The input travels as one long text in base64.
    assert not re.search(r"[\w+/]{200}", finished())


@pytest.mark.versions
def test_an_ansible_whose_vault_values_cannot_be_told_fails(monkeypatch):
    for module in ("ansible._internal._datatag._tags", "ansible.parsing.yaml.objects"):
        monkeypatch.setitem(sys.modules, module, None)
    origins._interface.cache_clear()

    with pytest.raises(InputError, match="does not say which values are from Vault"):
        vault_values_in_variables({"password": "secret"})

"""Files that the real sops has encrypted. Each test asks for `sops` before `playbook`, which takes its environment."""

import json
import sys

import pytest
import yaml

from ansible_collections.slipway.k8s.plugins.module_utils.common.errors import InputError
from ansible_collections.slipway.k8s.plugins.module_utils.inputs.sops import format_of_encrypted
from ansible_collections.slipway.k8s.plugins.module_utils.manifests.load import Source, load
from ansible_collections.slipway.k8s.plugins.plugin_utils.sops_files import SopsFiles
from ansible_collections.slipway.k8s.plugins.plugin_utils.vault_values import spellings
from sandbox.ssh_host import SshHost
from support.objects import config_map, encoded, manifest, secret, service
from support.releases import Chart, one_helm
from support.requirements import require

PASSWORD, TOKEN = "correct-horse-battery", "a-token-for-the-chart"
DATA = "^(data|stringData)$"
LOGIN = secret("login", {"password": PASSWORD})


def decrypted(path, data=None):
    files = SopsFiles()
    source = files.decrypt(Source(str(path), data or path.read_bytes()))
    return [each.body for each in load([source], pytest.fail)], files.values


@pytest.mark.parametrize("only", [None, DATA])
@pytest.mark.parametrize("name", ["a.yaml", "a.yml", "a.json", "a.yaml.enc"])
def test_each_format_gives_the_plain_objects(sops, tmp_path, name, only):
    documents = (
        [json.dumps(LOGIN)] if name.endswith(".json") else ["# a comment\n" + yaml.safe_dump(LOGIN), service("web")]
    )
    path = sops.write(tmp_path / name, *documents, only=None if name.endswith(".enc") else only)

    bodies, masked = decrypted(path)

    assert [body["kind"] for body in bodies] == ["Secret", "Service"][: len(documents)]
    assert bodies[0]["data"] == {"password": encoded(PASSWORD)}
    assert {PASSWORD, encoded(PASSWORD)} <= masked


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_that_windows_has_saved_again_is_the_same(sops, tmp_path, encoding):
    path = sops.write(tmp_path / "a.yaml", LOGIN, only=DATA)
    assert decrypted(path, path.read_text().replace("\n", "\r\n").encode(encoding)) == decrypted(path)


def test_only_what_was_encrypted_is_masked(sops, tmp_path):
    body = manifest(
        "example.org/v1", "Thing", "a", spec={"host": "db.example.org", "password": PASSWORD, "hint": PASSWORD}
    )
    _bodies, masked = decrypted(sops.write(tmp_path / "a.yaml", body, only="^password$"))
    assert masked == spellings(PASSWORD)


def test_a_last_document_that_is_empty_is_skipped(sops, tmp_path):
    assert len(decrypted(sops.write(tmp_path / "a.yaml", LOGIN, "# the end\n"))[0]) == 1


def test_a_value_that_was_added_in_plain_text_is_not_quoted(sops, tmp_path):
    path = sops.write(tmp_path / "a.yaml", LOGIN, only=DATA)
    with pytest.raises(InputError, match="a value is not encrypted") as raised:
        decrypted(path, path.read_bytes().replace(b"stringData:", b"stringData:\n    other: hunter2"))
    assert "hunter2" not in str(raised.value)


@one_helm
def test_a_value_is_masked_however_a_chart_writes_it(helm, sops, run, tmp_path):
    values = {
        "a": 'Troub&dor<3"é\\xyzzy',
        "d": "Hunter2😀grue",
        "b": "plugh'ss: word",
        "c": "frobnitz and " * 12 + "end",
        "pin": 987654321,
    }
    sops.write(tmp_path / "values.yaml", values)
    forms = (
        "toYaml .Values",
        "toJson .Values",
        "toJson (toJson .Values)",
        "urlquery .Values.a",
        "toString .Values.pin",
    )
    data = "".join(f"\n  key{index}: {{{{ {form} | toJson }}}}" for index, form in enumerate(forms))
    chart = Chart(tmp_path / "app").templates(f"apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: a}}\ndata:{data}")
    chart.write("templates/NOTES.txt", '{{ printf "u:%s" .Values.b | b64enc }}')

    output = run("bootstrap", [{"name": "app", "helm": chart(values_files="values.yaml")}], "--diff").output

    assert "key4" in output
    parts = ("Troub", "xyzzy", "plugh", "frobnitz", "grue", "87654321", encoded(f"u:{values['b']}")[4:12])
    assert [each for each in parts if each in output] == []


@one_helm
def test_a_value_stays_masked_after_it_has_left_the_input(helm, sops, run, tmp_path):
    sops.write(tmp_path / "values.yaml", {"token": TOKEN})
    sops.write(tmp_path / "plain.yaml", config_map("plain", {"key": PASSWORD}), only=DATA)
    chart = Chart(tmp_path / "app").templates(config_map("says", {"url": "pg://me:{{ .Values.token }}@db"}))
    run("bootstrap", [{"name": "app", "helm": chart(values_files="values.yaml"), "src": "plain.yaml"}])
    without_secrets = [{"name": "app", "helm": chart({"token": "none"})}]

    upgrade, teardown = (run(each, without_secrets, "--check", "--diff").output for each in ("bootstrap", "teardown"))

    assert "-  url: pg://me:********@db" in upgrade
    assert "/plain; the contents of a deleted object are not shown" in upgrade
    assert [each for each in (PASSWORD, TOKEN) if each in upgrade + teardown] == []


def test_a_value_named_sops_and_a_sops_secret_are_left_as_they_are(sops, tmp_path):
    assert format_of_encrypted(b"sops: {version: 3, note: 'ENC[AES256_GCM,'}", "values.yaml") is None
    held = manifest("isindir.github.com/v1alpha3", "SopsSecret", "a", spec={"secretTemplates": [{"data": PASSWORD}]})

    [body], _masked = decrypted(sops.write(tmp_path / "a.yaml", held, only="^data$"))

    assert body["sops"]["mac"]
    assert PASSWORD not in json.dumps(body)
    assert sops.runs == []


def test_what_sops_cannot_decrypt_stops_every_add_on_before_a_write(sops, run, tmp_path, proxy):
    path = sops.write(tmp_path / "login.yaml", LOGIN, only=DATA)
    addons = [{"name": "first", "definition": config_map("first")}, {"name": "login", "src": "login.yaml"}]

    def failure(**environment):
        return run("bootstrap", addons, fails=True, environment=environment).failure

    assert f"{path}: is encrypted with SOPS, and the program sops is not found" in failure(PATH="/usr/bin:/bin")
    assert "Failed to get the data key" in failure(SOPS_AGE_KEY_FILE=None)
    path.write_text(path.read_text().replace("name: login", "name: other"))
    assert f"{path}: cannot be decrypted: sops failed with exit code 51: MAC mismatch" in failure()
    assert proxy.writes() == []


@one_helm
def test_ciphertext_is_refused_wherever_it_is_not_decrypted(helm, sops, app, cluster, tmp_path, proxy, monkeypatch):
    monkeypatch.setenv("PATH", f"{cluster.bin}:{sops.environment['PATH']}")
    login = sops.write(tmp_path / "built" / "login.yaml", LOGIN, only=DATA)
    values = sops.write(tmp_path / "generated" / "values.yaml", {"token": TOKEN})
    (login.parent / "kustomization.yaml").write_text("resources: [login.yaml]")
    (values.parent / "kustomization.yaml").write_text("secretGenerator: [{name: a, files: [values.yaml]}]")
    chart = Chart(tmp_path / "app").templates(config_map("says", {"key": "{{ .Values.token }}"}))
    ciphertext = yaml.safe_load(values.read_text())
    attempts = [
        {"kustomize": str(login.parent)},
        {"kustomize": str(values.parent)},
        {"src": str(login), "remote_src": True},
        {"definition": login.read_text()},
        {"helm": chart(values_files=[str(values)]), "remote_src": True},
        {"helm": chart(ciphertext)},
        {"helm": chart({"token": ciphertext["token"]})},
    ]
    for options in attempts:
        assert "encrypted with SOPS; a file is decrypted only if" in app.apply(**options, fails=True)["msg"], options
    assert proxy.writes() == []


@one_helm
@pytest.mark.versions
def test_no_value_is_shown_or_written_to_a_file(helm, sops, run, tmp_path, live):
    chart = Chart(tmp_path / "app").write("templates/NOTES.txt", "Log in with {{ .Values.token }}.")
    chart.templates(config_map("says", {"key": "token={{ .Values.token }}"}))
    sops.write(tmp_path / "values.yaml", {"token": TOKEN})
    sops.write(tmp_path / "login.yaml", LOGIN, only=DATA)
    sops.write(tmp_path / "bad.yaml", service("bad", type=PASSWORD), only="^type$")
    addons = [
        {"name": "app", "helm": chart(values_files="values.yaml"), "src": "login.yaml"},
        {"name": "again", "src": "login.yaml"},
    ]
    loud = ["--diff", "-vvv", "-e", "{bootstrap_report: [report.md, report.json], bootstrap_report_diffs: true}"]
    kept = {"ANSIBLE_LOG_PATH": tmp_path / "ansible.log", "ANSIBLE_KEEP_REMOTE_FILES": "1", "TMPDIR": tmp_path}

    output = run("render", addons, "-vvv", environment=kept).output
    output += run(
        "bootstrap", [*addons, {"name": "bad", "src": "bad.yaml"}], *loud, fails=True, environment=kept
    ).output

    assert live(LOGIN)["data"] == {"password": encoded(PASSWORD)}
    assert live(config_map("says"))["data"] == {"key": f"token={TOKEN}"}
    assert "Notes of app:\n  Log in with ********." in output
    assert "Unsupported value" in output
    files = [path.read_bytes().decode("utf-8", "replace") for path in tmp_path.rglob("*") if path.is_file()]
    for text in (output, *sops.runs, *files):
        assert [each for each in (PASSWORD, TOKEN) if each in text or encoded(each) in text] == []
    # Two files for the render and three for the bootstrap, although two add-ons name one of them.
    assert len(sops.runs) == 5


@one_helm
def test_the_same_content_encrypted_again_is_no_change_and_keeps_a_plan_valid(helm, sops, run, tmp_path, proxy):
    def encrypt():
        sops.write(tmp_path / "values.yaml", {"token": TOKEN})
        sops.write(tmp_path / "login.yaml", LOGIN)

    chart = Chart(tmp_path / "app").templates(secret("token", {"key": "{{ .Values.token }}"}))
    addons = [{"name": "app", "helm": chart(values_files="values.yaml"), "src": "login.yaml"}]
    encrypt()
    run("bootstrap", addons, "--check", bootstrap_report="plan.json")
    encrypt()
    run("bootstrap", addons, bootstrap_approved="plan.json")
    encrypt()
    proxy.clear()

    assert not run("bootstrap", addons).named("Roll out the add-ons")["changed"]
    assert proxy.writes() == []


@pytest.mark.slow
@pytest.mark.versions
def test_over_ssh_the_plain_text_goes_through_a_pipe_or_not_at_all(sops, playbook, cluster, namespace, tmp_path, live):
    require(SshHost, "a managed host")
    sops.write(tmp_path / "login.yaml", LOGIN, only=DATA)
    task = {"slipway.k8s.apply": {"src": "login.yaml", "namespace": namespace}}
    with SshHost({"root/.kube/config": cluster.kubeconfig}) as host:
        variables = {
            "ansible_ssh_common_args": f"-F {host.client_config}",
            "ansible_control_path_dir": str(host.client_config.parent),
            "ansible_python_interpreter": sys.executable,
        }
        play = {"hosts": "sandbox", "vars": variables, "environment": {"ANSIBLE_PIPELINING": "false"}}
        outcome = playbook.run([task, {**task, "async": 60}], "-i", "sandbox,", "-vvv", fails=True, **play)

    assert live(LOGIN)["data"] == {"password": encoded(PASSWORD)}
    assert "> PUT " not in outcome.output
    assert "Ansible would write it to disk" in outcome.last["msg"]

"""Files, templates, vaults, URLs and kustomizations, as a playbook names them."""

import json
import os

import pytest
import yaml
from integration.input.web import Web, answer

from sandbox import ConnectProxy
from support.objects import config_map

ALERT = "{{ $labels.pod }} {% raw %} {# x #} {{ 1 + 1 }} \\n $(id) '\n"
MAY_FAIL = {"ignore_errors": True}


def text_of(name, value):
    return yaml.safe_dump(config_map(name, {"key": value}), width=1000)


@pytest.mark.versions
def test_relative_paths_are_found_where_ansibles_own_lookups_find_them(playbook, apply, data_of):
    """File n is in the nth place and all later ones, so each place must be the first choice once."""
    places = ["roles/inner/KIND", "roles/inner", "roles/inner/tasks/KIND", "roles/inner/tasks"]
    places += ["roles/outer/KIND", "roles/outer", "KIND", "."]
    tasks = []
    for option, kind, lookup in (("src", "files", "file"), ("template", "templates", "template")):
        names = [f"{option}-{number}" for number in range(len(places))]
        for number, name in enumerate(names):
            for place in places[number:]:
                playbook.write(f"site/{place.replace('KIND', kind)}/{name}", text_of(name, place))
        found = {name: f"{{{{ (lookup('{lookup}', '{name}') | from_yaml).data.key }}}}" for name in names}
        tasks += [apply(option, **{option: names}), {"name": kind, "debug": {"msg": found}}]
    playbook.write("site/roles/inner/tasks/main.yml", tasks)
    playbook.write("site/roles/outer/tasks/main.yml", [{"include_role": {"name": "inner"}}])
    outcome = playbook.run_file(
        playbook.write("site/play.yml", [{"hosts": "localhost", "gather_facts": False, "roles": ["outer"]}])
    )
    expected = {**outcome.named("files")["msg"], **outcome.named("templates")["msg"]}
    assert {name: data_of(name)["key"] for name in expected} == expected
    assert len(set(expected.values())) > len(places) / 2


@pytest.mark.versions
def test_text_is_templated_once_or_not_at_all(playbook, apply, as_module, data_of):
    for name in ("file", "module", "in-role", "looked-up"):
        playbook.write(f"files/{name}.yaml", text_of(name, ALERT))
    playbook.write("files/{{ braces }}/a.yaml", text_of("braces", ALERT))
    playbook.write("files/alert.txt", ALERT)
    head = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: %s}\ndata:\n"
    playbook.write("templates/part.j2", "  key: {{ alert | to_json }}\n")
    playbook.write("templates/a.j2", head % "rendered" + "{% include 'part.j2' %}")
    playbook.write(
        "templates/b.j2", json.dumps(config_map("json", {"key": "@"})).replace('"@"', "{{ alert | to_json }} ")
    )
    playbook.write("roles/alerts/tasks/main.yml", [apply("in role", src="in-role.yaml")])
    outcome = playbook.run(
        [
            apply("file", {"register": "applied"}, src=["file.yaml", "*braces*/"]),
            {"name": "result", "debug": {"msg": "{{ applied.objects[1].source }}"}},
            apply("module", as_module, src="module.yaml"),
            apply("template", template=["a.j2", "b.j2"]),
            apply("lookup", definition="{{ lookup('file', 'looked-up.yaml') }}"),
            apply("inline", definition=config_map("inline", {"key": "{{ alert }}"})),
            {"include_role": {"name": "alerts"}},
        ],
        vars={"alert": "{{ lookup('file', 'alert.txt', rstrip=false) }}"},
    )
    names = ("file", "braces", "module", "rendered", "json", "looked-up", "inline", "in-role")
    assert {name: data_of(name) for name in names} == {name: {"key": ALERT} for name in names}
    assert outcome.named("result")["msg"].endswith("{{ braces }}/a.yaml:1")


@pytest.mark.versions
def test_faults_in_templates_are_reported_together_before_any_request(playbook, apply, proxy):
    templates = {
        "undefined.j2": "a: {{ nowhere }}",
        "syntax.j2": "a: {% if %}",
        "division.j2": "a: {{ 1 / 0 }}",
        "include.j2": "{% include 'gone.j2' %}",
        "latin.j2": "a: Grüße".encode("latin-1"),
        "result.j2": "\n{{ 'a: b' }}: c",
    }
    for name, content in templates.items():
        playbook.write(f"templates/{name}", content)
    task = apply("bad", template=[*templates, "missing.j2"], definition=config_map("good"))
    lines = playbook.run([task], fails=True).last["msg"].replace(f"{playbook.directory}/templates", "").split("\n")
    causes = {line.split(":")[0].split(" ")[0]: line for line in lines}
    assert causes.keys() == {*(f"/{name}" for name in templates), "missing.j2"}
    assert "'nowhere' is undefined" in causes["/undefined.j2"]
    assert causes["/result.j2"].startswith("/result.j2 (rendered):2: invalid YAML")
    assert proxy.requests == []


@pytest.mark.versions
def test_vaults_are_opened_on_the_controller(playbook, apply, as_module, encrypt, data_of, proxy):
    playbook.write("files/kubeconfig", encrypt(proxy.kubeconfig.read_text()))
    playbook.write("files/directory/a.yaml", encrypt(text_of("file", "opened")))
    playbook.write("files/crlf.yaml", encrypt(text_of("crlf", "opened")).replace(b"\n", b"\r\n"))
    playbook.write("files/foreign.yaml", encrypt(text_of("foreign", "opened"), b"unknown"))
    playbook.write("files/cut.yaml", encrypt(text_of("cut", "opened"))[:-30])
    playbook.write("templates/a.j2", encrypt(text_of("template", "{{ word }}")))
    playbook.write("vars.yml", "word: !vault |\n  " + encrypt("opened").decode().replace("\n", "\n  "))
    inputs = {"src": ["directory", "crlf.yaml"], "template": "a.j2", "kubeconfig": "kubeconfig"}
    outcome = playbook.run(
        [
            apply("here", definition=config_map("variable", {"key": "{{ word }}"}), **inputs),
            apply("module", as_module, **inputs),
            apply("closed", MAY_FAIL, src=["foreign.yaml", "cut.yaml"], kubeconfig="kubeconfig"),
            apply("remote", MAY_FAIL, src="files/directory", remote_src=True, kubeconfig="kubeconfig"),
        ],
        vars_files=["vars.yml"],
        environment={"KUBECONFIG": None},
    )
    assert [data_of(name) for name in ("file", "crlf", "template", "variable")] == [{"key": "opened"}] * 4
    assert outcome.named("module")["summary"]["unchanged"] == 3
    assert outcome.named("closed")["msg"].count(".yaml: cannot be decrypted") == 2
    assert "only the controller can decrypt" in outcome.named("remote")["msg"]


def test_remote_src_reads_from_the_modules_directory_and_never_searches(playbook, apply, as_module):
    playbook.write("site/on-host/a.yaml", config_map("a"))
    playbook.write("site/files/b.yaml", config_map("b"))
    tasks = [
        apply("here", src="on-host/*.yaml", remote_src=True),
        apply("module", as_module, src="on-host/*.yaml", remote_src=True),
        apply("not searched", MAY_FAIL, src="b.yaml", remote_src=True),
    ]
    play = playbook.write("site/play.yml", [{"hosts": "localhost", "gather_facts": False, "tasks": tasks}])
    here, module, not_searched = playbook.run_file(play).results
    assert (here["summary"]["created"], module["summary"]["unchanged"]) == (1, 1)
    assert not_searched["msg"].startswith("b.yaml: no such file")


def test_a_download_uses_the_tasks_proxy_and_none_of_the_clusters_credentials(playbook, apply, as_module, cluster):
    with Web(cluster.ca) as web, ConnectProxy() as gateway:
        url = web.serve("/a.yaml", answer(json.dumps(config_map("a")))).replace("127.0.0.1", "kubernetes.default")
        variables = {"HTTPS_PROXY": gateway.url, "NO_PROXY": "", "no_proxy": "", "SSL_CERT_FILE": str(cluster.ca_file)}
        options = {"src": url, "api_key": cluster.admin_token, "impersonate_user": "x", "retry_timeout": 0}
        options["impersonate_groups"] = ["system:masters"]
        here, module = playbook.run(
            [
                apply("here", {"environment": variables}, **options),
                apply("module", {"environment": variables, **as_module}, remote_src=True, **options),
            ]
        ).results
    assert (here["summary"]["created"], module["summary"]["unchanged"]) == (1, 1)
    assert [target for target, _headers in gateway.tunnels] == [f"kubernetes.default:{web.port}"] * 2
    assert [sorted(headers) for _target, headers in web.requests] == [["Accept-Encoding", "Host", "User-Agent"]] * 2


def test_kustomize_builds_with_kubectl_and_explains_its_failures(playbook, apply, as_module, cluster, data_of):
    playbook.write("files/base/a.yaml", text_of("a", ALERT))
    playbook.write("files/base/kustomization.yaml", {"resources": ["a.yaml"]})
    playbook.write("files/-my $overlay/kustomization.yaml", {"resources": ["../base"], "namePrefix": "prod-"})
    playbook.write("files/broken/kustomization.yaml", {"resources": ["gone.yaml"]})
    outcome = playbook.run(
        [
            apply("here", kustomize="-my $overlay"),
            apply("module", as_module, kustomize="files/-my $overlay", remote_src=True),
            apply("broken", MAY_FAIL, kustomize="broken"),
            apply("no program", {"environment": {"PATH": "/nowhere"}, **MAY_FAIL}, kustomize="base"),
            apply("as src", MAY_FAIL, src="base"),
        ],
        environment={"PATH": f"{cluster.bin}{os.pathsep}{os.environ['PATH']}"},
    )
    assert data_of("prod-a") == {"key": ALERT}
    assert outcome.named("module")["summary"]["unchanged"] == 1
    assert "gone.yaml" in outcome.named("broken")["msg"]
    assert "needs the program kustomize or kubectl" in outcome.named("no program")["msg"]
    assert "give its directory as `kustomize`" in outcome.named("as src")["msg"]

import http.client
import json
import os
import stat
import subprocess
import sys
import tempfile
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from ansible.parsing.vault import VaultLib, VaultSecret

from ansible_collections.slipway.k8s.plugins.module_utils.common.errors import InputError
from sandbox import ChartRepository, Hang, eventually
from sandbox.chart_servers import PASSWORD, USERNAME
from support.helm import render, write_chart
from support.objects import secret
from support.releases import one_helm

SECRET = 'hunter2 "quoted"\nsecond-line'
VALUES = {"name": "shop", "db": {"password": SECRET, "pin": "x7q"}}
FAIL = '{{ $p := .Values.db.password }}\n{{ fail (printf "weak: %s %q %s" .Values.db.pin $p (b64enc $p)) }}'
SCHEMA = {"properties": {"db": {"properties": {"password": {"pattern": "^a$"}}}}}


def processes_in(directory):
    """The command line and environment of each process that works there."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if os.readlink(process / "cwd").startswith(str(directory)):
                found.append((process / "cmdline").read_bytes() + (process / "environ").read_bytes())
        except OSError:
            continue
    return found


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (
            {"templates/a.yaml": FAIL},
            r'shop/templates/a\.yaml:2:3\): weak: \*+ "\*+" \*+$',
        ),
        ({"templates/NOTES.txt": "{{ .Values.db.password.a }}"}, r"(?s)shop/templates/NOTES\.txt:1:.*can't evaluate"),
        ({"templates/a.yaml": "a: {{ .Values.db.password }}: b"}, r"chart shop/templates/a\.yaml: .*kind"),
        ({"templates/a.yaml": "a: [{{ .Values.db.password }}"}, r"YAML parse error on shop/templates/a\.yaml"),
        ({"values.schema.json": json.dumps(SCHEMA)}, r"at '/db/password': '\*+' does not match pattern"),
    ],
    ids=["fail", "notes", "object", "yaml", "schema"],
)
def test_an_error_keeps_its_place_and_reason_but_no_value(helm, engine, tmp_path, files, expected):
    with pytest.raises(InputError, match=expected) as raised:
        render(engine, {"chart": write_chart(tmp_path / "shop", files), "values": VALUES})
    assert not any(part in str(raised.value) for part in ("hunter2", "second-line", "x7q", "--debug"))


@pytest.fixture
def scratch(monkeypatch, tmp_path):
    """Where temporary files go."""
    directory = tmp_path / "scratch"
    directory.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(directory))
    return directory


def test_other_users_can_learn_nothing_from_a_running_helm(helm, engine, proxy, cluster, scratch, tmp_path):
    seen, statuses, modes = [], set(), set()

    class Watched(list):
        def append(self, _path):
            look()

    def look():
        seen.extend(processes_in(scratch))
        modes.update(stat.S_IMODE(path.stat().st_mode) for path in scratch.iterdir())
        for kubeconfig in scratch.glob("*/kubeconfig"):
            seen.append(kubeconfig.read_bytes())
            server = urlsplit(json.loads(seen[-1])["clusters"][0]["cluster"]["server"])
            for method, path in (("GET", "/api/v1/secrets"), ("DELETE", f"{server.path}/api/v1/namespaces/none")):
                connection = http.client.HTTPConnection(server.netloc)
                connection.request(method, path)
                statuses.add((method, connection.getresponse().status))
                connection.close()

    proxy.intercept(lambda _request: look())
    with ChartRepository(needs_login=True) as repository:
        repository.requests = Watched()
        repository.add(helm.package(write_chart(tmp_path / "shop", {})))
        login = {"username": USERNAME, "password": PASSWORD}
        render(engine, {"chart": "shop", "repo": repository.url, "values": VALUES, **login})
    everything = b"".join(seen).decode()
    assert "helm\0template\0" in everything
    assert not any(each in everything for each in (PASSWORD, "hunter2", cluster.admin_token))
    assert (modes, statuses) == ({0o700}, {("GET", 403), ("DELETE", 501)})
    assert os.listdir(scratch) == []


def test_a_refused_login_is_not_shown(helm, engine):
    with ChartRepository(needs_login=True) as repository, pytest.raises(InputError, match="401") as raised:
        render(engine, {"chart": "shop", "repo": repository.url.replace("://", "://me:hunter2@") + "?token=hunter3"})
    assert "hunter" not in str(raised.value)


@pytest.mark.parametrize("helm", [4], indirect=True)
def test_a_killed_task_leaves_no_helm_and_no_file(helm, proxy, scratch, tmp_path):
    proxy.fail(Hang())
    code = (
        "import sys; from support.engine import Engine; from support.helm import render;"
        "render(Engine(kubeconfig=sys.argv[1], namespace='default'), {'chart': sys.argv[2]})"
    )
    environment = {**os.environ, "TMPDIR": str(scratch), "PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-c", code, proxy.kubeconfig, write_chart(tmp_path / "shop", {})]
    with subprocess.Popen(command, env=environment) as task:
        try:
            eventually(lambda: proxy.requests)
            assert processes_in(scratch)
        finally:
            task.kill()
    eventually(lambda: not os.listdir(scratch) and not processes_in(scratch))


def test_the_role_opens_and_renders_values_files_without_showing_them(playbook, proxy):
    write_chart(playbook.directory / "files/shop", {})
    vault = VaultLib().encrypt("db: {password: hunter2}\n", VaultSecret(b"known"))
    playbook.write("files/secrets.yaml", vault)
    playbook.write("templates/values.yaml.j2", "db: {}\n{{ '---' }}\n- {{ word }}\n")
    chart = {"chart": "shop", "values_files": ["secrets.yaml", "values.yaml.j2"], "values": VALUES}
    variables = {"addon_name": "shop", "addon_helm": {**chart, "username": "me", "password": "{{ word }}"}}
    outcome = playbook.run(
        [{"ansible.builtin.include_role": {"name": "slipway.k8s.addon"}}],
        "-vvv",
        f"--vault-password-file={playbook.write('vault-password', 'known')}",
        vars={**variables, "word": "hunter3"},
        fails=True,
    )
    assert "values.yaml.j2 (rendered):3: expected a mapping" in outcome.failure
    assert "hunter" not in outcome.output
    assert proxy.writes() == []


@pytest.mark.parametrize(
    ("template", "password"),
    [
        ("a: {{ .Values.password }}", "*hunter2"),
        ("a: {{ tpl .Values.password . }}", "x{{hunter2"),
        ("a: {{ tpl .Values.password . }}", "x{{.hunter.two}}"),
    ],
    ids=["an alias", "a function", "a field"],
)
def test_an_error_shows_no_piece_of_a_value(helm, engine, tmp_path, template, password):
    chart = write_chart(tmp_path / "shop", {"templates/a.yaml": template})
    with pytest.raises(InputError, match=r"shop/templates/a\.yaml") as raised:
        render(engine, {"chart": chart, "values": {"password": password}})
    assert "hunter" not in str(raised.value)


@one_helm
@pytest.mark.parametrize("password", [".Values.password", ".Values.adminPassword", "randAlphaNum 24"])
def test_notes_hide_what_is_only_a_part_of_a_secret(release, app, live, password):
    word = f'{{{{ $_ := set .Values "word" (.Values.word | default ({password})) }}}}'
    app.write("values.yaml", {"adminPassword": "from-the-defaults"})
    app.templates(word, secret("db", {"url": "db://shop:{{ urlquery .Values.word }}@db/shop"}))
    app.write("templates/NOTES.txt", word + "Connect to PostgreSQL with {{ .Values.word }}.")

    for _run in ("install", "unchanged"):
        assert release.apply(helm=app({"password": "pa55 w@rd"}))["notes"] == "Connect to PostgreSQL with ********."

"""The roles `bootstrap` and `addon`, through ansible-playbook."""

import re

import pytest

from support.addons import addon, column, refused
from support.objects import config_map, encoded, secret

BOOTSTRAP = {"ansible.builtin.include_role": {"name": "slipway.k8s.bootstrap"}}
JINJA = "{{ $labels.pod }} {% raw %} {{ lookup('env', 'HOME') }} {# not a comment #}\n"


def show(variable):
    return {"name": variable, "ansible.builtin.debug": {"var": variable}}


@pytest.mark.versions
def test_the_role_shows_a_table_and_keeps_the_same_as_a_fact_even_after_a_failure(playbook, variables):
    addons = [addon("good"), addon("bad", refused("bad")), addon("after", needs=["bad"])]
    task = {"block": [BOOTSTRAP], "always": [show("bootstrap_summary")]}

    outcome = playbook.run([task], vars={**variables, "bootstrap_addons": addons}, fails=True)

    summary = outcome.named("bootstrap_summary")["bootstrap_summary"]
    assert column(summary, "status") == {"good": "ready", "bad": "failed", "after": "skipped"}
    assert column(summary, "created") == {"good": 1, "bad": 0, "after": 0}
    table = re.search(r"^\[localhost\] Cluster .*https://.*\nadd-on .*\n((?:.*\n){3})", outcome.stdout, re.M)[1]
    assert re.search(r"changed=1 .* failed=1", outcome.stdout)
    assert [line.split()[:-1] for line in table.splitlines()] == [
        ["good", "1", "0", "0", "0", "ready"],
        ["bad", "0", "0", "0", "0", "failed"],
        ["after", "0", "0", "0", "0", "skipped"],
    ]


def test_the_output_does_not_grow_with_the_number_of_objects(playbook, variables):
    addons = [addon("many", *(config_map(f"map-{number}") for number in range(100)))]

    outcome = playbook.run([BOOTSTRAP], vars={**variables, "bootstrap_addons": addons})

    assert outcome.named("Roll out the add-ons")["addons"][0]["created"] == 100
    assert len(outcome.stdout.splitlines()) < 50


def test_missing_files_and_templates_fail_the_role_before_any_write(playbook, proxy):
    addons = [addon("fine"), {"name": "a", "src": "gone.yaml"}, {"name": "b", "template": "gone.j2"}]

    outcome = playbook.run([BOOTSTRAP], vars={"bootstrap_addons": addons}, fails=True)

    message = outcome.named("Roll out the add-ons")["msg"]
    assert "add-on a: gone.yaml: no such file" in message
    assert "add-on b: gone.j2: no such file" in message
    assert proxy.writes() == []


def test_a_virtual_environment_at_a_path_that_a_shell_would_split_is_refused(playbook, tmp_path):
    outcome = playbook.run([BOOTSTRAP], vars={"bootstrap_virtualenv": str(tmp_path / "my venv")}, fails=True)

    assert "bootstrap_virtualenv must be an absolute path" in outcome.last["msg"]
    assert not (tmp_path / "my venv").exists()


@pytest.mark.versions
def test_no_inline_secret_reaches_the_output_of_the_roles(playbook, variables, namespace, live):
    marker = "tops3cret-marker-value"
    good, rejected = secret("good", {"key": marker}), secret("rejected", {"not a key!": marker})
    single = {
        "role": "slipway.k8s.addon",
        "addon_name": "single",
        "addon_definition": secret("single", {"key": marker}),
        "addon_options": variables["bootstrap_addon_defaults"],
    }
    whole = {"role": "slipway.k8s.bootstrap", "bootstrap_addons": [addon("good", good), addon("bad", rejected)]}

    outcome = playbook.run([], "-vvv", "--diff", roles=[single, whole], vars=variables, fails=True)

    assert live(good)["data"] == {"key": encoded(marker)}
    assert f"Secret {namespace}/rejected" in outcome.output
    assert marker not in outcome.output
    assert encoded(marker) not in outcome.output


@pytest.mark.versions
def test_what_looks_like_jinja_reaches_the_cluster_byte_for_byte(playbook, variables, live):
    playbook.write("files/rules.yaml", config_map("from-file", {"rule": JINJA}))
    playbook.write("rule.txt", JINJA)
    looked_up = config_map("from-lookup", {"rule": "{{ lookup('file', 'rule.txt', rstrip=false) }}"})
    addons = [{"name": "rules", "src": "rules.yaml", "definition": looked_up}]

    playbook.run([BOOTSTRAP], vars={**variables, "bootstrap_addons": addons})

    assert live(config_map("from-file"))["data"] == {"rule": JINJA}
    assert live(looked_up)["data"] == {"rule": JINJA}


@pytest.mark.versions
def test_relative_paths_lead_to_the_calling_role_and_then_to_the_playbook(playbook, variables, live):
    def write(path, name, origin):
        playbook.write(f"site/{path}", config_map(name, {"origin": origin}))

    write("roles/mine/files/both.yaml", "both", "role")
    write("files/both.yaml", "both", "playbook")
    write("roles/mine/templates/page.j2", "page", "{{ page_origin }}")
    write("roles/mine/files/single.yaml", "single", "role")
    # The collection's own roles have files that these two would match.
    write("defaults/app.yaml", "directory", "playbook")
    write("roll-out.yml", "glob", "playbook")
    addons = [{"name": "app", "src": ["both.yaml", "defaults/", "roll*.yml"], "template": "page.j2"}]
    single = {"addon_name": "one", "addon_src": "single.yaml", "addon_options": variables["bootstrap_addon_defaults"]}
    imported = {"ansible.builtin.import_role": {"name": "slipway.k8s.addon"}, "vars": single}
    playbook.write("site/roles/mine/tasks/main.yml", [{**BOOTSTRAP, "vars": {"bootstrap_addons": addons}}, imported])
    play = {
        "hosts": "localhost",
        "gather_facts": False,
        "vars": {**variables, "page_origin": "role"},
        "roles": ["mine"],
    }

    playbook.run_file(playbook.write("site/site.yml", [play]))

    expected = {"both": "role", "page": "role", "single": "role", "directory": "playbook", "glob": "playbook"}
    assert {name: live(config_map(name))["data"]["origin"] for name in expected} == expected


@pytest.mark.versions
def test_the_addon_role_installs_upgrades_gates_and_removes_in_one_play(playbook, namespace, proxy, live):
    def use(name, **given):
        return {"role": "slipway.k8s.addon", "vars": {"addon_name": name, **{f"addon_{k}": given[k] for k in given}}}

    playbook.write("files/first.yaml", config_map("first"))
    roles = [
        use("app", src="first.yaml"),
        use("app", definition=config_map("second"), wait_for=[{"kind": "ConfigMap", "name": "second"}]),
        use("other", definition=config_map("other")),
        use("other", options={"bundle_namespace": namespace, "state": "absent"}),
        use("never-installed", state="absent"),
    ]
    shared = {
        "addon_namespace": namespace,
        "addon_options": {"bundle_namespace": namespace},
        "addon_connection": {"kubeconfig": str(proxy.kubeconfig)},
    }

    outcome = playbook.run([show("addon_result")], roles=roles, vars=shared, environment={"KUBECONFIG": None})

    rows = [result["addons"][0] for result in outcome.results if "addons" in result]
    assert [(row["status"], row["created"], row["pruned"], row["deleted"]) for row in rows] == [
        ("ready", 1, 0, 0),
        ("ready", 1, 1, 0),
        ("ready", 1, 0, 0),
        ("removed", 0, 0, 1),
        ("removed", 0, 0, 0),
    ]
    assert [name for name in ("first", "second", "other") if live(config_map(name))] == ["second"]
    assert outcome.last["addon_result"]["addons"] == rows[-1:]


def test_the_addon_role_fails_at_a_gate_that_stays_shut(playbook, variables):
    given = {
        "addon_name": "app",
        "addon_definition": config_map("app"),
        "addon_wait_for": [{"label_selectors": ["app=missing"], "wait_timeout": 0}],
        "addon_options": variables["bootstrap_addon_defaults"],
    }

    outcome = playbook.run([], roles=["slipway.k8s.addon"], vars=given, fails=True)

    assert "app=missing" in outcome.failure

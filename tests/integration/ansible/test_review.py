"""What a reviewer reads: the risks first, and no secret."""

import pytest

from support.addons import addon
from support.objects import claim, config_map, deployment, encoded, job, role_with_binding, secret
from support.releases import Chart, hook, one_helm


@pytest.fixture
def review(playbook, namespace, tmp_path):
    """The output of a run, and its report."""

    def run(addons, *arguments, report="plan.md", **play):
        defaults = {"namespace": namespace, "bundle_namespace": namespace, "wait": False}
        given = {"bootstrap_addons": addons, "bootstrap_addon_defaults": defaults}
        given["bootstrap_report"] = str(tmp_path / report)
        outcome = playbook.run([], *arguments, roles=["slipway.k8s.bootstrap"], vars=given, **play)
        return outcome.output, (tmp_path / report).read_text()

    return run


def web(image="example.invalid/app:1", **env):
    return deployment("web", container={"image": image, "env": [{"name": k, "value": v} for k, v in env.items()]})


@one_helm
def test_the_terminal_and_the_markdown_lead_with_the_same_risks(review, helm, tmp_path, namespace):
    review([addon("app", web(), claim("data"), config_map("old"), *role_with_binding("a", [], namespace))])
    rights = role_with_binding("a", [("", ["secrets"], ["get"])], namespace)
    helpers = role_with_binding("migrator", [("", ["pods"], ["list"])], namespace)
    chart = Chart(tmp_path / "chart").templates(*(hook(each, "pre-install") for each in (job("migrate"), *helpers)))
    app = addon("app", web("example.invalid/app:2"), *rights, allow_data_loss=True)

    output, markdown = review([app, {"name": "db", "helm": chart()}], "--check", "--diff")

    order = ["LOSE DATA", "/data", "DELETED", "/old", "wider rights", "get on secrets", "list on pods"]
    order += [
        "Images and restarts",
        "app:2",
        "restarts the pods",
        "Hooks",
        "/migrate",
        "1 Role, 1 RoleBinding",
        "/image",
    ]
    for text in (output.partition("Plan for")[2], markdown):
        rest = text
        for word in order:
            _before, found, rest = rest.partition(word)
            assert found, (word, text)
    shown, _fold, folded = markdown.partition("<details>")
    assert "/image" not in shown
    assert "migrator" not in shown
    assert "```diff" not in folded


@pytest.mark.versions
@pytest.mark.parametrize("way", ["worker", "module"])
def test_a_report_gets_its_diffs_without_any_on_the_screen(review, as_module, way):
    addons, keywords = [addon("app", config_map("app", {"key": "plain-text"}))], as_module if way == "module" else {}

    output, markdown = review(addons, "--check", "-e", "bootstrap_report_diffs=true", **keywords)

    assert "+  key: plain-text" in markdown
    assert "plain-text" not in output


@pytest.mark.versions
@pytest.mark.parametrize("report", ["plan.md", "plan.json"])
def test_a_diff_shows_no_value_of_a_secret_or_a_vault_wherever_it_stands(review, playbook, encrypt, report):
    def addons(word):
        playbook.write("all.yml", encrypt(f"from_file: {word}-in-a-file"))
        playbook.write("one.yml", "inline: !vault |\n  " + encrypt(f"{word}-inline").decode().replace("\n", "\n  "))
        playbook.write("files/whole.yaml", encrypt(str(config_map("whole", {"key": f"{word}-manifest"}))))
        settings = {"url": f"db://me:{word}-password@db", "packed": "{{ inline | b64encode }}", "open": f"{word}-open"}
        app = addon("app", web(A="{{ from_file }}", B="--token={{ inline }}"), config_map("settings", settings))
        return [
            addon("login", secret("login", {"password": f"{word}-password"})),
            app,
            {"name": "c", "src": "whole.yaml"},
        ]

    files = {"vars_files": ["all.yml", "one.yml"], "report": report}
    review(addons("first"), **files)

    for text in review(addons("second"), "--check", "--diff", "-v", "-e", "bootstrap_report_diffs=true", **files):
        assert "first-open" in text
        assert "second-open" in text
        for word in ("first", "second"):
            values = [f"{word}-{each}" for each in ("in-a-file", "inline", "manifest", "password")]
            assert [each for each in (*values, encoded(f"{word}-inline")) if each in text] == []

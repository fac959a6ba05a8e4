"""The manual's task examples run, and its links lead somewhere. Some pages have tests of their own in bootstrap/."""

import json
import os
import re
import shlex
import shutil
import subprocess

import jsonschema
import pytest
import yaml

from ansible_collections.slipway.k8s.plugins.module_utils.sandbox.programs import cache_directory
from support.paths import ROOT
from support.playbook import Playbook
from support.releases import path_with_helm
from tools import schema

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
TESTED_ELSEWHERE = ("bootstrap.md", "migrating.md", "tutorial.md")


def plays_on(page):
    """One for each example that is a play or a list of tasks, unless a comment above it says why it cannot run."""
    for excuse, text in re.findall(r"^(<!-- not run: .*? -->\n)?```yaml\n(.*?)^```", page.read_text(), re.M | re.S):
        example = next(yaml.safe_load_all(text))
        if not excuse and "slipway.k8s." in text:
            yield from example if "hosts" in example[0] else [{"hosts": "localhost", "tasks": example}]


@pytest.mark.own_cluster
def test_the_examples_run(sops, playbook, api):
    shutil.copytree(ROOT / "examples" / "demo", playbook.directory, dirs_exist_ok=True)
    [encrypt] = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/secrets.md").read_text(), re.S)
    with_key = {**os.environ, "AGE_PUBLIC_KEY": sops.public_key}
    subprocess.run(["sh", "-ec", encrypt], cwd=playbook.directory, env=with_key, check=True)
    # The page on bundles ends by removing the shop.
    pages = sorted(
        (page for page in PAGES if page.name not in TESTED_ELSEWHERE), key=lambda page: page.stem == "bundles"
    )
    plays = [
        {"gather_facts": False, "vars": {"mail_password": "secret"}, **play}
        for page in pages
        for play in plays_on(page)
    ]

    outcome = playbook.run_file(playbook.write("examples.yml", plays), environment={"PATH": path_with_helm()})

    assert len(outcome.results) >= sum(len(play["tasks"]) for play in plays) >= 12
    assert api.get("harbour.example.org/v1", "Berth", "north-quay")
    # The worker is from another page, and is not the bundle's.
    assert [each["metadata"]["name"] for each in api.list("apps/v1", "Deployment", "shop")] == ["worker"]


@pytest.mark.own_cluster
def test_the_commands_and_variables_run(playbook, cluster):
    shutil.copytree(ROOT / "examples" / "demo", playbook.directory, dirs_exist_ok=True)
    cluster.add_node("gpu", pool="gpu")
    variables = {"bootstrap_addons": [{"name": "shop", "src": "shop/"}]}
    for page in ("patch", "changing-input"):
        [block] = re.findall(r"```yaml\n(bootstrap_.*?)```", (ROOT / "docs" / f"{page}.md").read_text(), re.S)
        given = yaml.safe_load(block)
        variables = {**given, "bootstrap_addons": [*variables["bootstrap_addons"], *given.get("bootstrap_addons", ())]}
    playbook.write("cluster.yml", {**variables, "bootstrap_lock": "cluster.lock"})

    for page in ("locking", "plans"):
        commands = re.findall(r"^ansible-playbook (.*)", (ROOT / "docs" / f"{page}.md").read_text(), re.M)
        assert [playbook.run_file(*shlex.split(each, comments=True)).results for each in commands]


@pytest.mark.slow
def test_the_tutorial_prints_what_it_says(tmp_path):
    def words(text):
        return " ".join(re.sub(r" \d+\.\d$", "", text, flags=re.M).split())

    def shell(script):
        command = ["bash", "-ec", script.replace("pip install py-rattler\n", "")]
        return subprocess.run(command, cwd=tmp_path, env=environment, input="", capture_output=True, text=True)

    settings = {"PATH": f"{Playbook.programs}:{os.environ['PATH']}", "SLIPWAY_SANDBOX_CACHE": cache_directory()}
    environment = Playbook(tmp_path, KUBECONFIG=tmp_path / "kubeconfig", **settings).environment
    failures = []
    try:
        for language, text in re.findall(r"^```(\w+)\n(.*?)^```", (ROOT / "docs/tutorial.md").read_text(), re.M | re.S):
            if language == "yaml":
                (tmp_path / text.split()[1]).write_text(text)
            elif language == "sh":
                done = shell(text)
                failures += [text] if done.returncode else []
            else:
                assert words(text) in words(done.stdout)
        assert not (tmp_path / "kubeconfig").exists()
    finally:
        shell("ansible-playbook slipway.k8s.sandbox_destroy")
    assert ["replica:/" in each for each in failures] == [True]


def lists_of_addons():
    paths = [*ROOT.glob("examples/*/cluster.yml"), ROOT / "examples/fleet/group_vars/all.yml"]
    blocks = (each for page in PAGES for each in re.findall(r"^```yaml\n(.*?)^```", page.read_text(), re.M | re.S))
    return [
        yaml.safe_load(text)
        for text in (*(path.read_text() for path in paths), *blocks)
        if re.search("(?m)^bootstrap_", text)
    ]


def test_the_schema_is_current_and_accepts_the_examples_but_no_mistake():
    assert schema.PATH.read_text() == schema.text(), "run `make schema`"
    document = json.loads(schema.PATH.read_text())
    jsonschema.Draft7Validator.check_schema(document)
    validator = jsonschema.Draft7Validator(document)

    assert len(lists_of_addons()) >= 12
    for variables in lists_of_addons():
        validator.validate(variables)
    mistakes = [{"nedds": ["a"]}, {"adopt": "yes"}, {"helm": {"value": {}}}, {"wait_for": [{"min_count": "two"}]}]
    assert not any(validator.is_valid({"bootstrap_addons": [{"name": "a", **each}]}) for each in mistakes)
    assert not validator.is_valid({"bootstrap_addons": [{"src": "a"}]})


def test_the_index_lists_every_page():
    listed = re.findall(r"(?m)^- \[.*?\]\((.*?)\)", (ROOT / "docs/README.md").read_text())
    assert sorted(listed) == sorted({page.name for page in PAGES} - {"README.md"})


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize(
    "page",
    [*PAGES, ROOT / "CONTRIBUTING.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("[re]*/*/README.md"))],
    ids=lambda page: str(page.relative_to(ROOT)),
)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"

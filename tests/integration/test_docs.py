"""The manual's task examples run, and its links lead somewhere. Two pages have tests of their own in bootstrap/."""

import re
import shlex
import shutil

import pytest
import yaml

from support.paths import ROOT
from support.releases import path_with_helm

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
TESTED_ELSEWHERE = ("bootstrap.md", "migrating.md")


def plays_on(page):
    """One for each example that is a play or a list of tasks, unless a comment above it says why it cannot run."""
    for excuse, text in re.findall(r"^(<!-- not run: .*? -->\n)?```yaml\n(.*?)^```", page.read_text(), re.M | re.S):
        example = next(yaml.safe_load_all(text))
        if not excuse and "slipway.k8s." in text:
            yield from example if "hosts" in example[0] else [{"hosts": "localhost", "tasks": example}]


@pytest.mark.own_cluster
def test_the_examples_run(playbook, api):
    shutil.copytree(ROOT / "examples" / "demo", playbook.directory, dirs_exist_ok=True)
    # The page on bundles ends by removing the shop.
    pages = sorted(
        (page for page in PAGES if page.name not in TESTED_ELSEWHERE), key=lambda page: page.stem == "bundles"
    )
    plays = [{"gather_facts": False, **play} for page in pages for play in plays_on(page)]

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
    playbook.write("fleet.yml", {"all": {"hosts": {"only": {"ansible_connection": "local"}}}})

    for page in ("locking", "plans", "status"):
        commands = re.findall(r"^ansible-playbook (.*)", (ROOT / "docs" / f"{page}.md").read_text(), re.M)
        assert [playbook.run_file(*shlex.split(each, comments=True)).results for each in commands]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize(
    "page",
    [*PAGES, ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("[re]*/*/README.md"))],
    ids=lambda page: str(page.relative_to(ROOT)),
)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"

"""What is published: the tarball that `make dist` builds, the website, and an execution environment."""

import json
import os
import re
import subprocess
import tarfile

import pytest

from support.paths import ROOT

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900), pytest.mark.xdist_group("package")]

# `make matrix` installs these.
TOOLS = ROOT / ".build" / "docs-venv" / "bin"
REPOSITORY = "https://example.org/slipway.k8s"


def run(*command, cwd=ROOT, fails=False, **variables):
    environment = {**os.environ, "PATH": f"{TOOLS}:{os.environ['PATH']}", **variables}
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    done = subprocess.run(command, cwd=cwd, env=environment, text=True, check=False, **streams)
    assert bool(done.returncode) == fails, done.stdout[-6000:]
    return done.stdout


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    directory = tmp_path_factory.mktemp("dist")
    run("make", "dist", f"REPOSITORY={REPOSITORY}", f"DIST={directory}")
    [path] = directory.iterdir()
    return path


@pytest.fixture
def installed(package, tmp_path):
    collection = tmp_path / "ansible_collections" / "slipway" / "k8s"
    with tarfile.open(package) as archive:
        archive.extractall(collection)
    return collection


def test_it_needs_the_address_of_the_repository():
    assert "REPOSITORY must be" in run("make", "dist", fails=True)


def test_galaxys_importer_accepts_it(package, tmp_path):
    isolated = {"ANSIBLE_COLLECTIONS_PATH": str(tmp_path), "PYTHONPATH": "", "HOME": str(tmp_path)}
    output = run(TOOLS / "python", "-m", "galaxy_importer.main", package, cwd=tmp_path, **isolated)

    assert re.findall("(?m)^ERROR.*", output) == []
    result = json.loads((tmp_path / "importer_result.json").read_text())
    assert result["metadata"]["repository"] == REPOSITORY
    assert {"apply", "wait", "bootstrap"} <= {each["name"] for each in result["contents"]}


def test_its_documentation_passes_antsibull(installed):
    run(TOOLS / "antsibull-docs", "lint-collection-docs", "--plugin-docs", installed)


def test_the_site_has_the_manual_and_the_reference():
    run("make", "docs")
    site = ROOT / ".build" / "site"
    assert "docs/tutorial.html" in (site / "index.html").read_text()
    assert "allow_data_loss" in (site / "collections" / "apply_module.html").read_text()
    assert "bootstrap_override" in (site / "collections" / "bootstrap_role.html").read_text()


def test_an_execution_environment_gets_the_libraries_and_the_programs(installed, tmp_path):
    assert "kubernetes>=" in run(TOOLS / "ansible-builder", "introspect", tmp_path)
    steps = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs" / "bootstrap.md").read_text(), re.S)[-1]
    image = "version: 3\nimages: {base_image: {name: example.org/base:1}}\n"
    (tmp_path / "execution-environment.yml").write_text(image + steps)
    for program in ("helm", "sops"):
        (tmp_path / program).touch()

    run(TOOLS / "ansible-builder", "create", "--output-filename", "Containerfile", cwd=tmp_path)

    assert "COPY _build/bin/ /usr/local/bin/" in (tmp_path / "context" / "Containerfile").read_text()
    assert sorted(each.name for each in (tmp_path / "context/_build/bin").iterdir()) == ["helm", "sops"]

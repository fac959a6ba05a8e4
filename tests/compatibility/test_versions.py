"""Install the collection as a user would, at both ends of the supported versions, and use it."""

import os
import re
import subprocess
import tarfile
from dataclasses import dataclass

import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.sandbox.programs import install_packages
from sandbox import Cluster
from support.addons import column
from support.paths import ROOT
from support.playbook import Playbook
from support.releases import path_with_helm

pytestmark = pytest.mark.slow


@dataclass
class End:
    python: str
    packages: tuple
    kubernetes: str
    installed_from: str
    helm: int


OLDEST = End("3.10", ("ansible-core==2.16.*", "kubernetes==28.1.0", "urllib3==1.26.*"), "1.30", "tarball", 3)
NEWEST = End("3.14", ("ansible-core",), "1.34", "git", 4)
OLDEST_HOST_PYTHON = "3.9"


def run(*command, **options):
    """Shows output only of a command that fails, so that the cause is not buried under that of the others."""
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    done = subprocess.run(command, text=True, check=False, **streams, **options)
    if done.returncode:
        pytest.fail(f"{' '.join(map(str, command))} failed:\n{done.stdout}", pytrace=False)
    return done.stdout


def new_environment(directory, python):
    run(install_packages(f"python-{python}", [f"python {python}.*"]) / "python", "-m", "venv", directory)
    return directory / "bin"


def pip_install(programs, *arguments):
    run(programs / "python", "-m", "pip", "install", "--quiet", "--no-compile", *arguments)


def commit(directory):
    settings = ["-c", "user.name=test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false"]
    for arguments in (["init"], ["add", "."], ["commit", "--message", "Snapshot"]):
        run("git", *settings, *arguments, cwd=directory)
    return directory


class Installed(Playbook):
    """Uses the Ansible in `programs`, which finds collections where it does by default."""

    def __init__(self, directory, programs, **environment):
        super().__init__(directory, **environment)
        del self.environment["ANSIBLE_COLLECTIONS_PATH"]
        self.programs = programs
        self.collection = directory / ".ansible" / "collections" / "ansible_collections" / "slipway" / "k8s"

    def demo(self, playbook, *arguments):
        variables = self.collection / "examples" / "demo" / "cluster.yml"
        outcome = self.run_file(f"slipway.k8s.{playbook}", "-e", f"@{variables}", *arguments)
        # ansible-core 2.16 says this of the task that it adds itself to check a role's arguments.
        assert "DEPRECATION" not in outcome.output.replace("[DEPRECATION WARNING]: Using a mapping for `action`", "")
        return next(result for result in outcome.results if "addons" in result)


@pytest.mark.timeout(900)
@pytest.mark.parametrize("end", [OLDEST, NEWEST], ids=["oldest", "newest"])
def test_a_new_installation_bootstraps_a_cluster_and_passes_the_marked_tests(end, tmp_path, request):
    programs = new_environment(tmp_path / "venv", end.python)
    user = Installed(tmp_path, programs, PATH=path_with_helm(end.helm))
    from_git = end.installed_from == "git"
    source = [request.getfixturevalue("sources" if from_git else "tarball")]
    if from_git:
        requirements = re.search(r"```yaml\n(collections:.*?)```", (ROOT / "README.md").read_text(), re.S)[1]
        requirements = requirements.replace("/path/to/this/repository", str(commit(*source)))
        source = ["-r", user.write("requirements.yml", requirements)]
    pip_install(programs, end.packages[0])
    run(programs / "ansible-galaxy", "collection", "install", *source, cwd=tmp_path, env=user.environment)
    pip_install(programs, "--requirement", user.collection / "requirements.txt", *end.packages)
    print(run(programs / "python", "-m", "pip", "freeze"))
    assert not (user.collection / "tests").exists()

    with Cluster(end.kubernetes) as cluster:
        user.environment["KUBECONFIG"] = cluster.kubeconfig
        assert column(user.demo("bootstrap")["addons"], "status") == dict.fromkeys(
            ["berths", "shop", "worker", "tides"], "ready"
        )
        assert cluster.api.get("apps/v1", "Deployment", "worker", "shop")["status"]["readyReplicas"] == 2
        assert not user.demo("bootstrap")["changed"]
        variables = ["-e", f"@{user.collection}/examples/demo/cluster.yml", "-e", "bootstrap_lock=demo.lock"]
        others = {each.stem for each in user.collection.glob("playbooks/*.yml")} - {"bootstrap", "lock", "teardown"}
        # The marked tests run these.
        others -= {"sandbox_create", "sandbox_destroy"}
        for name in ("lock", *sorted(others)):
            user.run_file(f"slipway.k8s.{name}", *variables)
        if end is OLDEST:
            remove_an_addon_from_the_oldest_host_python(user)
            assert not cluster.api.get("apps/v1", "Deployment", "worker", "shop")
        user.demo("teardown")
        assert not cluster.api.get("v1", "Namespace", "shop")

    pip_install(programs, "pytest", "pytest-timeout", "pytest-xdist", "markdown-it-py", "jsonschema")
    marked = ["-m", "versions", "-q", "--tb=short", "-p", "no:cacheprovider", "--basetemp", tmp_path / "marked"]
    path = f"{programs}{os.pathsep}{os.environ['PATH']}"
    environment = {**os.environ, "PATH": path, "SLIPWAY_KUBERNETES_VERSION": end.kubernetes}
    run(programs / "python", "-m", "pytest", *marked, cwd=ROOT, env=environment)


def remove_an_addon_from_the_oldest_host_python(user):
    programs = new_environment(user.directory / "host", OLDEST_HOST_PYTHON)
    pip_install(programs, "--requirement", user.collection / "requirements.txt", "kubernetes==28.1.0")
    # With `async` it runs as a module, as it would on a managed host.
    task = {"slipway.k8s.addons": {"addons": [{"name": "worker", "state": "absent"}]}, "async": 300, "poll": 1}
    user.run(
        [task], vars={"ansible_python_interpreter": str(programs / "python"), "ansible_async_dir": str(user.directory)}
    )


def test_the_tarball_holds_what_users_need_and_nothing_else(tarball, sources):
    with tarfile.open(tarball) as archive:
        shipped = {member.name for member in archive if not member.isdir()}
    present = {str(path.relative_to(sources)) for path in sources.rglob("*") if path.is_file()}
    for_users = ("plugins/", "roles/", "playbooks/", "meta/", "docs/", "examples/")
    documents = ("README.md", "CHANGELOG.md", "CONTRIBUTING.md", "COPYING", "requirements.txt")
    needed = {name for name in present if name.startswith(for_users) or name in documents} - {"examples/demo/run.sh"}

    assert shipped == needed | {"MANIFEST.json", "FILES.json"}

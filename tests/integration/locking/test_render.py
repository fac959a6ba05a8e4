"""The module and the playbook `render`."""

import pytest

from support.addons import addon
from support.engine import Engine
from support.objects import CustomKind, config_map, container, deployment, encoded, job, pod, secret
from support.releases import Chart, hook, one_helm, only_if

pytestmark = one_helm
DIGEST = "sha256:" + "a" * 64
METRICS = CustomKind("Monitor")


@pytest.fixture
def chart(tmp_path, helm):
    env = [
        {"name": "HELPER", "value": "quay.io/team/helper:2"},
        {"name": "DSN", "value": "db://me:{{ .Values.password }}@db"},
    ]
    args = ["--role=system:auth-delegator", "--server=http://web.shop.svc:8080/path"]
    web = deployment(
        "web",
        container={"image": f"nginx:1@{DIGEST}", "env": env, "args": args},
        pod_spec={"initContainers": [{"name": "init", "image": "busybox"}]},
        annotations={"version": "{{ .Capabilities.KubeVersion.Minor }}", "at": "{{ now | unixEpoch }}"},
    )
    return Chart(tmp_path / "app").templates(
        web,
        secret("login", {"given": "{{ .Values.password }}", "made": "{{ randAlphaNum 20 }}"}),
        config_map("seen", {"found": '{{ lookup "v1" "Secret" "a" "b" | len }}', "salt": "{{ randAlphaNum 20 }}"}),
        only_if(f'.Capabilities.APIVersions.Has "{METRICS.api_version}"', METRICS("m", {"image": "ghcr.io/a/b:3"})),
        hook(job("migrate", container={"image": "team/migrate:1"}), "pre-upgrade"),
        hook(pod("test", container={"image": "team/test:1"}), "test"),
    )


def test_the_module_gives_objects_hooks_and_images_for_the_cluster_that_is_described(chart):
    options = {"helm": chart({"password": "hunter2-x"}), "registries": {"docker.io": "mirror.example.org/hub"}}
    result = Engine().render(config_map("beside"), kube_version="1.31.2", api_versions=[METRICS.api_version], **options)

    resources = {each["metadata"]["name"]: each for each in result["resources"]}
    assert resources.keys() == {"web", "login", "seen", "m", "beside"}
    assert resources["web"]["metadata"]["annotations"]["version"] == "31"
    assert [container(each)["image"] for each in result["hooks"]] == ["mirror.example.org/hub/team/migrate:1"]
    assert result["images"] == [
        "docker.io/library/busybox:latest",
        f"docker.io/library/nginx:1@{DIGEST}",
        "docker.io/team/migrate:1",
        "ghcr.io/a/b:3",
    ]
    assert result["mirrored_images"]["docker.io/team/migrate:1"] == "mirror.example.org/hub/team/migrate:1"
    assert list(result["possible_images"]) == ["quay.io/team/helper:2"]
    assert result["lookups"] == ["templates/all.yaml"]
    assert "quote it" in Engine().render(kube_version=1.3, fails=True, **options)["msg"]


@pytest.mark.versions
def test_the_files_are_stable_and_have_no_secret_and_need_no_host(run, chart, playbook, tmp_path, proxy):
    addons = [
        addon("crds", METRICS.definition),
        {"name": "app", "needs": ["crds"], "helm": chart({"password": "hunter2-x"})},
    ]
    hosts = {name: {"ansible_host": "127.0.0.1", "ansible_port": 1} for name in ("a", "b")}
    arguments = ["-i", playbook.write("hosts.yml", {"all": {"hosts": hosts}})]
    mine = playbook.write("rendered/a/mine.yaml", "kept: true")
    run("render", [*addons, addon("dropped")], *arguments)

    def files():
        return {str(path.relative_to(tmp_path)): path.read_text() for path in (tmp_path / "rendered").rglob("*.*")}

    first = files()
    run("render", addons, *arguments)

    assert files() == {name: text for name, text in first.items() if "dropped" not in name}
    assert mine.exists()
    assert not any(text in str(first) for text in ("hunter2-x", encoded("hunter2-x")))
    assert "`lookup` finds nothing without a cluster: templates/all.yaml" in first["rendered/b/app.yaml"]
    assert first["rendered/images.txt"].splitlines()[3:] == [
        "ghcr.io/a/b:3",
        "# quay.io/team/helper:2 may be an image: Deployment web /spec/template/spec/containers/0/env/0/value",
    ]
    assert proxy.requests == []


def test_a_partial_render_keeps_the_other_images_and_no_date_is_written(run, helm, tmp_path):
    images = [f"git.example.org:4567/team/web:1.0@{DIGEST}", f"git.example.org:4567/team/job@{DIGEST}", "quay.io/a/b:1"]
    chart = Chart(tmp_path / "dated").templates(config_map("today", {"day": "{{ now | date `2006-01-02` }}"}))
    addons = [
        addon("pods", *(pod(f"p{n}", container={"image": each}) for n, each in enumerate(images))),
        addon("step", METRICS("m", {"steps": [{"image": "alpine"}]})),
        {"name": "dated", "helm": chart()},
    ]
    variables = {"bootstrap_addon_defaults": {"registries": {"git.example.org:4567": "mirror.example.org"}}}
    run("render", addons, **variables)
    listed = (tmp_path / "rendered/images.txt").read_text()

    run("render", addons, bootstrap_only=["dated"], **variables)

    assert (tmp_path / "rendered/images.txt").read_text() == listed
    assert "# docker.io/library/alpine:latest may be an image: Monitor m /spec/steps/0/image" in listed
    assert (tmp_path / "rendered/copies.txt").read_text().splitlines() == [
        f"git.example.org:4567/team/job@{DIGEST} mirror.example.org/team/job@{DIGEST}",
        f"git.example.org:4567/team/web@{DIGEST} mirror.example.org/team/web:1.0",
    ]
    assert "day: (generated)" in (tmp_path / "rendered/localhost/dated.yaml").read_text()


def test_an_image_that_only_an_upgrade_uses_is_listed(helm, tmp_path):
    migration = hook(job("migrate", container={"image": "team/migrate:1"}), "pre-upgrade")
    chart = Chart(tmp_path / "app").templates(config_map("a"), only_if(".Release.IsUpgrade", migration))
    assert Engine().render(helm=chart())["images"] == ["docker.io/team/migrate:1"]

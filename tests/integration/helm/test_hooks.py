"""Hooks run by Helm's rules, and real Helm says what those are."""

import pytest

from sandbox import LoseReply, Reset
from support.engine import Engine, actions, assert_unchanged
from support.objects import config_map, deployment, job, manifest, namespace_object, pod, secret, unique
from support.releases import history, hook, hooks_of, name_in, names, one_helm, only_if, saved_render

FROM_VALUES = '{{ .Values.state | default "ready" }}'


@pytest.fixture
def real(helm, proxy, api):
    """Real Helm, through the proxy and in a namespace of its own."""
    namespace = unique()
    api.create(namespace_object(namespace))
    place = ("--namespace", namespace, "--kubeconfig", proxy.kubeconfig)
    return lambda *arguments, **options: helm.run(*arguments, *place, **options)


def test_order_and_delete_policies_are_those_of_helm(release, real, app, proxy):
    before = "pre-install,pre-upgrade"
    app.templates(
        config_map("x-member"),
        hook(config_map("x-ten"), before, 10),
        hook(config_map("x-nine"), before, 9, "hook-succeeded"),
        hook(secret("x-b", {}), before, policy="before-hook-creation, hook-succeeded"),
        hook(config_map("x-a"), before, "not a number"),
        hook(manifest("v1", "ServiceAccount", "x-early"), before, -5, "hook-succeeded"),
        hook(config_map("x-installed"), "post-install", policy="hook-failed"),
        hook(config_map("x-upgraded"), "post-upgrade"),
        hook(config_map("x-leaving"), "pre-delete", policy="hook-succeeded"),
        hook(config_map("x-left"), "post-delete"),
        hook(config_map("x-test"), "test"),
        hook(config_map("x-rollback"), "pre-rollback"),
        hook(config_map("x-unknown"), "pre-lunch"),
    )
    real("install", "app", str(app))
    real("upgrade", "app", str(app), "--set", "any=1")
    real("uninstall", "app")
    expected = history(proxy, "x-")
    proxy.clear()

    assert actions(release.apply(helm=app())) == {"x-member": "created"}
    release.apply(helm=app({"any": 1}))
    release.apply(state="absent")

    assert history(proxy, "x-") == expected
    assert expected[:5] == ["+x-early", "+x-a", "+x-b", "+x-nine", "+x-ten"]


def test_a_failed_hook_is_cleaned_up_as_helm_does_it(release, real, app, proxy):
    app.templates(
        config_map("x-member"),
        hook(config_map("x-goes"), "pre-install", 1, "hook-succeeded"),
        hook(config_map("x-stays"), "pre-install", 2, "hook-failed"),
        hook(
            pod("x-fails", "failed", restartPolicy="Never", serviceAccountName="x-account"),
            "pre-install",
            3,
            "hook-failed",
        ),
        hook(manifest("v1", "ServiceAccount", "x-account"), "pre-install"),
        hook(config_map("x-never"), "pre-install", 4),
    )
    assert real("install", "app", app, check=False).returncode
    expected = history(proxy, "x-")
    proxy.clear()

    result = release.apply(helm=app(), fails=True)

    assert history(proxy, "x-") == expected
    assert "-x-fails" in expected
    assert "x-fails" in result["msg"].splitlines()[0]


@one_helm
def test_hooks_run_once_for_each_change_and_are_no_members(release, app, api, namespace, proxy):
    account = hook(manifest("v1", "ServiceAccount", "setup"), "pre-install", -1, "hook-succeeded")
    setup = job("setup")
    setup["spec"]["template"]["spec"]["serviceAccountName"] = "setup"
    app.templates(config_map("member"), account, hook(setup, "pre-install"), hook(job("uninstall"), "pre-delete"))

    result = release.apply(helm=app())

    assert [(each["kind"], each["namespace"]) for each in result["hooks"]] == [
        ("ServiceAccount", namespace),
        ("Job", namespace),
    ]
    (finished,) = api.list("batch/v1", "Job", namespace)
    assert (finished["metadata"]["name"], finished["status"]["succeeded"]) == ("setup", 1)
    assert "setup" not in api.get("v1", "ConfigMap", "slipway-bundle-app", namespace)["data"]["objects"]
    assert_unchanged(release, proxy, helm=app())
    api.delete("v1", "ConfigMap", "member", namespace)
    mended = release.apply(helm=app())
    assert (actions(mended), hooks_of(mended)) == ({"member": "created"}, [])


@one_helm
def test_hooks_can_be_switched_off(release, app, proxy):
    app.templates(config_map("x-member"), hook(config_map("x-hook"), "pre-install,post-install,pre-delete,post-delete"))

    release.apply(helm=app(hooks=False))
    release.apply(state="absent")

    assert history(proxy, "x-") == ["+x-member", "-x-member"]


@one_helm
def test_a_failed_install_is_still_an_install_the_next_time(release, app, live):
    app.templates(
        config_map("member"), hook(job("setup", FROM_VALUES), "pre-install"), hook(job("migrate"), "pre-upgrade")
    )

    for _ in range(2):
        result = release.apply(helm=app({"state": "failed"}), fails=True)
        assert hooks_of(result) == [("pre-install", "setup")]
        assert "BackoffLimitExceeded" in result["msg"]
        assert not live(config_map("member"))

    assert hooks_of(release.apply(helm=app())) == [("pre-install", "setup")]
    assert live(config_map("member"))


@one_helm
def test_post_hooks_wait_for_readiness_and_pruning_waits_for_them(release, app, live):
    app.templates(
        deployment("web", '{{ .Values.web | default "ready" }}'),
        only_if(".Values.old", config_map("old")),
        hook(job("verify", FROM_VALUES), "post-upgrade"),
    )
    release.apply(helm=app({"old": True}))

    release.apply(helm=app({"web": "unready"}), wait=True, wait_timeout=1, fails=True)
    assert not live(job("verify"))
    release.apply(helm=app({"state": "failed"}), wait=True, fails=True)
    assert live(job("verify"))
    assert live(config_map("old"))
    assert actions(release.apply(helm=app(), wait=True))["old"] == "pruned"


@one_helm
@pytest.mark.parametrize("last", ["slipway-render-app", "x-first", "x-second", "x-member", "x-after"])
def test_a_killed_run_leaves_nothing_that_blocks_the_next(release, app, proxy, api, namespace, last):
    # Helm itself would stumble over these, as they lack `before-hook-creation`.
    app.templates(
        config_map("x-member"),
        hook(config_map("x-first"), "pre-install", policy="hook-succeeded"),
        hook(config_map("x-second"), "pre-install", policy="hook-succeeded"),
        hook(config_map("x-after"), "post-install", policy="hook-succeeded"),
    )
    killed = []

    def kill(request):
        if killed:
            return Reset()
        if request.is_write and name_in(request) == last:
            killed.append(request)
            return LoseReply()
        return None

    proxy.intercept(kill)
    release.apply(helm=app(), retry_timeout=0, fails=True)
    assert killed
    proxy.intercept(None)

    assert ("post-install", "x-after") in hooks_of(release.apply(helm=app()))
    assert names(api, "ConfigMap", namespace) == {"x-member", "slipway-bundle-app"}
    assert_unchanged(release, proxy, helm=app())


@one_helm
def test_a_hook_does_not_replace_an_object_that_is_no_hook(release, app, api, namespace, live):
    theirs = api.create(config_map("settings", {"theirs": "yes"}, namespace=namespace))
    app.templates(config_map("member"), hook(config_map("settings"), "pre-install"))

    for check in (True, False):
        assert "adopt: always" in release.apply(helm=app(), fails=True, check=check)["msg"]
    assert live(theirs) == theirs

    release.apply(helm=app(), adopt="always")
    assert live(theirs)["data"] == {"key": "value"}


@one_helm
def test_a_failed_pre_delete_hook_stops_the_teardown(release, app, live):
    app.templates(config_map("member"), hook(job("uninstall", "failed"), "pre-delete"))
    release.apply(helm=app())

    assert "uninstall" in release.apply(state="absent", fails=True)["msg"]
    assert live(config_map("member"))

    release.apply(helm=app(hooks=False), state="absent")
    assert not live(config_map("member"))


@one_helm
def test_a_repeated_teardown_goes_on_after_the_hooks_that_finished(release, app, api, namespace, proxy, edit):
    member = config_map("x-member", finalizers=["example.org/hold"])
    app.templates(member, hook(config_map("x-before"), "pre-delete"), hook(config_map("x-after"), "post-delete"))
    release.apply(helm=app())
    proxy.clear()
    checked = release.apply(state="absent", check=True)
    assert hooks_of(checked) == [("pre-delete", "x-before"), ("post-delete", "x-after")]
    assert proxy.writes() == []

    assert hooks_of(release.apply(state="absent", wait=True, wait_timeout=1, fails=True)) == [
        ("pre-delete", "x-before")
    ]
    edit(member, {"metadata": {"finalizers": None}})

    assert hooks_of(release.apply(state="absent", wait=True)) == [("post-delete", "x-after")]
    assert saved_render(api, namespace) == []
    assert not release.apply(state="absent")["changed"]


@pytest.mark.real_node
@one_helm
def test_a_failed_hook_shows_its_log_even_though_it_is_deleted(cluster, api, helm, app, namespace):
    script = "echo migration 7 ended with {{ .Values.code }}; exit {{ .Values.code }}"
    migrate = job("migrate", container={"image": cluster.image, "command": ["sh", "-c", script]})
    app.templates(config_map("member"), hook(migrate, "pre-install", policy="hook-failed"))
    engine = Engine(kubeconfig=cluster.kubeconfig, namespace=namespace, bundle_namespace=namespace, bundle="app")

    assert "log: migration 7 ended with 5" in engine.apply(helm=app({"code": 5}), fails=True)["msg"]
    assert actions(engine.apply(helm=app({"code": 0}))) == {"member": "created"}
    assert api.get("batch/v1", "Job", "migrate", namespace)["status"]["succeeded"] == 1

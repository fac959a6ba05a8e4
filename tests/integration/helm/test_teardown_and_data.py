"""A chart's teardown leaves the password for data that stays, and removes a Namespace that has only its own."""

import pytest

from sandbox import eventually
from support.addons import addon
from support.engine import actions, assert_unchanged
from support.objects import claim, config_map, database, job, namespace_object, secret, unique
from support.releases import hook, hooks_of, one_helm, saved_render

pytestmark = one_helm
LOGIN = secret("login", {"password": "{{ randAlphaNum 24 }}"})


def test_the_next_install_has_the_password_that_fits_the_data(release, app, api, proxy, namespace, live):
    app.templates(LOGIN, database(), hook(job("clean-up"), "post-delete"), hook(job("set-up"), "pre-install"))
    release.apply(helm=app())
    eventually(lambda: live(claim("data-db-0")))
    password = live(LOGIN)["data"]

    for check in (True, False):
        result = release.apply(state="absent", check=check, wait=True)
        assert actions(result) == {"login": "kept", "db": "deleted"}
        assert hooks_of(result) == [("post-delete", "clean-up")]
    assert_unchanged(release, proxy, state="absent")

    result = release.apply(helm=app())
    assert (hooks_of(result), result["previous_chart"]) == ([("pre-install", "set-up")], None)
    assert live(LOGIN)["data"] == password

    result = release.apply(state="absent", allow_data_loss=True)
    assert hooks_of(result) == [("post-delete", "clean-up")]
    assert (live(LOGIN), saved_render(api, namespace)) == (None, [])


def test_a_chart_that_leaves_the_bundle_leaves_its_password_too(release, app, api, namespace, live):
    release.apply(helm=app.templates(LOGIN, database())())
    eventually(lambda: live(claim("data-db-0")))
    password = live(LOGIN)["data"]
    assert actions(release.apply(config_map("other")))["login"] == "kept"
    release.apply(helm=app())
    assert live(LOGIN)["data"] == password


@pytest.mark.parametrize("is_record_inside", [False, True], ids=["record outside", "record inside"])
def test_its_hooks_and_claims_do_not_hold_its_namespace(release, app, api, namespace, is_record_inside):
    name = unique()
    release = release.but(namespace=name, bundle_namespace=name if is_record_inside else namespace)
    hooks = hook(job("set-up"), "pre-install"), hook(config_map("settings"), "pre-install,post-delete")
    release.apply(helm=app.templates(namespace_object(name), LOGIN, database(), *hooks)())
    eventually(lambda: api.get("v1", "PersistentVolumeClaim", "data-db-0", name))

    for check in (True, False):
        result = release.apply(state="absent", check=check)
        assert set(actions(result).values()) == {"deleted"}
        assert not any("kept" in each for each in result["warnings"])
    assert saved_render(api, namespace) == []


def test_a_namespace_goes_after_the_addon_that_was_in_it(engine, app, api, namespace, helm):
    name = unique()
    engine = engine.but(defaults={"bundle_namespace": namespace, "namespace": name, "wait": False})
    addons = [
        {"name": "app", "helm": app.templates(namespace_object(name), LOGIN, database())()},
        addon("first", config_map("a")),
    ]
    engine.addons(addons[0])
    engine.addons(addons[1])
    eventually(lambda: api.get("v1", "PersistentVolumeClaim", "data-db-0", name))

    result = engine.addons({**addons[0], "needs": ["first"]}, addons[1], state="absent")

    assert not any("kept" in each for each in result["warnings"])
    assert api.list("v1", "ConfigMap", namespace, labelSelector="slipway.k8s/bundle") == []
    assert saved_render(api, namespace) == []


@pytest.mark.parametrize("is_new", [True, False], ids=["made by the hook", "there before"])
def test_a_hooks_delete_policy_deletes_only_a_claim_that_it_has_just_made(release, app, live, is_new):
    release.apply(helm=app.templates(config_map("a"), *([] if is_new else [claim("scratch")]))())
    scratch = hook(claim("scratch"), "pre-upgrade", policy="before-hook-creation,hook-succeeded")
    release.apply(helm=app.templates(config_map("a"), scratch)())
    assert is_new == (live(scratch) is None or "deletionTimestamp" in live(scratch)["metadata"])

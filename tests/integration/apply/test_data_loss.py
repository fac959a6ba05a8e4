"""What a prune, a teardown and a rollback keep, and the harmless case beside each."""

import json

import pytest

from sandbox import After, Respond, eventually
from support.addons import addon, refused, statuses
from support.engine import actions, assert_unchanged, reasons
from support.objects import (
    CustomKind,
    claim,
    config_map,
    database,
    deployment,
    manifest,
    namespace_object,
    secret,
    unique,
)

OTHER = config_map("other")
LOGIN = secret("login", {"password": "first"})
DATA = claim("data-db-0")


def warned(result, *words):
    return any(all(word in warning for word in (*words, "allow_data_loss")) for warning in result["warnings"])


def inside(name, *bodies):
    return [{**each, "metadata": {**each["metadata"], "namespace": name}} for each in bodies]


@pytest.fixture
def tenant():
    """The name of a Namespace that the bundle is to make."""
    return unique()


@pytest.mark.parametrize(
    ("maker", "body"),
    [
        ("a-controller", claim("theirs")),
        ("kubectl create", claim("data-db-7")),
        ("kubectl apply", config_map("theirs")),
        ("kubectl create", manifest("v1", "ServiceAccount", "theirs")),
        ("OpenAPI-Generator", secret("theirs", {"key": "1"})),
        ("Helm", secret("sh.helm.release.v1.theirs.v1", {"release": "1"}, labels={"owner": "helm"})),
        ("a task", config_map("theirs")),
        ("a task with its own manager", config_map("theirs")),
    ],
    ids=lambda value: value if isinstance(value, str) else value["kind"],
)
def test_a_teardown_keeps_a_namespace_with_what_someone_put_there(
    app, engine, cluster, api, live, untouched, tenant, maker, body
):
    app.apply(namespace_object(tenant), *inside(tenant, OTHER, database(replicas=0)))
    [body] = inside(tenant, body)
    if maker.startswith("kubectl"):
        cluster.kubectl(maker.split()[1], "-f", "-", stdin=json.dumps(body))
    elif maker.startswith("a task"):
        engine.apply(body, field_manager="slipway" if maker == "a task" else "backup")
    else:
        api.create(body, manager=maker)
    before, name = live(namespace_object(tenant)), body["metadata"]["name"]

    for check in (True, False):
        result = app.apply(state="absent", check=check)
        assert actions(result) == {tenant: "kept", "other": "deleted", "db": "deleted"}
        assert warned(result, tenant, name), result["warnings"]
    assert untouched(before)

    for check in (True, False):
        result = app.apply(state="absent", allow_data_loss=True, check=check)
        assert actions(result) == {tenant: "deleted"}
        assert name in reasons(result)[tenant]


@pytest.mark.parametrize("is_record_inside", [False, True], ids=["record outside", "record inside"])
def test_a_teardown_deletes_a_namespace_with_only_its_own(app, api, live, tenant, is_record_inside):
    app = app.but(bundle_namespace=tenant) if is_record_inside else app
    app.apply(namespace_object(tenant), *inside(tenant, database(), LOGIN, deployment("web"), claim("own")))
    eventually(lambda: live(*inside(tenant, DATA)))
    api.create(secret("certificate", {"key": "1"}, namespace=tenant), manager="kube-webhook-certgen")
    api.apply(config_map("state", namespace=tenant), manager="shop-operator")

    for check in (True, False):
        result = app.apply(state="absent", check=check)
        assert set(actions(result).values()) == {"deleted"}
        assert "data-db-0" in reasons(result)[tenant]


def test_a_teardown_that_was_cut_off_still_knows_its_own_claims(app, proxy, live, tenant):
    app.apply(namespace_object(tenant), *inside(tenant, database()))
    eventually(lambda: live(*inside(tenant, DATA)))
    proxy.fail(Respond(403, "no"), method="DELETE", path_contains=f"/api/v1/namespaces/{tenant}", times=1)
    assert actions(app.apply(state="absent", fails=True)) == {"db": "deleted", tenant: "failed"}
    assert actions(app.apply(state="absent")) == {tenant: "deleted"}


def test_a_namespace_whose_contents_cannot_be_listed_is_kept(app, proxy, tenant):
    app.apply(namespace_object(tenant))
    proxy.fail(Respond(403, "forbidden"), method="GET", path_contains="/persistentvolumeclaims", times=1)
    result = app.apply(state="absent")
    assert actions(result) == {tenant: "kept"}
    assert warned(result, "PersistentVolumeClaim")
    assert actions(app.apply(state="absent")) == {tenant: "deleted"}


@pytest.mark.parametrize("letting_go", [{"definition": OTHER}, {"state": "absent"}], ids=["prune", "teardown"])
def test_a_password_stays_for_as_long_as_its_data(app, api, proxy, namespace, live, untouched, letting_go):
    app.apply(database(password="login"), LOGIN, secret("unused", {"key": "1"}))
    eventually(lambda: live(DATA))
    login = live(LOGIN)

    for check in (True, False):
        result = app.apply(**letting_go, check=check, wait=True)
        assert actions(result)["login"] == "kept"
        assert actions(result)["db"] == actions(result)["unused"] != "kept"
        assert warned(result, "login", "data-db-0")
    assert_unchanged(app, proxy, **letting_go)
    assert untouched(login)

    api.delete("v1", "PersistentVolumeClaim", "data-db-0", namespace)
    assert actions(app.apply(**letting_go))["login"] in ("pruned", "deleted")


def test_a_password_goes_with_its_data(app, live):
    app.apply(database("Delete", password="login"), LOGIN)
    eventually(lambda: live(DATA))
    assert actions(app.apply(state="absent")) == {"db": "deleted", "login": "deleted"}


def test_a_secret_that_leaves_the_input_on_its_own_is_pruned(app):
    app.apply(database(password="login"), LOGIN)
    assert actions(app.apply(database()))["login"] == "pruned"


def test_the_password_of_a_deployment_follows_its_claim(app):
    volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
    web = deployment("web", container={"envFrom": [{"secretRef": {"name": "login"}}]}, pod_spec={"volumes": volumes})
    app.apply(web, claim("data"), LOGIN)
    assert set(actions(app.apply(state="absent", check=True)).values()) == {"deleted"}
    assert actions(app.apply(OTHER)) == {"other": "created", "web": "pruned", "data": "kept", "login": "kept"}


@pytest.mark.parametrize("bundle", ["app", None])
def test_a_rollback_keeps_the_password_of_the_claims_that_it_leaves(app, live, bundle):
    app = app.but(bundle=bundle, prune=bool(bundle))
    result = app.apply(OTHER, database(), LOGIN, refused("bad"), rollback=True, fails=True)
    assert actions(result) == {"other": "rolled_back", "db": "rolled_back", "login": "created", "bad": "failed"}
    assert warned(result, "login")
    assert live(LOGIN)


def test_the_prune_after_a_rollback_keeps_that_password_too(app, proxy, live):
    app.apply(OTHER)
    proxy.fail(After(lambda _request: eventually(lambda: live(DATA))), method="PATCH", path_contains="/statefulsets/")
    app.apply(OTHER, database(), LOGIN, refused("bad"), rollback=True, fails=True)
    assert actions(app.apply(OTHER))["login"] == "kept"


def test_a_rollback_deletes_a_new_claim_only_with_allow_data_loss(app, live):
    for name, allowed in ("kept", False), ("deleted", True):
        app.apply(claim(name), refused("bad"), rollback=True, allow_data_loss=allowed, fails=True)
    assert live(claim("kept"))
    eventually(lambda: not live(claim("deleted")))


@pytest.mark.parametrize("holder", [DATA, database("Delete")], ids=["claim", "StatefulSet"])
def test_renaming_an_addon_spares_what_a_prune_has_kept(engine, namespace, live, untouched, holder):
    engine = engine.but(defaults={"bundle_namespace": namespace, "wait": False})
    engine.addons(addon("old", OTHER, holder))
    data = eventually(lambda: live(DATA))
    engine.addons(addon("old", OTHER))

    result = engine.addons(addon("old", OTHER, state="absent"), addon("new", OTHER))

    assert statuses(result) == {"old": "removed", "new": "applied"}
    assert warned(result, holder["metadata"]["name"], "earlier prune")
    assert untouched(data)
    assert live(holder)


def test_a_claim_that_came_back_into_the_input_goes_with_a_teardown(app):
    for bodies in ([OTHER, DATA], [OTHER], [OTHER, DATA]):
        app.apply(*bodies)
    assert actions(app.apply(state="absent"))["data-db-0"] == "deleted"


def test_a_teardown_keeps_a_volume_that_someone_elses_claim_is_bound_to(app, made_by, live):
    name = unique()
    spec = {"capacity": {"storage": "1Gi"}, "accessModes": ["ReadWriteOnce"], "hostPath": {"path": "/none"}}
    volume = manifest("v1", "PersistentVolume", name, spec={**spec, "storageClassName": name})
    app.apply(volume)
    made_by("someone", claim("theirs", storageClassName=name))
    eventually(lambda: live(volume)["status"]["phase"] == "Bound", timeout=60)
    assert actions(app.apply(state="absent")) == {name: "kept"}


GUARDS = [
    manifest("networking.k8s.io/v1", "NetworkPolicy", "policy", spec={"podSelector": {}}),
    manifest("v1", "ResourceQuota", "quota", spec={"hard": {"pods": "5"}}),
    manifest("v1", "LimitRange", "limits", spec={"limits": [{"type": "Container", "default": {"cpu": "1"}}]}),
]


@pytest.mark.parametrize("annotations", [None, {"helm.sh/resource-policy": "keep"}], ids=["plain", "marked keep"])
def test_a_namespace_that_a_prune_keeps_stays_guarded(app, proxy, tenant, annotations):
    app.apply(OTHER, namespace_object(tenant, annotations=annotations), *inside(tenant, *GUARDS, config_map("a")))
    kept = dict.fromkeys([tenant, "policy", "quota", "limits"], "kept")
    for check in (True, False):
        result = app.apply(OTHER, check=check)
        assert actions(result) == {"other": "unchanged", "a": "pruned", **kept}
        assert warned(result, "policy")
    assert_unchanged(app, proxy, OTHER)
    assert actions(app.apply(OTHER, allow_data_loss=True))["policy"] == "pruned"


def test_a_policy_that_leaves_the_input_without_its_namespace_is_pruned(app, tenant):
    app.apply(namespace_object(tenant), *inside(tenant, *GUARDS))
    assert app.apply(namespace_object(tenant))["summary"]["pruned"] == 3


@pytest.mark.parametrize("left", ["", "\n"], ids=["0 bytes", "a line break"])
def test_a_file_that_has_become_empty_stops_the_prune(app, tmp_path, live, left):
    for name in "ab":
        (tmp_path / f"{name}.yaml").write_text(json.dumps(config_map(name)))
    app.apply(src=str(tmp_path))
    (tmp_path / "b.yaml").write_text(left)
    for check in (True, False):
        assert "b.yaml is empty" in app.apply(src=str(tmp_path), check=check, fails=True)["msg"]
    assert live(config_map("b"))

    (tmp_path / "b.yaml").write_text("# Nothing here any more.\n")
    assert actions(app.apply(src=str(tmp_path)))["b"] == "pruned"
    (tmp_path / "b.yaml").write_text(left)
    assert not app.apply(src=str(tmp_path))["changed"]


def owned_by(owner, body):
    reference = {key: owner[key] for key in ("apiVersion", "kind")} | {
        key: owner["metadata"][key] for key in ("name", "uid")
    }
    return {**body, "metadata": {**body["metadata"], "ownerReferences": [reference]}}


@pytest.mark.parametrize("is_direct", [True, False], ids=["itself", "through another object"])
def test_a_custom_resource_that_owns_a_claim_is_kept_by_a_prune(app, made_by, live, untouched, is_direct):
    kind = CustomKind()
    app.apply(kind.definition, kind("db"), kind("idle"), LOGIN)
    owner = live(kind("db"))
    owner = owner if is_direct else made_by("operator", owned_by(owner, config_map("between")))
    data = made_by("operator", owned_by(owner, DATA))
    assert "data-db-0 goes with it" in reasons(app.apply(state="absent", check=True))["db"]

    for check in (True, False):
        result = app.apply(kind.definition, check=check)
        assert actions(result) == {kind.name: "unchanged", "db": "kept", "idle": "pruned", "login": "kept"}
        assert warned(result, "data-db-0")
    assert actions(app.apply(state="absent"))["db"] == "kept"
    assert untouched(data)


def test_a_custom_resource_that_owns_a_claim_is_not_recreated(engine, made_by, live, untouched):
    size = {"type": "integer", "x-kubernetes-validations": [{"rule": "self == oldSelf", "message": "is immutable"}]}
    kind = CustomKind(spec_schema={"type": "object", "properties": {"size": size}})
    engine.apply(kind.definition, kind("db"))
    data = made_by("operator", owned_by(live(kind("db")), DATA))
    for check in (True, False):
        assert "data-db-0" in engine.apply(kind("db", {"size": 2}), recreate=True, check=check, fails=True)["msg"]
    assert untouched(data)
    assert actions(engine.apply(kind("db", {"size": 2}), recreate=True, allow_data_loss=True)) == {"db": "recreated"}


def test_the_password_of_a_stateful_set_that_is_kept_stays_with_it(app, live):
    app.apply(database("Delete", password="login"), LOGIN)
    eventually(lambda: live(DATA))
    assert actions(app.apply(OTHER)) == {"other": "created", "db": "kept", "login": "kept"}


@pytest.mark.parametrize("needs", [["secrets"], []], ids=["after it", "beside it"])
def test_a_password_in_another_addon_stays_with_its_data(engine, namespace, live, needs):
    engine = engine.but(defaults={"bundle_namespace": namespace, "wait": False})
    addons = (
        addon("secrets", LOGIN, secret("unused", {"key": "1"})),
        addon("db", database(password="login"), needs=needs),
    )
    engine.addons(*addons)
    for check in (True, False, False):
        assert warned(engine.addons(*addons, state="absent", check=check), "login", "data-db-0")
    assert (bool(live(LOGIN)), live(secret("unused", {}))) == (True, None)


@pytest.mark.parametrize("when_scaled", ["Delete", "Retain"])
def test_scaling_down_does_not_delete_claims(engine, live, when_scaled):
    def scaled(replicas):
        body = database(replicas=replicas)
        body["spec"]["persistentVolumeClaimRetentionPolicy"]["whenScaled"] = when_scaled
        return body

    engine.apply(scaled(2))
    engine.apply(scaled(3))
    engine.apply(scaled(1), fails=when_scaled == "Delete")
    assert live(scaled(1))["spec"]["replicas"] == (3 if when_scaled == "Delete" else 1)
    engine.apply(scaled(1), allow_data_loss=True)

"""A chart's CRDs are upgraded, but never at the cost of what is stored."""

import contextlib
import copy
import random

import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.plan.crds import describe_lost_fields
from sandbox import After, ApiError, eventually
from support.addons import addon, refused, statuses
from support.engine import actions, assert_unchanged, reasons
from support.objects import CustomKind, config_map
from support.releases import Chart, one_helm, only_if

KEEPS_UNKNOWN = "x-kubernetes-preserve-unknown-fields"


def schema(*fields):
    return {"type": "object", "properties": {name: {"type": "string"} for name in fields}}


@pytest.fixture
def widgets():
    return CustomKind(spec_schema=schema("size", "colour"))


def variant(widgets, *fields, description=None):
    crd = copy.deepcopy(widgets.definition)
    crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"] = {
        **schema(*fields),
        **({"description": description} if description else {}),
    }
    return crd


@pytest.fixture
def fields(live, widgets):
    def read():
        root = live(widgets.definition)["spec"]["versions"][0]["schema"]["openAPIV3Schema"]
        return set(root["properties"]["spec"]["properties"])

    return read


@pytest.fixture
def app_bundle(engine, namespace):
    return engine.but(bundle="app", bundle_namespace=namespace, prune=True)


@pytest.fixture
def theirs(release, app, widgets, api, namespace):
    """The chart's newer CRD is installed, and someone's resource uses its new field."""
    release.apply(helm=app.write("crds/widgets.yaml", widgets.definition).templates(config_map("member"))(), wait=True)
    return api.create(widgets("theirs", {"size": "s", "colour": "red"}, namespace=namespace))


@one_helm
def test_going_back_keeps_a_field_that_is_in_use(release, app, widgets, theirs, live, proxy, fields, namespace):
    app.write("crds/widgets.yaml", variant(widgets, "size")).templates(config_map("earlier"))

    for check in (True, False):
        result = release.apply(helm=app(), check=check)
        assert actions(result) == {widgets.name: "kept", "earlier": "created", "member": "pruned"}
        assert any(f"Widget {namespace}/theirs would lose spec.colour" in each for each in result["warnings"])

    assert live(theirs)["spec"] == theirs["spec"]
    assert_unchanged(release, proxy, helm=app())
    assert actions(release.apply(helm=app(), allow_data_loss=True))[widgets.name] == "updated"
    assert fields() == {"size"}


@one_helm
def test_a_field_that_nothing_uses_goes(release, app, widgets, theirs, edit, fields):
    edit(theirs, {"spec": {"colour": None}})
    assert release.apply(helm=app.write("crds/widgets.yaml", variant(widgets, "size"))())["warnings"] == []
    assert fields() == {"size"}


@one_helm
def test_going_back_keeps_a_version_in_which_resources_are_stored(release, app, proxy):
    widgets = CustomKind(versions=("v2", "v1"))
    release.apply(helm=app.write("crds/widgets.yaml", widgets.definition).templates(widgets("own"))())
    earlier = copy.deepcopy(widgets.definition)
    earlier["spec"]["versions"] = [{**earlier["spec"]["versions"][1], "storage": True}]
    app.write("crds/widgets.yaml", earlier).templates({**widgets("own"), "apiVersion": f"{widgets.group}/v1"})

    assert "it would drop the version v2" in reasons(release.apply(helm=app()))[widgets.name]
    assert_unchanged(release, proxy, helm=app())


@one_helm
@pytest.mark.parametrize("form", ["template", "manifest"])
def test_a_crd_from_other_input_keeps_a_field_that_is_in_use(
    engine, release, app, widgets, api, namespace, fields, form
):
    def run(crd, **options):
        return (
            release.apply(helm=app.templates(crd)(), **options) if form == "template" else engine.apply(crd, **options)
        )

    run(widgets.definition, wait=True)
    api.create(widgets("theirs", {"colour": "red"}, namespace=namespace))
    for check in (True, False):
        result = run(variant(widgets, "size"), check=check)
        assert actions(result) == {widgets.name: "kept"}
        [warning] = result["warnings"]
        assert f"Widget {namespace}/theirs would lose spec.colour" in warning
    assert fields() == {"size", "colour"}
    run(variant(widgets, "size"), allow_data_loss=True)
    assert fields() == {"size"}


@one_helm
@pytest.mark.parametrize("place", ["crds", "templates"])
def test_an_upgrade_renames_a_field_in_the_crd_and_in_its_own_resources(release, app, widgets, live, fields, place):
    app.write(f"{place}/widgets.yaml", widgets.definition)
    release.apply(helm=app.templates(widgets("own", {"colour": "red"}), widgets("dropped", {"colour": "red"}))())
    app.write(f"{place}/widgets.yaml", variant(widgets, "size", "color")).templates(widgets("own", {"color": "red"}))

    for check in (True, False):
        result = release.apply(helm=app(), check=check)
        assert actions(result) == {widgets.name: "updated", "own": "updated", "dropped": "pruned"}
    assert (fields(), live(widgets("own"))["spec"]) == ({"size", "color"}, {"color": "red"})


def test_a_field_is_renamed_when_another_addon_has_the_resource(engine, namespace, widgets, live):
    def run(field):
        addons = addon("kinds", variant(widgets, field)), addon("use", widgets("own", {field: "red"}), needs=["kinds"])
        engine.addons(*addons, defaults={"bundle_namespace": namespace})

    run("colour")
    run("color")
    assert live(widgets("own"))["spec"] == {"color": "red"}


def test_what_someone_set_in_our_own_resource_holds_the_field(app_bundle, widgets, edit, live):
    app_bundle.apply(widgets.definition, widgets("own", {"size": "s"}))
    edit(widgets("own"), {"spec": {"colour": "red"}})
    assert actions(app_bundle.apply(variant(widgets, "size"), widgets("own", {"size": "m"})))[widgets.name] == "kept"
    assert live(widgets("own"))["spec"] == {"size": "m", "colour": "red"}


@pytest.mark.parametrize("is_used", [True, False])
def test_a_rollback_keeps_a_new_field_that_someone_has_begun_to_use(
    app_bundle, widgets, proxy, api, namespace, fields, is_used
):
    def use_it(_request):
        theirs = widgets("theirs", {"colour": "red"}, namespace=namespace)

        def is_stored():
            # The server goes on with the old schema for a moment.
            with contextlib.suppress(ApiError):
                return api.apply(theirs)

        eventually(is_stored)

    app_bundle.apply(variant(widgets, "size"), widgets("own", {"size": "s"}))
    proxy.intercept(
        lambda request: After(use_it) if is_used and request.is_write and request.path.endswith("/bad") else None
    )
    result = app_bundle.apply(
        widgets.definition, widgets("own", {"colour": "blue"}), refused("bad"), rollback=True, fails=True
    )
    assert fields() == ({"size", "colour"} if is_used else {"size"}), result["msg"]


@one_helm
def test_create_makes_only_the_missing_ones_and_skip_none(release, app, widgets, theirs, live, fields):
    gadgets, gizmos = CustomKind("Gadget"), CustomKind("Gizmo")
    app.write("crds/widgets.yaml", variant(widgets, "size", "colour", "weight"), gadgets.definition)
    release.apply(helm=app(crds="create"))
    assert (fields(), bool(live(gadgets.definition))) == ({"size", "colour"}, True)

    app.write("crds/gizmos.yaml", gizmos.definition)
    result = release.apply(helm=app(crds="skip"), allow_data_loss=True)

    assert reasons(result)[gadgets.name] == "`crds: skip` leaves it alone"
    assert (fields(), bool(live(gadgets.definition)), live(gizmos.definition)) == ({"size", "colour"}, True, None)


@one_helm
@pytest.mark.parametrize("place", ["crds", "templates"])
@pytest.mark.parametrize(
    "other", [("size",), ("size", "colour"), ("size", "weight")], ids=["older", "reworded", "forked"]
)
def test_two_copies_of_a_crd_settle_and_another_clash_is_warned_of(
    engine, namespace, tmp_path, helm, widgets, fields, proxy, place, other
):
    def chart(name, crd, text):
        files = Chart(tmp_path / name).write(f"{place}/crd.yaml", crd).templates(config_map("shared", {"key": text}))
        return {"name": name, "helm": files()}

    engine = engine.but(defaults={"bundle_namespace": namespace})
    addons = [
        chart("a", widgets.definition, "a"),
        {**chart("b", variant(widgets, *other, description="b"), "b"), "needs": ["a"]},
    ]
    engine.addons(*addons)
    proxy.clear()

    warnings = engine.addons(*addons)["warnings"]

    assert fields() == {"size", "colour"}
    assert [each.path for each in proxy.writes() if "customresourcedefinitions" in each.path] == []
    assert f"ConfigMap {namespace}/shared differs between the add-ons a and b, which will undo each other" in warnings


def test_a_first_plan_counts_the_kinds_of_an_addon_that_the_chart_needs(engine, namespace, app, helm, widgets):
    check = only_if(f'not (.Capabilities.APIVersions.Has "{widgets.api_version}")', '{{ fail "no widgets" }}')
    addons = [
        addon("kinds", widgets.definition),
        {"name": "app", "needs": ["kinds"], "helm": app.templates(check, config_map("a"))()},
    ]
    assert statuses(engine.addons(*addons, defaults={"bundle_namespace": namespace}, check=True))["app"] == "planned"


def random_schema(chance, depth=3):
    shape = chance.choice(["text", "object", "object", "open", "map", "list"] if depth else ["text"])
    if shape in ("object", "open"):
        properties = {name: random_schema(chance, depth - 1) for name in "abc"}
        return {"type": "object", "properties": properties, **({KEEPS_UNKNOWN: True} if shape == "open" else {})}
    inner = {"map": "additionalProperties", "list": "items"}.get(shape)
    return (
        {"type": {"map": "object", "list": "array"}[shape], inner: random_schema(chance, depth - 1)}
        if inner
        else {"type": "string"}
    )


def random_value(chance, shape):
    if shape["type"] != "object":
        return [random_value(chance, shape["items"])] if "items" in shape else "text"
    parts = shape.get("properties") or {"key": shape["additionalProperties"]}
    extra = {"other": {"deep": 1}} if shape.get(KEEPS_UNKNOWN) and chance.random() < 0.5 else {}
    return {**{name: random_value(chance, part) for name, part in parts.items() if chance.random() < 0.7}, **extra}


def shrunk(chance, shape):
    inner = {key: shrunk(chance, shape[key]) for key in ("items", "additionalProperties") if key in shape}
    if "properties" in shape:
        inner["properties"] = {
            name: shrunk(chance, part) for name, part in shape["properties"].items() if chance.random() < 0.9
        }
    return {key: value for key, value in {**shape, **inner}.items() if key != KEEPS_UNKNOWN or chance.random() < 0.7}


def test_a_loss_is_foreseen_exactly_where_the_server_prunes(engine, api, namespace):
    chance, verdicts = random.Random(1), []
    shapes = [{"type": "object", "properties": {"a": random_schema(chance)}} for _case in range(8)]
    kinds = [CustomKind(spec_schema=shrunk(chance, shape)) for shape in shapes]
    engine.apply(*(each.definition for each in kinds), wait=True)
    for shape, kind in zip(shapes, kinds):
        for number in range(6):
            body = kind(f"n{number}", random_value(chance, shape), namespace=namespace)
            verdicts.append(api.create(body)["spec"] != body["spec"])
            assert bool(describe_lost_fields(kind.definition, [body])) == verdicts[-1], body
    assert set(verdicts) == {True, False}


@pytest.mark.parametrize("bundle", ["app", None])
def test_a_rollback_takes_back_a_renamed_field(app_bundle, widgets, live, fields, bundle):
    app = app_bundle.but(bundle=bundle, prune=bool(bundle))
    app.apply(widgets.definition, widgets("own", {"size": "s", "colour": "red"}))
    renamed = variant(widgets, "size", "color"), widgets("own", {"size": "s", "color": "red"})

    result = app.apply(*renamed, refused("bad"), rollback=True, fails=True)

    assert actions(result) == {widgets.name: "rolled_back", "own": "rolled_back", "bad": "failed"}, result["msg"]
    eventually(lambda: live(widgets("own"))["spec"] == {"size": "s", "colour": "red"})


@pytest.mark.parametrize("later", [("size",), ("size", "colour")], ids=["without the field", "with it"])
def test_a_new_storage_version_must_have_the_fields_in_use(engine, widgets, api, namespace, later):
    engine.apply(widgets.definition, wait=True)
    api.create(widgets("theirs", {"colour": "red"}, namespace=namespace))
    crd = variant(widgets, *later)
    crd["spec"]["versions"][0]["name"] = "v2"
    crd["spec"]["versions"].append({**widgets.definition["spec"]["versions"][0], "storage": False})
    assert actions(engine.apply(crd)) == {widgets.name: "updated" if "colour" in later else "kept"}

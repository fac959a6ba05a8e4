"""A plan sees an object as the earlier add-ons would leave it."""

from support.addons import addon
from support.objects import CustomKind, config_map
from support.releases import Chart, one_helm


def patching(selection, data):
    patch = {"kind": "ConfigMap", **selection, "merge": {"data": data}}
    return {"name": "second", "needs": ["first"], "patch_existing": [patch]}


def test_a_patch_that_undoes_an_earlier_update_is_in_the_plan(fleet, plan, approved, live):
    second = patching({"name": "shared"}, {"key": "1"})
    fleet.addons(addon("first", config_map("shared", {"key": "1"})), second)
    addons = addon("first", config_map("shared", {"key": "2"})), second

    planned = [row["updated"] for row in plan(*addons)["addons"]]

    assert planned == [row["updated"] for row in approved.addons(*addons)["addons"]] == [1, 1]
    assert live(config_map("shared"))["data"] == {"key": "1"}


def test_a_plan_names_a_new_object_that_a_patch_would_select_too(fleet, plan, approved, live):
    old, new = (config_map(name, labels={"tier": "web"}) for name in ("old", "new"))
    second, other = patching({"label_selectors": ["tier=web"]}, {"patched": "yes"}), config_map("other")
    fleet.addons(addon("first", old), second)

    [warning] = plan(addon("first", old, new, other), second)["warnings"]

    assert warning.endswith("/new, which a real run would select too")
    approved.addons(addon("first", old, new, other), second)
    assert live(new)["data"]["patched"] == "yes"


@one_helm
def test_a_chart_looks_up_what_an_earlier_addon_would_update(fleet, plan, approved, live, namespace, tmp_path, helm):
    fleet.addons(addon("first", config_map("source", {"key": "old"})))
    looked_up = f"{{{{ (lookup `v1` `ConfigMap` `{namespace}` `source`).data.key }}}}"
    chart = Chart(tmp_path / "chart").templates(config_map("copy", {"key": looked_up}))
    addons = addon("first", config_map("source", {"key": "new"})), {"name": "b", "needs": ["first"], "helm": chart()}

    plan(*addons)
    approved.addons(*addons)

    assert live(config_map("copy"))["data"] == {"key": "new"}


def test_a_resource_may_use_a_field_that_an_earlier_addon_adds_to_its_crd(fleet, plan, approved, live):
    fields = {"size": {"type": "integer"}}
    kind = CustomKind(spec_schema={"type": "object", "properties": fields})
    fleet.addons(addon("first", kind.definition), addon("second", kind("one"), needs=["first"]))
    fields["count"] = {"type": "integer"}
    addons = addon("first", kind.definition), addon("second", kind("one", {"size": 1, "count": 2}), needs=["first"])

    assert "their CRD would change first" in plan(*addons)["warnings"][0]

    approved.addons(*addons)
    assert live(kind("one"))["spec"] == {"size": 1, "count": 2}

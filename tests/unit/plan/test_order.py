import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.common.errors import InputError
from ansible_collections.slipway.k8s.plugins.module_utils.common.objects import Identity, identity_of
from ansible_collections.slipway.k8s.plugins.module_utils.plan.order import (
    Dependencies,
    apply_tier,
    intercepts,
    parse_depends_on,
    removal_tier,
)
from ansible_collections.slipway.k8s.plugins.module_utils.plan.target import Target
from support.objects import CustomKind, after, config_map, deployment, manifest, namespace_object

GROUPS = {
    "Deployment": "apps",
    "Widget": "example.org",
    "CustomResourceDefinition": "apiextensions.k8s.io",
    "ValidatingWebhookConfiguration": "admissionregistration.k8s.io",
}


def target(body):
    return Target(body, "shop.yaml", identity_of(body))


def is_strict_order(tier, *kinds):
    tiers = [tier(Identity(GROUPS.get(kind, ""), kind, "", "x")) for kind in kinds]
    return tiers == sorted(set(tiers))


def test_a_webhook_is_applied_after_its_back_end():
    assert is_strict_order(apply_tier, "ServiceAccount", "Secret", "Deployment", "ValidatingWebhookConfiguration")


def test_custom_resources_go_while_their_operator_still_runs():
    kinds = (
        "Widget",
        "ValidatingWebhookConfiguration",
        "CustomResourceDefinition",
        "Deployment",
        "Secret",
        "Namespace",
    )
    assert is_strict_order(removal_tier, *kinds)


def test_a_custom_kind_does_not_pass_for_the_built_in_one_of_its_name():
    assert apply_tier(Identity("serving.knative.dev", "Service", "", "x")) > apply_tier(
        Identity("", "Service", "", "x")
    )


def test_an_object_needs_its_namespace_its_crd_and_what_it_declares():
    widgets = CustomKind()
    widget = widgets("w", namespace="shop", annotations=after("/namespaces/shop/ConfigMap/a", "/Namespace/elsewhere"))
    *needs, last = map(
        target, (namespace_object("shop"), widgets.definition, config_map("a", namespace="shop"), widget)
    )
    dependencies = Dependencies([*needs, last])
    assert dependencies.within_input(last) == needs
    assert dependencies.needed_by()[Identity("", "Namespace", "", "elsewhere")] == last.identity


def test_a_cycle_is_named_even_before_namespaces_are_settled():
    objects = [target(config_map(a, annotations=after(f"/namespaces/shop/ConfigMap/{b}"))) for a, b in ("ab", "ba")]
    with pytest.raises(InputError, match=r"shop\.yaml: .* forms a cycle: ConfigMap a -> ConfigMap b -> ConfigMap a"):
        Dependencies(objects, "shop")


@pytest.mark.parametrize("text", ["ConfigMap/a", "/namespace/shop/ConfigMap/a", "/ConfigMap/", "/ConfigMap/.."])
def test_a_malformed_reference_is_quoted(text):
    with pytest.raises(InputError, match=f"has '{text}', which is not GROUP/KIND/NAME"):
        parse_depends_on(f"apps/Deployment/fine, {text}")


@pytest.mark.parametrize(
    ("resources", "policy", "expected"),
    [(["pods"], "Fail", True), (["pods/*"], "Fail", True), (["*"], "Ignore", False), (["secrets"], None, False)],
)
def test_only_a_webhook_that_could_keep_pods_out_waits_for_a_workload(resources, policy, expected):
    webhooks = [{"failurePolicy": policy, "rules": [{"resources": resources}]}]
    configuration = manifest(
        "admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "w", webhooks=webhooks
    )
    assert intercepts(target(configuration), target(deployment("web"))) is expected

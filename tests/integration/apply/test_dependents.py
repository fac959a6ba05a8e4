"""With `wait`, an object counts as removed only when what it owns is gone. The tests play the operator."""

import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.common.feedback import Feedback
from sandbox import After, Respond, eventually
from support.engine import actions, in_background
from support.objects import CustomKind, config_map, deployment, manifest, pod

HOLD = ["example.org/hold"]
ACCOUNT = manifest("v1", "ServiceAccount", "used")


@pytest.fixture
def widget(engine):
    kind = CustomKind()
    engine.apply(kind.definition, wait=True)
    return kind("widget")


@pytest.fixture
def create_for(api, namespace):
    """Creates an object with owners. A finalizer holds it, as a pod's grace period would."""

    def create(body, *owners, finalizers=HOLD):
        references = [
            {key: {**each, **each["metadata"]}[key] for key in ("apiVersion", "kind", "name", "uid")} for each in owners
        ]
        metadata = {"namespace": namespace, "ownerReferences": references, "finalizers": finalizers}
        return api.create({**body, "metadata": {**body["metadata"], **metadata}})

    return create


@pytest.fixture
def held_up(app, api, namespace, live, edit):
    """Starts a removal, sees that it waits for `dependent` before it deletes the account, and lets it finish."""

    def run(dependent, *bodies, **options):
        feedback, name = Feedback(), dependent["metadata"]["name"]
        removal = in_background(app.apply, *bodies, wait=True, feedback=feedback, **options)
        eventually(lambda: removal.done() or f"/{name} is not gone" in str(feedback.progress()))
        assert not removal.done(), removal.result()["msg"]
        assert live(ACCOUNT)
        edit(dependent, {"metadata": {"finalizers": None}})
        # The garbage collector takes up to a minute to learn of a new kind.
        api.delete(dependent["apiVersion"], dependent["kind"], name, namespace)
        result = removal.result()
        assert (live(dependent), live(ACCOUNT), result["warnings"]) == (None, None, [])

    return run


@pytest.fixture
def on_deletion(proxy):
    return lambda action: proxy.fail(After(lambda _: action()), method="DELETE", path_contains="/widgets/", times=1)


@pytest.mark.parametrize("is_custom", [True, False], ids=["custom resource", "workload"])
def test_wait_exclude_does_not_excuse_the_pods_of_an_object(app, widget, live, create_for, held_up, is_custom):
    owner = widget if is_custom else deployment("web", replicas=0)
    app.apply(owner, ACCOUNT)
    held_up(create_for(pod("worker"), live(owner)), state="absent", wait_exclude=[{"kind": owner["kind"]}])


@pytest.mark.parametrize(
    "late", [pod("late"), deployment("late", replicas=0), config_map("late")], ids=lambda body: body["kind"]
)
def test_what_is_created_during_the_deletion_is_waited_for(app, widget, live, create_for, on_deletion, held_up, late):
    app.apply(widget, ACCOUNT)
    owner = live(widget)
    on_deletion(lambda: create_for(late, owner))
    held_up(late, state="absent")


def test_a_cluster_scoped_resource_may_own_pods(app, live, create_for, held_up):
    kind = CustomKind(scope="Cluster")
    app.apply(kind.definition, kind("widget"), ACCOUNT)
    held_up(create_for(pod("worker"), live(kind("widget"))), state="absent")


def test_a_prune_waits_for_a_pod_whose_own_owner_was_never_seen(
    app, api, namespace, widget, live, create_for, on_deletion, held_up
):
    app.apply(widget, ACCOUNT)
    owner = live(widget)

    def create_and_delete():
        create_for(pod("late"), create_for(config_map("between"), owner, finalizers=[]))
        api.delete("v1", "ConfigMap", "between", namespace)

    on_deletion(create_and_delete)
    held_up(pod("late"), config_map("stays"))


def test_a_second_teardown_waits_for_what_the_first_left(app, api, namespace, widget, live, create_for, held_up):
    app.apply(widget, ACCOUNT)
    worker = create_for(pod("worker"), live(widget))
    api.delete(widget["apiVersion"], widget["kind"], "widget", namespace)
    held_up(worker, state="absent")


def test_other_objects_are_not_waited_for(app, api, namespace, widget, live, create_for, on_deletion, proxy):
    app.apply(widget)
    stays, went, goes = (api.create(config_map(name, namespace=namespace)) for name in ("stays", "went", "goes"))
    create_for(pod("shared"), live(widget), stays)
    create_for(pod("orphan"), went)
    api.delete("v1", "ConfigMap", "went", namespace)

    def delete_anothers():
        create_for(pod("new"), goes)
        api.delete("v1", "ConfigMap", "goes", namespace)

    on_deletion(delete_anothers)
    proxy.fail(Respond(403, "forbidden"), path_contains="/secrets")
    assert actions(app.apply(state="absent", wait=True, wait_timeout=5)) == {"widget": "deleted"}


def test_without_wait_nothing_is_listed(app, widget, live, create_for, proxy):
    app.apply(widget)
    create_for(pod("worker"), live(widget))
    assert actions(app.apply(state="absent")) == {"widget": "deleted"}
    assert not [each for each in proxy.requests if each.path.endswith("/pods")]


def test_pods_that_may_not_be_listed_bring_a_warning(app, widget, proxy):
    app.apply(widget)
    proxy.fail(Respond(403, "pods is forbidden"), path_contains="/pods")
    [warning] = app.apply(state="absent", wait=True)["warnings"]
    assert warning.endswith("are not waited for: pods is forbidden")

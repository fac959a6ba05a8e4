"""Hold the drift that a user who may only read is told against the administrator's."""

from sandbox import eventually

from .engine import Engine
from .objects import role_with_binding

# The first of these that an add-on has is edited.
EDITED = ("Deployment", "DaemonSet", "StatefulSet", "ValidatingAdmissionPolicy", "CustomResourceDefinition")


def compare_reader_with_administrator(cluster, addon):
    """For an add-on that is installed: in sync, and after an edit, which is then mended."""
    engine = Engine(kubeconfig=cluster.kubeconfig)
    engine.apply(*role_with_binding("reader", [("*", ["*"], ["get", "list"])]))
    eventually(lambda: not engine.info(kind="Secret", impersonate_user="reader", fails=None)["failed"])
    # One that went between two looks would make their verdicts differ.
    eventually(
        lambda: all(each["spec"].get("ttlSecondsAfterFinished") != 0 for each in cluster.api.list("batch/v1", "Job"))
    )

    def verdict(**user):
        [row] = engine.addons(addon, drift=True, fails=None, **user)["addons"]
        return row["status"], {(each["kind"], each["name"], each["action"]) for each in row["objects"]}

    assert verdict() == verdict(impersonate_user="reader") == ("in sync", set())

    kind, name = _edit_one(engine, cluster.api)
    status, objects = verdict()
    readers = verdict(impersonate_user="reader")
    assert readers == (status, objects), (readers, status, objects)
    # A Job that has removed itself runs again with any change.
    edited = {each for each in objects if (each[0], each[2]) != ("Job", "created")}
    assert (status, edited) == ("drifted", {(kind, name, "updated")})
    engine.addons(addon)


def _edit_one(engine, api):
    live = next(each for kind in EDITED for each in engine.info(kind=kind, all_namespaces=True)["resources"])
    metadata, change = live["metadata"], {"spec": {"failurePolicy": "Ignore"}}
    if "template" in live["spec"]:
        containers = live["spec"]["template"]["spec"]["containers"]
        change = {
            "spec": {"template": {"spec": {"containers": [{**containers[0], "image": "edited"}, *containers[1:]]}}}
        }
    elif "versions" in live["spec"]:
        live["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["description"] = "edited"
        change = {"spec": {"versions": live["spec"]["versions"]}}
    api.patch(live["apiVersion"], live["kind"], metadata["name"], metadata.get("namespace"), change, manager="someone")
    return live["kind"], metadata["name"]

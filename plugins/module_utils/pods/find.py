"""Find the containers that `exec`, `copy` and `logs` are about. One attempt each: callers decide what to retry."""

from __future__ import annotations

from typing import NamedTuple

from ..cluster.errors import OUTAGES, ClusterError
from ..cluster.session import Session
from ..common.errors import InputError, SlipwayError, TransientError
from ..common.objects import Json, annotation, dig, identity_of, is_finished, is_terminating, mappings
from ..common.owners import ancestors_among, controller_of, deployment_name
from ..common.resources import PODS
from ..common.selectors import by_labels, pod_selector_of, selects
from ..query.select import describe_absence, find_selected
from ..readiness.pods import obstacle
from ..readiness.selection import Selection
from ..readiness.verdict import holds

_LISTS = {
    "containers": "containerStatuses",
    "initContainers": "initContainerStatuses",
    "ephemeralContainers": "ephemeralContainerStatuses",
}


class Container(NamedTuple):
    pod: Json
    name: str

    def __str__(self) -> str:
        return f'{identity_of(self.pod)}, container "{self.name}"'

    @property
    def status(self) -> Json:
        statuses = (each for key in _LISTS.values() for each in mappings(self.pod, "status", key))
        return next((each for each in statuses if each["name"] == self.name), {})

    @property
    def is_running(self) -> bool:
        return dig(self.status, "state", "running") is not None and not is_finished(self.pod)

    @property
    def has_run(self) -> bool:
        return self.is_running or any(dig(self.status, key, "terminated") for key in ("state", "lastState"))

    def describe(self) -> Json:
        return {"pod": self.pod["metadata"]["name"], "container": self.name}

    def not_running(self) -> SlipwayError:
        """Return the error to raise. It is transient unless the pod has ended."""
        if is_finished(self.pod):
            return SlipwayError(f"{self} is not running: the pod has ended as {self.pod['status']['phase']}")
        cause = "it has completed" if dig(self.status, "state", "terminated", "exitCode") == 0 else ""
        return TransientError(f"{self} is not running: {cause or obstacle(self.pod).text}")


class ContainerSelection(NamedTuple):
    selection: Selection
    container: str | None
    all_pods: bool = False

    def pods(self, session: Session) -> list[Json]:
        """Return the selected pods. Those that are ready come first, and among equals the newest."""
        selection = self.selection
        resource, matches = find_selected(session, selection, may_guess=False)
        found = [each.body for each in matches]
        absence = describe_absence(resource, selection)
        if found and (resource.group, resource.kind) != ("", "Pod"):
            found, absence = _pods_of(session, found[0]), f"{identity_of(found[0])} has no pod"
        elif found and selection.name:
            return found
        pods = [each for each in found if not is_terminating(each)]
        if not pods:
            raise TransientError(absence)
        pods.sort(key=lambda pod: (pod["metadata"]["creationTimestamp"], pod["metadata"]["name"]), reverse=True)
        return sorted(pods, key=lambda pod: not holds(pod, "Ready"))

    def running(self, session: Session) -> list[Container]:
        """Return the running container to use, or one in each pod with `all_pods`."""
        pods = self.pods(session)
        containers = [self.container_of(pod) for pod in pods if not is_finished(pod)]
        if not containers:
            error = self.container_of(pods[0]).not_running()
            # Unless the pod was named, a new one may be created.
            raise error if self.selection.name == pods[0]["metadata"]["name"] else TransientError(str(error))
        chosen = containers if self.all_pods else [max(containers, key=lambda each: each.is_running)]
        for each in chosen:
            if not each.is_running:
                raise each.not_running()
        return chosen

    def container_of(self, pod: Json) -> Container:
        names = [each.name for each in containers_of(pod)]
        if self.container and self.container not in names:
            raise InputError(f'{identity_of(pod)} has no container "{self.container}", only {", ".join(names)}')
        default = annotation(pod, "kubectl.kubernetes.io/default-container")
        return Container(pod, self.container or (default if default in names else names[0]))


def containers_of(pod: Json) -> list[Container]:
    return [Container(pod, each["name"]) for key in _LISTS for each in mappings(pod, "spec", key)]


def _pods_of(session: Session, workload: Json) -> list[Json]:
    selector = pod_selector_of(workload)
    if selector is None:
        raise InputError(f"{identity_of(workload)} selects no pods; name one, or give `label_selectors`")
    namespace, labels = identity_of(workload).namespace, selector.get("matchLabels") or {}
    pods = [pod for pod in session.reader.list(PODS, namespace, by_labels(labels)) if selects(selector, pod)]
    if dig(workload, "spec", "template") is None:
        # It creates no pods, as with a Service.
        return pods
    if owned := [pod for pod in pods if _names_as_owner(pod, workload)]:
        return owned
    one_of_each = {controller_of(pod).get("uid"): pod for pod in pods}
    owners = {uid for uid, pod in one_of_each.items() if _descends_from(session, pod, workload)}
    return [pod for pod in pods if controller_of(pod).get("uid") in owners]


def _names_as_owner(pod: Json, workload: Json) -> bool:
    """Return whether the pod itself shows that it belongs to the workload. This makes no request."""
    owner, metadata = controller_of(pod), workload["metadata"]
    is_in_replica_set = (
        workload["kind"] == "Deployment" and deployment_name(pod, owner.get("name", "")) == metadata["name"]
    )
    return is_in_replica_set or owner.get("uid") == metadata["uid"]


def _descends_from(session: Session, pod: Json, workload: Json) -> bool:
    """Follow the pod's controllers up to the workload, as for a custom kind.

    One that may not be read proves nothing.
    """
    metadata = workload["metadata"]

    def read_owner(_body: Json, owner: Json) -> Json:
        selection = Selection(owner["kind"], owner["apiVersion"], metadata.get("namespace", ""), name=owner["name"])
        try:
            _resource, found = find_selected(session, selection, may_guess=False)
        except ClusterError as error:
            if error.cause in OUTAGES:
                raise
            return {}
        return found[0].body if found else {}

    return any(ancestors_among(pod, [metadata["uid"]], read_owner, levels=4, only_controllers=True))

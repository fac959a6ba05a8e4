"""`wait_for_kubelet`: wait until nodes and their DaemonSet pods are ready, by what they report from now on."""

from __future__ import annotations

from functools import partial

from ..common.errors import TransientError
from ..common.objects import Json, dig, identity_of, is_terminating
from ..common.resources import LEASES, PODS
from ..common.selectors import Selector
from ..engine.context import Context
from ..engine.scheduler import Step
from ..plan.eviction import is_daemon
from ..plan.target import Target
from ..readiness.pods import obstacle
from ..readiness.verdict import condition, explain, holds
from .cordon import Nodes

# A kubelet that has just started renews its lease before it corrects the old status of its node and pods.
_RENEWALS = 2


def pods_on(context: Context, node: str, label_selector: str = "") -> list[Json]:
    return list(context.session.reader.list(PODS, "", Selector(label_selector, fields=f"spec.nodeName={node}")))


def await_kubelets(context: Context, nodes: Nodes) -> None:
    timeout = context.policy.wait_timeout
    steps = {
        each: Step(str(each.identity), partial(_check_kubelet, context, nodes, each, set()), timeout=timeout)
        for each in nodes.live
    }
    context.run_steps(steps)


def _check_kubelet(context: Context, nodes: Nodes, target: Target, renewals: set[str | None]) -> None:
    name = target.identity.name
    renewals.add(dig(context.session.reader.get(LEASES, "kube-node-lease", name), "spec", "renewTime"))
    # The first renewal that was seen happened before the wait.
    if len(renewals) <= _RENEWALS:
        raise TransientError("its kubelet has not renewed its lease twice since the wait began")
    node = nodes.read(target)
    if not holds(node, "Ready"):
        raise TransientError(explain(condition(node, "Ready")))
    for pod in filter(is_daemon, pods_on(context, name)):
        if is_terminating(pod) or not holds(pod, "Ready"):
            raise TransientError(f"{identity_of(pod)} of a DaemonSet is not ready: {obstacle(pod).text}")

"""What the role node_maintenance adds to a drain, so that only its own nodes are out of service."""

from __future__ import annotations

from functools import partial

from ..common.errors import SlipwayError, TransientError
from ..common.objects import Json, identity_of
from ..common.text import some
from ..engine.context import Context
from ..plan.cordon import Cordon, Standing, standing_of
from ..readiness.verdict import holds
from .cordon import Nodes
from .kubelet import wait_until
from .workloads import Workloads

# How long a run waits for one that started at the same moment to take its cordon back.
_GIVE_WAY_SECONDS = 15
_OPT_OUT = "`node_maintenance_wait_for_pods: false` goes on without these pods."


def refuse_other_nodes_down(context: Context, nodes: Nodes) -> None:
    """Look at the other nodes after the cordon, when at least one of two runs must see the other."""
    run = nodes.run

    def demand() -> None:
        down, unfinished = {}, {}
        for node in context.retry("reading the other nodes", nodes.others):
            if (name := identity_of(node).name) not in run.ignore_nodes:
                standing = standing_of(node)
                if standing.holder != run.holder and (standing.holder or standing.is_ours or not holds(node, "Ready")):
                    down[name] = standing
                elif run.wait_for_pods and not standing.holder:
                    unfinished[name] = standing.awaited
        if down:
            # If two runs see each other, the one whose name sorts last gives way.
            may_give_way = all(each.holder > run.holder for each in down.values())
            message = (
                f"Another node is not Ready, or another run has cordoned it or waits for its pods: {some(list(down))}. "
                "No pod was moved. If that run was killed, run its host first, with --limit."
            )
            raise (TransientError if may_give_way else SlipwayError)(message)
        for name, awaited in unfinished.items():
            for _workload, lack in Workloads(context).shortfalls(
                awaited, lambda unready, lacks: lacks or bool(unready)
            ):
                if lack:
                    raise SlipwayError(f"Since the maintenance of {name}, {lack}. No pod was moved. {_OPT_OUT}")

    if error := wait_until(context, "another run to give way", demand, _GIVE_WAY_SECONDS):
        context.journal.problems.append(str(error))


def await_tied_pods(context: Context, nodes: Nodes, standing: Standing) -> None:
    """After the uncordon, wait for the node's workloads whose missing pods have found no other node."""

    def is_tied(unready: list[Json], lacks_pods: bool) -> bool:
        return lacks_pods or any(pod["spec"].get("nodeName") in (None, *nodes.names) for pod in unready)

    demand = partial(Workloads(context).demand_ready, dict(standing.awaited), is_tied)
    if error := wait_until(context, "the pods that are tied to the node", demand, context.policy.wait_timeout):
        problems = context.journal.problems
        problems.append(str(error))
        if standing.cordon is Cordon.FOREIGN:
            problems.append(f"Someone else has cordoned {some(nodes.names)}, so no pod can return to it.")
        problems.append(_OPT_OUT)

"""What the role node_maintenance adds to a drain, so that only its own nodes are out of service."""

from __future__ import annotations

from functools import partial

from ..common.errors import SlipwayError, TransientError
from ..common.objects import Json, identity_of
from ..common.text import some
from ..engine.context import Context
from ..plan.cordon import Cordon, CordonState, cordon_state_of
from ..readiness.verdict import holds
from .cordon import Nodes
from .workloads import Workloads

# How long a run waits for one that started at the same moment to take its cordon back.
_GIVE_WAY_SECONDS = 15
_OPT_OUT = "`node_maintenance_wait_for_pods: false` goes on without these pods."


def refuse_other_nodes_down(context: Context, nodes: Nodes) -> None:
    """Fail the drain if another node is out of service.

    This follows the cordon, so that at least one of two simultaneous runs sees the other.
    """
    run = nodes.run

    def check() -> None:
        down, unfinished = {}, {}
        for node in context.retry("reading the other nodes", nodes.others):
            if (name := identity_of(node).name) not in run.ignore_nodes:
                cordon_state = cordon_state_of(node)
                if cordon_state.holder != run.holder and (
                    cordon_state.holder or cordon_state.is_ours or not holds(node, "Ready")
                ):
                    down[name] = cordon_state
                elif run.wait_for_pods and not cordon_state.holder:
                    unfinished[name] = cordon_state.awaited
        if down:
            # If two runs see each other, the one whose name sorts last gives way.
            may_give_way = all(each.holder > run.holder for each in down.values())
            message = (
                f"Another node is not Ready, or another run has cordoned it or waits for its pods: {some(list(down))}. "
                "No pod was moved. If that run was killed, run its host first, with --limit."
            )
            raise (TransientError if may_give_way else SlipwayError)(message)
        for name, awaited in unfinished.items():
            for _workload, shortfall in Workloads(context).shortfalls(awaited, _is_short_of_pods):
                if shortfall:
                    raise SlipwayError(f"Since the maintenance of {name}, {shortfall}. No pod was moved. {_OPT_OUT}")

    if error := context.poll("another run to give way", check, _GIVE_WAY_SECONDS):
        context.journal.problems.append(str(error))


def _is_short_of_pods(unready: list[Json], lacks_pods: bool) -> bool:
    return lacks_pods or bool(unready)


def await_returning_pods(context: Context, nodes: Nodes, cordon_state: CordonState) -> None:
    """After the uncordon, wait for the node's workloads whose missing pods have found no other node."""

    def needs_this_node(unready: list[Json], lacks_pods: bool) -> bool:
        return lacks_pods or any(pod["spec"].get("nodeName") in (None, *nodes.names) for pod in unready)

    check = partial(Workloads(context).check_ready, dict(cordon_state.awaited), needs_this_node)
    if error := context.poll("the pods that are tied to the node", check, context.policy.wait_timeout):
        problems = context.journal.problems
        problems.append(str(error))
        if cordon_state.cordon is Cordon.FOREIGN:
            problems.append(f"Someone else has cordoned {some(nodes.names)}, so no pod can return to it.")
        problems.append(_OPT_OUT)

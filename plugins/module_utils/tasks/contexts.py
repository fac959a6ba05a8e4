"""Make the context of a task that writes. Check mode gets the dry-run cluster, and no rollback."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..cluster.session import Session
from ..common.objects import Json
from ..engine.cluster import Cluster
from ..engine.context import Context
from ..plan.policy import Policy
from .task import Modes

if TYPE_CHECKING:
    from ..engine.dry_run import Planned


def new_context(
    session: Session, options: Json, modes: Modes, label: str = "", planned: Planned | None = None
) -> Context:
    policy = Policy.from_options(options)
    if not modes.check:
        return Context(session, policy, Cluster(session, policy.field_manager, label), label)
    from ..engine.dry_run import DryRunCluster, Planned

    cluster = DryRunCluster(session, policy.field_manager, label, planned or Planned())
    # There is nothing to take back.
    return Context(session, policy, cluster, label).with_policy(rollback=False)

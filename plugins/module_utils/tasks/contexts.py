"""Check mode is a choice of executor and stores, made here."""

from __future__ import annotations

from ..bundles.render_store import RenderStore
from ..bundles.store import RecordStore
from ..cluster.session import Session
from ..common.objects import Json
from ..execute.context import Context
from ..execute.dry_run import DryRunExecutor, DryRunRecordStore, DryRunRenderStore
from ..execute.executor import Executor
from ..plan.policy import Policy
from .modes import Modes


def new_context(session: Session, options: Json, modes: Modes, label: str = "") -> Context:
    executor = (DryRunExecutor if modes.check else Executor)(session, options["field_manager"])
    records = DryRunRecordStore(session) if modes.check else RecordStore(session.client)
    place = (options["bundle"] or "", options["bundle_namespace"], options["field_manager"])
    renders = (DryRunRenderStore if modes.check else RenderStore)(session.client, *place)
    return Context(session, Policy.from_options(options), executor, records, renders, label)

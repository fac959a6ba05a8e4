"""Ansible's check and diff modes. Check mode is a choice of executor, made here."""

from __future__ import annotations

from typing import NamedTuple

from ..bundles.render_store import RenderStore
from ..bundles.store import RecordStore
from ..cluster.session import Session
from ..common.objects import Json
from ..execute.context import Context
from ..execute.dry_run import DryRunExecutor, DryRunRecordStore, DryRunRenderStore
from ..execute.executor import Executor
from ..plan.policy import Policy


class Modes(NamedTuple):
    check: bool = False
    diff: bool = False

    def record_store(self, session: Session) -> RecordStore:
        return (DryRunRecordStore if self.check else RecordStore)(session.client)

    def context(self, session: Session, options: Json, records: RecordStore, label: str = "") -> Context:
        executor = (DryRunExecutor if self.check else Executor)(session, options["field_manager"])
        place = (options["bundle"] or "", options["bundle_namespace"], options["field_manager"])
        renders = (DryRunRenderStore if self.check else RenderStore)(session.client, *place)
        return Context(session, Policy.from_options(options), executor, records, renders, label)

"""Fill the reader's cache for all add-ons of a cluster at once, before the first of them starts.

Nothing is retried here. What cannot be read is left to each add-on, which retries and reports.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Sequence
from functools import partial

from ..bundles.listing import list_records
from ..cluster.errors import ClusterError
from ..cluster.list_or_get import by_namespace, one_by_one, shared_between
from ..cluster.session import Session
from ..common.errors import SlipwayError
from ..common.objects import Identity
from ..common.resources import SECRETS, Resource
from ..common.threads import call_all
from ..common.time_limit import TimeLimit
from ..engine.context import Context
from ..formats.record import Record
from ..plan.target import Target, by_name, implicit_namespaces, resolve_scopes
from .addon import Addon

_FEWEST_ADDONS = 4

_Inputs = Sequence[tuple[Context, Sequence[Target]]]


def prefetch(addons: Sequence[Addon]) -> None:
    for server in {each.server for each in addons}:
        on_server = [each for each in addons if each.server == server]
        due = [each.run for each in on_server if each.status == "selected" and not each.is_removed]
        sessions = {each.context.session for each in on_server}
        # The cache of one session would not be cleared by the writes of another.
        if len(due) >= _FEWEST_ADDONS and len(sessions) == 1:
            with contextlib.suppress(SlipwayError), TimeLimit(0, for_retries=True).applied():
                has_charts = any(run.input.chart for run in due)
                _prefetch(sessions.pop(), [(run.context, run.targets()) for run in due], has_charts=has_charts)


def _prefetch(session: Session, inputs: _Inputs, *, has_charts: bool) -> None:
    """Read the records first, since a run must not see its objects as they were before its record was."""
    reader, policies = session.reader, [context.policy for context, _objects in inputs]
    records: list[Record] = []

    def read_records(namespace: str) -> None:
        names = [each.bundle or "" for each in policies if each.bundle_namespace == namespace]
        with contextlib.suppress(ClusterError):
            records.extend(list_records(reader.prefetch_list, namespace, names=names).readable)

    namespaces = {each.bundle_namespace for each in policies}
    # Most charts ask which APIs the cluster has.
    all_apis = session.discovery.reads_for_all_served() if has_charts else []
    _beside_discovery(session, inputs, [*(partial(read_records, each) for each in namespaces), *all_apis])
    recorded = [(context, _recorded(context, records)) for context, objects in inputs if not objects]
    _beside_discovery(session, recorded, [])
    renders = {each.render_identity: SECRETS for each in records if each.render_identity in each.inventory}
    shared = shared_between(_wanted(context, objects) for context, objects in (*inputs, *recorded))
    listed = {each.resource for each in shared}
    # An installed chart is most often unchanged, and then needs nothing but its objects.
    rest = {key: each for one in recorded for key, each in _wanted(*one).items() if each not in listed}
    reader.prefetch([*one_by_one(renders), *shared, *by_namespace(rest)])


def _beside_discovery(session: Session, inputs: _Inputs, reads: Sequence[Callable[[], object]]) -> None:
    """Make some reads, and use the same round trip to discover the kinds of the inputs."""
    kinds = {(each.api_version, each.identity.kind) for _context, objects in inputs for each in objects}
    api_versions = {api_version for api_version, kind in kinds if not session.discovery.known(api_version, kind)}
    call_all([*reads, *(partial(session.discovery.served, each) for each in api_versions)], workers=session.concurrency)


def _recorded(context: Context, records: Sequence[Record]) -> list[Target]:
    """Return the objects of a chart's last run. Until it is rendered, they are the best guess at its input."""
    return [
        by_name(identity, entry.api_version, "")
        for record in records
        if (record.name, record.namespace) == (context.policy.bundle, context.policy.bundle_namespace)
        for identity, entry in record.inventory.items()
        if identity != record.render_identity
    ]


def _wanted(context: Context, objects: Sequence[Target]) -> dict[Identity, Resource]:
    known = context.session.discovery.known
    placed = resolve_scopes(objects, known, context.default_namespace, lambda _warning: None)
    return {
        each.identity: resource
        for each in (*placed, *implicit_namespaces(placed, context.policy))
        if each.resource and (resource := known(each.api_version, each.identity.kind))
    }

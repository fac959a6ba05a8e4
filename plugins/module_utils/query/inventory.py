"""List the bundles and Helm releases in a cluster, for `bundle_info` and the add-ons' report. Nothing is written."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial

from ..bundles import record, render
from ..bundles.listing import list_helm_releases, list_records
from ..cluster.errors import Cause, ignoring
from ..cluster.session import Session
from ..common.errors import SlipwayError
from ..common.objects import Identity, Json, identity_of
from ..common.resources import SECRETS
from ..common.retry import retrying
from ..common.selectors import Selector
from ..common.text import some


def bundle_rows(session: Session, timeout: float, *, namespace: str = "", fallback: str = "") -> list[Json]:
    """Describe each bundle. `fallback` is the namespace to look in if the user may not look in all."""
    found = retrying(partial(list_records, session.reader.list, namespace, fallback=fallback), timeout=timeout)
    if found.refusal:
        session.feedback.warn(f"Only the bundles in {fallback} are listed: {found.refusal}")
    records, rows = found.readable, []
    for place, error in found.damaged.items():
        session.feedback.warn(str(error))
        rows.append(_row(record.Record(*place, {}, record.Summary("damaged"))))
    older = [each for each in records if not each.summary.state and each.render_identity in each.members]
    secrets = _render_secrets(session, older, timeout) if older else {}
    rows += [_row(_with_render(each, secrets) if each in older else each) for each in records]
    return sorted(rows, key=lambda row: (row["name"], row["namespace"]))


def helm_release_rows(session: Session, timeout: float) -> list[Json]:
    releases = retrying(partial(list_helm_releases, session.reader.list), timeout=timeout)
    if releases is None:
        session.feedback.warn("Helm's own releases are not listed, since this user may not list Secrets")
        return []
    return [
        {
            "name": each.name,
            "namespace": each.namespace,
            "chart": each.chart() or None,
            "state": each.status,
            "changed_at": each.revisions[-1]["metadata"].get("creationTimestamp"),
        }
        for each in releases
        if each.is_installed
    ]


def _render_secrets(session: Session, records: Sequence[record.Record], timeout: float) -> dict[Identity, Json]:
    namespaces = {each.namespace for each in records}
    namespace = namespaces.pop() if len(namespaces) == 1 else ""
    selector = Selector(f"{render.LABEL} in ({','.join(each.name for each in records)})")
    with ignoring(Cause.FORBIDDEN):
        found = retrying(lambda: list(session.reader.list(SECRETS, namespace, selector)), timeout=timeout)
        return {identity_of(each): each.get("data") or {} for each in found}
    names = some([each.name for each in records])
    session.feedback.warn(f"Until their next change, only who may list Secrets sees the charts of {names}")
    return {}


def _with_render(bundle: record.Record, secrets: Mapping[Identity, Json]) -> record.Record:
    """Fill in the summary from the saved render, for a record of release 1.1, which has none."""
    identity = bundle.render_identity
    head = secrets.get(identity, {})
    try:
        parts = {name: secrets.get(identity._replace(name=name)) for name in render.part_names(head)}
        saved = render.decode(head, parts, "")
    except SlipwayError:
        return bundle
    is_deployed = saved.status is render.Status.DEPLOYED
    return bundle._replace(
        summary=record.Summary("deployed", saved.chart) if is_deployed else record.Summary("pending")
    )


def _row(bundle: record.Record) -> Json:
    return {
        "name": bundle.name,
        "namespace": bundle.namespace,
        "chart": bundle.summary.chart,
        "objects": len(bundle.members.keys() - {bundle.render_identity}),
        "state": bundle.summary.state or "unknown",
        "changed_at": bundle.summary.changed_at or None,
    }

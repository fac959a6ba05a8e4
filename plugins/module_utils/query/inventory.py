"""List the bundles and Helm releases in a cluster, for `bundle_info` and the add-ons' report. Nothing is written."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from ..bundles.listing import list_helm_releases, list_records
from ..cluster.errors import Cause, ignoring
from ..cluster.session import Session
from ..common.objects import Identity, Json, identity_of
from ..common.resources import SECRETS
from ..common.retry import retry
from ..common.selectors import Selector
from ..common.text import some
from ..formats import record, render
from ..formats.upgrade import lacks_summary, with_summary_of_render


def bundle_rows(session: Session, timeout: float, *, namespace: str = "", fallback: str = "") -> list[Json]:
    """Describe each bundle. `fallback` is the namespace to look in if the user may not look in all."""
    found = retry(partial(list_records, session.reader.list, namespace, fallback=fallback), timeout=timeout)
    if found.refusal:
        session.feedback.warn(f"Only the bundles in {fallback} are listed: {found.refusal}")
    records, rows = found.readable, []
    for place, error in found.damaged.items():
        session.feedback.warn(str(error))
        rows.append(_row(record.Record(*place, {}, record.Summary("damaged"))))
    older = [each for each in records if lacks_summary(each)]
    secrets = _render_secrets(session, older, timeout) if older else {}
    rows += [_row(with_summary_of_render(each, secrets)) for each in records]
    return sorted(rows, key=lambda row: (row["name"], row["namespace"]))


def helm_release_rows(session: Session, timeout: float) -> list[Json]:
    releases = retry(partial(list_helm_releases, session.reader.list), timeout=timeout)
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
        found = retry(lambda: list(session.reader.list(SECRETS, namespace, selector)), timeout=timeout)
        return {identity_of(each): each.get("data") or {} for each in found}
    names = some([each.name for each in records])
    session.feedback.warn(f"Until their next change, only who may list Secrets sees the charts of {names}")
    return {}


def _row(bundle: record.Record) -> Json:
    return {
        "name": bundle.name,
        "namespace": bundle.namespace,
        "chart": bundle.summary.chart,
        "objects": len(bundle.inventory.keys() - {bundle.render_identity}),
        "state": bundle.summary.state or "unknown",
        "changed_at": bundle.summary.changed_at or None,
    }

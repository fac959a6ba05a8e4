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
from ..formats.summary import Summary
from ..formats.upgrade import lacks_summary, with_summary_of_render


def bundle_rows(
    session: Session, timeout: float, *, namespace: str = "", fallback: str = "", names: Sequence[str] = ()
) -> list[Json]:
    """Describe each bundle, or those with these `names` together with their members.

    `fallback` is the namespace to look in if the user may not look in all.
    """
    found = retry(partial(list_records, session.reader.list, namespace, fallback=fallback), timeout=timeout)
    if found.refusal:
        session.feedback.warn(f"Only the bundles in {fallback} are listed: {found.refusal}")
    records = [each for each in found.readable if not names or each.name in names]
    for (name, home), error in found.damaged.items():
        if not names or name in names:
            session.feedback.warn(str(error))
            records.append(record.Record(name, home, {}, Summary("damaged")))
    older = [each for each in records if lacks_summary(each)]
    secrets = _render_secrets(session, older, timeout) if older else {}
    rows = [bundle_row(with_summary_of_render(each, secrets), with_members=bool(names)) for each in records]
    return sorted(rows, key=lambda row: (row["name"], row["namespace"]))


def saved_values(session: Session, timeout: float, name: str, namespace: str) -> Json | None:
    """Return the values in a bundle's saved render. Return None if it has none, or a release before 2.0 saved it."""
    identity = record.Record(name, namespace, {}).render_identity

    def read(secret_name: str) -> Json | None:
        secret = retry(partial(session.reader.get, SECRETS, namespace, secret_name), timeout=timeout)
        return secret and (secret.get("data") or {})

    head = read(identity.name)
    if head is None:
        return None
    parts = {each: read(each) for each in render.part_names(head)}
    return render.decode(head, parts, f"The saved render of bundle {name} (Secret {identity.qualified_name})").values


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


def bundle_row(bundle: record.Record, *, with_members: bool) -> Json:
    summary = bundle.summary
    members = {key: entry for key, entry in sorted(bundle.inventory.items()) if key != bundle.render_identity}
    row = {
        "name": bundle.name,
        "namespace": bundle.namespace,
        "chart": summary.chart,
        "objects": len(members),
        "state": summary.state or "unknown",
        "changed_at": summary.changed_at or None,
        "changed_by": summary.changed_by or None,
        "origin": summary.origin if summary.changed_by else None,
        "last_failure": summary.last_failure._asdict() if summary.last_failure else None,
    }
    return (
        {**row, "members": [key.describe(each.api_version) for key, each in members.items()]} if with_members else row
    )

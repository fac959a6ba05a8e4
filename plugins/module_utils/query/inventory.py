"""What is installed in a cluster, from a few lists and with no write."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence

from ..bundles import record, render
from ..cluster.errors import Cause, ClusterError
from ..cluster.session import Session
from ..common.errors import SlipwayError
from ..common.objects import Identity, Json, identity_of
from ..common.resources import CONFIG_MAPS, SECRETS
from ..common.retry import retrying
from ..common.text import some
from ..plan.release import helm_release


def list_bundles(session: Session, timeout: float, *, namespace: str = "", fallback: str = "") -> list[Json]:
    """`fallback` is the namespace to look in if the user may not look in all."""
    try:
        stored = _list(session, CONFIG_MAPS.path(namespace), record.LABEL, timeout)
    except ClusterError as error:
        if error.cause is not Cause.FORBIDDEN or namespace or not fallback:
            raise
        session.feedback.warn(f"Only the bundles in {fallback} are listed: {error}")
        return list_bundles(session, timeout, namespace=fallback)
    records, rows = [], []
    for each in (each for each in stored if each["metadata"]["name"].startswith(record.NAME_PREFIX)):
        try:
            records.append(record.record_of(each))
        except record.DamagedRecordError as error:
            session.feedback.warn(str(error))
            name = each["metadata"]["name"].removeprefix(record.NAME_PREFIX)
            rows.append(_row(record.Record(name, each["metadata"]["namespace"], {}, record.Summary("damaged"))))
    older = [each for each in records if not each.summary.state and each.render_identity in each.members]
    secrets = _render_secrets(session, older, namespace, timeout) if older else {}
    rows += [_row(_with_render(each, secrets) if each in older else each) for each in records]
    return sorted(rows, key=lambda row: (row["name"], row["namespace"]))


def list_helm_releases(session: Session, timeout: float) -> list[Json]:
    try:
        stored = _list(session, SECRETS.path(), "owner=helm,status!=superseded", timeout)
    except ClusterError as error:
        if error.cause is not Cause.FORBIDDEN:
            raise
        session.feedback.warn("Helm's own releases are not listed, since this user may not list Secrets")
        return []
    revisions = defaultdict(list)
    for each in stored:
        revisions[each["metadata"]["labels"].get("name", ""), each["metadata"]["namespace"]].append(each)
    releases = (helm_release(*place, found) for place, found in sorted(revisions.items()))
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


def _list(session: Session, path: str, selector: str, timeout: float) -> list[Json]:
    return retrying(lambda: list(session.client.items(path, {"labelSelector": selector})), timeout=timeout)


def _render_secrets(
    session: Session, records: Sequence[record.Record], namespace: str, timeout: float
) -> dict[Identity, Json]:
    homes = {each.namespace for each in records}
    path = SECRETS.path(homes.pop() if len(homes) == 1 else namespace)
    try:
        found = _list(session, path, f"{render.LABEL} in ({','.join(each.name for each in records)})", timeout)
    except ClusterError as error:
        if error.cause is not Cause.FORBIDDEN:
            raise
        names = some([each.name for each in records])
        session.feedback.warn(f"Until their next change, only who may list Secrets sees the charts of {names}")
        return {}
    return {identity_of(each): each.get("data") or {} for each in found}


def _with_render(bundle: record.Record, secrets: Mapping[Identity, Json]) -> record.Record:
    """A record of release 1.1 has no summary."""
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

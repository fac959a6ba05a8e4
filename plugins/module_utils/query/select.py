"""What a selection has right now, for `info` and `delete`. Only transient errors are waited out."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from ..cluster.errors import Cause, ClusterError
from ..cluster.session import Session
from ..common.errors import InputError
from ..common.objects import group_of, is_built_in
from ..common.resources import Resource
from ..common.retry import retrying_with_progress
from ..readiness.list_watch import refuse_misspelt_kind
from ..readiness.selection import Selection
from .targets import Target, describe_absence, find_targets


class Selected(NamedTuple):
    # None if the cluster does not serve the kind.
    resource: Resource | None
    targets: list[Target]
    # Why there are no targets.
    absence: str = ""


def select_now(session: Session, selection: Selection, timeout: float, *, to_delete: bool = False) -> Selected:
    def look() -> Selected:
        try:
            resource = _resource_to_delete(session, selection) if to_delete else find_resource(session, selection)
            targets = find_targets(session, resource, selection)
        except ClusterError as error:
            if error.cause not in (Cause.KIND_NOT_SERVED, Cause.UNKNOWN_KIND):
                raise
            if to_delete:
                refuse_misspelt_kind(session.discovery, selection)
            # A custom kind with its `api_version` may well be missing. Any other is more likely misspelt.
            if error.cause is Cause.UNKNOWN_KIND or not selection.api_version:
                session.feedback.warn(f"Nothing is selected: {error}")
            return Selected(None, [], str(error))
        return Selected(resource, targets, "" if targets else describe_absence(resource, selection))

    return retrying_with_progress(session.feedback, f"reading {selection.kind}", look, timeout=timeout)


def find_resource(session: Session, selection: Selection, *, may_guess: bool = True) -> Resource:
    """A kind may be in several API groups. What writes must not guess."""
    if not selection.api_version:
        session.discovery.read_all()
    resource = session.discovery.search(selection.kind, selection.api_version)
    if selection.api_version or "." in selection.kind:
        return resource
    versions = session.discovery.namesakes(resource, selection.kind)
    if len(versions) > 1:
        problem = f"`kind` {selection.kind} is in several API groups ({', '.join(versions)})"
        if not (may_guess or is_built_in(resource.group)):
            raise InputError(f"{problem}; set `api_version` to say which is meant")
        session.feedback.warn(f"{problem}; {resource.api_version} is used. Set `api_version` to choose.")
    return resource


def _resource_to_delete(session: Session, selection: Selection) -> Resource:
    try:
        return find_resource(session, selection, may_guess=False)
    except ClusterError as error:
        group = group_of(selection.api_version or "v1")
        if not group or error.cause not in (Cause.KIND_NOT_SERVED, Cause.UNKNOWN_KIND):
            raise
        # An object outlives the version in which it was written.
        in_group = replace(selection, kind=f"{selection.kind.partition('.')[0]}.{group}", api_version=None)
        return find_resource(session, in_group)

"""Describe what a write would affect besides its own object. The engine looks that up, and data_loss.py judges it."""

from __future__ import annotations

import enum
from collections.abc import Sequence
from typing import NamedTuple

from ..common.objects import Identity, Json


class Purpose(enum.Enum):
    """Why a write is made. The same deletion may be a loss in a prune, and be intended in a teardown."""

    # To make the cluster match the input: an update, a recreation or a prune.
    APPLY = enum.auto()
    ROLLBACK = enum.auto()
    TEARDOWN = enum.auto()
    # The input asks for this very change: a patch, the deletion of an object that it names or the removal of its
    # fields from one, or the clean-up of a hook that was just created.
    INTENDED = enum.auto()


class Contents(NamedTuple):
    """What is in a Namespace, or the resources of a CRD, without the objects that the run deletes itself."""

    # Those that no other object owns, for a plan to name.
    objects: Sequence[Identity] = ()
    # Those that are someone else's.
    foreign: Sequence[Identity] = ()
    # The names of the claims that belong to the bundle's own workloads.
    own_claims: frozenset[str] = frozenset()
    # What could not be listed, in words.
    unlisted: str = ""
    # A long list was not read to its end, since it had shown something of someone else's already.
    has_more: bool = False


class Affected(NamedTuple):
    """What the engine has looked up about one write. Only the fields that fit the kind of write are filled in."""

    # For the deletion of a Namespace or a CRD. None if they have not been listed.
    contents: Contents | None = None
    # For the update of a CRD: its resources, as the run will leave them. None if they were not listed.
    resources: Sequence[Json] | None = None
    # For the deletion of a custom resource: the claims that it owns, and that the garbage collector would delete.
    owned_claims: Sequence[Identity] = ()
    # For the deletion of a Secret or a volume: the claims that are kept, and whose data would be lost without it.
    claims: Sequence[Identity] = ()
    # For a prune: the same prune keeps the object's Namespace.
    is_namespace_kept: bool = False
    # For a teardown: an earlier prune kept the object.
    was_kept: bool = False
    # For an update: the task created or adopted the object.
    is_ours: bool = False

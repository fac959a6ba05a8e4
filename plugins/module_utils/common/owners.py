"""Follow `ownerReferences`: up from an object to its owners, and down to what the garbage collector deletes."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping

from .objects import Identity, Json, dig, group_of, mappings


def owner_references(body: Json) -> list[Json]:
    return mappings(body, "metadata", "ownerReferences")


def owner_uids(body: Json) -> tuple[str, ...]:
    return tuple(owner["uid"] for owner in owner_references(body))


def controller_of(body: Json) -> Json:
    """Return the reference to the object's controller, or an empty one."""
    return next((owner for owner in owner_references(body) if owner.get("controller")), {})


def owner_identity(owner: Json, namespace: str) -> Identity:
    return Identity(group_of(owner["apiVersion"]), owner["kind"], namespace, owner["name"])


def deployment_name(pod: Json, replica_set: str) -> str:
    """Return the name of a pod's Deployment without a request, or nothing if the ReplicaSet is not a Deployment's.

    A Deployment names each ReplicaSet after itself and the hash in its pods' label.
    """
    suffix = f"-{dig(pod, 'metadata', 'labels', 'pod-template-hash')}"
    return replica_set.removesuffix(suffix) if replica_set.endswith(suffix) else ""


def ancestors_among(
    body: Json, uids: Collection[str], read_owner: Callable[[Json, Json], Json], *, levels: int, only_controllers: bool
) -> Iterator[str]:
    """Yield those of `uids` that own the object, at most this many levels above it.

    `read_owner` takes an object and one of its references, and returns that owner, or an empty mapping.
    """
    for owner in owner_references(body):
        if only_controllers and not owner.get("controller"):
            continue
        if owner["uid"] in uids:
            yield owner["uid"]
        elif levels > 1:
            parent = read_owner(body, owner)
            yield from ancestors_among(parent, uids, read_owner, levels=levels - 1, only_controllers=only_controllers)


def garbage_after(
    deleted: Collection[str],
    objects: Mapping[str, Json],
    listed_kinds: Collection[tuple[str, str]],
    unrelated: Collection[str] = (),
) -> dict[str, Json]:
    """Return the objects that the garbage collector deletes after those with the uids in `deleted`, by uid.

    An owner of a listed kind that is not among `objects` is gone. It counts as deleted, unless it is `unrelated`.
    """
    garbage: dict[str, Json] = {}

    def is_gone(owner: Json) -> bool:
        return owner["uid"] not in objects and (group_of(owner["apiVersion"]), owner["kind"]) in listed_kinds

    def is_deleted(owner: Json) -> bool:
        uid = owner["uid"]
        return uid in deleted or uid in garbage or (is_gone(owner) and uid not in unrelated)

    def is_garbage(body: Json) -> bool:
        owners = owner_references(body)
        return any(map(is_deleted, owners)) and all(is_deleted(each) or is_gone(each) for each in owners)

    while more := {uid: body for uid, body in objects.items() if uid not in garbage and is_garbage(body)}:
        garbage.update(more)
    return garbage

"""Replace an object whose immutable field has changed."""

from __future__ import annotations

from ..cluster.errors import Cause, ClusterError
from ..common.objects import Json, built_in_kind_of, copy_json, dig, mappings
from ..common.text import one_line
from .context import Context
from .entry import Action, Entry
from .parts import is_part
from .sender import Sender
from .sparing import Spared, protection


def delete_for_successor(
    context: Context, sender: Sender, entry: Entry, live: Json, successor: Json, refusal: ClusterError
) -> None:
    """Delete the object, but only once nothing is known to stand in its successor's way."""
    # The server may append a long diff, which would push the advice out of the message.
    complaint = one_line(str(refusal), 400)
    if not context.settings.recreate:
        raise ClusterError(Cause.IMMUTABLE, f"{complaint}; set `recreate: true` to delete it and create it anew")
    spared = protection(entry.identity, live, allow_data_loss=context.settings.allow_data_loss)
    # The successor has the ignored fields too, which may be all that the manifest lacked.
    loses_the_rest = entry.is_part and is_part(successor, live, context.settings.field_manager, was_part=True)
    if loses_the_rest and not (spared or context.settings.allow_data_loss):
        spared = Spared("the manifest is only a part of it, and `allow_data_loss` is not set")
    if spared:
        raise ClusterError(Cause.IMMUTABLE, f"{complaint}; it is not recreated because {spared.reason}")
    try:
        sender.create(_without_allocations_of(live, successor), None)
    except ClusterError as error:
        # The server looks for a namesake last, after validation and admission.
        if error.cause is not Cause.ALREADY_EXISTS:
            raise
    sender.delete(live["metadata"]["uid"], Action.RECREATED)
    entry.begun = Action.RECREATED


def _without_allocations_of(live: Json, successor: Json) -> Json:
    """Addresses and ports that the old Service holds will be free by the time the new one is made."""
    if built_in_kind_of(live) != "Service" or not isinstance(successor.get("spec"), dict):
        return successor
    successor = copy_json(successor)
    spec = successor["spec"]
    if spec.get("clusterIP") == dig(live, "spec", "clusterIP") != "None":
        spec.pop("clusterIP", None)
        spec.pop("clusterIPs", None)
    held = {port.get("nodePort") for port in mappings(live, "spec", "ports")}
    for port in mappings(spec, "ports"):
        if port.get("nodePort") in held:
            port.pop("nodePort", None)
    return successor

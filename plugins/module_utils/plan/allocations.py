"""Track node ports and cluster IPs, each of which only one Service can have at a time.

engine/step_graph.py makes a Service wait for the one that releases its port. engine/dry_run.py validates it without
what is still taken.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

from ..common.errors import raise_faults
from ..common.objects import Json, copy_json, dig, mappings
from .target import Target

NODE_PORT, CLUSTER_IP = "node port", "cluster IP"
_SPARE_PORT_RANGE = 20


class Allocation(NamedTuple):
    kind: str
    value: Any

    def __str__(self) -> str:
        return f"the {self.kind} {self.value}"


def allocations_of(service: Json | None) -> set[Allocation]:
    """Return what a manifest asks for, or what a live Service has."""
    spec = dig(service, "spec")
    ports = [dig(spec, "healthCheckNodePort"), *(each.get("nodePort") for each in mappings(spec, "ports"))]
    listed = dig(spec, "clusterIPs")
    addresses = [dig(spec, "clusterIP"), *(listed if isinstance(listed, list) else ())]
    return {
        *(Allocation(NODE_PORT, each) for each in ports if isinstance(each, int) and each),
        *(Allocation(CLUSTER_IP, each) for each in addresses if isinstance(each, str) and each not in ("", "None")),
    }


def services_among(objects: Collection[Target]) -> list[Target]:
    return [each for each in objects if each.identity.built_in_kind == "Service"]


def refuse_duplicates(objects: Sequence[Target]) -> None:
    """Raise if two Services of the input ask for the same node port or cluster IP."""
    first: dict[Allocation, Target] = {}
    faults = []
    for each in services_among(objects):
        for allocation in sorted(allocations_of(each.body)):
            other = first.setdefault(allocation, each)
            if other is not each:
                faults.append(
                    f"{each.source}: {each.identity} asks for {allocation}, "
                    f"and so does {other.identity} ({other.source})"
                )
    raise_faults(faults)


def movable_ports(service: Json | None) -> set[Allocation]:
    """Return the node ports that an update can change. A cluster IP and the health check's port are immutable."""
    return allocations_of({"spec": {"ports": dig(service, "spec", "ports")}})


def on_spare_ports(service: Json, ports: Collection[Allocation], taken: Collection[Allocation]) -> Iterator[Json]:
    """Yield variants of a manifest that have nearby node ports in place of `ports`, the nearest first.

    Two Services that swap their ports need one of them to move to a spare port in between.
    """
    for offset in sorted(range(-_SPARE_PORT_RANGE, _SPARE_PORT_RANGE + 1), key=abs):
        if not any(Allocation(NODE_PORT, each.value + offset) in taken for each in ports):
            variant = copy_json(service)
            for port in mappings(variant, "spec", "ports"):
                if port.get("nodePort") in [each.value for each in ports]:
                    port["nodePort"] += offset
            yield variant


def on_current_ports(service: Json, live: Json, holders: Sequence[Json]) -> Json:
    """Return a manifest for a dry run, with its current node ports in place of those that `holders` still have."""
    service = copy_json(service)
    held = [each.value for holder in holders for each in allocations_of(holder)]
    asked = [each.value for each in allocations_of(service)]
    current = {_key(each): each.get("nodePort") for each in mappings(live, "spec", "ports")}
    for port in mappings(service, "spec", "ports"):
        if port.get("nodePort") in held:
            # With 0, the server picks one.
            port["nodePort"] = 0 if current.get(_key(port)) in (None, *asked) else current[_key(port)]
    return service


def with_allocations(answer: Json, asked: Json) -> Json:
    """Put the addresses and node ports that a manifest asks for into the server's answer to a dry run.

    The dry run was sent without them, or with substitutes, because in check mode another Service still has them.
    """
    answer = copy_json(answer)
    spec = answer["spec"]
    spec.update({key: asked["spec"][key] for key in ("clusterIP", "healthCheckNodePort") if asked["spec"].get(key)})
    if asked["spec"].get("clusterIP"):
        # A dual-stack Service keeps its second address.
        spec["clusterIPs"] = asked["spec"].get("clusterIPs") or [spec["clusterIP"], *spec.get("clusterIPs", ())[1:]]
    node_ports = {_key(each): each["nodePort"] for each in mappings(asked, "spec", "ports") if each.get("nodePort")}
    for port in mappings(spec, "ports"):
        if _key(port) in node_ports:
            port["nodePort"] = node_ports[_key(port)]
    return answer


def _key(port: Json) -> tuple[str, str]:
    return str(port.get("port")), str(port.get("protocol") or "TCP")

"""The format of a bundle's record. Clusters keep these for years, and every later release must read them.

The ConfigMap is written only when it changes, and is deleted with its last entry. Unknown keys are kept.

    data.format               FORMAT
    data.objects              a line of JSON for each inventory entry, with the keys in `_encode_entry`
    binaryData["objects.gz"]  the same, gzipped, in its place above `_LARGEST_PLAIN`
    data.summary              how the last runs ended; see summary.py
    data.lease                while a run writes to the bundle; see lease.py

An entry with `origin: creating`, or with a `uid` and no `origin`, does not prove whose the object is. Such an object is
deleted only if its managedFields show that the bundle's manager created or adopted it. An object whose entry has
neither is never deleted. upgrade.py has what is special about the records of earlier releases.
"""

from __future__ import annotations

import base64
import enum
import gzip
import json
import zlib
from typing import NamedTuple

from ..common.errors import SlipwayError
from ..common.objects import Identity, Json, dig, group_of, uid_of
from ..manifests.check import API_VERSION, is_path_segment
from .summary import Summary

FORMAT = 1
LABEL = "slipway.k8s/bundle"
NAME_PREFIX = "slipway-bundle-"

_TEXT_KEYS = ("apiVersion", "kind", "namespace", "name", "uid", "ranFor")
_LARGEST_PLAIN = 128 * 1024
_LARGEST_STORED = 1000 * 1024
_LARGEST_UNPACKED = 64 * 2**20
# What a uid adds once it is known: 16 random bytes, written in hexadecimal and compressed.
_PACKED_UID = 24


class DamagedRecordError(SlipwayError):
    """The record cannot be read by this release."""


class Origin(enum.Enum):
    # It did not exist when the bundle set out to create it.
    CREATING = "creating"
    CREATED = "created"
    ADOPTED = "adopted"


class InventoryEntry(NamedTuple):
    """An inventory entry: what a bundle knows about one of its objects."""

    api_version: str
    # Empty until the object is known to exist as this bundle applied it.
    uid: str = ""
    # For a Job with a TTL: the digest of the bundle's input when the Job last ran. Secrets enter it by name alone.
    ran_for: str = ""
    # The bundle is removing the object, so this entry does not keep another bundle from deleting it.
    leaving: bool = False
    # The object is someone else's, and the bundle applied only a part of it.
    is_partial: bool = False
    # How it came to be ours. None where that is not known.
    origin: Origin | None = None
    # The field manager to look for on an object that is not known to be ours.
    manager: str = ""
    # Nobody saw how the run in `ran_for` ended.
    unverified: bool = False
    # It came from a chart's crds/.
    chart_crd: bool = False
    # What a later release has written.
    unknown_keys: Json | None = None
    # For a Job that is `unverified`: the earliest time at which its TTL can remove it, in seconds since the epoch.
    expires: int = 0
    # Digests of the server defaults: where the server stores another value than the manifest's. A Secret has none.
    server_defaults: frozenset[str] = frozenset()
    # It left the input, and a prune kept it because claims would have been deleted. A teardown then keeps it too.
    kept: bool = False
    # For a Secret: the names of the claims for whose sake it is kept. For a Namespace that a teardown has begun on: the
    # claims of the bundle's own workloads. Either way, the workloads that would show this may be gone.
    claims: frozenset[str] = frozenset()

    @property
    def is_known_ours(self) -> bool:
        return self.origin in (Origin.CREATED, Origin.ADOPTED)

    def is_about(self, live: Json) -> bool:
        """Return whether the entry is about this very object, and not about an earlier one of the same name."""
        return self.uid == uid_of(live) if self.uid else self.origin is Origin.CREATING


Inventory = dict[Identity, InventoryEntry]


class Record(NamedTuple):
    name: str
    namespace: str
    inventory: Inventory
    summary: Summary = Summary()

    @property
    def identity(self) -> Identity:
        return Identity("", "ConfigMap", self.namespace, NAME_PREFIX + self.name)

    @property
    def render_identity(self) -> Identity:
        return Identity("", "Secret", self.namespace, f"slipway-render-{self.name}")


def encode(inventory: Inventory, place: str, stored: Json | None = None) -> Json:
    """Return the ConfigMap's `data` and `binaryData`, with any unknown keys of the `stored` one."""
    text = "".join(_encode_entry(identity, entry) for identity, entry in sorted(inventory.items()))
    data = {key: value for key, value in (dig(stored, "data") or {}).items() if key != "objects"}
    binary = {key: value for key, value in (dig(stored, "binaryData") or {}).items() if key != "objects.gz"}
    data["format"] = str(FORMAT)
    if len(text) <= _LARGEST_PLAIN:
        return {"data": {**data, "objects": text}, "binaryData": binary or None}
    packed = gzip.compress(text.encode(), compresslevel=6, mtime=0)
    if len(packed) + _PACKED_UID * sum(not entry.uid for entry in inventory.values()) > _LARGEST_STORED:
        if any(entry.server_defaults for entry in inventory.values()):
            return encode(
                {key: each._replace(server_defaults=frozenset()) for key, each in inventory.items()}, place, stored
            )
        raise SlipwayError(f"{place} would not fit in a ConfigMap with {len(inventory):,} objects; split the bundle")
    return {"data": data, "binaryData": {**binary, "objects.gz": base64.b64encode(packed).decode()}}


def decode(config_map: Json) -> Inventory:
    """Return the inventory exactly as it is stored. A run reads records with `upgrade.record_of`."""
    metadata = config_map["metadata"]
    place = f"The bundle record ConfigMap {metadata['namespace']}/{metadata['name']}"
    version = dig(config_map, "data", "format") or ""
    if version.isdecimal() and int(version) > FORMAT:
        raise DamagedRecordError(
            f"{place} has format {version}, and this release reads up to {FORMAT}; upgrade slipway.k8s"
        )
    try:
        if version != str(FORMAT):
            raise ValueError("it has no valid format version")
        return dict(_decode_entry(line, number) for number, line in enumerate(_text(config_map).splitlines(), 1))
    except (ValueError, zlib.error) as error:
        advice = "Restore it, or delete it to start a new record from the next input"
        raise DamagedRecordError(f"{place} is damaged: {error}. {advice}.") from None


def _encode_entry(identity: Identity, entry: InventoryEntry) -> str:
    values = {
        "apiVersion": entry.api_version,
        "kind": identity.kind,
        "namespace": identity.namespace,
        "name": identity.name,
        "uid": entry.uid,
        "ranFor": entry.ran_for,
        "leaving": entry.leaving,
        "part": entry.is_partial,
        "origin": entry.origin.value if entry.origin else None,
        "manager": entry.manager,
        "unverified": entry.unverified,
        "chartCrd": entry.chart_crd,
        "expires": entry.expires,
        "respelled": " ".join(sorted(entry.server_defaults)),
        "kept": entry.kept,
        "claims": " ".join(sorted(entry.claims)),
    }
    known = {key: value for key, value in values.items() if value}
    unknown = {key: value for key, value in (entry.unknown_keys or {}).items() if key not in known}
    return json.dumps({**known, **unknown}, separators=(",", ":")) + "\n"


def _text(config_map: Json) -> str:
    plain, packed = dig(config_map, "data", "objects"), dig(config_map, "binaryData", "objects.gz")
    if plain and not packed:
        return plain
    if plain or not packed:
        raise ValueError("it must have exactly one of `objects` and `objects.gz`")
    unpacker = zlib.decompressobj(wbits=zlib.MAX_WBITS | 16)
    text = unpacker.decompress(base64.b64decode(packed), _LARGEST_UNPACKED)
    if not unpacker.eof:
        raise ValueError("`objects.gz` is cut short or too large")
    return text.decode()


def _decode_entry(line: str, number: int) -> tuple[Identity, InventoryEntry]:
    try:
        values = json.loads(line)
    except (ValueError, RecursionError):
        values = None
    texts = [dig(values, key) or "" for key in _TEXT_KEYS]
    api_version, kind, namespace, name, uid, ran_for = texts
    if not (
        all(isinstance(text, str) for text in texts)
        and API_VERSION.fullmatch(api_version)
        and all(map(is_path_segment, (kind, name, namespace or "-")))
    ):
        raise ValueError(f"line {number} does not name an object")
    # Each key is taken out as it is read. Those that remain are unknown, and so is an origin of a later release.
    rest = {key: value for key, value in values.items() if key not in _TEXT_KEYS}
    origin = next((each for each in Origin if each.value == rest.get("origin")), None)
    if origin:
        del rest["origin"]
    expires = rest.pop("expires", 0)
    entry = InventoryEntry(
        api_version,
        uid,
        ran_for,
        leaving=rest.pop("leaving", None) is True,
        is_partial=rest.pop("part", None) is True,
        origin=origin,
        manager=str(rest.pop("manager", None) or ""),
        unverified=rest.pop("unverified", None) is True,
        chart_crd=rest.pop("chartCrd", None) is True,
        expires=expires if isinstance(expires, int) else 0,
        server_defaults=frozenset(str(rest.pop("respelled", None) or "").split()),
        kept=rest.pop("kept", None) is True,
        claims=frozenset(str(rest.pop("claims", None) or "").split()),
        unknown_keys=rest or None,
    )
    return Identity(group_of(api_version), kind, namespace, name), entry

"""The format of a bundle's record. Clusters keep these for years: see docs/bundles.md before changing it."""

from __future__ import annotations

import base64
import gzip
import json
import zlib
from typing import NamedTuple

from ..common.errors import SlipwayError
from ..common.objects import Identity, Json, dig, group_of
from ..manifests.check import API_VERSION, is_path_segment

FORMAT = 1
LABEL = "slipway.k8s/bundle"
NAME_PREFIX = "slipway-bundle-"

_LARGEST_PLAIN = 128 * 1024
_LARGEST_STORED = 1000 * 1024
_LARGEST_UNPACKED = 64 * 2**20
# What a uid adds once it is known: 16 random bytes, written in hexadecimal and compressed.
_PACKED_UID = 24


class Member(NamedTuple):
    api_version: str
    # Empty until the object is known to exist as this bundle applied it.
    uid: str = ""
    # For a Job with a TTL: the digest of the bundle's input when the Job last ran.
    ran_for: str = ""
    # The bundle has let go of the object, and has yet to see it gone.
    leaving: bool = False
    # The bundle only added to an object that someone else had made.
    part: bool = False


Members = dict[Identity, Member]


def encode(members: Members, place: str) -> Json:
    """The `data` and `binaryData` of the ConfigMap."""
    text = "".join(_line(identity, member) for identity, member in sorted(members.items()))
    if len(text) <= _LARGEST_PLAIN:
        return {"data": {"format": str(FORMAT), "objects": text}, "binaryData": None}
    packed = gzip.compress(text.encode(), compresslevel=6, mtime=0)
    if len(packed) + _PACKED_UID * sum(not member.uid for member in members.values()) > _LARGEST_STORED:
        raise SlipwayError(f"{place} would not fit in a ConfigMap with {len(members):,} objects; split the bundle")
    return {"data": {"format": str(FORMAT)}, "binaryData": {"objects.gz": base64.b64encode(packed).decode()}}


def decode(config_map: Json) -> Members:
    metadata = config_map["metadata"]
    place = f"The bundle record ConfigMap {metadata['namespace']}/{metadata['name']}"
    version = dig(config_map, "data", "format") or ""
    if version.isdecimal() and int(version) > FORMAT:
        raise SlipwayError(f"{place} has format {version}, and this release reads up to {FORMAT}; upgrade slipway.k8s")
    try:
        if version != str(FORMAT):
            raise ValueError("it has no valid format version")
        return dict(_member(line, number) for number, line in enumerate(_text(config_map).splitlines(), 1))
    except (ValueError, zlib.error) as error:
        advice = "Restore it, or delete it to start a new record from the next input"
        raise SlipwayError(f"{place} is damaged: {error}. {advice}.") from None


def _line(identity: Identity, member: Member) -> str:
    values: Json = {"apiVersion": member.api_version, "kind": identity.kind, "namespace": identity.namespace}
    values |= {"name": identity.name, "uid": member.uid, "ranFor": member.ran_for}
    values |= {"leaving": member.leaving, "part": member.part}
    return json.dumps({key: value for key, value in values.items() if value}, separators=(",", ":")) + "\n"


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


def _member(line: str, number: int) -> tuple[Identity, Member]:
    try:
        values = json.loads(line)
    except (ValueError, RecursionError):
        values = None
    texts = [dig(values, key) or "" for key in ("apiVersion", "kind", "namespace", "name", "uid", "ranFor")]
    api_version, kind, namespace, name, uid, ran_for = texts
    is_text = all(isinstance(text, str) for text in texts)
    if not (
        is_text and API_VERSION.fullmatch(api_version) and all(map(is_path_segment, (kind, name, namespace or "-")))
    ):
        raise ValueError(f"line {number} does not name an object")
    identity = Identity(group_of(api_version), kind, namespace, name)
    return identity, Member(api_version, uid, ran_for, values.get("leaving") is True, values.get("part") is True)

"""The format of a bundle's record. Clusters keep these for years, and every later release must read them.

The ConfigMap is written only when it changes, and goes with its last member. Unknown keys are kept.

    data.format               FORMAT
    data.objects              a line of JSON for each `Member`, with the keys in `_KEYS`
    binaryData["objects.gz"]  the same, gzipped, in its place above `_LARGEST_PLAIN`
    data.summary              the `Summary` as JSON, with the keys in `_SUMMARY_KEYS`. Nothing is decided by it.
    data.lease                while a run writes to the bundle; see lease.py

A line with `origin: creating`, or with a `uid` and no `origin` as release 1.0 wrote them, does not settle whose the
object is. It is deleted only if its `managedFields` show that the bundle's manager made or adopted it. A line with
neither is never deleted.
"""

from __future__ import annotations

import base64
import enum
import gzip
import json
import zlib
from typing import NamedTuple

from ..common.errors import SlipwayError
from ..common.objects import CHART_KEYS, Identity, Json, canonical_json, dig, group_of, mappings, uid_of
from ..manifests.check import API_VERSION, is_path_segment

FORMAT = 1
LABEL = "slipway.k8s/bundle"
NAME_PREFIX = "slipway-bundle-"

_KEYS = (
    "apiVersion",
    "kind",
    "namespace",
    "name",
    "uid",
    "ranFor",
    "leaving",
    "part",
    "origin",
    "manager",
    "unverified",
    "chartCrd",
    "expires",
    "respelled",
    "kept",
    "claims",
)
# Release 1.2 marked the lines of a run that was under way with these. They are dropped on read.
_OBSOLETE_KEYS = ("run", "writing")
_SUMMARY_KEYS = ("state", "chart", "changedAt")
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


class Member(NamedTuple):
    api_version: str
    # Empty until the object is known to exist as this bundle applied it.
    uid: str = ""
    # For a Job with a TTL: the digest of the bundle's input when the Job last ran. Secrets enter it by name alone.
    ran_for: str = ""
    # The bundle has let go of an object that another bundle may list too.
    leaving: bool = False
    # The object is someone else's.
    part: bool = False
    # How it came to be ours. None where that is not known, as on every line of release 1.0.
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
    # Digests of where the server stores something other than the manifest says. A Secret has none.
    respellings: frozenset[str] = frozenset()
    # It left the input, and a prune kept it because claims would have been deleted. A teardown then keeps it too.
    kept: bool = False
    # For a Secret: the names of the claims for whose sake it is kept. For a Namespace that a teardown has begun on: the
    # claims of the bundle's own workloads. Either way, the workloads that would show this may be gone.
    claims: frozenset[str] = frozenset()

    @property
    def is_known_ours(self) -> bool:
        return self.origin in (Origin.CREATED, Origin.ADOPTED)

    def is_about(self, live: Json) -> bool:
        """Whether the line says anything of this very object, rather than of a namesake."""
        return self.uid == uid_of(live) if self.uid else self.origin is Origin.CREATING


Members = dict[Identity, Member]


class Summary(NamedTuple):
    """What the last run left, for whoever may not read the saved render. Empty before release 1.2."""

    state: str = ""
    # The name, version and app_version of the chart that was last deployed.
    chart: Json | None = None
    changed_at: str = ""


class Record(NamedTuple):
    name: str
    namespace: str
    members: Members
    summary: Summary = Summary()

    @property
    def identity(self) -> Identity:
        return Identity("", "ConfigMap", self.namespace, NAME_PREFIX + self.name)

    @property
    def render_identity(self) -> Identity:
        return Identity("", "Secret", self.namespace, f"slipway-render-{self.name}")


def encode(members: Members, place: str, stored: Json | None = None) -> Json:
    """The `data` and `binaryData` of the ConfigMap, with any keys of the `stored` one that are not ours."""
    text = "".join(_line(identity, member) for identity, member in sorted(members.items()))
    data = {key: value for key, value in (dig(stored, "data") or {}).items() if key != "objects"}
    binary = {key: value for key, value in (dig(stored, "binaryData") or {}).items() if key != "objects.gz"}
    data["format"] = str(FORMAT)
    if len(text) <= _LARGEST_PLAIN:
        return {"data": {**data, "objects": text}, "binaryData": binary or None}
    packed = gzip.compress(text.encode(), compresslevel=6, mtime=0)
    if len(packed) + _PACKED_UID * sum(not member.uid for member in members.values()) > _LARGEST_STORED:
        if any(member.respellings for member in members.values()):
            return encode({key: line._replace(respellings=frozenset()) for key, line in members.items()}, place, stored)
        raise SlipwayError(f"{place} would not fit in a ConfigMap with {len(members):,} objects; split the bundle")
    return {"data": data, "binaryData": {**binary, "objects.gz": base64.b64encode(packed).decode()}}


def with_summary(content: Json, summary: Summary) -> Json:
    data = {key: value for key, value in content["data"].items() if key != "summary"}
    values = {key: value for key, value in zip(_SUMMARY_KEYS, summary) if value}
    return {**content, "data": {**data, **({"summary": canonical_json(values)} if values else {})}}


def summary_of(config_map: Json) -> Summary:
    """Nothing is decided by it, so one that is damaged counts as none."""
    try:
        values = json.loads(dig(config_map, "data", "summary") or "{}")
    except (ValueError, RecursionError):
        return Summary()
    state, chart, changed_at = (dig(values, key) or "" for key in _SUMMARY_KEYS)
    chart = {key: str(dig(chart, key) or "") for key in CHART_KEYS} if chart else None
    return Summary(str(state), chart, str(changed_at))


def record_of(config_map: Json) -> Record:
    metadata = config_map["metadata"]
    name = metadata["name"].removeprefix(NAME_PREFIX)
    return Record(name, metadata["namespace"], decode(config_map), summary_of(config_map))


def decode(config_map: Json) -> Members:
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
        writer = _writer(config_map)
        return dict(_member(line, number, writer) for number, line in enumerate(_text(config_map).splitlines(), 1))
    except (ValueError, zlib.error) as error:
        advice = "Restore it, or delete it to start a new record from the next input"
        raise DamagedRecordError(f"{place} is damaged: {error}. {advice}.") from None


def _line(identity: Identity, member: Member) -> str:
    values: Json = {"apiVersion": member.api_version, "kind": identity.kind, "namespace": identity.namespace}
    values |= {"name": identity.name, "uid": member.uid, "ranFor": member.ran_for}
    values |= {"leaving": member.leaving, "part": member.part, "origin": member.origin and member.origin.value}
    values |= {"manager": member.manager, "unverified": member.unverified, "chartCrd": member.chart_crd}
    values |= {"expires": member.expires}
    values["respelled"] = " ".join(sorted(member.respellings))
    values |= {"kept": member.kept, "claims": " ".join(sorted(member.claims))}
    known = {key: value for key, value in values.items() if value}
    unknown = {key: value for key, value in (member.unknown_keys or {}).items() if key not in known}
    return json.dumps({**known, **unknown}, separators=(",", ":")) + "\n"


def _writer(config_map: Json) -> str:
    """A record is written by its bundle's field manager, which release 1.0 noted nowhere else."""
    for entry in mappings(config_map, "metadata", "managedFields"):
        fields = entry.get("fieldsV1")
        if dig(fields, "f:data", "f:objects") is not None or dig(fields, "f:binaryData", "f:objects.gz") is not None:
            return entry.get("manager", "")
    return ""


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


def _member(line: str, number: int, writer: str) -> tuple[Identity, Member]:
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
    leaving, part, unverified, chart_crd = (
        values.get(key) is True for key in ("leaving", "part", "unverified", "chartCrd")
    )
    origin = next((each for each in Origin if each.value == values.get("origin")), None)
    manager = str(values.get("manager") or (writer if uid and not origin else ""))
    unknown = {
        key: value
        for key, value in values.items()
        if key not in (*_KEYS, *_OBSOLETE_KEYS) or (key == "origin" and not origin)
    }
    member = Member(api_version, uid, ran_for, leaving, part, origin, manager, unverified, chart_crd, unknown or None)
    expires = values["expires"] if isinstance(values.get("expires"), int) else 0
    respellings = frozenset(str(values.get("respelled") or "").split())
    member = member._replace(kept=values.get("kept") is True, claims=frozenset(str(values.get("claims") or "").split()))
    return identity, member._replace(expires=expires, respellings=respellings)

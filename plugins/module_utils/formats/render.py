"""The format of a chart's saved render. Clusters keep these for years, and every later release must read them.

The first Secret has `format`, `digest` (of chart, values, release name and namespace), `status`, `takeover`, `parts`
(the names of any further Secrets, a line each), `render` and `sha256`. The `render` keys of all, joined, have that
checksum. They are gzipped JSON with `release`, `namespace`, `chart`, `notes`, `runHooks`, `revision`, `lookups`,
`aliases`, `missingApis`, `values`, `secrets`, and `crds`, `objects` and `deleteHooks` as lists of `{source, body}`.
"""

from __future__ import annotations

import base64
import enum
import gzip
import hashlib
import json
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ..common.errors import SlipwayError
from ..common.objects import Json
from ..manifests.load import Manifest

FORMAT = 1
LABEL = "slipway.k8s/render"
ADVICE = "Restore it, or set `refresh: true` under `helm` for one run, which may make new passwords"
# A Secret holds 1 MiB.
_PART_BYTES = 900 * 1024


class DamagedRenderError(SlipwayError):
    """The saved render cannot be read. Rendering the chart again fixes that."""


class RenderStatus(enum.Enum):
    PENDING_INSTALL = "pending-install"
    PENDING_UPGRADE = "pending-upgrade"
    DEPLOYED = "deployed"
    # The pre-delete hooks have run.
    UNINSTALLING = "uninstalling"


@dataclass(frozen=True)
class SavedRender:
    digest: str
    status: RenderStatus
    release: str
    namespace: str
    chart: Json
    notes: str
    crds: Sequence[Manifest]
    # As the chart gave them, hooks included.
    objects: Sequence[Manifest]
    # As the task's options changed them, since a teardown may be given nothing but the bundle's name.
    delete_hooks: Sequence[Manifest] = ()
    run_hooks: bool = True
    # The uid of the Secret of the Helm release that this render succeeds.
    takeover: str = ""
    revision: int = 1
    # The kinds that the chart may look up. For None, here and in `aliases`, see upgrade.py.
    lookups: Sequence[str] | None = None
    # What `digest` would be had the task named the same chart in another way.
    aliases: Sequence[str] | None = None
    # The APIs that the templates name, and that the cluster did not serve.
    missing_apis: Sequence[str] = ()
    # The user's values, merged. Releases before 2.0 did not save them.
    values: Json | None = None
    # The values from SOPS or Vault that are in the objects. A later run masks them even if its input lacks them.
    secrets: Sequence[str] = ()


def encode(render: SavedRender, part_prefix: str) -> tuple[Json, dict[str, Json]]:
    """Return the `data` of the first Secret, and that of each further one by name."""
    lists = {"crds": render.crds, "objects": render.objects, "deleteHooks": render.delete_hooks}
    content: Json = {"release": render.release, "namespace": render.namespace, "chart": render.chart}
    content |= {
        "notes": render.notes,
        "runHooks": render.run_hooks,
        "revision": render.revision,
        "lookups": render.lookups,
        "aliases": render.aliases,
        "missingApis": render.missing_apis,
        "values": render.values,
        "secrets": render.secrets,
    }
    content |= {key: [{"source": each.source, "body": each.body} for each in items] for key, items in lists.items()}
    packed = gzip.compress(json.dumps(content, separators=(",", ":")).encode(), compresslevel=3, mtime=0)
    first, *rest = (packed[start : start + _PART_BYTES] for start in range(0, len(packed), _PART_BYTES))
    parts = {f"{part_prefix}-{number}": {"render": _to_base64(part)} for number, part in enumerate(rest, 2)}
    texts = {"format": str(FORMAT), "digest": render.digest, "takeover": render.takeover, "parts": "\n".join(parts)}
    texts["sha256"] = hashlib.sha256(packed).hexdigest()
    head = {key: _to_base64(text.encode()) for key, text in texts.items()}
    return with_status({**head, "render": _to_base64(first)}, render.status), parts


def with_status(head: Json, status: RenderStatus) -> Json:
    return {**head, "status": _to_base64(status.value.encode())}


def part_names(head: Json) -> list[str]:
    return _text(head, "parts").split()


def decode(head: Json, parts: Mapping[str, Json | None], place: str) -> SavedRender:
    """Read a render from the `data` of its Secrets. A missing part is None. `place` names the render in errors."""
    version = _text(head, "format")
    if version.isdecimal() and int(version) > FORMAT:
        raise SlipwayError(f"{place} has format {version}, and this release reads up to {FORMAT}; upgrade slipway.k8s")
    try:
        if version != str(FORMAT):
            raise ValueError("it has no valid format version")
        missing = [name for name, part in parts.items() if part is None]
        if missing:
            raise ValueError(f"its part {missing[0]} is missing")
        packed = b"".join(base64.b64decode((part or {}).get("render") or "") for part in (head, *parts.values()))
        if hashlib.sha256(packed).hexdigest() != _text(head, "sha256"):
            raise ValueError("its content does not match its checksum")
        if _text(head, "status") not in (each.value for each in RenderStatus) or len(_text(head, "digest")) != 64:
            raise ValueError("it has no valid status and digest")
        content = json.loads(gzip.decompress(packed))
        crds, objects, delete_hooks = (
            [Manifest(each["body"], each["source"]) for each in content[key]]
            for key in ("crds", "objects", "deleteHooks")
        )
        return SavedRender(
            _text(head, "digest"),
            RenderStatus(_text(head, "status")),
            **{key: content[key] for key in ("release", "namespace", "chart", "notes")},
            crds=crds,
            objects=objects,
            delete_hooks=delete_hooks,
            run_hooks=content["runHooks"],
            takeover=_text(head, "takeover"),
            revision=content.get("revision", 1),
            lookups=content.get("lookups"),
            aliases=content.get("aliases"),
            missing_apis=tuple(content.get("missingApis", ())),
            values=content.get("values"),
            secrets=tuple(content.get("secrets", ())),
        )
    except (ValueError, KeyError, TypeError, OSError, EOFError, zlib.error) as error:
        cause = error if error.__class__ is ValueError else "its content cannot be read"
        raise DamagedRenderError(f"{place} is damaged: {cause}. {ADVICE}.") from None


def _text(data: Json, key: str) -> str:
    return base64.b64decode(data.get(key) or "").decode("utf-8", "replace")


def _to_base64(data: bytes) -> str:
    return base64.b64encode(data).decode()

"""Apply the option `patches` to the input. This is the first step of pipeline.py."""

from __future__ import annotations

import base64
import contextlib
from collections.abc import Sequence

from ..common.errors import InputError, raise_faults
from ..common.objects import Json, built_in_kind_of, copy_json
from ..common.text import did_you_mean
from ..manifests.check import find_faults
from ..manifests.clean import clean
from ..manifests.load import Manifest
from .json_patch import json_patch
from .matching import Matcher
from .strategic_merge import merge

SELECTING_KEYS = ("kind", "name", "namespace", "label_selectors")


def apply_patches(
    manifests: Sequence[Manifest], patches: Sequence[Json], default_namespace: str, *, must_match: bool
) -> list[Manifest]:
    """Return the patched manifests. Each patch sees the objects as the earlier ones left them."""
    current = list(manifests)
    matcher = Matcher((each.body for each in manifests), default_namespace)
    faults = []
    for index, patch in enumerate(patches):
        entry = f"`patches[{index}]`"
        if must_match and not patch["optional"] and not any(matcher.matches(patch, each.body) for each in current):
            faults.append(f"{entry} {_describe_no_match(patch, current)}")
        result = []
        for each in current:
            body: Json | None = each.body
            try:
                if matcher.matches(patch, each.body):
                    body = _patched(each.body, patch)
            except InputError as error:
                faults.append(
                    f"{entry} on {each.body['kind']} {each.body['metadata']['name']} ({each.source}): {error}"
                )
            if body is not None:
                result.append(each._replace(body=body))
        current = result
    raise_faults(faults)
    return current


def _describe_no_match(patch: Json, manifests: Sequence[Manifest]) -> str:
    wanted = ", ".join(f"{key} {patch[key]!r}" for key in SELECTING_KEYS if patch[key])
    of_kind = [each.body for each in manifests if (patch["kind"] or "").lower() in ("", each.body["kind"].lower())]
    names = {body["metadata"]["name"] for body in of_kind}
    hint = ""
    if patch["kind"] and not of_kind:
        hint = did_you_mean(patch["kind"], {each.body["kind"] for each in manifests})
    elif patch["name"] and patch["name"] not in names:
        hint = did_you_mean(patch["name"], names)
    return f"matches no object of the input: {wanted}{hint}"


def _patched(body: Json, patch: Json) -> Json | None:
    """Return the patched object, checked and cleaned again, or None if the patch drops it."""
    if patch["drop"]:
        return None
    operations = patch["json_patch"] or ()
    texts = _string_data_of(body) if built_in_kind_of(body) == "Secret" else None
    given = body if texts is None else {"data": {}, **body, "stringData": texts}
    if operations:
        # Loading has dropped these where they were empty.
        metadata = {"labels": {}, "annotations": {}, **given["metadata"]}
        result = json_patch({**given, "metadata": metadata}, operations)
    else:
        # A copy, since `clean` works in place and one patch serves many objects.
        result = copy_json(merge(given, patch["merge"]))
    if result is None:
        return None
    if texts is not None:
        is_added = any((each["op"], each["path"]) == ("add", "/stringData") for each in operations)
        _keep_edits_only(result, texts, may_remove=not is_added)
    faults = find_faults(result)
    if faults:
        raise InputError(f"the result is not valid: {'; '.join(faults)}")
    clean(result)
    return result


def _string_data_of(secret: Json) -> dict[str, str]:
    """Return a Secret's values as text. Loading has folded `stringData` into `data`, but a patch may name either."""
    texts = {}
    for key, value in (secret.get("data") or {}).items():
        with contextlib.suppress(UnicodeDecodeError):
            texts[key] = base64.b64decode(value).decode()
    return texts


def _keep_edits_only(secret: Json, before: dict[str, str], *, may_remove: bool) -> None:
    """Reduce `stringData` to what the patch changed, and remove from `data` the keys that it removed there."""
    data, after = secret.get("data") or {}, secret.get("stringData") or {}
    if isinstance(data, dict) and isinstance(after, dict):
        removed = before.keys() - after.keys() if may_remove else set()
        secret["data"] = {key: value for key, value in data.items() if key not in removed}
        secret["stringData"] = {key: text for key, text in after.items() if before.get(key) != text}

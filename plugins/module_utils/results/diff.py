"""Build the before and after that Ansible shows for `--diff`, with secret values masked."""

from __future__ import annotations

import difflib
import functools
from collections.abc import Iterable
from typing import Any

from ..common.libraries import yaml
from ..common.objects import CONTENT_DIGEST, RESTART_KEY, Json, mappings
from ..common.redaction import redact, secret_values
from ..common.text import count
from ..plan.outcome import Outcome
from .masking import OLD_VALUE, Masker, with_values_hidden

# Comparing more takes difflib too long.
_MAX_LINES = 5000


def masked_sides(outcome: Outcome, masker: Masker) -> tuple[Json | None, Json | None]:
    old, new = outcome.before, outcome.after
    if outcome.identity.built_in_kind == "Secret":
        secrets = secret_values(old) | secret_values(new)
        old, new = _masked(old, new, secrets, OLD_VALUE), _masked(new, old, secrets, "(hidden, new value)")
    elif outcome.identity.kind == "Secret":
        # Perhaps a Secret with a mistyped apiVersion.
        old, new = (with_values_hidden(body) if body else None for body in (old, new))
    return masker.sides(old, new)


def describe_change(outcome: Outcome, masker: Masker) -> Json:
    name = str(outcome.identity)
    headers = {"before_header": name, "after_header": name}
    if outcome.after is None:
        # Its manifest is no longer in the input, so nothing says which of its values came from SOPS or Vault.
        return {**headers, "before": f"# {name}; the contents of a deleted object are not shown\n", "after": ""}
    old, new = masked_sides(outcome, masker)
    if outcome.identity.built_in_kind == "CustomResourceDefinition" and new and not old:
        new = _without_schemas(new)
    # A change of ownership alone would otherwise show as an empty diff.
    note = f"# {outcome.reason}\n" if outcome.reason else ""
    return {**headers, "before": as_yaml(old), "after": note + as_yaml(new)}


def _without_schemas(crd: Json) -> Json:
    versions = [
        {**each, "schema": "(not shown)"} if "schema" in each else each for each in mappings(crd, "spec", "versions")
    ]
    return {**crd, "spec": {**crd["spec"], "versions": versions}} if versions else crd


def _masked(secret: Json | None, other: Json | None, values: set[str], changed: str) -> Json | None:
    if secret is None:
        return None
    counterpart = (other or {}).get("data") or {}
    masked = {**secret, "metadata": dict(secret["metadata"])}
    if secret.get("data"):
        masked["data"] = {
            key: "(hidden)" if counterpart.get(key, value) == value else changed
            for key, value in secret["data"].items()
        }
    # Some tools keep a copy of the whole object in an annotation, perhaps with values it no longer has.
    annotations = secret["metadata"].get("annotations")
    if annotations:
        masked["metadata"]["annotations"] = {
            key: "(hidden)"
            if key in (RESTART_KEY, CONTENT_DIGEST) or '"Secret"' in (text or "")
            else redact(text or "", values)
            for key, text in annotations.items()
        }
    return masked


def as_yaml(body: Json | None) -> str:
    return yaml.dump(body, Dumper=_dumper(), allow_unicode=True, width=10**6) if body else ""


@functools.cache
def _dumper() -> Any:
    """Return a dumper that writes text of several lines as a block, so that a diff shows the line that changed."""

    def represent_text(dumper: Any, text: str) -> Any:
        return dumper.represent_scalar("tag:yaml.org,2002:str", text, style="|" if "\n" in text else None)

    dumper: Any = type("BlockDumper", (getattr(yaml, "CSafeDumper", yaml.SafeDumper),), {})
    dumper.add_representer(str, represent_text)
    return dumper


def unified(diffs: Iterable[Json], room: int) -> list[str]:
    """Return the unified diffs that fit into `room`, and a line that counts the others."""
    texts, left_out = [], 0
    for diff in diffs:
        before, after = (diff[side].splitlines() for side in ("before", "after"))
        is_comparable = room > 0 and len(before) + len(after) <= _MAX_LINES
        lines = list(difflib.unified_diff(before, after, n=2, lineterm=""))[2:] if is_comparable else []
        text = "\n".join("".join(filter(str.isprintable, each)) for each in (f"# {diff['after_header']}", *lines))
        if is_comparable and len(text) <= room // 2:
            texts.append(text)
            room -= len(text)
        else:
            left_out += 1
    if left_out:
        texts.append(f"# No room for {count(left_out, 'more diff')}")
    return texts

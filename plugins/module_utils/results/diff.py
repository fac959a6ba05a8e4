"""The before and after that Ansible shows for `--diff`."""

from __future__ import annotations

import functools
from typing import Any

from ..common.libraries import yaml
from ..common.objects import RESTART_KEY, Json, mappings
from ..common.redaction import redact, secret_values
from ..plan.outcome import Outcome

_VALUES = ("data", "stringData")


def masked_sides(outcome: Outcome) -> tuple[Json | None, Json | None]:
    old, new = outcome.before, outcome.after
    if outcome.identity.built_in_kind == "Secret":
        secrets = secret_values(old) | secret_values(new)
        old, new = _masked(old, new, secrets, "(hidden, old value)"), _masked(new, old, secrets, "(hidden, new value)")
    elif outcome.identity.kind == "Secret":
        # Perhaps a Secret with a mistyped apiVersion.
        old, new = (
            body and {**body, **{key: hidden(body[key]) for key in body.keys() & _VALUES}} for body in (old, new)
        )
    return old, new


def describe_change(outcome: Outcome) -> Json:
    old, new = masked_sides(outcome)
    if outcome.identity.built_in_kind == "CustomResourceDefinition" and not (old and new):
        old, new = (body and _without_schemas(body) for body in (old, new))
    # A change of ownership alone would otherwise show as an empty diff.
    note = f"# {outcome.reason}\n" if outcome.reason and new else ""
    name = str(outcome.identity)
    return {"before_header": name, "after_header": name, "before": as_yaml(old), "after": note + as_yaml(new)}


def _without_schemas(crd: Json) -> Json:
    versions = [
        {**each, "schema": "(not shown)"} if "schema" in each else each for each in mappings(crd, "spec", "versions")
    ]
    return {**crd, "spec": {**crd["spec"], "versions": versions}} if versions else crd


def hidden(value: Any) -> Any:
    """Keeps the shape, so that a change can be looked up in it."""
    if isinstance(value, dict):
        return {key: hidden(item) for key, item in value.items()}
    return [hidden(item) for item in value] if isinstance(value, list) else "(hidden)"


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
            key: "(hidden)" if key == RESTART_KEY or '"Secret"' in (text or "") else redact(text or "", values)
            for key, text in annotations.items()
        }
    return masked


def as_yaml(body: Json | None) -> str:
    return yaml.dump(body, Dumper=_dumper(), allow_unicode=True, width=10**6) if body else ""


@functools.cache
def _dumper() -> Any:
    """Writes text of several lines as a block, so that the diff shows the line that changed."""

    def represent_text(dumper: Any, text: str) -> Any:
        return dumper.represent_scalar("tag:yaml.org,2002:str", text, style="|" if "\n" in text else None)

    dumper: Any = type("BlockDumper", (getattr(yaml, "CSafeDumper", yaml.SafeDumper),), {})
    dumper.add_representer(str, represent_text)
    return dumper

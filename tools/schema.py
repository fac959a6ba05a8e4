"""Write the JSON Schema for a file that lists add-ons, from the argument specs and their documentation."""

from __future__ import annotations

import ast
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from ansible_collections.slipway.k8s.plugins.module_utils.options.addons import ADDON_SPEC, ADDONS_SPEC
from ansible_collections.slipway.k8s.plugins.module_utils.options.connection import CLUSTER_SPEC
from ansible_collections.slipway.k8s.plugins.module_utils.options.patch import PATCH_SPEC
from ansible_collections.slipway.k8s.plugins.module_utils.options.wait import WAIT_SPEC

from .dist import ROOT

Json = dict[str, Any]

PATH = ROOT / "docs" / "addons.schema.json"
_TYPES = {"str": "string", "path": "string", "bool": "boolean", "int": "integer", "float": "number", "dict": "object"}
# Ansible replaces such a text with a value of any type.
_TEMPLATE = {"$ref": "#/definitions/template"}
_KEYS_OF_ADDON = {
    "name": "The add-on's name, and the name of its bundle.",
    "needs": "The add-ons that must be ready before this one starts.",
    "enabled": "With false, every playbook leaves the add-on as it is.",
    "wait_for": "Further things to wait for, once the add-on's own objects are ready.",
    "patch_existing": "Patches to objects that others have made.",
}


def schema() -> Json:
    apply_docs = {**_documented("apply"), **{key: {"description": text} for key, text in _KEYS_OF_ADDON.items()}}
    options = _mapping(ADDON_SPEC, apply_docs)
    del options["required"]
    for key, spec, module in (("wait_for", WAIT_SPEC, "wait"), ("patch_existing", PATCH_SPEC, "patch")):
        options["properties"][key] = {
            "description": _KEYS_OF_ADDON[key],
            **_list_of(_mapping(spec, _documented(module))),
        }
    shared = {"$ref": "#/definitions/options"}
    shapes = {
        "bootstrap_addons": _list_of({"allOf": [shared], "required": ["name"]}),
        "bootstrap_addon_defaults": _or_template(shared),
        "bootstrap_override": _or_template(shared),
        "bootstrap_connection": _or_template(_mapping(CLUSTER_SPEC, apply_docs)),
        "bootstrap_logins": _option(ADDONS_SPEC["logins"], _documented("addons")["logins"]),
    }
    variables = {**_role_variables("bootstrap"), **_role_variables("cluster_ready")}
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "The variables of the role slipway.k8s.bootstrap",
        "type": "object",
        # The file may have variables of the user's own, so it allows other keys.
        "properties": {name: {**_option(each, each), **shapes.get(name, {})} for name, each in variables.items()},
        "definitions": {"options": options, "template": {"type": "string", "pattern": r"\{[{%]"}},
    }


def text() -> str:
    return json.dumps(schema(), indent=1) + "\n"


def _mapping(spec: Json, docs: Json) -> Json:
    properties = {
        key: _option(option, docs.get(name, {}))
        for name, option in spec.items()
        if name != "controller_input"
        for key in (name, *option.get("aliases", ()))
    }
    required = [name for name, option in spec.items() if option.get("required")]
    mapping = {"type": "object", "properties": properties, "additionalProperties": False}
    return {**mapping, "required": required} if required else mapping


def _option(option: Json, docs: Json) -> Json:
    """Return the schema of one option. An option of the type `raw` has several forms, and allows anything here."""
    kind = option.get("elements", option["type"])
    item: Json = {"type": _TYPES[kind]} if kind in _TYPES else {}
    if "options" in option:
        item = _mapping(option["options"], docs.get("suboptions", {}))
    elif "choices" in option:
        item = {"enum": option["choices"]}
    shape = _list_of(item) if option["type"] == "list" else _or_template(item) if item else {}
    description = docs.get("description", "")
    words = description if isinstance(description, str) else " ".join(description)
    notes = {"description": re.sub(r"\b(?:RV|[CMOV])\((?:[\w.]+#\w+:)?(.*?)\)", r"`\1`", words)} if words else {}
    return {**notes, **({"default": option["default"]} if "default" in option else {}), **shape}


def _list_of(item: Json) -> Json:
    """Return the schema of a list. Ansible takes a single text for a list of one."""
    single = [item] if item.get("type") == "string" else []
    return _or_template({"type": "array", "items": _or_template(item) if item else {}}, *single)


def _or_template(*shapes: Json) -> Json:
    return {"anyOf": [*shapes, {"type": "null"}, _TEMPLATE]}


def _documented(module: str) -> Json:
    """Return the documentation of a module's options, with those of its fragments."""
    [own] = _documents(ROOT / "plugins" / "modules" / f"{module}.py", "DOCUMENTATION")
    options: Json = {}
    for reference in own.get("extends_documentation_fragment", ()):
        name, _dot, part = reference.removeprefix("slipway.k8s.").partition(".")
        [fragment] = _documents(ROOT / "plugins" / "doc_fragments" / f"{name}.py", part.upper() or "DOCUMENTATION")
        options |= fragment.get("options", {})
    return {**options, **{name: {**options.get(name, {}), **each} for name, each in own["options"].items()}}


def _documents(path: Path, name: str) -> Iterator[Json]:
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Assign) and getattr(node.targets[0], "id", "") == name:
            yield yaml.safe_load(ast.literal_eval(node.value))


def _role_variables(role: str) -> Json:
    return yaml.safe_load((ROOT / "roles" / role / "meta/argument_specs.yml").read_text())["argument_specs"]["main"][
        "options"
    ]


if __name__ == "__main__":
    PATH.write_text(text())

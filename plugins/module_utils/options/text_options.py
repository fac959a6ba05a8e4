"""Options that take text, where YAML has read a number or a boolean.

Ansible would turn the value into text again, but not into the text that was written: 0123 becomes "83".
"""

from __future__ import annotations

from collections.abc import Iterator

from ..common.objects import Json
from ..manifests.check import type_name

# They name nothing, and may well be all digits.
_FREE_TEXT = ("api_key", "password", "wait_for")


def unquoted_text_faults(spec: Json, given: Json, place: str = "") -> Iterator[str]:
    """Yield a fault for each such option, at any depth. `given` has not been validated yet."""
    for name, option in spec.items():
        value = given.get(name)
        is_text = option.get("elements", option["type"]) == "str" and name not in _FREE_TEXT
        for index, item in enumerate(value if isinstance(value, list) else [value]):
            path = f"{place}{name}[{index}]" if isinstance(value, list) else f"{place}{name}"
            if isinstance(item, dict):
                yield from unquoted_text_faults(option.get("options", {}), item, f"{path}.")
            elif is_text and isinstance(item, (int, float)):
                examples = "no as false" if isinstance(item, bool) else "0123 as 83 and 1.10 as 1.1"
                advice = f"quote it, since YAML reads {examples}, or use `| string`"
                yield f"`{path}` must be text, not {type_name(item)}; {advice}"

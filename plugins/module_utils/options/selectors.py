"""The syntax of names, labels and selectors. It is checked here so that a typo fails even if the server is down."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

DNS_LABEL = re.compile(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?")
_NAME = r"[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"
_KEY = rf"(?:[a-z0-9](?:[-a-z0-9.]{{0,251}}[a-z0-9])?/)?{_NAME}"
LABEL_KEY = re.compile(_KEY)
LABEL_VALUE = re.compile(_NAME)
_VALUE = rf"\s*(?:{_NAME}\s*)?"
_REQUIREMENT = rf"\s*(?:!\s*{_KEY}\s*|{_KEY}\s*(?:(?:==?|!=){_VALUE}|[<>]\s*\d+\s*)?|{_KEY}\s+(?:not)?in\s*\({_VALUE}(?:,{_VALUE})*\)\s*)"  # noqa: E501
_LABEL_SELECTOR = re.compile(rf"{_REQUIREMENT}(?:,{_REQUIREMENT})*")
_FIELD = r"[A-Za-z][\w.]*(?:==?|!=)(?:[^,=\\]|\\[,=\\])*"
_FIELD_SELECTOR = re.compile(rf"{_FIELD}(?:,{_FIELD})*")


def is_dns_name(text: str, max_length: int) -> bool:
    return len(text) <= max_length and all(map(DNS_LABEL.fullmatch, text.split(".")))


def selector_faults(labels: Sequence[str], fields: Sequence[str]) -> Iterator[str]:
    # Ansible splits a lone string at commas, also inside `tier in (a,b)`, so only the joined form counts.
    if labels and not _LABEL_SELECTOR.fullmatch(",".join(labels)):
        yield f"`label_selectors` {','.join(labels)!r} is not a selector such as app=web, tier in (a,b) or !canary"
    if fields and not _FIELD_SELECTOR.fullmatch(",".join(fields)):
        yield f"`field_selectors` {','.join(fields)!r} is not a selector such as status.phase!=Failed"

"""The images that manifests need, for a mirror."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ..common.objects import Json, built_in_kind_of
from ..common.trees import pointer
from .images import Text, images_in, texts_in
from .references import Reference, parse_reference
from .registries import Mirrors

_SEPARATORS = re.compile(r"""[\s=,;"'\[\]{}()]+""")


class Image(NamedTuple):
    upstream: str
    # Empty unless `registries` moves it.
    mirror: str = ""
    # Where it was seen, if it only looks like an image.
    guessed_at: str = ""


def images_of(bodies: Sequence[Json], registries: Mapping[str, str]) -> list[Image]:
    """`bodies` are as they are before `registries` acts. Sure ones come first."""
    mirrors = Mirrors(registries)
    sure: set[Image] = set()
    guesses: dict[str, Image] = {}
    for body in bodies:
        possible = list(lookalikes(body))
        for text, reference in images_in(body):
            if reference and (text.is_pulled or reference.names_registry or reference.tag or reference.digest):
                moved = mirrors.moved(reference.full_name) if text.is_pulled or reference.names_registry else ""
                sure.add(Image(_in_full(reference), moved and _in_full(reference._replace(name=moved))))
            elif reference:
                possible.append((text, reference))
        for text, reference in possible:
            place = f"{body['kind']} {body['metadata']['name']} {pointer(*text.path)}"
            guesses.setdefault(_in_full(reference), Image(_in_full(reference), "", place))
    known = {each.upstream for each in sure}
    return [*sorted(sure), *sorted(each for name, each in guesses.items() if name not in known)]


def _in_full(reference: Reference) -> str:
    return str(
        Reference(reference.full_name, reference.tag or ("" if reference.digest else "latest"), reference.digest)
    )


def lookalikes(body: Json) -> Iterator[tuple[Text, Reference]]:
    kind = built_in_kind_of(body)
    for text in texts_in(body) if kind not in ("Secret", "CustomResourceDefinition") else ():
        is_setting = kind == "ConfigMap" and text.path[0] == "data"
        is_custom = not kind and text.path[0] == "spec"
        if is_setting or is_custom or not {"args", "command", "env"}.isdisjoint(text.path):
            for word in _SEPARATORS.split(text.value):
                reference = parse_reference(word) if "/" in word and ":" in word else None
                if reference and (reference.tag or reference.digest):
                    yield text, reference
